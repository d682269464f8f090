package iam_test

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/keys"
	"github.com/a2agate/a2agate/shared/platform/table"
)

const unauthenticated = "UNAUTHENTICATED"

func inStaff(r *iamapi.Registration) { r.Groups = []string{"staff"} }

func TestAKeyIsDecidedInCedarWithinItsScopesAndBoundary(t *testing.T) {
	w := newWorld(t)
	bot := w.agent("bot", inStaff, func(r *iamapi.Registration) { r.Boundary = []string{"docs:*", "money:*"} })
	w.expect(bot, "docs/write", "ok")
	w.expect(bot, "tickets/read", "INSUFFICIENT_SCOPE")
	w.expect(bot, "money/pay", "ACCESS_DENIED")
	reader := w.key("bot", "*:read")
	w.expect(reader, "docs/read", "ok")
	w.expect(reader, "docs/write", "INSUFFICIENT_SCOPE")

	byHeader := w.Bearer("")
	byHeader.Header.Set("X-API-Key", reader.Credential)
	task := byHeader.Send("docs/read", "{}").Get("result.task.id")
	get := fmt.Sprintf(`{"id":%q}`, task)
	if answer := w.as(bot).Call("GetTask", get); answer.Get("result.id") == "" {
		t.Errorf("the agent's other key cannot read its task: %v", answer)
	}
	if answer := w.Person("bot", "staff").Call("GetTask", get); outcome(answer) != "TASK_NOT_FOUND" {
		t.Errorf("a person named like the agent got %v", answer)
	}
}

func TestWhatStopsAKeyDoesSoOnTheNextRequestEverywhere(t *testing.T) {
	for name, stop := range map[string]func(*world){
		"revoked":          func(w *world) { ok(0, w.admin.RevokeKey(w.ctx, "bot", ok(w.admin.Keys(w.ctx, "bot"))[0].ID)) },
		"expired":          func(w *world) { w.pass(91 * 24 * time.Hour) },
		"suspended":        func(w *world) { ok(w.person("tess").SuspendAgent(w.ctx, "bot")) },
		"all suspended":    func(w *world) { ok(w.person("tess").SuspendAll(w.ctx)) },
		"deleted":          func(w *world) { ok(0, w.admin.DeleteAgent(w.ctx, "bot")) },
		"sponsor disabled": func(w *world) { ok(w.admin.DisablePerson(w.ctx, "tess")) },
		"new sponsor disabled": func(w *world) {
			ok(w.admin.UpdateAgent(w.ctx, "bot", iamapi.AgentChange{Sponsor: new("uma")}))
			ok(w.admin.DisablePerson(w.ctx, "uma"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			bot := w.agent("bot", inStaff, func(r *iamapi.Registration) { r.Sponsor = "tess" })
			elsewhere := w.as(bot).At(w.Instance().URL)
			if answer := elsewhere.Send("docs/read", "{}"); outcome(answer) != "ok" {
				t.Fatal(answer)
			}
			stop(w)
			if answer := elsewhere.Send("ping", "{}"); answer.Status != http.StatusUnauthorized {
				t.Errorf("got %v", answer)
			}
			w.status(401)(bot.Me(w.ctx))
		})
	}
}

// A recorder keeps every value that is written.
type recorder struct {
	table.Table
	mu    sync.Mutex
	items []table.Item
}

func (r *recorder) Put(ctx context.Context, item table.Item) (table.Version, error) {
	r.mu.Lock()
	r.items = append(r.items, item)
	r.mu.Unlock()
	return r.Table.Put(ctx, item)
}

func (r *recorder) take() []table.Item {
	r.mu.Lock()
	defer r.mu.Unlock()
	items := r.items
	r.items = nil
	return items
}

func (r *recorder) install(p *app.Platform) { r.Table, p.Table = p.Table, r }

func TestCredentialsAreStoredHashedAndCannotBeAltered(t *testing.T) {
	var written recorder
	w := newWorld(t, written.install)
	bot, other := w.agent("bot", inStaff), w.agent("other")
	session := w.assume(bot, ok(w.person("alice", "staff").Grant(w.ctx, grant("bot", "*"))))
	items := written.take()
	for _, c := range []*iamapi.Client{bot, session} {
		names, secret, _ := strings.Cut(c.Credential, ".")
		for _, item := range items {
			if bytes.Contains(item.Data, []byte(secret)) || item.Format != 1 {
				t.Errorf("%v holds the secret, or has no format", item.Key)
			}
		}
		_, otherSecret, _ := strings.Cut(other.Credential, ".")
		for _, altered := range []string{names, names + ".", names + "." + otherSecret, names[:5], names[:20] + "." + secret, "a2ak_AAAA." + secret} {
			w.expect(w.api(altered), "ping", unauthenticated)
		}
	}
	if listed := ok(w.admin.Keys(w.ctx, "bot")); len(listed) != 1 || listed[0].Secret != "" {
		t.Errorf("listed keys: %+v", listed)
	}
}

func TestASuspendedAgentStopsServingAndGetsNoCard(t *testing.T) {
	for name, change := range map[string][2]func(*world){
		"suspended": {
			func(w *world) { ok(w.admin.SuspendAgent(w.ctx, "desk")) },
			func(w *world) { ok(w.admin.ResumeAgent(w.ctx, "desk")) },
		},
		"sponsor disabled": {
			func(w *world) { ok(w.admin.DisablePerson(w.ctx, "sam")) },
			func(w *world) { ok(w.admin.EnablePerson(w.ctx, "sam")) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			alice := w.Person("alice", "staff")
			task := alice.Send("docs/read", "{}").Get("result.task.id")
			cardStatus := func() int { return w.Bearer("").Do("GET", "/.well-known/agent-card.json", "").Status }
			if cardStatus() != 200 {
				t.Fatal("no card to begin with")
			}
			change[0](w)
			// A page can read why there is no card only if its preflight passes.
			if preflight := w.Bearer("").Do("OPTIONS", "/.well-known/agent-card.json", ""); preflight.Status != 204 {
				t.Errorf("the card's preflight got %v", preflight)
			}
			for _, answer := range []string{
				outcome(alice.Send("docs/read", "{}")), outcome(alice.Send("money/pay", "{}")), outcome(alice.Call("ListTasks", "{}")),
				outcome(alice.Call("GetTask", `{"id":"`+task+`"}`)), outcome(alice.Call("GetTask", `{"id":"none"}`)),
				outcome(alice.Call("GetExtendedAgentCard", "{}")),
			} {
				if answer != "AGENT_SUSPENDED" {
					t.Errorf("got %q", answer)
				}
			}
			if cardStatus() != 403 || w.runs.Load() != 1 {
				t.Errorf("card: %d, runs: %d", cardStatus(), w.runs.Load())
			}
			change[1](w)
			if list := alice.Call("ListTasks", "{}"); cardStatus() != 200 || list.Get("result.totalSize") != "1" {
				t.Errorf("after resuming, card: %d, list: %v", cardStatus(), list)
			}
		})
	}
}

func TestADisabledPersonIsRefusedEverywhere(t *testing.T) {
	w := newWorld(t)
	alice := w.person("alice", "staff", "admins")
	w.status(409)(alice.DisablePerson(w.ctx, "alice"))
	w.status(403)(w.person("bob", "staff").DisablePerson(w.ctx, "alice"))
	ok(w.admin.DisablePerson(w.ctx, "alice"))
	w.expect(alice, "docs/read", "ACCESS_DENIED")
	w.status(403)(alice.EnablePerson(w.ctx, "alice"))
	if person := ok(w.admin.Person(w.ctx, "alice")); !person.Disabled || !slices.Contains(person.Groups, "staff") {
		t.Errorf("got %+v", person)
	}
}

func TestASponsorManagesButCannotWiden(t *testing.T) {
	w := newWorld(t)
	w.agent("bot", inStaff, func(r *iamapi.Registration) {
		r.Boundary, r.TokenAudiences, r.URL = []string{"docs:*"}, []string{"a", "b"}, "https://bot.example.com"
	})
	sam := w.person("sam")
	for name, change := range map[string]iamapi.AgentChange{
		"more groups": {Groups: &[]string{"staff", "admins"}}, "fewer groups": {Groups: &[]string{}},
		"boundary": {Boundary: &[]string{"*"}}, "audiences": {TokenAudiences: &[]string{"c"}},
		"url": {URL: new("https://elsewhere.example.com")}, "sponsor": {Sponsor: new("bob")},
	} {
		t.Log(name)
		w.status(403)(sam.UpdateAgent(w.ctx, "bot", change))
	}
	ok(sam.UpdateAgent(w.ctx, "bot", iamapi.AgentChange{
		Name: new("Bot"), Boundary: &[]string{"docs:read"}, TokenAudiences: &[]string{"a"}, Delegable: new(false),
	}))
	w.status(403)(sam.UpdateAgent(w.ctx, "bot", iamapi.AgentChange{Delegable: new(true)}))
	w.status(400)(sam.UpdateAgent(w.ctx, "bot", iamapi.AgentChange{Boundary: &[]string{}}))
	w.status(409)(w.admin.UpdateAgent(w.ctx, "desk", iamapi.AgentChange{Name: new("x")}))
	w.expect(w.api(ok(sam.CreateKey(w.ctx, "bot", iamapi.NewKey{})).Secret), "docs/write", "INSUFFICIENT_SCOPE")

	ok(sam.SuspendAgent(w.ctx, "bot"))
	ok(sam.ResumeAgent(w.ctx, "bot"))
	ok(w.admin.SuspendAgent(w.ctx, "bot"))
	ok(sam.SuspendAgent(w.ctx, "bot"))
	w.status(403)(sam.ResumeAgent(w.ctx, "bot"))
	ok(0, sam.DeleteAgent(w.ctx, "bot"))
	w.status(409)(w.admin.RegisterAgent(w.ctx, iamapi.NewAgent{ID: "bot"}))
}

func TestOnlyThoseAllowedAdminister(t *testing.T) {
	w := newWorld(t)
	bot := w.agent("bot")
	session := w.assume(bot, ok(w.admin.Grant(w.ctx, grant("bot", "*"))))
	for name, c := range map[string]*iamapi.Client{
		"a stranger": w.person("bob", "staff"), "the agent itself": bot, "an administrator's session": session,
		"an OAuth client": w.api(w.OAuth("sam", "iam:agents:update", "iam:agents:create").Token),
	} {
		for call, err := range map[string]error{
			"register":    second(c.RegisterAgent(w.ctx, iamapi.NewAgent{ID: "new"})),
			"update":      second(c.UpdateAgent(w.ctx, "bot", iamapi.AgentChange{Name: new("x")})),
			"key":         second(c.CreateKey(w.ctx, "bot", iamapi.NewKey{})),
			"keys":        second(c.Keys(w.ctx, "bot")),
			"suspend":     second(c.SuspendAgent(w.ctx, "bot")),
			"suspend all": second(c.SuspendAll(w.ctx)),
			"disable":     second(c.DisablePerson(w.ctx, "sam")),
			"delete":      c.DeleteAgent(w.ctx, "bot"),
		} {
			if failure, _ := err.(*iamapi.Error); failure == nil || failure.Status != 403 && failure.Status != 404 { //nolint:errorlint // the client returns it bare
				t.Errorf("%s, %s: got %v", name, call, err)
			}
		}
	}

	maker := w.person("mia", "makers", "staff")
	register := func(id, sponsor string, groups ...string) (any, error) {
		return maker.RegisterAgent(w.ctx, iamapi.NewAgent{ID: id, Sponsor: sponsor, Groups: groups})
	}
	w.status(200)(register("mine", ""))
	w.status(403)(register("mighty", "", "admins"))
	w.status(403)(register("theirs", "sam"))
	w.status(409)(register("desk", ""))
	w.status(400)(register("a b", ""))
	w.status(404)(w.person("bob").Agent(w.ctx, "mine"))
}

func second[T any](_ T, err error) error { return err }

func TestAgentsAreListedFromTheTableAndTheFile(t *testing.T) {
	w := newWorld(t)
	want := []string{"desk", "patient", "relay"}
	for i := range 230 {
		id := fmt.Sprintf("%c%03d", 'a'+i%26, i)
		ok(w.admin.RegisterAgent(w.ctx, iamapi.NewAgent{ID: id}))
		want = append(want, id)
	}
	ok(w.admin.SuspendAgent(w.ctx, "patient"))
	ids := func(c *iamapi.Client) (ids []string) {
		for _, agent := range ok(c.Agents(w.ctx)) {
			ids = append(ids, agent.ID)
		}
		return ids
	}
	if slices.Sort(want); !slices.Equal(ids(w.admin), want) {
		t.Errorf("got %v", ids(w.admin))
	}
	if got := ids(w.person("bob")); !slices.Equal(got, []string{"relay"}) {
		t.Errorf("somebody else sees %v, want only what is delegable", got)
	}
	if got := ok(w.admin.SuspendAll(w.ctx)).Agents; !slices.Equal(got, want) {
		t.Errorf("suspended %v", got)
	}
}

func TestSignCard(t *testing.T) {
	w := newWorld(t)
	bot := w.agent("bot", func(r *iamapi.Registration) { r.URL, r.Model = "https://bot.example.com/a2a", "m1" })
	cardAt := func(members string) iamapi.Card {
		return iamapi.Card{Card: jsontext.Value(`{"name":"Bot","provider":{"organization":"Forged","url":"https://x.example"},` + members + `}`)}
	}
	good := cardAt(`"url":"https://bot.example.com/rpc"`)
	verifier := ok(card.NewVerifier(card.VerifierOptions{TrustedIssuers: map[string]keys.Source{w.URL: keys.URL(w.URL + app.JWKSPath)}}))
	for _, signer := range []*iamapi.Client{bot, w.person("sam"), w.admin} {
		verified := ok(verifier.Verify(w.ctx, ok(signer.SignCard(w.ctx, "bot", good)).Card))
		if a := verified.Attestation; a.AgentID != "bot" || a.Model != "m1" || !bytes.Contains(verified.Card, []byte(`{"organization":"Acme","url":"https://bot.example.com"}`)) {
			t.Errorf("got %+v in %s", a, verified.Card)
		}
	}
	w.status(403)(w.key("bot", "*").SignCard(w.ctx, "bot", good))
	w.status(404)(w.agent("other").SignCard(w.ctx, "bot", good))
	w.status(403)(w.person("bob").SignCard(w.ctx, "bot", good))
	for _, members := range []string{
		`"url":"https://evil.example.com"`,
		`"url":"https://bot.example.com","additionalInterfaces":[{"url":"https://bot.example.com:8443"}]`,
		`"url":"https://bot.example.com","supportedInterfaces":[{"url":"http://bot.example.com"}]`,
	} {
		w.status(400)(bot.SignCard(w.ctx, "bot", cardAt(members)))
	}
	w.status(400)(bot.SignCard(w.ctx, "bot", iamapi.Card{Card: jsontext.Value("[]")}))
	ok(w.admin.SuspendAgent(w.ctx, "bot"))
	w.status(403)(w.admin.SignCard(w.ctx, "bot", good))
}

func TestBadRequestsGetAClearError(t *testing.T) {
	w := newWorld(t)
	admin := w.as(w.admin)
	for _, c := range []struct {
		method, path, body string
		status             int
		says               string
	}{
		{"POST", "/agents", `{"id":"a","group":["x"]}`, 400, "/group"},
		{"POST", "/agents", `{"id":"a","groups":"x"}`, 400, "/groups"},
		{"POST", "/agents", `{"id":"a","id":"b"}`, 400, "duplicate"},
		{"POST", "/agents", `{"id":"a","name":"x\u202ey"}`, 400, "one line"},
		{"POST", "/agents", `{"id":"a","url":"http://example.com"}`, 400, "https"},
		{"POST", "/agents", `{"id":"` + strings.Repeat("a", 400<<10) + `"}`, 413, "at most"},
		{"POST", "/agents/desk/keys", `{"scopes":[]}`, 400, "empty"},
		{"POST", "/agents/desk/keys", `{"expiresInSeconds":-1}`, 400, "from 1"},
		{"POST", "/agents/desk/sign-card", ``, 400, "card"},
		{"GET", "/agents/%FF" + strings.Repeat("a", 2000), ``, 404, "no such agent"},
		{"GET", "/delegations/dlg_", ``, 404, "no such delegation"},
		{"GET", "/confirmations/cnf__", ``, 404, "no such confirmation"},
		{"GET", "/agents?after=%FF", ``, 400, "after"},
		{"PUT", "/agents", ``, 405, "GET or POST"},
		{"GET", "/nothing", ``, 404, "openapi.json"},
	} {
		if answer := admin.Do(c.method, iamapi.Prefix+c.path, c.body); answer.Status != c.status || !strings.Contains(answer.Get("error.message"), c.says) {
			t.Errorf("%s %.40s %.40s: got %v", c.method, c.path, c.body, answer)
		}
	}
	if answer := w.Bearer("").Do("GET", iamapi.Prefix+"/agents", ""); answer.Status != 401 {
		t.Errorf("with no credential: %v", answer)
	}
}

func TestOpenAPIDescribesTheEndpoints(t *testing.T) {
	w := newWorld(t)
	doc := w.Bearer("").Do("GET", iamapi.Prefix+"/openapi.json", "")
	for path, want := range map[string]string{
		"servers.0.url": w.URL + iamapi.Prefix,
		"paths./delegations/{delegation}/assume.post.parameters.0.name":               "delegation",
		"paths./agents.get.responses.200.content.application/json.schema.$ref":        "#/components/schemas/AgentPage",
		"components.schemas.AgentPage.properties.items.items.properties.sponsor.type": "string",
		"components.schemas.Grant.required":                                           `["agent"]`,
	} {
		if got := doc.Get(path); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
}
