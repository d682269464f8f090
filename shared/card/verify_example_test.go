package card_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/keys"
)

func ExampleVerifier_Discover() {
	// One server plays the issuer and the agent.
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	defer server.Close()
	signer := keys.NewLocal(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))
	mux.Handle("/.well-known/jwks.json", keys.Handler(signer))
	mux.Handle("/agents/triage/.well-known/agent-card.json", card.NewAttestor(func(ctx context.Context) (card.Signed, error) {
		return card.Attest(ctx, signer, fmt.Appendf(nil, `{"name":"Triage","url":%q}`, server.URL+"/agents/triage/a2a"), card.Registration{
			Issuer: server.URL, TenantID: "acme", Organization: "Acme",
			AgentID: "triage", AgentName: "Triage", URL: server.URL, Lifetime: time.Hour,
		}, time.Now())
	}, card.Options{}))

	verifier := must(card.NewVerifier(card.VerifierOptions{
		TrustedIssuers: map[string]keys.Source{server.URL: keys.URL(server.URL + "/.well-known/jwks.json")},
		Tenant:         "acme",
	}))
	agent := must(verifier.Discover(context.Background(), server.URL+"/agents/triage"))
	fmt.Println(agent.Attestation.AgentID, "of", agent.Attestation.Organization)

	_, err := verifier.Discover(context.Background(), server.URL+"/agents/absent")
	if refusal, ok := errors.AsType[*card.Error](err); ok {
		fmt.Println(refusal.Reason)
	}
	// Output:
	// triage of Acme
	// fetch
}

func ExampleReadSigned() {
	// This stands for a call of the IAM API.
	signCard := func(context.Context) ([]byte, error) { return []byte(edSigned(theirCard)), nil }

	attestor := card.NewAttestor(func(ctx context.Context) (card.Signed, error) {
		raw, err := signCard(ctx)
		if err != nil {
			return card.Signed{}, err
		}
		return card.ReadSigned(raw)
	}, card.Options{Now: start})

	fmt.Println(must(attestor.Cards(context.Background())).ExpiresAt)
	// Output: 2030-01-02 04:04:05 +0000 UTC
}
