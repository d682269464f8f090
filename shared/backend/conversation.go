package backend

import (
	"strings"

	"github.com/a2agate/a2agate/shared/identity"
)

// ScopeContext turns a conversation id that owner made up, under `contexts:
// client`, into one that no other caller can arrive at.
func ScopeContext(owner identity.Owner, id string) string { return string(owner) + "." + id }

// UnscopeContext is the inverse of [ScopeContext], and reports whether owner made
// the id up. Any other id stays as it is.
func UnscopeContext(owner identity.Owner, id string) (string, bool) {
	return strings.CutPrefix(id, ScopeContext(owner, ""))
}
