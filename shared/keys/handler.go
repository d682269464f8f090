package keys

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"
)

const allowedMethods = "GET, HEAD, OPTIONS"

// Handler serves the public keys of current and then of others as a JWKS, to any
// origin. The others are keys that are published and do not sign: previous ones,
// or the next one during a rotation.
//
// It serves every key or none, because verifiers would cache a partial set.
// Failures go to the default [slog] logger.
func Handler(current Signer, others ...Signer) http.Handler {
	return &handler{signers: append([]Signer{current}, others...)}
}

type handler struct {
	signers []Signer
	cached  atomic.Pointer[published]
}

type published struct {
	body []byte
	etag string
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", "*")
	switch r.Method {
	case http.MethodGet, http.MethodHead:
		h.serve(w, r)
	case http.MethodOptions:
		header.Set("Allow", allowedMethods)
		header.Set("Access-Control-Allow-Methods", allowedMethods)
		header.Set("Access-Control-Allow-Headers", "*")
		header.Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
	default:
		header.Set("Allow", allowedMethods)
		http.Error(w, "read the key set with GET", http.StatusMethodNotAllowed)
	}
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	document, err := h.document(r.Context())
	if err != nil {
		slog.ErrorContext(r.Context(), "cannot read the public keys", "error", err)
		header.Set("Cache-Control", "no-store")
		http.Error(w, "the key set cannot be read just now", http.StatusInternalServerError)
		return
	}
	header.Set("Content-Type", "application/json")
	header.Set("Cache-Control", fmt.Sprintf("public, max-age=%d", setLifetime/time.Second))
	header.Set("ETag", document.etag)
	header.Set("Access-Control-Expose-Headers", "ETag")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(document.body))
}

func (h *handler) document(ctx context.Context) (*published, error) {
	if document := h.cached.Load(); document != nil {
		return document, nil
	}
	var set Set
	for _, signer := range h.signers {
		key, err := signer.Public(ctx)
		if err != nil {
			return nil, err
		}
		if _, listed := set.Find(key.ID); !listed {
			set = append(set, key)
		}
	}
	body, err := set.MarshalJSON()
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(body)
	document := &published{body: body, etag: `"` + encode(sum[:18]) + `"`}
	h.cached.Store(document)
	return document, nil
}
