package card

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	methods       = "GET, HEAD, OPTIONS"
	versionHeader = "A2A-Version"
	// maxAge bounds how long a cache hides a change of configuration.
	maxAge = 5 * time.Minute
)

// ServeHTTP serves the card at whatever path it is mounted on, to any origin:
// the 1.0 card if the A2A-Version header or query parameter asks for it, and
// else the wide one. With no valid card it answers 503.
func (a *Attestor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Access-Control-Expose-Headers", "ETag, Retry-After")
	header.Set("X-Content-Type-Options", "nosniff")
	switch r.Method {
	case http.MethodGet, http.MethodHead:
		a.serveCard(w, r)
	case http.MethodOptions:
		header.Set("Allow", methods)
		header.Set("Access-Control-Allow-Methods", methods)
		header.Set("Access-Control-Allow-Headers", "*, Authorization") // the wildcard does not cover Authorization
		header.Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
	default:
		header.Set("Allow", methods)
		refuse(w, r, http.StatusMethodNotAllowed, "Use GET to fetch the agent card.")
	}
}

func (a *Attestor) serveCard(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	e, err := a.edition(r.Context())
	if err != nil {
		header.Set("Retry-After", seconds(retryAfter))
		refuse(w, r, http.StatusServiceUnavailable, "The agent card cannot be signed now. Try again shortly.")
		return
	}
	body, tag := e.Wide, e.wideTag
	version := cmp.Or(r.Header.Get(versionHeader), r.URL.Query().Get(versionHeader))
	if len(body) == 0 || version == "1.0" || strings.HasPrefix(version, "1.0.") {
		body, tag = e.Card, e.cardTag
	}
	header.Add("Vary", versionHeader)
	header.Set("ETag", tag)
	header.Set("Last-Modified", e.IssuedAt.UTC().Format(http.TimeFormat))
	header.Set("Cache-Control", "public, max-age="+seconds(min(maxAge, e.ExpiresAt.Sub(a.now())))+", must-revalidate")
	if alreadyHas(r, tag) {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	send(w, r, http.StatusOK, body)
}

// alreadyHas compares If-None-Match weakly, as RFC 9110 asks.
func alreadyHas(r *http.Request, tag string) bool {
	for candidate := range strings.SplitSeq(strings.Join(r.Header.Values("If-None-Match"), ","), ",") {
		if candidate = strings.TrimPrefix(strings.TrimSpace(candidate), "W/"); candidate == tag || candidate == "*" {
			return true
		}
	}
	return false
}

func refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	w.Header().Set("Cache-Control", "no-store")
	send(w, r, status, []byte(`{"error":"`+message+`"}`))
}

func send(w http.ResponseWriter, r *http.Request, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	if r.Method != http.MethodHead {
		_, _ = w.Write(body) // a failed write means that the client has left
	}
}

func seconds(d time.Duration) string { return strconv.Itoa(int(max(d, 0) / time.Second)) }
