package iam_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// deployments returns a function that starts stacks, each with its own gate.yaml, on one table.
func deployments(t *testing.T) func(config string) *world {
	var shared table.Table
	return func(config string) *world {
		return newWorldOf(t, config, func(p *app.Platform) {
			if shared == nil {
				shared = p.Table
			}
			p.Table = shared
		})
	}
}

const withBot = gateYAML + "  - {id: bot, sponsor: sam}\n"

func TestAnIDDoesNotPassFromTheFileToTheAPI(t *testing.T) {
	deploy := deployments(t)
	key := deploy(withBot).key("bot").Credential
	w := deploy(gateYAML)
	w.status(401)(w.api(key).Me(w.ctx))
	w.status(409)(w.person("mia", "makers").RegisterAgent(w.ctx, iamapi.NewAgent{ID: "bot"}))
}

func TestAnAgentThatTheFileReplacedDoesNotComeBack(t *testing.T) {
	deploy := deployments(t)
	w := deploy(gateYAML)
	old := w.agent("bot")
	replaced := deploy(withBot)
	replaced.status(401)(replaced.api(old.Credential).Me(w.ctx))
	replaced.key("bot")
	w.status(401)(old.Me(w.ctx))
}

func TestAFormerSponsorsKeysEnd(t *testing.T) {
	w := newWorld(t)
	byAdmin := w.agent("bot")
	bySam := w.api(ok(w.person("sam").CreateKey(w.ctx, "bot", iamapi.NewKey{})).Secret)
	session := w.assume(bySam, ok(w.person("alice", "staff").Grant(w.ctx, grant("bot", "*"))))
	ok(w.admin.UpdateAgent(w.ctx, "bot", iamapi.AgentChange{Sponsor: new("sue")}))
	w.status(401)(bySam.Me(w.ctx))
	w.status(401)(session.Me(w.ctx))
	w.status(200)(byAdmin.Me(w.ctx))
	if keys := ok(w.admin.Keys(w.ctx, "bot")); len(keys) != 1 {
		t.Errorf("listed: %v", keys)
	}
}

func TestAMakerCannotShedAGroupThroughAnAgent(t *testing.T) {
	w := newWorld(t)
	maker := w.person("mia", "makers", "staff", "contractors")
	w.status(403)(maker.RegisterAgent(w.ctx, iamapi.NewAgent{ID: "bot", Groups: []string{"staff"}}))
}

func TestADisabledPersonGetsNowhereThroughAnOAuthClient(t *testing.T) {
	w := newWorld(t)
	client := w.api(ok(w.Issuer.Client("app", "alice", []string{"docs"}, time.Hour)))
	w.expect(client, "docs/read", "ok")
	ok(w.admin.DisablePerson(w.ctx, "alice"))
	w.expect(client, "docs/read", "ACCESS_DENIED")
}

func TestAStacksOwnTokensEndWithTheirDelegation(t *testing.T) {
	const base = "https://stack.example.com"
	for name, end := range map[string]func(*world, iamapi.Delegation){
		"revoked":   func(w *world, d iamapi.Delegation) { ok(w.admin.RevokeDelegation(w.ctx, d.ID)) },
		"suspended": func(w *world, _ iamapi.Delegation) { ok(w.admin.SuspendAgent(w.ctx, "bot")) },
		"disabled":  func(w *world, _ iamapi.Delegation) { ok(w.admin.DisablePerson(w.ctx, "alice")) },
	} {
		t.Run(name, func(t *testing.T) {
			jwks := httptest.NewUnstartedServer(nil)
			defer jwks.Close()
			w := newWorldOf(t, fmt.Sprintf("%strustedIssuers: {%q: \"http://%s\"}\n", gateYAML, base, jwks.Listener.Addr()),
				func(p *app.Platform) { p.BaseURL = base })
			published := w.Bearer("").Do("GET", app.JWKSPath, "").Body
			jwks.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(published) })
			jwks.Start()

			bot, helper := w.agent("bot"), w.agent("helper", func(r *iamapi.Registration) { r.TokenAudiences = []string{base} })
			d := ok(w.person("alice", "staff").Grant(w.ctx, handingOn(grant("bot", "*"), 1, "helper")))
			session := w.assume(helper, ok(w.assume(bot, d).HandOff(w.ctx, grant("helper", "docs:read"))))
			token := w.api(ok(session.IssueToken(w.ctx, iamapi.NewToken{Audience: base, Scopes: []string{"docs:read"}})).Token)
			w.expect(token, "docs/read", "ok")
			end(w, d)
			w.expect(token, "docs/read", "ACCESS_DENIED")
		})
	}
}
