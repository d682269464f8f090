package upstream_test

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/config"
)

func TestTheEndpointAndVersionComeFromTheCard(t *testing.T) {
	v1 := func(url string) string {
		return `{"name":"n","supportedInterfaces":[{"url":"x:50051","protocolBinding":"GRPC"},{"url":"http://x/old","protocolBinding":"JSONRPC","protocolVersion":"0.3"},
			{"url":"` + url + `","protocolBinding":"JSONRPC","protocolVersion":"1.0","tenant":"t7"}]}`
	}
	old := func(url string) string { return `{"name":"n","protocolVersion":"0.2.6","url":"` + url + `"}` }
	for name, c := range map[string]struct{ upstream, at, card, want string }{
		"a base URL":            {"url: '$URL'", cardPath, v1("http://localhost:9/rpc"), "/rpc SendMessage t7"},
		"an endpoint":           {"url: '$URL/a2a/rpc'", cardPath, v1("http://0.0.0.0/a2a/rpc"), "/a2a/rpc SendMessage t7"},
		"another origin":        {"url: '$URL/'", cardPath, v1("https://elsewhere.invalid//x?y"), "/x SendMessage t7"},
		"a proxy's prefix":      {"url: '$URL/live'", "/live" + cardPath, old("http://localhost:9/rpc"), "/live/rpc message/send "},
		"a prefix and the root": {"url: '$URL/live'", "/live" + cardPath, old("http://localhost:9"), "/live/ message/send "},
		"a mounted agent":       {"url: '$URL/a/one'", "/a/one" + cardPath, old("http://localhost/a/one/"), "/a/one/ message/send "},
		"the older name":        {"url: '$URL'", "/.well-known/agent.json", old("http://localhost/"), "/ message/send "},
		"a card elsewhere":      {"url: '$URL', cardUrl: '$URL/x/.well-known/c', tenant: mine", "/x/.well-known/c", v1("/rpc"), "/rpc SendMessage mine"},
		"no card":               {"url: '$URL/rpc', protocol: '0.3'", "", "", "/rpc message/send "},
		"another agent's card":  {"url: '$URL/two'", cardPath, v1("http://localhost/one"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, "message: {public: true}, upstream: {"+c.upstream+"}")
			r.locked(func() { r.cards = map[string]string{c.at: c.card} })
			r.alice.Call("SendMessage", `{"message":{"messageId":"1","role":"ROLE_USER","parts":[{"text":"hi"}]}}`)
			var got string
			for _, request := range r.taken() {
				got += request.RequestURI + " " + request.Get("method") + " " + request.Get("params.tenant")
			}
			if got != c.want {
				t.Errorf("called %q, want %q", got, c.want)
			}
		})
	}
}

func TestTheCardIsReadSeldom(t *testing.T) {
	r := start(t, open)
	r.answer(sent(task("t", "c", "WORKING")))
	for _, step := range []struct {
		name, card string
		after      time.Duration
		reads      int
		status     int
	}{
		{"missing", "", 0, 2, 502}, {"a failure is kept", fakeCard, 0, 0, 502}, {"but not for long", fakeCard, time.Minute, 1, 200},
		{"a card is kept", "", time.Minute, 0, 200}, {"and outlasts a failure", "", time.Hour, 2, 200},
	} {
		r.skew.Add(int64(step.after))
		r.locked(func() { r.cards[cardPath], r.cardReads = step.card, 0 })
		check(t, r.Bearer("").Send("echo", "{}"), "error.code", "-32052")
		answer := r.alice.Send("echo", "{}")
		check(t, answer, "id", "1")
		r.locked(func() {
			if answer.Status != step.status || r.cardReads != step.reads {
				t.Errorf("%s: %d reads and %v", step.name, r.cardReads, answer)
			}
		})
	}
}

func TestTheServedCardIsOurs(t *testing.T) {
	r := start(t, open)
	r.locked(func() {
		r.cards[cardPath] = `{"name":"Theirs","description":"See http://inner.corp:9/docs now","version":"7","url":"http://inner.corp:9/",
			"documentationUrl":"http://inner.corp/d","iconUrl":"http://inner.corp/i","provider":{"url":"http://inner.corp"},"defaultInputModes":["text"],
			"securitySchemes":{"stale":{}},"signatures":[{"protected":"stale","signature":"stale"}],
			"capabilities":{"extensions":[{"uri":"urn:better-iam:a2a:attestation:v1","description":"stale"},{"uri":"http://inner.corp/e"},{"uri":"urn:x"}]},
			"skills":[{"id":"Find it","examples":["ask INNER.corp",""]}]}`
	})
	for _, version := range []string{"1.0", "0.3"} {
		card := r.alice.Do(http.MethodGet, cardPath+"?A2A-Version="+version, "")
		check(t, card, "name", "Theirs", "version", "7", "description", "See [this agent] now", "supportedInterfaces.0.url", r.URL+"/a2a",
			"skills.0.id", "Find it", "defaultInputModes.0", "text/plain", "capabilities.extensions.0.uri", "urn:x",
			"capabilities.streaming", "false", "capabilities.pushNotifications", "false")
		hides(t, card, ".corp", "stale", r.fake.URL, `""`)
		if card.Get("signatures.0.signature") == "" {
			t.Errorf("unsigned: %v", card)
		}
	}
	check(t, r.alice.Do(http.MethodPost, "/rest/tasks/t/pushNotificationConfigs", "{"+webhook+"}"), "error.details.0.reason", "PUSH_NOTIFICATION_NOT_SUPPORTED")
	for event := range r.alice.Stream("SendStreamingMessage", gatetest.Message("Find it", "{}")) {
		check(t, event, "error.code", "-32004")
	}
}

func TestTheCardListsWhatIsEnforced(t *testing.T) {
	const pay, needs = ", skills: [{id: pay, scopes: [pay]}]", "skills.0.securityRequirements.0.schemes.bearer.list"
	for name, c := range map[string]struct {
		options, skills, needs string
		// outcomes has, for "scopes skill", the reason for refusing or "".
		outcomes map[string]string
	}{
		"one line": {"upstream: {url: '$URL'}", "2", `["use"]`, map[string]string{"use pay": "", "pay pay": "INSUFFICIENT_SCOPE", "use made-up": "UNKNOWN_SKILL"}},
		"listed skills": {"upstream: {url: '$URL'}" + pay, "1", `["pay","use"]`,
			map[string]string{"use,pay pay": "", "pay pay": "INSUFFICIENT_SCOPE", "use pay": "INSUFFICIENT_SCOPE", "use echo": "UNKNOWN_SKILL"}},
		"and the rest": {"upstream: {url: '$URL'}, unlistedSkills: message" + pay, "2", `["pay","use"]`,
			map[string]string{"use echo": "", "use made-up": "", "use pay": "INSUFFICIENT_SCOPE"}},
		"a public skill":  {"upstream: {url: '$URL'}, skills: [{id: pay, public: true}]", "1", `["use"]`, map[string]string{"x pay": "INSUFFICIENT_SCOPE"}},
		"enforced skills": {"upstream: {url: '$URL', enforcesSkills: true}" + pay, "1", `["pay"]`, map[string]string{"pay pay": ""}},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, "message: {scopes: [use]}, "+c.options)
			card := r.alice.Do(http.MethodGet, cardPath, "")
			check(t, card, "skills.#", c.skills, needs, c.needs)
			hides(t, card, `"description":"pay"`)
			r.answer(`{"message":{"messageId":"m","role":"ROLE_AGENT","parts":[{"text":"ok"}]}}`)
			for request, want := range c.outcomes {
				scopes, skill, _ := strings.Cut(request, " ")
				check(t, r.OAuth("c", strings.Split(scopes, ",")...).Send(skill, "{}"), "error.data.0.reason", want)
			}
		})
	}
}

func TestMistakesStopStartUp(t *testing.T) {
	const url, rule = "upstream: {url: 'https://a.invalid'", "}, message: {public: true}"
	for options, want := range map[string]string{
		url + "}":                                            "needs a message rule",
		url + rule + ", refusals: task":                      "for hosted agents",
		url + rule + ", defaultSkill: a":                     "for hosted agents",
		"otherMethods: allow, message: {public: true}":       "needs an upstream",
		"upstream: {url: 'http://a.invalid'" + rule:          "must use https",
		"upstream: {url: 'http://127.0.0.1:9'" + rule:        "by https only",
		url + ", cardUrl: 'https://b.invalid'" + rule:        "host and port of url",
		url + ", header: {name: K, secret: Bearer x}" + rule: "not its value",
		url + ", sigv4: {service: s3}" + rule:                "choose one of",
	} {
		files := gatetest.Files("organization: {id: acme}\nagents: [{id: a, sponsor: alice, "+options+"}]", "")
		stack, err := app.Load(app.Project{Files: files}, app.Platform{Getenv: os.LookupEnv, Pool: &config.Issuer{}})
		if err == nil {
			err = stack.MountCards(app.NewRoutes())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", options, err, want)
		}
	}
}
