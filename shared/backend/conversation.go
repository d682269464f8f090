package backend

import (
	"encoding/hex"
	"strings"

	"github.com/a2agate/a2agate/shared/identity"
)

// ScopeContext turns a conversation id that owner made up, under `contexts:
// client`, into one that no other caller can arrive at, nor the same caller at
// another agent in front of the same upstream.
func ScopeContext(agent string, owner identity.Owner, id string) string {
	scope := identity.Digest(agent, string(owner))
	return hex.EncodeToString(scope[:16]) + "." + id
}

// UnscopeContext is the inverse of [ScopeContext], and reports whether owner made
// the id up. Any other id stays as it is.
func UnscopeContext(agent string, owner identity.Owner, id string) (string, bool) {
	return strings.CutPrefix(id, ScopeContext(agent, owner, ""))
}
