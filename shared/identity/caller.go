// Package identity turns a request's credential into a [Caller]. It needs no AWS.
//
// A [Resolver] does that for one request. [OIDC.Resolve] is the one for access
// tokens, and [Delegations] verifies other deployments' delegation tokens. An
// [Owner] is what a caller's tasks are kept under.
package identity

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"net/http"
	"strings"
	"time"
)

// A Kind says what sort of party is calling, and so how it is decided.
type Kind string

// The kinds of caller.
const (
	Anonymous Kind = "anonymous" // no credential
	Person    Kind = "person"    // a person's own sign-in; decided in Cedar
	Client    Kind = "client"    // any other OAuth access token; decided by scopes
	Agent     Kind = "agent"     // an agent's key; decided in Cedar, within its limits
	Delegated Kind = "delegated" // an agent's session for a person; decided as the person, within its limits
	Foreign   Kind = "foreign"   // a delegation token of a trusted deployment; decided by its limits alone
)

// A Caller is who a credential proved to be calling. Callers are shared between
// requests: never change one.
type Caller struct {
	Kind Kind `json:"kind"`
	// Issuer is the URL of whoever vouches for the caller, unless that is this stack.
	Issuer string `json:"issuer,omitempty"`
	// Subject is the caller's id as policies name it; under a delegation, the
	// person's. The people of a named issuer are "name:subject".
	Subject string `json:"subject,omitempty"`
	// ClientID is the OAuth client, for the kind Client.
	ClientID string   `json:"clientId,omitempty"`
	Groups   []string `json:"groups,omitempty"`
	Scopes   []string `json:"scopes,omitempty"`
	// Tenant is the organization that the credential names, if it names one.
	// Past the Authorizer it is the one that decisions are made in, and is empty
	// for the stack's own.
	Tenant string `json:"tenant,omitempty"`
	// Issued and Expires are when the credential was made, if known, and when it ends.
	Issued  time.Time `json:"issued,omitzero"`
	Expires time.Time `json:"expires,omitzero"`

	// Chain is the agents that act for the person: the person's own delegate
	// first, and the one calling last. Delegation is the id of that one's delegation.
	Chain      []string `json:"chain,omitempty"`
	Delegation string   `json:"delegation,omitempty"`
	// KeyID is the agent key that was presented, or that opened the session.
	KeyID string `json:"keyId,omitempty"`
	// Limits cap what the caller may do: each must cover an action.
	Limits []Limit `json:"limits,omitempty"`
	// Confirm are the patterns of actions that the person must approve each time.
	Confirm []string `json:"confirm,omitempty"`
}

// A Limit is a list of action patterns, and where it comes from.
type Limit struct {
	Source   string   `json:"source"`
	Patterns []string `json:"patterns"`
}

// An Owner is a digest of who a caller is. It is the same across token
// refreshes and is safe to use in keys.
type Owner string

// AnonymousOwner owns what anonymous callers start. They all share it, so their
// ids are random and are never listed.
const AnonymousOwner Owner = "anonymous"

// Owner returns the owner of the tasks and conversations that c starts.
func (c *Caller) Owner() Owner {
	if c.Kind == Anonymous {
		return AnonymousOwner
	}
	owner := shortDigest(append([]string{string(c.Kind), c.Issuer, c.Subject, c.ClientID}, c.Chain...)...)
	if c.Tenant != "" {
		owner += "_" + shortDigest(c.Tenant)
	}
	return Owner(owner)
}

// Tenant returns a digest of the owner's tenant, empty for the stack's own.
func (o Owner) Tenant() string {
	_, tenant, _ := strings.Cut(string(o), "_")
	return tenant
}

func shortDigest(fields ...string) string {
	sum := Digest(fields...)
	return hex.EncodeToString(sum[:16])
}

// Digest hashes a list of strings so that no other list gives the same input.
func Digest(fields ...string) [sha256.Size]byte {
	input := make([]byte, 0, 256)
	for _, field := range fields {
		input = append(binary.AppendUvarint(input, uint64(len(field))), field...)
	}
	return sha256.Sum256(input)
}

// A Resolver finds the caller of a request from its headers; it must not read
// the body. It returns [ErrNoCredential] when the request has none, an error
// wrapping [ErrInvalid] when it has a bad one, and an error wrapping
// [ErrUnavailable] when it cannot tell just now.
type Resolver func(*http.Request) (*Caller, error)

// The ways in which a [Resolver] fails.
var (
	ErrNoCredential = errors.New("no credential")
	// ErrInvalid's wrappers are shown to the caller, and never quote the credential.
	ErrInvalid     = errors.New("invalid credential")
	ErrUnavailable = errors.New("the credential cannot be checked just now")
)
