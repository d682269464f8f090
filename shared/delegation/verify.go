package delegation

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/keys"
)

// tolerance is how far the issuer's clock may be from ours.
const tolerance = 30 * time.Second

// Options say which tokens a [Verifier] accepts. TrustedIssuers is required.
type Options struct {
	// TrustedIssuers maps an issuer, spelt exactly, to its keys: a [keys.URL], a
	// [keys.Set] or a [keys.Func]. A token's own jku is never fetched.
	TrustedIssuers map[string]keys.Source
	// Tenant, if set, is the only organization whose tokens are accepted.
	Tenant string
	// Replay, if set, makes each token good for one use.
	Replay ReplayGuard
	// Now and Client default to the real clock and [http.DefaultClient].
	Now    func() time.Time
	Client *http.Client
}

// A Verifier checks tokens, and caches their issuers' keys. It is safe for
// concurrent use and starts no goroutine.
type Verifier struct {
	ring    *keys.Ring
	options Options
}

// NewVerifier checks the options, and fetches nothing yet.
func NewVerifier(options Options) (*Verifier, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	ring, err := keys.NewRing(
		keys.Trust{Issuers: options.TrustedIssuers},
		keys.RemoteOptions{Client: options.Client, Now: options.Now})
	if err != nil {
		return nil, fmt.Errorf("delegation token verifier: %w", err)
	}
	return &Verifier{ring, options}, nil
}

// IsToken reports whether a bearer credential calls itself a delegation token.
// It reads the header alone, and verifies nothing.
func IsToken(raw string) bool {
	protected, _, dotted := strings.Cut(raw, ".")
	if !dotted || len(raw) > maxTokenBytes {
		return false
	}
	var header struct {
		Type string `json:"typ"`
	}
	data, ok := keys.DecodeSegment(protected)
	return ok && json.Unmarshal(data, &header) == nil && header.Type == tokenType
}

// Verify accepts a current token for exactly audience, or one of its aliases, signed
// by the trusted issuer that it names. Every error is an [*Error], except that of a
// [ReplayGuard] which could not answer.
func (v *Verifier) Verify(ctx context.Context, token, audience string, aliases ...string) (*Token, error) {
	c, err := v.authenticate(ctx, token)
	if err != nil {
		return nil, err
	}
	t, err := c.token()
	if err != nil {
		return nil, err
	}
	switch now := v.options.Now(); {
	case t.Audience != audience && !slices.Contains(aliases, t.Audience):
		return nil, refuse(WrongAudience, fmt.Sprintf("its audience must be exactly %q", audience))
	case v.options.Tenant != "" && t.Tenant != v.options.Tenant:
		return nil, refuse(WrongTenant, "it is of another organization")
	case !now.Before(t.ExpiresAt.Add(tolerance)):
		return nil, refuse(Expired, "it has expired; ask for a new one")
	case now.Add(tolerance).Unix() < max(c.IssuedAt, c.NotBefore):
		return nil, refuse(NotYetValid, "it is not valid yet; check both clocks")
	}
	if v.options.Replay == nil {
		return t, nil
	}
	// The second tolerance is for verifiers that share a guard and not a clock.
	first, err := v.options.Replay.Use(ctx, t.Issuer, t.ID, t.ExpiresAt.Add(2*tolerance))
	if err != nil {
		return nil, fmt.Errorf("cannot tell whether the delegation token was used before: %w", err)
	}
	if !first {
		return nil, refuse(Replayed, "it was used before; ask for a new one for each request")
	}
	return t, nil
}

// authenticate returns the claims of a token that its issuer signed.
func (v *Verifier) authenticate(ctx context.Context, token string) (*claims, error) {
	parts := strings.SplitN(token, ".", 4)
	if len(parts) != 3 || len(token) > maxTokenBytes {
		return nil, refuse(Malformed, "it must be a JWT of at most 16 KiB")
	}
	signature, err := keys.ParseSignature(parts[0], parts[2])
	if err != nil {
		return nil, &Error{Malformed, err}
	}
	if signature.Type != tokenType {
		return nil, refuse(WrongType, "its typ must be "+tokenType)
	}
	var c claims
	payload, ok := keys.DecodeSegment(parts[1])
	if !ok || json.Unmarshal(payload, &c) != nil {
		return nil, refuse(Malformed, "its claims must be a JSON object in base64url, each given once and of its type")
	}
	switch key, err := v.ring.Key(ctx, c.Issuer, signature); {
	case errors.Is(err, keys.ErrFetch):
		return nil, &Error{FetchFailed, err}
	case errors.Is(err, keys.ErrUnknownIssuer):
		return nil, &Error{WrongIssuer, err}
	case err != nil:
		return nil, &Error{UntrustedKey, err}
	case !signature.Covers(payload, key):
		return nil, refuse(BadSignature, "its signature does not match")
	}
	return &c, nil
}
