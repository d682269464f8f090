package card_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/a2agate/a2agate/shared/card"
)

func TestDiscoveryFetchesOneBoundedURL(t *testing.T) {
	const host, known = "https://triage.example.com", "/.well-known/agent-card.json"
	good := edSigned(theirCard)
	for _, c := range []struct {
		name, address, fetched, page, origin string
		want                                 card.Reason
	}{
		{"origin", host, host + known, good, "", ""},
		{"origin and slash", host + "/", host + known, good, "", ""},
		{"stage", host + "/prod", host + "/prod" + known, good, "", ""},
		{"agent and slash", host + "/prod/agents/a%2Fb/", host + "/prod/agents/a%2Fb" + known, good, "", ""},
		{"the card's URL", host + "/prod" + known, host + "/prod" + known, good, "", ""},
		{"the older name", host + "/.well-known/agent.json?v=1", host + "/.well-known/agent.json?v=1", good, "", ""},
		{"a copy on another origin", "https://other.example.com", "https://other.example.com" + known, good, "", "endpoint"},
		{"a copy, though Origin matches", "https://other.example.com", "https://other.example.com" + known, good, host, "endpoint"},
		{"not on Origin", host, host + known, good, "https://other.example.com", "endpoint"},
		{"not a card", host, host + known, "<html>", "", "malformed"},
		{"redirect", host, host + known, host + "/moved", "", "fetch"},
		{"too large", host, host + known, good + strings.Repeat(" ", 256<<10), "", "fetch"},
		{"no answer", host, host + known, "hang", "", "fetch"},
		{"plain http", "http://triage.example.com", "", good, "", "fetch"},
		{"password", "https://a:b@triage.example.com", "", good, "", "fetch"},
		{"no scheme", "triage.example.com", "", good, "", "fetch"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				site := &web{pages: map[string]string{c.fetched: c.page, host + "/moved": good}}
				options := trustingThem()
				options.Client, options.Origin = &http.Client{Transport: site}, c.origin
				if _, err := must(card.NewVerifier(options)).Discover(t.Context(), c.address); reasonOf(t, err) != c.want {
					t.Errorf("got %v, want reason %q", err, c.want)
				}
				if !slices.Equal(site.asked, strings.Fields(c.fetched)) {
					t.Errorf("fetched %q, want %q", site.asked, c.fetched)
				}
			})
		})
	}
}
