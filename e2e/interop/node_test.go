//go:build integration

package interop_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/delegation"
	"github.com/a2agate/a2agate/shared/keys"
)

const audience = "https://calendar.example.com"

// peer runs one operation of peer.mjs.
func peer[T any](t *testing.T, operation string, input map[string]any) T {
	t.Helper()
	if _, err := os.Stat("node_modules"); err != nil {
		if out, err := exec.CommandContext(t.Context(), "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund").CombinedOutput(); err != nil {
			t.Fatalf("npm ci: %v\n%s", err, out)
		}
	}
	node := exec.CommandContext(t.Context(), "node", "peer.mjs", operation)
	node.Stdin, node.Stderr = bytes.NewReader(must(json.Marshal(input))), t.Output()
	out, err := node.Output()
	if err != nil {
		t.Fatalf("%s: %v", operation, err)
	}
	return decode[T](t, out)
}

func TestOurCardsVerifyInJavaScript(t *testing.T) {
	ours := deploy(t)
	for _, c := range []struct {
		name string
		card json.RawMessage
		want bool
	}{
		{"1.0", []byte(ours.cards.Card), true},
		{"wide", []byte(ours.cards.Wide), true},
		{"changed", changed(ours.cards.Wide), false},
	} {
		got := peer[struct{ Jose, SDK bool }](t, "verifyCard", map[string]any{"jwksUrl": ours.jwksURL(), "card": c.card})
		if got.Jose != c.want || got.SDK != c.want {
			t.Errorf("%s: got %+v, want %v", c.name, got, c.want)
		}
	}
}

func TestOurTokensVerifyWithJose(t *testing.T) {
	ours := deploy(t)
	token := must(delegation.Sign(t.Context(), ours.signer, delegation.Token{
		Issuer: ours.url, Person: "alice", Audience: audience, Tenant: "acme", DelegationID: "d1",
		Chain: []string{"assistant", "researcher"}, Scopes: []string{"a", "b"},
		IssuedAt: time.Now(), ExpiresAt: time.Now().Add(5 * time.Minute),
	}))
	type claims struct{ Person, Agent, Delegate, Scope string }
	got := peer[claims](t, "verifyToken", map[string]any{"jwksUrl": ours.jwksURL(), "token": token, "issuer": ours.url, "audience": audience})
	if want := (claims{"alice", "researcher", "assistant", "a b"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestJavaScriptsCardsAndTokensVerifyWithUs(t *testing.T) {
	for _, algorithm := range []string{"ES256", "EdDSA"} {
		t.Run(algorithm, func(t *testing.T) {
			raw := theirCard()
			theirs := peer[struct {
				JWKS                          keys.Set
				JoseCard, SDKCard, SDKPayload json.RawMessage
				Token                         string
			}](t, "sign", map[string]any{"alg": algorithm, "card": json.RawMessage(raw), "issuer": theirIssuer, "audience": audience})
			checkTheirs(t, theirs.JWKS, theirs.JoseCard, raw)
			checkTheirs(t, theirs.JWKS, theirs.SDKCard, theirs.SDKPayload)

			verifier := must(delegation.NewVerifier(delegation.Options{TrustedIssuers: map[string]keys.Source{theirIssuer: theirs.JWKS}}))
			got, err := verifier.Verify(t.Context(), theirs.Token, audience)
			if err != nil || got.Person != "alice" || !slices.Equal(got.Chain, []string{"assistant", "researcher"}) || !slices.Equal(got.Scopes, []string{"a", "b"}) {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}
