package card

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/a2agate/a2agate/shared/keys"
)

const (
	// clockTolerance is how far the issuer's clock may be from ours.
	clockTolerance = 60 * time.Second
	maxSignatures  = 8
)

// VerifierOptions say which cards a [Verifier] accepts. Give TrustedIssuers;
// or, for a single deployment, Keys or TrustedJWKSURLs.
type VerifierOptions struct {
	// TrustedIssuers maps an attestation's issuer, spelt exactly, to its keys: a
	// [keys.URL], a [keys.Set] or a [keys.Func]. A card is checked only with the
	// keys of the issuer that it names.
	TrustedIssuers map[string]keys.Source
	// Keys may sign in any issuer's name.
	Keys keys.Source
	// TrustedJWKSURLs are the URLs that a signature's jku may name, spelt exactly.
	// Their keys may sign in any issuer's name.
	TrustedJWKSURLs []string

	// Issuers, if any, are the only issuers accepted.
	Issuers []string
	// Tenant, if set, is the only organization whose agents are accepted.
	Tenant string
	// Origin, if set, is a URL on whose origin every endpoint must be.
	Origin string

	// Now and Client default to the real clock and [http.DefaultClient].
	Now    func() time.Time
	Client *http.Client
}

// A Verifier checks other agents' cards, and caches their issuers' keys. It is
// safe for concurrent use and starts no goroutine.
type Verifier struct {
	ring    *keys.Ring
	options VerifierOptions
	origins []string // none, or that of options.Origin
}

// Verified is a card that a trusted issuer vouches for.
type Verified struct {
	// Card is exactly what was signed, in RFC 8785 form. Read this, and not the
	// card that was passed in, which may have members that no signature covers.
	Card        jsontext.Value
	Attestation Attestation
	// KeyID names the key that signed.
	KeyID string
}

// NewVerifier checks the options, and fetches nothing yet.
func NewVerifier(options VerifierOptions) (*Verifier, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	options.Issuers = slices.Clone(options.Issuers)
	ring, err := keys.NewRing(
		keys.Trust{Issuers: options.TrustedIssuers, Keys: options.Keys, JKUs: options.TrustedJWKSURLs},
		keys.RemoteOptions{Client: options.Client, Now: options.Now})
	if err != nil {
		return nil, fmt.Errorf("card verifier: %w", err)
	}
	v := &Verifier{ring: ring, options: options}
	if options.Origin != "" {
		home, err := origin(options.Origin)
		if err != nil {
			return nil, fmt.Errorf("card verifier: Origin: %w", err)
		}
		v.origins = []string{home}
	}
	return v, nil
}

// Verify accepts a card of either protocol version that has exactly one current
// attestation, and a trusted signature among its first eight. The signature may
// be over the whole card, as the Go SDK's are, or over the reduced forms that the
// JavaScript and Python SDKs sign; the one that covers the most is used. Every
// error is an [*Error].
func (v *Verifier) Verify(ctx context.Context, card jsontext.Value) (*Verified, error) {
	return v.verify(ctx, card, v.origins)
}

func (v *Verifier) verify(ctx context.Context, raw jsontext.Value, origins []string) (*Verified, error) {
	got, err := receive(raw)
	if err != nil {
		return nil, err
	}
	if len(v.options.Issuers) > 0 && !slices.Contains(v.options.Issuers, got.attestation.Issuer) {
		return nil, refusal(WrongIssuer, "its issuer is not one of Issuers")
	}
	verified, err := v.authenticate(ctx, got)
	if err != nil {
		return nil, err
	}
	covered, err := readObject(verified.Card)
	if err != nil {
		return nil, &Error{Malformed, err}
	}
	if verified.Attestation, err = attestationOf(covered); err != nil {
		return nil, err
	}
	switch claims, now := verified.Attestation, v.options.Now(); {
	case !now.Before(claims.ExpiresAt.Add(clockTolerance)):
		return nil, refusal(Expired, "its attestation has expired; fetch the card again")
	case now.Add(clockTolerance).Before(claims.IssuedAt):
		return nil, refusal(BadAttestation, "its attestation is from the future; check both clocks")
	case v.options.Tenant != "" && claims.TenantID != v.options.Tenant:
		return nil, refusal(WrongTenant, "its agent is of another organization")
	}
	for _, home := range origins {
		// An endpoint that no signature covers still misleads whoever reads the card as served.
		for _, card := range []object{got.members, covered} {
			if err := checkEndpoints(card, home); err != nil {
				return nil, &Error{WrongEndpoint, err}
			}
		}
	}
	return verified, nil
}

// authenticate finds the trusted signature that covers the most.
func (v *Verifier) authenticate(ctx context.Context, got *received) (*Verified, error) {
	var best *Verified
	wider := got.payloads
	var unknown, unfetched error
	var mismatch bool
	for _, entry := range got.signatures {
		signature, err := keys.ParseSignature(entry.Protected, entry.Signature)
		if err != nil || signature.Type != "" && signature.Type != "JOSE" {
			continue
		}
		switch key, err := v.ring.Key(ctx, got.attestation.Issuer, signature); {
		case errors.Is(err, keys.ErrFetch):
			unfetched = err
		case errors.Is(err, keys.ErrUnknownIssuer):
			return nil, &Error{WrongIssuer, err}
		case err != nil:
			unknown = err
		default:
			i := slices.IndexFunc(wider, func(payload jsontext.Value) bool { return signature.Covers(payload, key) })
			if i < 0 {
				mismatch = true
				continue
			}
			if best, wider = (&Verified{Card: wider[i], KeyID: key.ID}), wider[:i]; i == 0 {
				return best, nil
			}
		}
	}
	switch {
	case best != nil:
		return best, nil
	case unfetched != nil:
		return nil, &Error{FetchFailed, unfetched}
	case mismatch:
		return nil, refusal(BadSignature, "its signature does not match; it was changed after it was signed")
	case unknown != nil:
		return nil, &Error{UntrustedKey, unknown}
	}
	return nil, refusal(BadSignature, "it needs a signature in ES256 or EdDSA, of typ JOSE, without crit or b64")
}
