package identity_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/keys"
)

type object = map[string]any

const start = 1_800_000_000

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// with returns base with changes made to it; nil removes a member.
func with(base, changes object) object {
	merged := maps.Clone(base)
	maps.Copy(merged, changes)
	maps.DeleteFunc(merged, func(_ string, value any) bool { return value == nil })
	return merged
}

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

// A provider is an issuer on loopback, with a clock. Any path below it is an issuer too.
type provider struct {
	url      string
	method   jwt.SigningMethod
	private  any
	set      keys.Set
	elapsed  time.Duration
	down     atomic.Bool
	requests atomic.Int32
}

func newProvider(t testing.TB) *provider {
	private := ed25519.NewKeyFromSeed(make([]byte, 32))
	p := &provider{method: jwt.SigningMethodEdDSA, private: private, set: keys.Set{{ID: "k", Public: private.Public()}}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.requests.Add(1)
		path, discovery := strings.CutSuffix(r.URL.Path, "/.well-known/openid-configuration")
		switch {
		case p.down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case discovery && path == "":
			_ = json.MarshalWrite(w, object{"issuer": p.url, "jwks_uri": p.url + "keys"})
		case discovery:
			_ = json.MarshalWrite(w, object{"issuer": p.url + path[1:], "jwks_uri": p.url + "keys"})
		default:
			_ = json.MarshalWrite(w, p.set)
		}
	}))
	t.Cleanup(server.Close)
	p.url = server.URL + "/"
	return p
}

// verifier takes each issuer's URL as a path below the provider.
func (p *provider) verifier(issuers ...config.Issuer) *identity.OIDC {
	for i := range issuers {
		issuers[i].URL = p.url + issuers[i].URL
	}
	return identity.NewOIDC(issuers, identity.OIDCOptions{Now: func() time.Time { return time.Unix(start, 0).Add(p.elapsed) }})
}

func (p *provider) sign(header object, payload []byte) string {
	input := encode(must(json.Marshal(with(object{"alg": p.method.Alg(), "kid": "k", "typ": "JWT"}, header)))) + "." + encode(payload)
	return input + "." + encode(must(p.method.Sign(input, p.private)))
}

func (p *provider) payload(claims object) []byte {
	return must(json.Marshal(with(object{"iss": p.url, "exp": start + 3600}, claims)))
}

func (p *provider) token(claims object) string { return p.sign(nil, p.payload(claims)) }

// alice changes the claims of a person's token that api accepts.
func alice(changes object) object {
	claims := object{"sub": "alice", "aud": "api", "client_id": "console", "scope": "openid"}
	maps.Copy(claims, changes)
	return claims
}

func api() config.Issuer { return config.Issuer{Audience: "api", PersonClients: []string{"console"}} }

// outcome puts the result of Verify in one line.
func outcome(c *identity.Caller, err error) string {
	switch {
	case errors.Is(err, identity.ErrInvalid), errors.Is(err, identity.ErrUnavailable):
		return err.Error()
	case err != nil:
		panic(err)
	}
	line := string(c.Kind) + " " + c.Subject
	for _, part := range [][2]string{{"client", c.ClientID}, {"groups", strings.Join(c.Groups, ",")}, {"scopes", strings.Join(c.Scopes, ",")}, {"tenant", c.Tenant}} {
		if part[1] != "" {
			line += " " + part[0] + "=" + part[1]
		}
	}
	return line
}

// expect checks a whole outcome, or after "!" a part of a refusal's reason.
func expect(t *testing.T, verifier *identity.OIDC, token, want string) {
	t.Helper()
	caller, err := verifier.Verify(t.Context(), token)
	got := outcome(caller, err)
	reason, refused := strings.CutPrefix(want, "!")
	if got != want && (!refused || !errors.Is(err, identity.ErrInvalid) || !strings.Contains(got, reason)) {
		t.Errorf("got %q, want %q", got, want)
	}
}
