package card_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/a2agate/a2agate/shared/card"
)

func registration() card.Registration {
	return card.Registration{
		Issuer: base, TenantID: "acme", Organization: "Acme", AgentID: "triage", AgentName: "Triage",
		URL: "https://agent.example/x", Model: "m", Lifetime: time.Hour,
	}
}

func TestAttestReplacesWhatOnlyTheIssuerMaySay(t *testing.T) {
	signer := newSigner(t)
	signed := must(card.Attest(t.Context(), signer, []byte(`{
		"url": "https://AGENT.example:443/a2a", "custom": 1.50, "provider": {"organization": "Bank"},
		"signatures": [{"protected": "x", "signature": "y"}],
		"capabilities": {"extensions": [{"uri": "urn:better-iam:a2a:attestation:v\u0031"}, {"uri": "urn:kept"}]}}`,
	), registration(), start()))
	got := parse(t, signed.Card)
	extensions := got.Capabilities.Extensions
	if got.Provider.Org != "Acme" || got.Provider.URL != "https://agent.example" || len(got.Signatures) != 1 ||
		len(extensions) != 2 || extensions[0].URI != "urn:kept" || extensions[1].URI != card.AttestationURI {
		t.Fatalf("%s", signed.Card)
	}
	if diff := cmp.Diff(map[string]any{
		"issuer": base, "tenantId": "acme", "organization": "Acme", "agentId": "triage", "agentName": "Triage", "model": "m",
		"sponsored": true, "delegable": false, "issuedAt": "2030-01-02T03:04:05Z", "expiresAt": "2030-01-02T04:04:05Z",
	}, extensions[1].Params); diff != "" {
		t.Error(diff)
	}
	header := string(must(base64.RawURLEncoding.DecodeString(got.Signatures[0].Protected)))
	if !strings.Contains(header, `"typ":"JOSE"`) || !strings.Contains(header, `"jku":"`+base+`/.well-known/jwks.json"`) {
		t.Errorf("header %s", header)
	}
	if err := verify(t, signer, signed.Card, got.Signatures[0]); err != nil {
		t.Error(err)
	}
	if verify(t, signer, bytes.Replace(signed.Card, []byte(`"custom":1.5`), []byte(`"custom":2`), 1), got.Signatures[0]) == nil {
		t.Error("the signature does not cover an unknown member")
	}
}

func TestAttestRefusesCardsThatCouldPointElsewhere(t *testing.T) {
	const home = `{"url":"https://agent.example",`
	signer := newSigner(t)
	for raw, want := range map[string]string{
		`[]`:                                    "expected a JSON object",
		`{}`:                                    "no endpoint",
		`{"url":null}`:                          "url must be a string",
		`{"url":"/a2a"}`:                        "must be absolute",
		`{"url":"http://agent.example"}`:        "registered origin",
		`{"url":"https://agent.example:8443"}`:  "registered origin",
		`{"url":"https://agent.example.other"}`: "registered origin",
		`{"url":"https://a@agent.example"}`:     "no user",
		home + `"url":"https://other.example"}`: "duplicate",
		home + `"supported_interfaces":[]}`:     "spell the member",
		home + `"Provider":{}}`:                 "spell the member",
		home + `"supportedInterfaces":{}}`:      "must be an array",
		home + `"supportedInterfaces":[{"url":"https://other.example"}]}`:          "registered origin",
		home + `"additionalInterfaces":[{"url":"https://other.example"}]}`:         "registered origin",
		home + `"supportedInterfaces":[{"url":"https://agent.example","URL":""}]}`: "spell the member",
		home + `"capabilities":{"extenſions":[]}}`:                                 "spell the member",
		home + `"capabilities":{"extensions":[{"uri":["x"]}]}}`:                    "uri must be a string",
	} {
		_, err := card.Attest(t.Context(), signer, []byte(raw), registration(), start())
		if !errors.Is(err, card.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", raw, err, want)
		}
	}
}

func TestAttestRefusesAnIncompleteRegistration(t *testing.T) {
	for name, change := range map[string]func(*card.Registration){
		"no URL":     func(r *card.Registration) { r.URL = "" },
		"no tenant":  func(r *card.Registration) { r.TenantID = "" },
		"short life": func(r *card.Registration) { r.Lifetime = time.Minute },
		"long life":  func(r *card.Registration) { r.Lifetime = 169 * time.Hour },
	} {
		agent := registration()
		change(&agent)
		_, err := card.Attest(t.Context(), newSigner(t), []byte(`{"url":"https://agent.example"}`), agent, start())
		if err == nil || errors.Is(err, card.ErrInvalid) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
