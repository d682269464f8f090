package card_test

import (
	"context"
	"crypto"
	stdjson "encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	a2a03 "github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"
	"github.com/google/go-cmp/cmp"

	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/keys"
)

const (
	base   = "https://api.example.com/prod"
	schema = `{"properties":{"to":{"maximum":9223372036854775807,"default":null},"any":{},"s":{"enum":[""]}},"required":[]}`
)

func start() time.Time { return time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSigner(t *testing.T) keys.Signer {
	t.Helper()
	return must(keys.OpenLocal(filepath.Join(t.TempDir(), "key.pem")))
}

func newSpec(t *testing.T, change func(*config.Agent)) card.Spec {
	t.Helper()
	agent := &config.Agent{
		ID: "triage", Sponsor: "alice", Description: "Sorts <tickets> & more \u2028 é 😀",
		Extensions: []config.Extension{{URI: "urn:optional"}, {URI: "urn:needed", Required: true}},
		Skills: []config.Skill{
			{ID: "text/echo", Public: true},
			{ID: "text/count", Action: "triage:use", Scopes: []string{"triage"}},
			{ID: "tickets/close", Action: "tickets:close"},
			{ID: "closed"},
		},
	}
	if change != nil {
		change(agent)
	}
	if err := agent.Prepare(); err != nil {
		t.Fatal(err)
	}
	return card.Spec{
		Organization: config.Organization{ID: "acme", Name: "Acme"}, Agent: agent, BaseURL: base + "/",
		Issuers: []config.Issuer{
			{URL: "https://login.example.com/", ScopePrefix: "api/", PersonClients: []string{"console"}},
			{Name: "partner", URL: "https://partner.example.com", JWKSURL: "https://partner.example.com/keys"},
		},
		Schemas: map[string]jsontext.Value{"text/count": jsontext.Value(schema)},
	}
}

// parse reads a card as a2a-go does.
func parse(t *testing.T, raw []byte) (parsed a2a.AgentCard) {
	t.Helper()
	if err := stdjson.Unmarshal(raw, &parsed); err != nil {
		t.Fatalf("%v in %s", err, raw)
	}
	return parsed
}

func verify(t *testing.T, signer keys.Signer, raw []byte, signature a2a.AgentCardSignature) error {
	t.Helper()
	public := must(signer.Public(t.Context())).Public
	resolver := a2acrypto.KeyResolverFunc(func(context.Context, string) (crypto.PublicKey, error) { return public, nil })
	return a2acrypto.NewVerifier(a2acrypto.VerifierConfig{KeyResolver: resolver}).Verify(t.Context(), raw, &signature)
}

func TestCardsVerifyAndHoldNothingThatAnSDKDrops(t *testing.T) {
	signer := newSigner(t)
	text := regexp.MustCompile(`"(\\.|[^"\\])*"`)
	for name, change := range map[string]func(*config.Agent){
		"default":   nil,
		"anonymous": func(a *config.Agent) { a.Anonymous = config.Allow; a.Skills = a.Skills[:1] },
		"1.0 only":  func(a *config.Agent) { a.Protocols = []string{"1.0"} },
		"0.3 only":  func(a *config.Agent) { a.Protocols = []string{"0.3"} },
	} {
		t.Run(name, func(t *testing.T) {
			signed := must(newSpec(t, change).Sign(t.Context(), signer, start()))
			narrow, wide := parse(t, signed.Card).Signatures, parse(t, signed.Wide).Signatures
			if len(narrow) != 1 || len(wide) != 2 || !cmp.Equal(narrow[0], wide[1]) {
				t.Fatalf("signatures %v and %v", narrow, wide)
			}
			for i, raw := range [][]byte{signed.Card, signed.Wide} {
				if err := verify(t, signer, raw, wide[1-i]); err != nil {
					t.Error(err)
				}
				shape := text.ReplaceAllStringFunc(string(raw), func(s string) string { return s[:min(len(s)-1, 2)] + `"` })
				if empty := regexp.MustCompile(`[:,\[]""|null|\[\]|\{\}`).FindString(shape); empty != "" {
					t.Errorf("%s in %s", empty, raw)
				}
			}
		})
	}
}

func TestInterfacesFollowTheProtocols(t *testing.T) {
	const agent = base + "/agents/triage"
	for protocols, want := range map[string]string{
		"0.3 1.0": "/a2a JSONRPC 1.0;/a2a JSONRPC 0.3;/rest HTTP+JSON 1.0;",
		"1.0":     "/a2a JSONRPC 1.0;/rest HTTP+JSON 1.0;",
		"0.3":     "/a2a JSONRPC 0.3;",
	} {
		wide := must(newSpec(t, func(a *config.Agent) { a.Protocols = strings.Fields(protocols) }).Extended(nil, true))
		var got strings.Builder
		for _, i := range parse(t, wide).SupportedInterfaces {
			fmt.Fprintf(&got, "%s %s %s;", strings.TrimPrefix(i.URL, agent), i.ProtocolBinding, i.ProtocolVersion)
		}
		var top struct{ URL, ProtocolVersion string }
		err := stdjson.Unmarshal(wide, &top)
		if err != nil || got.String() != want || top.URL != agent+"/a2a" || (top.ProtocolVersion == "") != (protocols == "1.0") {
			t.Errorf("%s: %s, %+v, %v", protocols, &got, top, err)
		}
	}
}

func TestRequirementsAgreeWithTheRulesInBothVersions(t *testing.T) {
	for anonymous, echo := range map[config.Permission]string{
		config.Deny:  "[map[oidc:[openid]] map[bearer:[authenticated]]]",
		config.Allow: "[]",
	} {
		signed := must(newSpec(t, func(a *config.Agent) { a.Anonymous = anonymous }).Sign(t.Context(), newSigner(t), start()))
		want := map[string]string{
			"text/echo":     echo,
			"text/count":    "[map[oidc:[api/triage]] map[bearer:[triage]] map[bearer:[triage:use]]]",
			"tickets/close": "[map[oidc:[openid]] map[bearer:[tickets:close]]]",
		}
		var old a2a03.AgentCard
		if err := stdjson.Unmarshal(signed.Wide, &old); err != nil {
			t.Fatal(err)
		}
		current, got, gotOld := parse(t, signed.Card), map[string]string{}, map[string]string{}
		for i, skill := range current.Skills {
			got[skill.ID], gotOld[old.Skills[i].ID] = fmt.Sprint(skill.SecurityRequirements), fmt.Sprint(old.Skills[i].Security)
		}
		if diff := cmp.Diff(want, got) + cmp.Diff(want, gotOld); diff != "" {
			t.Error(diff)
		}
		if len(old.Security) < 5 || fmt.Sprint(old.Security) != fmt.Sprint(current.SecurityRequirements) {
			t.Errorf("agent's requirements: %v and %v", old.Security, current.SecurityRequirements)
		}
		oidc, _ := old.SecuritySchemes["oidc"].(a2a03.OpenIDConnectSecurityScheme)
		if len(old.SecuritySchemes) != 2 || oidc.OpenIDConnectURL != "https://login.example.com/.well-known/openid-configuration" {
			t.Errorf("schemes: %v", old.SecuritySchemes)
		}
	}
}

func TestExtendedCardListsOnlyTheGivenSkills(t *testing.T) {
	spec := newSpec(t, nil)
	for _, id := range []string{"text/echo", "text/count"} {
		got := parse(t, must(spec.Extended([]string{id, "unknown"}, false)))
		var schemas, want any
		for _, e := range got.Capabilities.Extensions {
			if e.URI == card.ParametersURI {
				schemas = e.Params["schemas"]
			}
		}
		if id == "text/count" {
			want = map[string]any{id: schema}
		}
		if len(got.Skills) != 1 || got.Skills[0].ID != id || len(got.Signatures) != 0 || !cmp.Equal(schemas, want) {
			t.Errorf("%s: %+v", id, got)
		}
	}
	if none := must(spec.Extended(nil, false)); !strings.Contains(string(none), `"skills":[]`) {
		t.Errorf("with no skills: %s", none)
	}
}
