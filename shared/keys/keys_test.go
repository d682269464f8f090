package keys_test

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/a2agate/a2agate/shared/keys"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSigner() keys.Signer {
	return keys.NewLocal(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))
}

func readSet(t *testing.T, data []byte) (set keys.Set) {
	t.Helper()
	if err := json.Unmarshal(data, &set); err != nil {
		t.Fatal(err)
	}
	return set
}

// The key and its thumbprint are the example of RFC 9449.
const (
	point      = `"kty":"EC","crv":"P-256","x":"l8tFrhx-34tV3hRICRDY9zCkDlpBhF42UQUfWVAWBFs","y":"9VE4jf_Ok_o64zbTTlcuNJajHmt6v9TDVrU0CdvGRDA"`
	thumbprint = "0ZcOCORZNYy-DWpqq30jZyJGHTN0d2HglBV3uiguA4I"
)

func TestKeyIDIsTheThumbprint(t *testing.T) {
	set := readSet(t, []byte(`{"keys":[{`+point+`}]}`))
	if key := must(keys.NewKey(set[0].Public.(*ecdsa.PublicKey))); key.ID != thumbprint {
		t.Errorf("kid = %s, want %s", key.ID, thumbprint)
	}
}

func TestKeysVerifyTheirOwnAlgorithmAfterARoundTrip(t *testing.T) {
	rsaKey := must(rsa.GenerateKey(rand.Reader, 2048))
	for algorithm, private := range map[string]crypto.Signer{
		"ES256": must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)),
		"ES384": must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)),
		"ES512": must(ecdsa.GenerateKey(elliptic.P521(), rand.Reader)),
		"EdDSA": ed25519.NewKeyFromSeed(make([]byte, 32)),
		"RS256": rsaKey,
		"PS384": rsaKey,
	} {
		t.Run(algorithm, func(t *testing.T) {
			key, ok := readSet(t, must(json.Marshal(keys.Set{{ID: "k", Public: private.Public()}}))).Find("k")
			signature := must(jwt.GetSigningMethod(algorithm).Sign("a.b", private))
			if err := key.Verify(algorithm, "a.b", signature); !ok || err != nil {
				t.Fatalf("found %t, verified: %v", ok, err)
			}
			if key.Verify(algorithm, "a.c", signature) == nil {
				t.Error("other input verified")
			}
			for _, other := range []string{"", "none", "HS256"} {
				if key.Verify(other, "a.b", signature) == nil {
					t.Errorf("alg %q verified", other)
				}
			}
			if key.Algorithm = "RS512"; key.Verify(algorithm, "a.b", signature) == nil {
				t.Error("a key published for another algorithm verified")
			}
		})
	}
}

func TestUnusableKeysAreSkipped(t *testing.T) {
	modulus := func(quads int) string { return `"kty":"RSA","n":"` + strings.Repeat("____", quads) + `"` }
	for name, members := range map[string]string{
		"for encryption":      point + `,"use":"enc"`,
		"not for verifying":   point + `,"key_ops":["deriveKey"]`,
		"unfit algorithm":     point + `,"alg":"ES384"`,
		"kid is not a string": point + `,"kid":1`,
		"off the curve":       strings.Replace(point, "l8t", "m8t", 1),
		"symmetric":           `"kty":"oct","k":"c2VjcmV0"`,
		"short Ed25519":       `"kty":"OKP","crv":"Ed25519","x":"AAAA"`,
		"small RSA":           modulus(85) + `,"e":"AQAB"`,
		"huge RSA":            modulus(400) + `,"e":"AQAB"`,
		"RSA exponent of one": modulus(86) + `,"e":"AQ"`,
	} {
		set := readSet(t, fmt.Appendf(nil, `{"keys":[{%s},{%s,"e":"AQAB","kid":"good"}]}`, members, modulus(86)))
		if len(set) != 1 || set[0].ID != "good" {
			t.Errorf("%s: kept %v", name, set)
		}
	}
}

func TestAnIDIsOptionalWithOneKeyOnly(t *testing.T) {
	_, one := keys.Set{{ID: "a"}}.Find("")
	_, two := keys.Set{{ID: "a"}, {ID: "b"}}.Find("")
	if !one || two {
		t.Errorf("found among one: %t, among two: %t", one, two)
	}
}

func TestSignJWSVerifiesWithAJWTLibrary(t *testing.T) {
	signer, payload := newSigner(), []byte(`{"sub":"alice"}`)
	key := must(signer.Public(t.Context()))
	protected, signature, err := keys.SignJWS(t.Context(), signer, keys.Header{Type: "JOSE", JKU: "https://a.test/k"}, payload)
	if err != nil {
		t.Fatal(err)
	}
	compact := protected + "." + base64.RawURLEncoding.EncodeToString(payload) + "." + signature
	header := must(jwt.Parse(compact, func(*jwt.Token) (any, error) { return key.Public, nil })).Header
	if header["alg"] != "ES256" || header["kid"] != key.ID || header["typ"] != "JOSE" || header["jku"] != "https://a.test/k" {
		t.Errorf("header = %v", header)
	}
}

func TestOtherCurvesCannotSign(t *testing.T) {
	signer := keys.NewLocal(must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)))
	if _, err := signer.Sign(t.Context(), [32]byte{}); err == nil {
		t.Error("a P-384 key signed")
	}
}

func TestRacingOpensShareOnePrivateFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data", "key.pem")
	ids := make([]string, 16)
	var group sync.WaitGroup
	for i := range ids {
		group.Go(func() { ids[i] = must(must(keys.OpenLocal(path)).Public(t.Context())).ID })
	}
	group.Wait()
	for _, id := range ids {
		if id != ids[0] {
			t.Fatalf("keys differ: %v", ids)
		}
	}
	if mode, files := must(os.Stat(path)).Mode(), must(os.ReadDir(filepath.Dir(path))); mode != 0o600 || len(files) != 1 {
		t.Errorf("mode %v, files %v", mode, files)
	}
}

func TestADamagedKeyFileIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key.pem")
	if err := os.WriteFile(path, []byte("junk"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := keys.OpenLocal(path); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("error = %v", err)
	}
}

type flakySigner struct {
	keys.Signer
	err error
}

func (f *flakySigner) Public(ctx context.Context) (keys.Key, error) {
	return must(f.Signer.Public(ctx)), f.err
}

func ask(h http.Handler, method, etag string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, "/", nil)
	r.Header.Set("If-None-Match", etag)
	h.ServeHTTP(w, r)
	return w
}

func TestHandlerPublishesEachKeyOnce(t *testing.T) {
	current := newSigner()
	h := keys.Handler(current, newSigner(), current)
	first := ask(h, "GET", "")
	if set := readSet(t, first.Body.Bytes()); len(set) != 2 || set[0].ID != must(current.Public(t.Context())).ID {
		t.Errorf("published %v", set)
	}
	for _, c := range []struct {
		method, etag  string
		status        int
		body          bool
		header, value string
	}{
		{"GET", `"old"`, 200, true, "Cache-Control", "public, max-age=300"},
		{"GET", "W/" + first.Header().Get("ETag"), 304, false, "Cache-Control", "public, max-age=300"},
		{"HEAD", "", 200, false, "Content-Type", "application/json"},
		{"OPTIONS", "", 204, false, "Access-Control-Allow-Methods", "GET, HEAD, OPTIONS"},
		{"POST", "", 405, true, "Allow", "GET, HEAD, OPTIONS"},
	} {
		w := ask(h, c.method, c.etag)
		if w.Code != c.status || (w.Body.Len() > 0) != c.body || w.Header().Get(c.header) != c.value || w.Header().Get("Access-Control-Allow-Origin") != "*" {
			t.Errorf("%+v: got %d %v %q", c, w.Code, w.Header(), w.Body)
		}
	}
}

func TestHandlerCachesSuccessOnly(t *testing.T) {
	other := &flakySigner{newSigner(), errors.New("internal detail")}
	h := keys.Handler(newSigner(), other)
	if w := ask(h, "GET", ""); w.Code != 500 || w.Header().Get("Cache-Control") != "no-store" || strings.Contains(w.Body.String(), "detail") {
		t.Errorf("while failing: %d %v %q", w.Code, w.Header(), w.Body)
	}
	for _, other.err = range []error{nil, errors.New("down again")} {
		if w := ask(h, "GET", ""); w.Code != 200 {
			t.Errorf("with error %v: %d", other.err, w.Code)
		}
	}
}
