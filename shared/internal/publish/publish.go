// Package publish serves the JSON that anybody may read, from any origin: cards
// and key sets.
package publish

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

const methods = "GET, HEAD, OPTIONS"

// Admit opens the answer to every origin, and reports whether the request is a
// read. Any other it has answered: a preflight, or a refusal that names what is served.
func Admit(w http.ResponseWriter, r *http.Request, what string) bool {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Access-Control-Expose-Headers", "ETag, Retry-After")
	header.Set("X-Content-Type-Options", "nosniff")
	switch r.Method {
	case http.MethodGet, http.MethodHead:
		return true
	case http.MethodOptions:
		header.Set("Allow", methods)
		header.Set("Access-Control-Allow-Methods", methods)
		header.Set("Access-Control-Allow-Headers", "*, Authorization") // the wildcard does not cover Authorization
		header.Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
	default:
		header.Set("Allow", methods)
		Refuse(w, r, http.StatusMethodNotAllowed, "Use GET to fetch "+what+".")
	}
	return false
}

// Refuse answers with a message that needs no escaping.
func Refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	w.Header().Set("Cache-Control", "no-store")
	send(w, r, status, []byte(`{"error":"`+message+`"}`))
}

// A Document is a body with its entity tag.
type Document struct {
	body []byte
	tag  string
}

// New returns the document of a body, which must not change afterwards.
func New(body []byte) *Document {
	sum := sha256.Sum256(body)
	return &Document{body, fmt.Sprintf(`"%x"`, sum[:16])}
}

// Send answers a read with the document, or with 304 if the client has it.
func (d *Document) Send(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", d.tag)
	for held := range strings.SplitSeq(strings.Join(r.Header.Values("If-None-Match"), ","), ",") {
		// The comparison is weak, as RFC 9110 asks.
		if held = strings.TrimPrefix(strings.TrimSpace(held), "W/"); held == d.tag || held == "*" {
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	send(w, r, http.StatusOK, d.body)
}

func send(w http.ResponseWriter, r *http.Request, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	if r.Method != http.MethodHead {
		_, _ = w.Write(body) // a failed write means that the client has left
	}
}
