package keys

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"sync"
)

// ErrUnknownIssuer means that a [Ring] holds no keys for an issuer.
var ErrUnknownIssuer = errors.New("the issuer is not trusted")

// A Source is where trusted keys come from: a [URL], a [Set] or a [Func].
type Source interface {
	key(ctx context.Context, ring *Ring, s Signature) (Key, error)
	check() error
}

// A URL locates a JWKS, which is fetched and cached as by a [Remote].
type URL string

func (u URL) key(ctx context.Context, ring *Ring, s Signature) (Key, error) {
	remote, ok := ring.remotes.Load(u)
	if !ok {
		remote, _ = ring.remotes.LoadOrStore(u, NewRemote(string(u), ring.options))
	}
	key, _, err := remote.(*Remote).Key(ctx, s.KeyID)
	return key, err
}

func (u URL) check() error {
	if parsed, err := url.Parse(string(u)); err != nil || parsed.Host == "" || !secure(parsed) {
		return errors.New("a JWKS URL must be absolute and https; http is for loopback only")
	}
	return nil
}

func (s Set) key(_ context.Context, _ *Ring, signature Signature) (Key, error) {
	if key, ok := s.Find(signature.KeyID); ok {
		return key, nil
	}
	return Key{}, ErrUnknownKey
}

func (s Set) check() error {
	if len(s) == 0 {
		return errors.New("the key set is empty")
	}
	return nil
}

// A Func finds a key by a signature's kid and jku, or returns [ErrUnknownKey].
// Whoever made the signature chose both: never fetch jku unless you know it.
type Func func(ctx context.Context, kid, jku string) (Key, error)

func (f Func) key(ctx context.Context, _ *Ring, s Signature) (Key, error) {
	key, err := f(ctx, s.KeyID, s.JKU)
	if err != nil && !errors.Is(err, ErrUnknownKey) {
		return Key{}, fmt.Errorf("%w: %w", ErrFetch, err)
	}
	return key, err
}

func (f Func) check() error {
	if f == nil {
		return errors.New("the key function is nil")
	}
	return nil
}

// Trust says whose signatures count. Give Issuers, which ties keys
// to an issuer; or else Keys or JKUs or both, which may sign in any issuer's name.
type Trust struct {
	// Issuers maps an issuer, spelt exactly, to its keys.
	Issuers map[string]Source
	// Keys are asked for every signature whose jku is not in JKUs.
	Keys Source
	// JKUs are the JWKS URLs that a signature's jku may name, spelt exactly.
	JKUs []string
}

// A Ring finds the trusted key for a signature, and caches the key sets that it
// fetches. It fetches only URLs that its [Trust] names. It is safe for
// concurrent use.
type Ring struct {
	trust   Trust
	jkus    map[string]bool
	options RemoteOptions
	remotes sync.Map // URL to *Remote
}

// NewRing checks trust, and fetches nothing yet.
func NewRing(trust Trust, options RemoteOptions) (*Ring, error) {
	switch tied, loose := len(trust.Issuers) > 0, trust.Keys != nil || len(trust.JKUs) > 0; {
	case !tied && !loose:
		return nil, errors.New("nobody is trusted; give TrustedIssuers")
	case tied && loose:
		return nil, errors.New("give TrustedIssuers alone: Keys and TrustedJWKSURLs could sign in those issuers' names")
	}
	trust.Issuers = maps.Clone(trust.Issuers)
	for issuer, source := range trust.Issuers {
		if issuer == "" || source == nil {
			return nil, fmt.Errorf("trusted issuer %q needs a name and keys", issuer)
		}
		if err := source.check(); err != nil {
			return nil, fmt.Errorf("trusted issuer %q: %w", issuer, err)
		}
	}
	if trust.Keys != nil {
		if err := trust.Keys.check(); err != nil {
			return nil, err
		}
	}
	ring := &Ring{trust: trust, jkus: map[string]bool{}, options: options}
	for _, jku := range trust.JKUs {
		if err := URL(jku).check(); err != nil {
			return nil, err
		}
		ring.jkus[jku] = true
	}
	return ring, nil
}

// Key returns the key that s names, if it may sign for issuer. Its error wraps
// [ErrUnknownIssuer], [ErrUnknownKey] or [ErrFetch].
func (r *Ring) Key(ctx context.Context, issuer string, s Signature) (Key, error) {
	source, err := r.source(ctx, issuer, s.JKU)
	if err != nil {
		return Key{}, err
	}
	return source.key(ctx, r, s)
}

func (r *Ring) source(ctx context.Context, issuer, jku string) (Source, error) {
	switch {
	case r.jkus[jku]:
		return URL(jku), nil
	case r.trust.Keys != nil:
		return r.trust.Keys, nil
	case len(r.jkus) > 0:
		return nil, fmt.Errorf("%w: the signature's jku is not a trusted JWKS URL", ErrUnknownKey)
	case r.trust.Issuers[issuer] != nil:
		return r.trust.Issuers[issuer], nil
	}
	return nil, ErrUnknownIssuer
}
