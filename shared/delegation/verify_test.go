package delegation_test

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/a2agate/a2agate/shared/delegation"
	"github.com/a2agate/a2agate/shared/keys"
)

const (
	issuer   = "https://agents.example.com"
	audience = "https://calendar.example.com"
	header   = `{"alg":"EdDSA","kid":"k","typ":"biam-delegation+jwt"}`
	payload  = `{"iss":"` + issuer + `","sub":"alice","aud":"` + audience + `","iat":1900000000,"nbf":1900000000,"exp":1900000300,` +
		`"jti":"t1","tenant_id":"acme","delegation_id":"d1","act":{"sub":"researcher","act":{"sub":"assistant"}},"scope":"a:read b:write"}`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start() time.Time { return time.Unix(1900000000, 0) }

// sample is what payload says.
func sample() delegation.Token {
	return delegation.Token{
		Issuer: issuer, Person: "alice", Audience: audience, Tenant: "acme", DelegationID: "d1", ID: "t1",
		Chain: []string{"assistant", "researcher"}, Scopes: []string{"a:read", "b:write"},
		IssuedAt: start(), ExpiresAt: start().Add(5 * time.Minute),
	}
}

func newSigner() keys.Signer {
	return keys.NewLocal(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))
}

func edKey(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
}

func edSet(seed byte) keys.Set { return keys.Set{{ID: "k", Public: edKey(seed).Public()}} }

func b64(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }

// mint signs with none of the code under test.
func mint(header, payload string) string {
	input := b64(header) + "." + b64(payload)
	return input + "." + b64(string(ed25519.Sign(edKey(1), []byte(input))))
}

func trusting(source keys.Source) delegation.Options {
	return delegation.Options{TrustedIssuers: map[string]keys.Source{issuer: source}, Now: start}
}

func reasonOf(t *testing.T, err error) delegation.Reason {
	t.Helper()
	if err == nil {
		return ""
	}
	refusal, ok := errors.AsType[*delegation.Error](err)
	if !ok {
		t.Fatalf("%v is not a *delegation.Error", err)
	}
	return refusal.Reason
}

func TestEachFaultOfATokenHasItsReason(t *testing.T) {
	type options = delegation.Options
	good := mint(header, payload)
	claim := func(from, to string) string { return mint(header, strings.Replace(payload, from, to, 1)) }
	head := func(from, to string) string { return mint(strings.Replace(header, from, to, 1), payload) }
	at := func(d time.Duration) func(*options) {
		return func(o *options) { o.Now = func() time.Time { return start().Add(d) } }
	}
	const first = `{"sub":"assistant"}`
	for _, c := range []struct {
		name, token string
		change      func(*options)
		want        delegation.Reason
	}{
		{"its tenant", good, func(o *options) { o.Tenant = "acme" }, ""},
		{"four agents", claim(first, `{"sub":"a","act":{"sub":"b","act":{"sub":"c"}}}`), nil, ""},
		{"an hour", claim("1900000300", "1900003600"), nil, ""},
		{"just expired", good, at(329 * time.Second), ""},
		{"slightly early", good, at(-30 * time.Second), ""},

		{"empty", "", nil, "malformed"},
		{"four parts", good + ".", nil, "malformed"},
		{"line break", good + "\n", nil, "malformed"},
		{"padding", good + "==", nil, "malformed"},
		{"too large", claim("a:read", strings.Repeat("a", 16<<10)), nil, "malformed"},
		{"alg none", head("EdDSA", "none"), nil, "malformed"},
		{"HMAC", head("EdDSA", "HS256"), nil, "malformed"},
		{"crit", head(`"kid"`, `"crit":["x"],"kid"`), nil, "malformed"},
		{"duplicate claim", claim(`"sub"`, `"sub":"bob","sub"`), nil, "malformed"},
		{"list of audiences", claim(`"`+audience+`"`, `["`+audience+`"]`), nil, "malformed"},
		{"no id", claim("jti", "x"), nil, "malformed"},
		{"no expiry", claim(`"exp"`, `"x"`), nil, "malformed"},
		{"endless expiry", claim("1900000300", "9223372036854775807"), nil, "malformed"},
		{"bad person", claim("alice", "auth0|alice"), nil, "malformed"},
		{"bad agent", claim("assistant", "a b"), nil, "malformed"},
		{"no agent", claim(`"act"`, `"x"`), nil, "malformed"},
		{"five agents", claim(first, `{"sub":"a","act":{"sub":"b","act":{"sub":"c","act":{"sub":"d"}}}}`), nil, "malformed"},
		{"agent twice", claim("assistant", "researcher"), nil, "malformed"},
		{"person as agent", claim("assistant", "alice"), nil, "malformed"},

		{"a card's typ", head("biam-delegation+jwt", "JOSE"), nil, "type"},
		{"no typ", head("typ", "x"), nil, "type"},
		{"other issuer", claim(issuer, issuer+"/"), nil, "issuer"},
		{"unknown kid", head(`"k"`, `"other"`), nil, "untrusted-key"},
		{"changed", strings.Replace(good, b64(payload), b64(payload+" "), 1), nil, "signature"},
		{"one trusted issuer in another's name", good, func(o *options) {
			o.TrustedIssuers = map[string]keys.Source{issuer: edSet(2), "https://other.example.com": edSet(1)}
		}, "signature"},
		{"other audience", claim(audience, audience+"/"), nil, "audience"},
		{"other tenant", good, func(o *options) { o.Tenant = "other" }, "tenant"},
		{"expired", good, at(330 * time.Second), "expired"},
		{"starts later", claim(`"nbf":1900000000`, `"nbf":1900000031`), nil, "not-yet-valid"},
		{"issued later", claim(`"iat":1900000000`, `"iat":1900000031`), nil, "not-yet-valid"},
		{"over an hour", claim("1900000300", "1900003601"), nil, "lifetime"},
		{"no time at all", claim("1900000300", "1900000000"), nil, "lifetime"},
		{"used before", good, func(o *options) {
			o.Replay = delegation.NewMemoryGuard(10, start)
			must(o.Replay.Use(t.Context(), issuer, "t1", start().Add(time.Hour)))
		}, "replay"},
		{"keys unreachable", good, func(o *options) {
			o.TrustedIssuers[issuer] = keys.Func(func(context.Context, string, string) (keys.Key, error) {
				return keys.Key{}, errors.New("down")
			})
		}, "fetch"},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := trusting(edSet(1))
			if c.change != nil {
				c.change(&o)
			}
			got, err := must(delegation.NewVerifier(o)).Verify(t.Context(), c.token, audience)
			if reasonOf(t, err) != c.want || (got == nil) == (err == nil) {
				t.Errorf("got %v, %v; want reason %q", got, err, c.want)
			}
		})
	}
}

func TestSignWritesTheWireFormat(t *testing.T) {
	signer := newSigner()
	key := must(signer.Public(t.Context()))
	raw := must(delegation.Sign(t.Context(), signer, sample()))
	want := `{"alg":"ES256","kid":"` + key.ID + `","typ":"biam-delegation+jwt","jku":"` + issuer + `/.well-known/jwks.json"}`
	if !strings.HasPrefix(raw, b64(want)+"."+b64(payload)+".") {
		t.Errorf("got %s", raw)
	}
	got := must(must(delegation.NewVerifier(trusting(keys.Set{key}))).Verify(t.Context(), raw, audience))
	if diff := cmp.Diff(sample(), *got); diff != "" || got.Agent() != "researcher" {
		t.Error(got.Agent(), diff)
	}
}

func TestSignRefusesWhatAVerifierWould(t *testing.T) {
	type token = delegation.Token
	for name, c := range map[string]struct {
		change func(*token)
		want   delegation.Reason
	}{
		"no person":         {func(t *token) { t.Person = "" }, "malformed"},
		"no agent":          {func(t *token) { t.Chain = nil }, "malformed"},
		"no time of issue":  {func(t *token) { t.IssuedAt = time.Time{} }, "malformed"},
		"bad tenant":        {func(t *token) { t.Tenant = "a b" }, "malformed"},
		"two scopes in one": {func(t *token) { t.Scopes = []string{"read admin"} }, "malformed"},
		"too large":         {func(t *token) { t.Scopes = []string{strings.Repeat("a", 16<<10)} }, "malformed"},
		"too long":          {func(t *token) { t.ExpiresAt = start().Add(time.Hour + time.Second) }, "lifetime"},
	} {
		bad := sample()
		c.change(&bad)
		if _, err := delegation.Sign(t.Context(), newSigner(), bad); reasonOf(t, err) != c.want {
			t.Errorf("%s: got %v, want reason %q", name, err, c.want)
		}
	}
}

func TestIsTokenGoesByTheHeader(t *testing.T) {
	for raw, want := range map[string]bool{
		mint(header, payload): true, b64(header) + ".junk": true,
		mint(`{"alg":"EdDSA","typ":"JWT"}`, payload): false, b64(header): false, "key.secret": false, "": false,
	} {
		if delegation.IsToken(raw) != want {
			t.Errorf("IsToken(%q) is not %v", raw, want)
		}
	}
}

// FuzzVerify holds that no token but the one that was signed is accepted, and
// that no claims make the verifier break the rules of a chain or a lifetime.
func FuzzVerify(f *testing.F) {
	good := mint(header, payload)
	for _, seed := range []string{good, good + "\n", "..", payload, `{"iss":"` + issuer + `","act":null,"exp":-1}`} {
		f.Add(seed)
	}
	verifier := must(delegation.NewVerifier(trusting(edSet(1))))
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := verifier.Verify(t.Context(), text, audience); (reasonOf(t, err) == "") != (text == good) {
			t.Errorf("as a token: %v", err)
		}
		got, err := verifier.Verify(t.Context(), mint(header, text), audience)
		if reasonOf(t, err) == "" && (got.Agent() == "" || len(got.Chain) > 4 || got.ExpiresAt.Sub(got.IssuedAt) > time.Hour) {
			t.Errorf("as claims: accepted %+v", got)
		}
	})
}

func FuzzSubjects(f *testing.F) {
	for _, seed := range []string{"alice", "auth0|1", "b64.YWxpY2U", "sha256.x", "é\xff", strings.Repeat("|", 93), strings.Repeat("|", 94), strings.Repeat("a", 129)} {
		f.Add(seed)
	}
	signer := newSigner()
	verifier := must(delegation.NewVerifier(trusting(keys.Set{must(signer.Public(f.Context()))})))
	f.Fuzz(func(t *testing.T, subject string) {
		token := sample()
		token.Person, token.ID, token.Chain = subject, "", []string{"other " + subject}
		if subject == "" {
			t.Skip()
		}
		encoded := must(verifier.Verify(t.Context(), must(delegation.Sign(t.Context(), signer, token)), audience)).Person
		decoded, ok := delegation.DecodeSubject(encoded)
		if ok && decoded != subject || !ok && len(subject) <= 93 {
			t.Errorf("%q came back as %q, %v", encoded, decoded, ok)
		}
		if encoded != subject && delegation.EncodeSubject(encoded) == encoded {
			t.Errorf("%q and %q share a form", subject, encoded)
		}
	})
}
