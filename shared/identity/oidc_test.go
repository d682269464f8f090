package identity_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/keys"
)

func TestForeignTokensAreRefusedBeforeAnyFetch(t *testing.T) {
	p := newProvider(t)
	payload := p.payload(alice(nil))
	for name, c := range map[string][2]string{
		"opaque":           {"abcdef", "!audience"},
		"encrypted":        {"a..b.c.d", "!audience"},
		"too long":         {p.token(alice(object{"pad": strings.Repeat("a", 16<<10)})), "!16 KiB"},
		"line break":       {p.sign(nil, payload) + "\n", "!well-formed"},
		"duplicate claim":  {p.sign(nil, append([]byte(`{"sub":"bob",`), payload[1:]...)), "!well-formed"},
		"bad UTF-8":        {p.sign(nil, bytes.Replace(payload, []byte("alice"), []byte("\xff"), 1)), "!well-formed"},
		"card signature":   {p.sign(object{"typ": "JOSE"}, payload), "!typ"},
		"delegation token": {p.sign(object{"typ": "biam-delegation+jwt"}, payload), "!typ"},
		"crit":             {p.sign(object{"crit": list{}}, payload), "!crit"},
		"similar issuer":   {p.token(alice(object{"iss": strings.TrimSuffix(p.url, "/")})), "!listed issuer"},
	} {
		t.Run(name, func(t *testing.T) { expect(t, p.verifier(api()), c[0], c[1]) })
	}
	if n := p.requests.Load(); n != 0 {
		t.Errorf("made %d requests", n)
	}
}

func TestBadSignaturesAreRefused(t *testing.T) {
	p := newProvider(t)
	verifier, payload := p.verifier(api()), p.payload(alice(nil))
	good := p.sign(nil, payload)
	expect(t, verifier, good, "person alice scopes=openid")
	for name, c := range map[string][2]string{
		"changed payload": {strings.Replace(good, encode(payload), encode(p.payload(alice(object{"sub": "bob"}))), 1), "!signature"},
		"unsigned":        {encode([]byte(`{"alg":"none"}`)) + "." + encode(payload) + ".", "!signature"},
		"HMAC":            {p.sign(object{"alg": "HS256"}, payload), "!signature"},
		"unknown key":     {p.sign(object{"kid": "other", "jku": p.url + "keys"}, payload), "!signing key"},
	} {
		t.Run(name, func(t *testing.T) { expect(t, verifier, c[0], c[1]) })
	}
}

func TestDiscoveryIsChecked(t *testing.T) {
	p := newProvider(t)
	for want, document := range map[string]string{
		"names the issuer":  `{"issuer":"https://other.test","jwks_uri":"` + p.url + `keys"}`,
		"no https jwks_uri": `{"issuer":"https://%[1]s","jwks_uri":"` + p.url + `keys"}`,
		"read the":          `<html>`,
	} {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = fmt.Fprint(w, strings.ReplaceAll(document, "%[1]s", r.Host))
		}))
		verifier := identity.NewOIDC([]config.Issuer{{URL: server.URL, Audience: "api"}}, identity.OIDCOptions{Client: server.Client()})
		_, err := verifier.Verify(t.Context(), p.token(alice(object{"iss": server.URL})))
		if !errors.Is(err, identity.ErrUnavailable) || !strings.Contains(err.Error(), want) || p.requests.Load() != 0 {
			t.Errorf("%s: got %v", want, err)
		}
		server.Close()
	}
}

func TestConcurrentFirstCallsFetchTheGivenKeySetOnce(t *testing.T) {
	p, issuer := newProvider(t), api()
	issuer.JWKSURL = p.url + "keys"
	verifier := p.verifier(issuer)
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() { expect(t, verifier, p.token(alice(nil)), "person alice scopes=openid") })
	}
	group.Wait()
	if n := p.requests.Load(); n != 1 {
		t.Errorf("made %d requests", n)
	}
}

func TestATokenIsRememberedUntilItOrItsKeySetExpires(t *testing.T) {
	p := newProvider(t)
	verifier := p.verifier(api())
	long, short := p.token(alice(nil)), p.token(alice(object{"exp": start + 10}))
	first, brief := must(verifier.Verify(t.Context(), long)), must(verifier.Verify(t.Context(), short))
	if first.Owner() != brief.Owner() {
		t.Error("two tokens of one person have different owners")
	}
	p.down.Store(true)
	p.elapsed = 299 * time.Second
	expect(t, verifier, short, "!expired")
	if again, err := verifier.Verify(t.Context(), long); again != first {
		t.Errorf("not remembered: %v", err)
	}
	p.elapsed += time.Second
	if _, err := verifier.Verify(t.Context(), long); !errors.Is(err, identity.ErrUnavailable) {
		t.Errorf("with expired keys, in an outage: %v", err)
	}
}

func TestMemoryStaysFlatWithFreshTokens(t *testing.T) {
	p := newProvider(t)
	verifier := p.verifier(api())
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	for i := range 700 {
		must(verifier.Verify(t.Context(), p.token(alice(object{"jti": i, "pad": strings.Repeat("a", 11<<10)}))))
	}
	if grown := heap() - before; grown > 6<<20 {
		t.Errorf("10 MiB of tokens left %d bytes behind", grown)
	}
	runtime.KeepAlive(verifier)
}

// FuzzVerify tries each input as a token, and as claims that the issuer has signed.
func FuzzVerify(f *testing.F) {
	p, issuer := newProvider(f), api()
	issuer.URL = "https://a.test"
	verifier := identity.NewOIDC([]config.Issuer{issuer, {Name: "corp", URL: "https://b.test"}}, identity.OIDCOptions{
		Now:  func() time.Time { return time.Unix(start, 0) },
		Keys: map[string]keys.Set{issuer.URL: p.set, "https://b.test": nil},
	})
	for _, changes := range []object{nil, {"sub": "corp:a"}, {"groups": []any{"a", nil}}, {"aud": list{"api"}, "scp": list{"a"}, "idtyp": "app"}, {"nbf": "x"}} {
		payload := p.payload(with(alice(changes), object{"iss": issuer.URL}))
		f.Add(payload)
		f.Add([]byte(p.sign(nil, payload)))
	}
	f.Add([]byte(".."))
	f.Add([]byte("null"))
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, token := range []string{string(input), p.sign(nil, input)} {
			c, err := verifier.Verify(t.Context(), token)
			if err != nil {
				if !errors.Is(err, identity.ErrInvalid) {
					t.Fatalf("error = %v", err)
				}
			} else if c.Issuer != issuer.URL || c.Subject == "" || strings.HasPrefix(c.Subject, "corp:") || c.Expires.Unix() <= start {
				t.Fatalf("accepted %+v", c)
			}
		}
	})
}

func BenchmarkResolveARememberedToken(b *testing.B) {
	p := newProvider(b)
	resolve := identity.Resolver(p.verifier(api()).Resolve)
	r := httptest.NewRequest(http.MethodPost, "/", nil)
	r.Header.Set("Authorization", "Bearer "+p.token(alice(object{"pad": strings.Repeat("a", 600)})))
	b.ReportAllocs()
	for b.Loop() {
		must(resolve(r))
	}
}
