// Package interop_test checks signatures in both directions against other
// implementations: a2a-go, and with the build tag integration, jose and a2a-js.
package interop_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"
	"github.com/google/go-cmp/cmp"

	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/keys"
)

const theirIssuer = "https://iam.example.com"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A deployment is ours: its signer, the server of its keys, and an agent's cards.
type deployment struct {
	signer keys.Signer
	url    string
	cards  card.Signed
}

func deploy(t *testing.T) deployment {
	t.Helper()
	signer := keys.NewLocal(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))
	server := httptest.NewServer(keys.Handler(signer))
	t.Cleanup(server.Close)
	agent := &config.Agent{
		ID: "triage", Sponsor: "alice", Description: "Sorts <tickets> & more \u2028 é 😀",
		Skills: []config.Skill{
			{ID: "text/echo", Public: true},
			{ID: "text/count", Action: "triage:use", Scopes: []string{"triage"}},
		},
	}
	if err := agent.Prepare(); err != nil {
		t.Fatal(err)
	}
	spec := card.Spec{
		Organization: config.Organization{ID: "acme", Name: "Acme"}, Agent: agent, BaseURL: server.URL,
		Issuers: []config.Issuer{{URL: "https://login.example.com/", PersonClients: []string{"console"}}},
	}
	return deployment{signer, server.URL, must(spec.Sign(t.Context(), signer, time.Now()))}
}

func (d deployment) jwksURL() string { return d.url + "/.well-known/jwks.json" }

// theirCard has every member of a 1.0 card, and all that the SDKs disagree on:
// unknown members, empty values, false, numbers and text beyond ASCII.
func theirCard() []byte {
	const urls = `"tokenUrl":"https://a.example.com/t","refreshUrl":"https://a.example.com/r","scopes":{"read":"Reads","bare":""}`
	return fmt.Appendf(nil, `{"name":"Research é😀<>","description":"","version":"1","documentationUrl":"https://a.example.com/d",
"iconUrl":"https://a.example.com/i","url":"https://a.example.com/old","unknown":{"a":1},
"supportedInterfaces":[{"url":"https://a.example.com/a2a","protocolBinding":"JSONRPC","protocolVersion":"1.0","tenant":"t","unknown":1}],
"provider":{"organization":"Acme","url":"https://a.example.com"},"defaultInputModes":["text/plain",""],"defaultOutputModes":["text/plain"],
"capabilities":{"streaming":false,"pushNotifications":true,"extendedAgentCard":false,"extensions":[
 {"uri":"urn:x","description":"X","required":true,"params":{"n":[0,1.50,1e21,null,[],{"a":{}}],"required":false,"\ufb33":1,"😀":2}},
 {"uri":%q,"required":false,"params":{"issuer":%q,"tenantId":"acme","organization":"Acme","agentId":"research",
  "agentName":"Research","sponsored":true,"delegable":false,"protocols":[],"issuedAt":%q,"expiresAt":%q}}]},
"securitySchemes":{
 "key":{"apiKeySecurityScheme":{"description":"K","location":"header","name":"X-Key"}},
 "http":{"type":"http","httpAuthSecurityScheme":{"description":"H","scheme":"Bearer","bearerFormat":"JWT"}},
 "oidc":{"openIdConnectSecurityScheme":{"description":"O","openIdConnectUrl":"https://a.example.com/o"}},
 "tls":{"mtlsSecurityScheme":{"description":"T"}},"bare":{"mtlsSecurityScheme":{}},
 "code":{"oauth2SecurityScheme":{"description":"C","oauth2MetadataUrl":"https://a.example.com/m",
  "flows":{"authorizationCode":{"authorizationUrl":"https://a.example.com/a","pkceRequired":false,%[5]s}}}},
 "client":{"oauth2SecurityScheme":{"flows":{"clientCredentials":{%[5]s}}}},
 "password":{"oauth2SecurityScheme":{"flows":{"password":{%[5]s}}}},
 "implicit":{"oauth2SecurityScheme":{"flows":{"implicit":{"authorizationUrl":"https://a.example.com/a",%[5]s}}}},
 "device":{"oauth2SecurityScheme":{"flows":{"deviceCode":{"deviceAuthorizationUrl":"https://a.example.com/v",%[5]s}}}}},
"securityRequirements":[{"schemes":{"key":{"list":[]}}},{"schemes":{"code":{"list":["read"]}}}],
"skills":[{"id":"s","name":"S","description":"D","tags":["t"],"examples":["e"],"inputModes":["a/b"],"outputModes":["a/b"],
 "securityRequirements":[{"schemes":{"code":{"list":["read"]}}}],"security":[{"code":["read"]}]},{"id":"bare","tags":[]}]}`,
		card.AttestationURI, theirIssuer, time.Now().Format(time.RFC3339Nano), time.Now().Add(time.Hour).Format(time.RFC3339), urls)
}

// checkTheirs requires that signed verifies as covered, and fails once changed.
func checkTheirs(t *testing.T, set keys.Set, signed, covered []byte) {
	t.Helper()
	verifier := must(card.NewVerifier(card.VerifierOptions{
		TrustedIssuers: map[string]keys.Source{theirIssuer: set}, Tenant: "acme", Origin: "https://a.example.com",
	}))
	got, err := verifier.Verify(t.Context(), signed)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(decode[any](t, covered), decode[any](t, got.Card)); diff != "" {
		t.Error(diff)
	}
	_, err = verifier.Verify(t.Context(), changed(signed))
	if refusal, ok := errors.AsType[*card.Error](err); !ok || refusal.Reason != card.BadSignature {
		t.Errorf("a changed card gave %v", err)
	}
}

func changed(signed []byte) []byte { return []byte(strings.ReplaceAll(string(signed), "Acme", "Evil")) }

func decode[T any](t *testing.T, raw []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(raw, &value); err != nil {
		t.Fatalf("%v in %s", err, raw)
	}
	return value
}

func TestOurCardsVerifyWithTheGoSDK(t *testing.T) {
	ours := deploy(t)
	verifier := a2acrypto.NewVerifier(a2acrypto.VerifierConfig{KeyResolver: a2acrypto.NewJWKSKeyResolver(nil, []string{ours.jwksURL()})})
	for name, raw := range map[string][]byte{"1.0": ours.cards.Card, "wide": ours.cards.Wide} {
		signature := &decode[a2a.AgentCard](t, raw).Signatures[0]
		if err := verifier.Verify(t.Context(), raw, signature); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if verifier.Verify(t.Context(), changed(raw), signature) == nil {
			t.Errorf("%s: a changed card passed", name)
		}
	}
}

func TestOurWideCardFallsBackToThe10Card(t *testing.T) {
	ours := deploy(t)
	verifier := must(card.NewVerifier(card.VerifierOptions{TrustedJWKSURLs: []string{ours.jwksURL()}}))
	covered := func(raw []byte) string { return string(must(verifier.Verify(t.Context(), raw)).Card) }
	if !strings.Contains(covered(ours.cards.Wide), "preferredTransport") {
		t.Error("the signature that covers more was not preferred")
	}
	if got, want := covered(append([]byte(`{"added":1,`), ours.cards.Wide[1:]...)), covered(ours.cards.Card); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheGoSDKsCardsVerifyWithUs(t *testing.T) {
	for name, private := range map[string]crypto.Signer{
		"ES256": must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)),
		"EdDSA": ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)),
	} {
		t.Run(name, func(t *testing.T) {
			raw := theirCard()
			signature := must(must(a2acrypto.NewSigner(a2acrypto.SignerConfig{PrivateKey: private, KeyID: "k"})).Sign(t.Context(), raw))
			signed := fmt.Appendf(nil, `{"signatures":[%s],%s`, must(json.Marshal(signature)), raw[1:])
			checkTheirs(t, keys.Set{{ID: "k", Public: private.Public()}}, signed, raw)
		})
	}
}
