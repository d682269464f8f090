package identity

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/keys"
)

// OIDCOptions are an [OIDC]'s surroundings. The zero value is the real world.
type OIDCOptions struct {
	Client *http.Client
	Now    func() time.Time
	// Keys holds fixed key sets by issuer URL. Nothing is fetched for those issuers.
	Keys map[string]keys.Set
}

// An OIDC verifies the JWT access tokens of a list of issuers. It is safe for
// concurrent use.
//
// A token is a [Person] if it was issued to one of its issuer's personClients
// for a user's own sign-in. Every other access token is a [Client]. ID tokens
// are refused. Scopes come from scope and scp; an application that acts for
// itself also has its roles and permissions as scopes.
//
// No issuer can produce another's names: a token of the unnamed issuer is
// refused if its subject or a group starts with a named issuer's "name:".
type OIDC struct {
	issuers map[string]*issuer
	now     func() time.Time
	cache   cache
}

// NewOIDC returns a verifier for issuers. It fetches nothing until a token
// names one of them.
func NewOIDC(issuers []config.Issuer, options OIDCOptions) *OIDC {
	if options.Now == nil {
		options.Now = time.Now
	}
	o := &OIDC{issuers: map[string]*issuer{}, now: options.Now}
	names := map[string]int{}
	for _, c := range issuers {
		names[c.Name]++
		o.issuers[c.URL] = &issuer{Issuer: c, names: names, key: keySourceOf(c, options)}
	}
	return o
}

// Resolve is a [Resolver]: it verifies the request's [Credential].
func (o *OIDC) Resolve(r *http.Request) (*Caller, error) {
	token, err := Credential(r)
	if err != nil {
		return nil, err
	}
	return o.Verify(r.Context(), token)
}

// Verify returns the caller that token proves, or an error that wraps
// [ErrInvalid] or [ErrUnavailable]. The latter's text is for the log. A good
// token is remembered until it or its issuer's key set expires.
func (o *OIDC) Verify(ctx context.Context, token string) (*Caller, error) {
	if caller := o.cache.get(token, o.now()); caller != nil {
		return caller, nil
	}
	parsed, err := parseToken(token)
	if err != nil {
		return nil, err
	}
	from, ok := o.issuers[parsed.claims.text("iss")]
	if !ok {
		return nil, invalid("the token's iss is not exactly the url of a listed issuer; a final slash counts")
	}
	key, until, err := from.key(ctx, parsed.header.KeyID)
	if errors.Is(err, keys.ErrUnknownKey) {
		return nil, invalid("the token's signing key is not one that its issuer publishes")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: issuer %s: %w", ErrUnavailable, from.URL, err)
	}
	if key.Verify(parsed.header.Algorithm, parsed.signed, parsed.signature) != nil {
		return nil, invalid("the token's signature does not verify with its issuer's key and that key's algorithm")
	}
	caller, err := from.caller(parsed, o.now())
	if err != nil {
		return nil, err
	}
	if until.IsZero() || caller.Expires.Before(until) {
		until = caller.Expires
	}
	o.cache.put(token, caller, until)
	return caller, nil
}

// A keySource is [keys.Remote.Key]. A key that never expires has the zero time.
type keySource func(ctx context.Context, id string) (keys.Key, time.Time, error)

func keySourceOf(c config.Issuer, options OIDCOptions) keySource {
	if set, fixed := options.Keys[c.URL]; fixed {
		return func(_ context.Context, id string) (keys.Key, time.Time, error) {
			if key, ok := set.Find(id); ok {
				return key, time.Time{}, nil
			}
			return keys.Key{}, time.Time{}, keys.ErrUnknownKey
		}
	}
	remote := keys.RemoteOptions{Client: options.Client, Now: options.Now}
	if c.JWKSURL != "" {
		return keys.NewRemote(c.JWKSURL, remote).Key
	}
	return keys.NewRemoteFunc(func(ctx context.Context) (string, error) {
		return discoverKeys(ctx, options.Client, c.URL)
	}, remote).Key
}
