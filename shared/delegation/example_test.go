package delegation_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/delegation"
	"github.com/a2agate/a2agate/shared/keys"
)

func ExampleVerifier_Verify() {
	ctx, signer := context.Background(), newSigner()
	bearer := must(delegation.Sign(ctx, signer, delegation.Token{
		Issuer: "https://agents.example.com", Audience: "https://calendar.example.com",
		Tenant: "acme", DelegationID: "d1", Person: "alice", Chain: []string{"assistant", "researcher"},
		Scopes: []string{"calendar:read"}, IssuedAt: time.Now(), ExpiresAt: time.Now().Add(5 * time.Minute),
	}))

	verifier := must(delegation.NewVerifier(delegation.Options{
		TrustedIssuers: map[string]keys.Source{"https://agents.example.com": keys.Set{must(signer.Public(ctx))}},
		Replay:         delegation.NewMemoryGuard(100_000, nil),
	}))
	token := must(verifier.Verify(ctx, bearer, "https://calendar.example.com"))
	fmt.Println(token.Agent(), "acts for", token.Person, "within", token.Scopes)

	_, err := verifier.Verify(ctx, bearer, "https://calendar.example.com")
	if refusal, ok := errors.AsType[*delegation.Error](err); ok {
		fmt.Println(refusal.Reason)
	}
	// Output:
	// researcher acts for alice within [calendar:read]
	// replay
}

func ExampleCache() {
	tokens := delegation.NewCache(func(_ context.Context, audience string, scopes []string) (string, time.Time, error) {
		fmt.Println("asking for", audience, scopes)
		return "token", time.Now().Add(5 * time.Minute), nil
	}, nil)
	for range 2 {
		fmt.Println(must(tokens.Token(context.Background(), "https://calendar.example.com", "calendar:read")))
	}
	// Output:
	// asking for https://calendar.example.com [calendar:read]
	// token
	// token
}

func ExampleWithHandoff() {
	message := delegation.WithHandoff(&a2a.Message{ID: "m1"}, "d2")
	fmt.Println(delegation.HandoffOf(message, nil))
	// Output: d2
}

func ExampleEncodeSubject() {
	fmt.Println(delegation.EncodeSubject("alice"), delegation.EncodeSubject("auth0|alice"))
	// Output: alice b64.YXV0aDB8YWxpY2U
}
