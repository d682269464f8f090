// Package delegation signs and verifies delegation tokens, which tell a service
// that an agent acts for a person, and carries hand-offs in A2A messages. It
// needs no AWS.
//
// A service makes one [Verifier] and keeps it, because it caches keys:
//
//	verifier, err := delegation.NewVerifier(delegation.Options{
//		TrustedIssuers: map[string]keys.Source{
//			"https://agents.example.com": keys.URL("https://agents.example.com/.well-known/jwks.json"),
//		},
//	})
//	token, err := verifier.Verify(ctx, bearer, "https://calendar.example.com")
//
// A refusal is an [*Error] with a [Reason]. A [ReplayGuard] makes each token good
// for one use. An agent keeps its tokens in a [Cache], and passes work on with
// [WithHandoff] and [HandoffOf]. An issuer calls [Sign].
package delegation

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/keys"
)

const (
	// MaxLifetime is the longest that a token may be issued for.
	MaxLifetime = time.Hour

	tokenType     = "biam-delegation+jwt"
	maxTokenBytes = 16 << 10
	maxActors     = 4
)

// A Token says that an agent acts for a person, towards one audience.
type Token struct {
	// Person, like each of Chain, is an id at Issuer. [Verifier.Verify] returns
	// them as [EncodeSubject] wrote them, which keeps different people apart.
	Issuer, Person, Audience, Tenant, DelegationID, ID string
	// Chain has the person's own delegate first and the acting agent last.
	Chain  []string
	Scopes []string
	// IssuedAt and ExpiresAt are kept to the second, rounded down.
	IssuedAt, ExpiresAt time.Time
}

// Agent returns the acting agent.
func (t Token) Agent() string {
	if len(t.Chain) == 0 {
		return ""
	}
	return t.Chain[len(t.Chain)-1]
}

// Sign returns t as a JWT, with a random ID unless t has one. A token that no
// verifier would accept is refused with an [*Error].
func Sign(ctx context.Context, signer keys.Signer, t Token) (string, error) {
	if t.ID == "" {
		t.ID = rand.Text()
	}
	if slices.ContainsFunc(t.Scopes, badScope) {
		return "", refuse(Malformed, "a scope must be printable ASCII with no space, quote or backslash")
	}
	c := claims{
		Issuer: t.Issuer, Person: EncodeSubject(t.Person), Audience: t.Audience,
		IssuedAt: t.IssuedAt.Unix(), NotBefore: t.IssuedAt.Unix(), ExpiresAt: t.ExpiresAt.Unix(),
		ID: t.ID, Tenant: t.Tenant, DelegationID: t.DelegationID, Scope: strings.Join(t.Scopes, " "),
	}
	for _, agent := range t.Chain {
		c.Actor = &actor{Subject: EncodeSubject(agent), Actor: c.Actor}
	}
	if _, err := c.token(); err != nil {
		return "", err
	}
	payload, err := json.Marshal(c)
	if err != nil {
		return "", refuse(Malformed, "its text is not UTF-8")
	}
	header := keys.Header{Type: tokenType, JKU: strings.TrimRight(t.Issuer, "/") + "/.well-known/jwks.json"}
	protected, signature, err := keys.SignJWS(ctx, signer, header, payload)
	if err != nil {
		return "", fmt.Errorf("sign the delegation token: %w", err)
	}
	raw := protected + "." + base64.RawURLEncoding.EncodeToString(payload) + "." + signature
	if len(raw) > maxTokenBytes {
		return "", refuse(Malformed, "it is larger than 16 KiB; ask for fewer scopes")
	}
	return raw, nil
}

// badScope follows RFC 6749's scope-token.
func badScope(scope string) bool {
	return scope == "" || strings.ContainsFunc(scope, func(c rune) bool { return c <= ' ' || c > '~' || c == '"' || c == '\\' })
}

type claims struct {
	Issuer       string `json:"iss"`
	Person       string `json:"sub"`
	Audience     string `json:"aud"`
	IssuedAt     int64  `json:"iat"`
	NotBefore    int64  `json:"nbf"`
	ExpiresAt    int64  `json:"exp"`
	ID           string `json:"jti"`
	Tenant       string `json:"tenant_id"`
	DelegationID string `json:"delegation_id"`
	Actor        *actor `json:"act"`
	Scope        string `json:"scope,omitempty"`
}

// An actor is RFC 8693's act claim: an agent, and the one that handed it the work.
type actor struct {
	Subject string `json:"sub"`
	Actor   *actor `json:"act,omitzero"`
}

// token applies every rule that needs no key, clock or expectation.
func (c *claims) token() (*Token, error) {
	if c.Issuer == "" || c.Audience == "" || c.ID == "" {
		return nil, refuse(Malformed, "it needs an issuer, an audience and an id")
	}
	if !isID(c.Person) || !isID(c.Tenant) || !isID(c.DelegationID) {
		return nil, refuse(Malformed, "its person, tenant and delegation id must match "+idPattern)
	}
	var chain []string
	for a := c.Actor; a != nil && len(chain) <= maxActors; a = a.Actor {
		if !isID(a.Subject) {
			return nil, refuse(Malformed, "each agent must match "+idPattern)
		}
		if a.Subject == c.Person || slices.Contains(chain, a.Subject) {
			return nil, refuse(Malformed, "an agent appears twice in its chain, or has the person's id")
		}
		chain = append(chain, a.Subject)
	}
	if len(chain) == 0 || len(chain) > maxActors {
		return nil, refuse(Malformed, "its chain must have 1 to 4 agents")
	}
	slices.Reverse(chain)

	const year10000 = 253402300800 // far below where the arithmetic of times overflows
	if min(c.IssuedAt, c.NotBefore, c.ExpiresAt) <= 0 || max(c.IssuedAt, c.NotBefore, c.ExpiresAt) >= year10000 {
		return nil, refuse(Malformed, "it needs times of issue, start and expiry, in seconds since 1970")
	}
	if life := c.ExpiresAt - c.IssuedAt; life <= 0 || life > int64(MaxLifetime/time.Second) {
		return nil, refuse(BadLifetime, "it must expire after it is issued, and within an hour")
	}
	return &Token{
		Issuer: c.Issuer, Person: c.Person, Audience: c.Audience, Tenant: c.Tenant,
		DelegationID: c.DelegationID, ID: c.ID, Chain: chain,
		Scopes:   slices.Collect(strings.FieldsFuncSeq(c.Scope, func(c rune) bool { return c == ' ' })),
		IssuedAt: time.Unix(c.IssuedAt, 0).UTC(), ExpiresAt: time.Unix(c.ExpiresAt, 0).UTC(),
	}, nil
}
