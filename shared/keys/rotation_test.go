package keys_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/delegation"
	"github.com/a2agate/a2agate/shared/keys"
)

const (
	deployment = "https://agents.example.com"
	jwksURL    = deployment + "/.well-known/jwks.json"
)

// A cdn keeps the key set for as long as its Cache-Control allows.
type cdn struct {
	origin http.Handler
	now    func() time.Time
	kept   []byte
	until  time.Time
}

func (c *cdn) RoundTrip(r *http.Request) (*http.Response, error) {
	if !c.now().Before(c.until) {
		answer := httptest.NewRecorder()
		c.origin.ServeHTTP(answer, r)
		var seconds int
		if _, err := fmt.Sscanf(answer.Header().Get("Cache-Control"), "public, max-age=%d", &seconds); err != nil {
			return nil, err
		}
		c.kept, c.until = answer.Body.Bytes(), c.now().Add(time.Duration(seconds)*time.Second)
	}
	answer := httptest.NewRecorder()
	_, err := answer.Write(c.kept)
	return answer.Result(), err
}

// rotate follows docs/verifying.md with the given waits, and returns what was
// refused while it was valid. Caches are filled at the worst moments.
func rotate(t *testing.T, cardLife, beforeSwitch, beforeRetiring time.Duration) []string {
	ctx, now := t.Context(), time.Unix(1900000000, 0)
	clock := func() time.Time { return now }
	old, next := newSigner(), newSigner()
	edge := &cdn{origin: keys.Handler(old), now: clock}
	client := &http.Client{Transport: edge}
	refused := map[string]bool{}

	// verifiers returns a check by a new pair of verifiers, which keep their caches.
	type issued struct {
		at    time.Time
		card  []byte
		token string
	}
	verifiers := func(client *http.Client) func(issued) {
		trusted := map[string]keys.Source{deployment: keys.URL(jwksURL)}
		cards := must(card.NewVerifier(card.VerifierOptions{TrustedIssuers: trusted, Now: clock, Client: client}))
		tokens := must(delegation.NewVerifier(delegation.Options{TrustedIssuers: trusted, Now: clock, Client: client}))
		return func(i issued) {
			if _, err := cards.Verify(ctx, i.card); err != nil && now.Sub(i.at) < cardLife+time.Minute {
				refused["card"] = true
			}
			if _, err := tokens.Verify(ctx, i.token, "service"); err != nil && now.Sub(i.at) < time.Hour+30*time.Second {
				refused["token"] = true
			}
		}
	}
	issue := func(signer keys.Signer) issued {
		signed := must(card.Attest(ctx, signer, []byte(`{"url":"`+deployment+`"}`), card.Registration{
			Issuer: deployment, TenantID: "acme", Organization: "Acme", AgentID: "a", AgentName: "A", URL: deployment, Lifetime: cardLife,
		}, now))
		return issued{now, signed.Card, must(delegation.Sign(ctx, signer, delegation.Token{
			Issuer: deployment, Person: "alice", Audience: "service", Tenant: "acme", DelegationID: "d",
			Chain: []string{"a"}, IssuedAt: now, ExpiresAt: now.Add(delegation.MaxLifetime),
		}))}
	}
	// wait checks the live cards and tokens as time passes, and in its last second.
	warm := verifiers(client)
	wait := func(d time.Duration, signer keys.Signer, live ...issued) {
		end := now.Add(d)
		for now.Before(end) {
			now = now.Add(min(299*time.Second, max(end.Sub(now)-time.Second, time.Second)))
			for _, i := range append(live, issue(signer)) {
				warm(i)
			}
		}
	}

	first := issue(old)
	warm(first)
	edge.origin = keys.Handler(old, next)
	// This verifier never fetches again for an unknown kid, and reads the CDN's
	// copy in its last second.
	lazy := keys.NewRemote(jwksURL, keys.RemoteOptions{Client: client, Now: clock})
	early := min(beforeSwitch, 299*time.Second)
	wait(early, old, first)
	_, cachedUntil, err := lazy.Key(ctx, must(old.Public(ctx)).ID)
	_, _, unknown := lazy.Key(ctx, must(next.Public(ctx)).ID)
	if err != nil || !errors.Is(unknown, keys.ErrUnknownKey) {
		t.Fatalf("the CDN's copy should list the old key alone: %v, %v", err, unknown)
	}
	wait(beforeSwitch-early, old, first)

	last := issue(old)
	edge.origin = keys.Handler(next, old)
	if now.Before(cachedUntil) {
		refused["lazy verifier"] = true
	}
	warm(issue(next))
	wait(beforeRetiring, next, last)

	edge.origin = keys.Handler(next)
	verifiers(&http.Client{Transport: &cdn{origin: edge.origin, now: clock}})(last)
	wait(15*time.Minute, next, last)
	if _, _, err := lazy.Key(ctx, must(old.Public(ctx)).ID); !errors.Is(err, keys.ErrUnknownKey) {
		t.Errorf("the retired key is still trusted: %v", err)
	}
	return slices.Sorted(maps.Keys(refused))
}

func TestRotationFailsNothingUnlessAWaitIsCut(t *testing.T) {
	const s, m, h = time.Second, time.Minute, time.Hour
	for _, c := range []struct {
		name                                   string
		cardLife, beforeSwitch, beforeRetiring time.Duration
		refused                                []string
	}{
		{"as documented", h, 10 * m, h + m, nil},
		{"as documented, short cards", 5 * m, 10 * m, h + m, nil},
		{"as documented, long cards", 3 * h, 10 * m, 3*h + m, nil},
		{"no wait before the switch", h, 0, h + m, []string{"card", "lazy verifier", "token"}},
		{"waiting for one cache of two", h, 5 * m, h + m, []string{"lazy verifier"}},
		{"no wait before retiring", h, 10 * m, 0, []string{"card", "token"}},
		{"retiring a second early", h, 10 * m, h + m - s, []string{"card"}},
		{"waiting for cards and not tokens", 5 * m, 10 * m, 6 * m, []string{"token"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := rotate(t, c.cardLife, c.beforeSwitch, c.beforeRetiring); !slices.Equal(got, c.refused) {
				t.Errorf("refused %q, want %q", got, c.refused)
			}
		})
	}
}
