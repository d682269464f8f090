package card_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/gowebpki/jcs"

	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/keys"
)

const (
	theirIssuer = "https://iam.example.com"
	theirJWKS   = theirIssuer + "/jwks.json"
	theirHeader = `{"alg":"EdDSA","kid":"k","typ":"JOSE","jku":"` + theirJWKS + `"}`
	theirClaim  = `{"uri":"` + card.AttestationURI + `","params":{"issuer":"` + theirIssuer + `","tenantId":"acme",` +
		`"organization":"Acme","agentId":"triage","agentName":"Triage","sponsored":true,"delegable":false,"provider":"p",` +
		`"issuedAt":"2030-01-02T03:04:05.000Z","expiresAt":"2030-01-02T04:04:05.000Z"}}`
	theirCard = `{"name":"Triage","supportedInterfaces":[{"url":"https://triage.example.com/a2a"}],` +
		`"capabilities":{"streaming":false,"extensions":[` + theirClaim + `]}}`
)

func edKey(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
}

func edSet(seed byte) keys.Set { return keys.Set{{ID: "k", Public: edKey(seed).Public()}} }

// edSignature signs with none of the code under test.
func edSignature(seed byte, header, payload string) string {
	b64 := base64.RawURLEncoding.EncodeToString
	input := b64([]byte(header)) + "." + b64(must(jcs.Transform([]byte(payload))))
	return fmt.Sprintf(`{"protected":%q,"signature":%q}`, b64([]byte(header)), b64(ed25519.Sign(edKey(seed), []byte(input))))
}

func bearing(body string, signatures ...string) string {
	return `{"signatures":[` + strings.Join(signatures, ",") + `],` + body[1:]
}

func edSigned(body string) string { return bearing(body, edSignature(1, theirHeader, body)) }

func swap(text, from, to string) string {
	if !strings.Contains(text, from) {
		panic("no " + from + " in " + text)
	}
	return strings.Replace(text, from, to, 1)
}

// A web answers from its pages, and notes what was asked.
type web struct {
	pages map[string]string
	asked []string
}

func (w *web) RoundTrip(r *http.Request) (*http.Response, error) {
	w.asked = append(w.asked, r.URL.String())
	page, ok := w.pages[r.URL.String()]
	response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(page))}
	switch {
	case !ok:
		response.StatusCode = http.StatusNotFound
	case page == "hang":
		<-r.Context().Done()
		return nil, r.Context().Err()
	case strings.HasPrefix(page, "https://"):
		response.StatusCode = http.StatusFound
		response.Header.Set("Location", page)
	}
	return response, nil
}

func trustingThem() card.VerifierOptions {
	return card.VerifierOptions{TrustedIssuers: map[string]keys.Source{theirIssuer: edSet(1)}, Now: start, Client: &http.Client{Transport: &web{}}}
}

func reasonOf(t *testing.T, err error) card.Reason {
	t.Helper()
	if err == nil {
		return ""
	}
	refusal, ok := errors.AsType[*card.Error](err)
	if !ok {
		t.Fatalf("%v is not a *card.Error", err)
	}
	return refusal.Reason
}

func TestEachFaultOfACardHasItsReason(t *testing.T) {
	type options = card.VerifierOptions
	good := edSigned(theirCard)
	edited := func(from, to string) string { return edSigned(swap(theirCard, from, to)) }
	adding := func(member string) string { return edited(`"name"`, member+`,"name"`) }
	headed := func(from, to string) string {
		return bearing(theirCard, edSignature(1, swap(theirHeader, from, to), theirCard))
	}
	after := func(n int) string {
		return bearing(theirCard, append(slices.Repeat([]string{edSignature(2, theirHeader, theirCard)}, n), edSignature(1, theirHeader, theirCard))...)
	}
	at := func(d time.Duration) func(*options) {
		return func(o *options) { o.Now = func() time.Time { return start().Add(d) } }
	}
	home := func(o *options) { o.Origin = "https://TRIAGE.example.com:443/any" }
	for _, c := range []struct {
		name, card string
		change     func(*options)
		want       card.Reason
	}{
		{"all expectations met", good, func(o *options) { home(o); o.Tenant, o.Issuers = "acme", []string{theirIssuer} }, ""},
		{"no typ", headed(`"typ":"JOSE",`, ""), nil, ""},
		{"eighth signature", after(7), nil, ""},
		{"just expired", good, at(time.Hour + 59*time.Second), ""},
		{"slightly early", good, at(-time.Minute), ""},
		{"look-alikes in free-form JSON", edited(`"extensions":[`, `"extensions":[{"uri":"x","params":{"URL":1,"url":2}},`), nil, ""},

		{"empty", "", nil, "malformed"},
		{"null", "null", nil, "malformed"},
		{"cut short", good[:len(good)-1], nil, "malformed"},
		{"trailing value", good + "{}", nil, "malformed"},
		{"too large", good + strings.Repeat(" ", 256<<10), nil, "malformed"},
		{"too deep", adding(`"x":` + strings.Repeat("[", 64) + strings.Repeat("]", 64)), nil, "malformed"},
		{"duplicate member", swap(good, `"url"`, `"\u0075rl":"https://other.example.com","url"`), nil, "malformed"},
		{"url in capitals", adding(`"URL":"https://other.example.com"`), nil, "malformed"},
		{"snake case", adding(`"supported_interfaces":[]`), nil, "malformed"},
		{"long s", adding(`"ſupportedInterfaces":[]`), nil, "malformed"},
		{"look-alike in an interface", adding(`"additionalInterfaces":[{"Url":"x"}]`), nil, "malformed"},
		{"look-alike token URL", adding(`"securitySchemes":{"o":{"flows":{"password":{"token_url":"x"}}}}`), nil, "malformed"},
		{"look-alike signatures", adding(`"Signatures":[]`), nil, "malformed"},
		{"signatures not a list", `{"signatures":{}}`, nil, "malformed"},

		{"no signatures", theirCard, nil, "unsigned"},
		{"empty signatures", bearing(theirCard), nil, "unsigned"},
		{"unknown kid", headed(`"k"`, `"other"`), nil, "untrusted-key"},

		{"changed", swap(good, "triage.example", "other.example"), nil, "signature"},
		{"false removed", swap(good, `"streaming":false,`, ""), nil, "signature"},
		{"ninth signature", after(8), nil, "signature"},
		{"a token's typ", headed("JOSE", "biam-delegation+jwt"), nil, "signature"},
		{"crit", headed(`"kid"`, `"crit":["x"],"kid"`), nil, "signature"},
		{"b64", headed(`"kid"`, `"b64":true,"kid"`), nil, "signature"},
		{"alg none", headed("EdDSA", "none"), nil, "signature"},
		{"alg of another key type", headed("EdDSA", "ES256"), nil, "signature"},
		{"one trusted issuer in another's name", good, func(o *options) {
			o.TrustedIssuers = map[string]keys.Source{theirIssuer: edSet(2), "https://other.example.com": edSet(1)}
		}, "signature"},

		{"no attestation", edited(theirClaim, ""), nil, "attestation"},
		{"two attestations", edited(theirClaim, theirClaim+","+theirClaim), nil, "attestation"},
		{"no sponsor", edited(`"sponsored":true`, `"sponsored":false`), nil, "attestation"},
		{"no expiry", edited(`"expiresAt"`, `"x"`), nil, "attestation"},
		{"look-alike tenant", edited(`"tenantId"`, `"tenant_id":"other","tenantId"`), nil, "attestation"},
		{"from the future", good, at(-61 * time.Second), "attestation"},
		{"expired", good, at(time.Hour + time.Minute), "expired"},

		{"issuer not trusted", edited(theirIssuer, theirIssuer+"/"), nil, "issuer"},
		{"issuer not listed", good, func(o *options) { o.Issuers = []string{"https://other.example.com"} }, "issuer"},
		{"other tenant", good, func(o *options) { o.Tenant = "other" }, "tenant"},

		{"url elsewhere", adding(`"url":"https://triage.example.com:8443"`), home, "endpoint"},
		{"additional interface elsewhere", adding(`"additionalInterfaces":[{"url":"http://triage.example.com"}]`), home, "endpoint"},
		{"second interface elsewhere", edited(`/a2a"}`, `/a2a"},{"url":"https://other.example.com"}`), home, "endpoint"},
		{"uncovered url elsewhere", swap(good, `"name"`, `"url":"https://other.example.com","name"`), home, "endpoint"},
		{"no covered endpoint", swap(edited("supportedInterfaces", "defaultInputModes"), `"name"`, `"url":"https://triage.example.com","name"`), home, "endpoint"},

		{"keys unreachable", good, func(o *options) { o.TrustedIssuers[theirIssuer] = keys.URL(theirJWKS) }, "fetch"},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := trustingThem()
			if c.change != nil {
				c.change(&o)
			}
			got, err := must(card.NewVerifier(o)).Verify(t.Context(), []byte(c.card))
			if reasonOf(t, err) != c.want || (got == nil) == (err == nil) {
				t.Errorf("got %v, %v; want reason %q", got, err, c.want)
			}
		})
	}
}

func TestOnlyCoveredMembersAreReturned(t *testing.T) {
	padded := swap(theirCard, `"name"`, `"url":"https://other.example.com","iconUrl":"","skills":[{"tags":[null],"x":1}],"name"`)
	padded = swap(padded, `"params":{`, `"required":false,"params":{"protocols":[""],`)
	protobuf := swap(theirCard, `"name"`, `"description":"","version":"","defaultInputModes":[],"defaultOutputModes":[],`+
		`"iconUrl":"","skills":[{"id":"","name":"","description":"","tags":[null]}],"name"`)
	protobuf = swap(swap(protobuf, `/a2a"`, `/a2a","protocolBinding":"","protocolVersion":""`), `"params":{`, `"params":{"protocols":[""],`)
	whole, reduced := edSignature(1, theirHeader, padded), edSignature(1, theirHeader, theirCard)
	for _, c := range []struct {
		name, card, want string
		protocols        []string
	}{
		{"reduced form", bearing(padded, reduced), theirCard, nil},
		{"protobuf form", bearing(padded, reduced, edSignature(1, theirHeader, protobuf), reduced), protobuf, []string{""}},
		{"whole card last", bearing(padded, reduced, whole), padded, []string{""}},
		{"whole card first", bearing(padded, whole, reduced), padded, []string{""}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := must(card.NewVerifier(trustingThem())).Verify(t.Context(), []byte(c.card))
			want := &card.Verified{Card: must(jcs.Transform([]byte(c.want))), KeyID: "k", Attestation: card.Attestation{
				Issuer: theirIssuer, TenantID: "acme", Organization: "Acme", AgentID: "triage", AgentName: "Triage",
				Sponsored: true, Provider: "p", IssuedAt: start(), ExpiresAt: start().Add(time.Hour), Protocols: c.protocols,
			}}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(err, diff)
			}
		})
	}
}

func TestOnlyListedKeySetsAreFetched(t *testing.T) {
	type options = card.VerifierOptions
	const unlisted = "https://other.example.com/jwks.json"
	byName := keys.Func(func(_ context.Context, kid, jku string) (keys.Key, error) {
		if kid != "k" || jku != theirJWKS {
			return keys.Key{}, keys.ErrUnknownKey
		}
		return edSet(1)[0], nil
	})
	for _, c := range []struct {
		name, jku string
		options   options
		want      card.Reason
		fetched   []string
	}{
		{"listed jku", theirJWKS, options{TrustedJWKSURLs: []string{theirJWKS}}, "", []string{theirJWKS}},
		{"unlisted jku", unlisted, options{TrustedJWKSURLs: []string{theirJWKS}}, "untrusted-key", nil},
		{"the issuer's URL wins", unlisted, options{TrustedIssuers: map[string]keys.Source{theirIssuer: keys.URL(theirJWKS)}}, "", []string{theirJWKS}},
		{"fixed keys", unlisted, options{Keys: edSet(1)}, "", nil},
		{"function knows it", theirJWKS, options{Keys: byName}, "", nil},
		{"function does not", unlisted, options{Keys: byName}, "untrusted-key", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			set := string(must(edSet(1).MarshalJSON()))
			site := &web{pages: map[string]string{theirJWKS: set, unlisted: set}}
			c.options.Now, c.options.Client = start, &http.Client{Transport: site}
			verifier := must(card.NewVerifier(c.options))
			raw := bearing(theirCard, edSignature(1, swap(theirHeader, theirJWKS, c.jku), theirCard))
			for range 2 {
				if _, err := verifier.Verify(t.Context(), []byte(raw)); reasonOf(t, err) != c.want {
					t.Errorf("got %v, want reason %q", err, c.want)
				}
			}
			if !slices.Equal(site.asked, c.fetched) {
				t.Errorf("fetched %q, want %q", site.asked, c.fetched)
			}
		})
	}
}

func TestUnsafeVerifierOptionsAreRefused(t *testing.T) {
	for want, options := range map[string]card.VerifierOptions{
		"nobody is trusted":    {},
		"TrustedIssuers alone": {TrustedIssuers: trustingThem().TrustedIssuers, Keys: edSet(2)},
		"a name and keys":      {TrustedIssuers: map[string]keys.Source{theirIssuer: nil}},
		"loopback only":        {TrustedJWKSURLs: []string{"http://iam.example.com/jwks.json"}},
		"is empty":             {Keys: keys.Set{}},
		"is nil":               {Keys: keys.Func(nil)},
		"Origin":               {Keys: edSet(1), Origin: "triage.example.com"},
	} {
		if _, err := card.NewVerifier(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARemotelySignedCardKeepsItsBytesAndTimes(t *testing.T) {
	raw := jsontext.Value(edSigned(theirCard))
	want := card.Signed{Card: raw, IssuedAt: start(), ExpiresAt: start().Add(time.Hour)}
	if diff := cmp.Diff(want, must(card.ReadSigned(raw))); diff != "" {
		t.Error(diff)
	}
	if _, err := card.ReadSigned([]byte(theirCard)); reasonOf(t, err) != card.Unsigned {
		t.Errorf("an unsigned card gave %v", err)
	}
}

// FuzzVerify holds that, whatever is done to a card, only what was signed comes back.
func FuzzVerify(f *testing.F) {
	good := edSigned(theirCard)
	for _, seed := range []string{good, theirCard, "{}", swap(good, `"name"`, `"x":[1e400,{"":null}],"skills":[[]],"name"`), swap(good, `"url"`, `"URL"`)} {
		f.Add([]byte(seed))
	}
	verifier, want := must(card.NewVerifier(trustingThem())), must(jcs.Transform([]byte(theirCard)))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if got, err := verifier.Verify(t.Context(), raw); reasonOf(t, err) == "" && !bytes.Equal(got.Card, want) {
			t.Errorf("accepted %s", got.Card)
		}
	})
}

// FuzzCanonicalForm holds that the verifier agrees with the library that signs.
func FuzzCanonicalForm(f *testing.F) {
	for _, seed := range []string{`[-0,1.0,1e21,1e-7,9007199254740993]`, `{"\ud83d\ude00":1,"\ufb33":2,"":3}`, `"<\u2028\u007f\u001f\/>"`} {
		f.Add(seed)
	}
	verifier := must(card.NewVerifier(trustingThem()))
	f.Fuzz(func(t *testing.T, value string) {
		body := `{"x":` + value + "," + theirCard[1:]
		want, err := jcs.Transform([]byte(body))
		if err != nil || !jsontext.Value(value).IsValid() || strings.Count(value, "[")+strings.Count(value, "{") > 60 || len(value) > 1<<16 {
			t.Skip()
		}
		if got, err := verifier.Verify(t.Context(), []byte(edSigned(body))); err != nil || !bytes.Equal(got.Card, want) {
			t.Errorf("got %v, %v; want %s", got, err, want)
		}
	})
}

func BenchmarkVerify(b *testing.B) {
	verifier := must(card.NewVerifier(trustingThem()))
	for name, skills := range map[string]string{
		"ordinary":    `[]`,
		"many skills": "[" + strings.Repeat("{},", 80_000) + "{}]",
		"deep":        strings.Repeat("[", 62) + strings.Repeat("1,", 120_000) + "1" + strings.Repeat("]", 62),
	} {
		raw := []byte(edSigned(`{"skills":` + skills + "," + theirCard[1:]))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(verifier.Verify(b.Context(), raw))
			}
		})
	}
}
