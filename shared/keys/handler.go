package keys

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/a2agate/a2agate/shared/internal/publish"
)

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
	cached  atomic.Pointer[publish.Document]
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !publish.Admit(w, r, "the key set") {
		return
	}
	document, err := h.document(r.Context())
	if err != nil {
		slog.ErrorContext(r.Context(), "cannot read the public keys", "error", err)
		publish.Refuse(w, r, http.StatusInternalServerError, "The key set cannot be read just now.")
		return
	}
	w.Header().Set("Cache-Control", fmt.Sprintf("public, max-age=%d", setLifetime/time.Second))
	document.Send(w, r)
}

func (h *handler) document(ctx context.Context) (*publish.Document, error) {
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
	document := publish.New(body)
	h.cached.Store(document)
	return document, nil
}
