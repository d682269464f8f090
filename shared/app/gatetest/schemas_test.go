package gatetest_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/shared/app/gatetest"
)

// A witness keeps the failures that would fail a test.
type witness struct {
	testing.TB
	failures []string
}

func (w *witness) Errorf(format string, args ...any) {
	w.failures = append(w.failures, fmt.Sprintf(format, args...))
}

func needSchemas(t *testing.T) {
	t.Helper()
	if _, err := os.Stat("../../../../shared/data/a2a-1.0.0.schema.json"); err != nil {
		t.Skip("the A2A schemas are not beside the checkout")
	}
}

func TestAnAnswerThatBreaksTheSchemaFailsItsTest(t *testing.T) {
	needSchemas(t)
	const (
		task    = `{"id":"t","contextId":"c","status":{"state":"TASK_STATE_WORKING"}}`
		oldTask = `{"kind":"task","id":"t","contextId":"c","status":{"state":"working"}}`
	)
	result := func(value string) string { return `{"jsonrpc":"2.0","id":1,"result":` + value + `}` }
	call := func(method string) func(*gatetest.Client) {
		return func(c *gatetest.Client) { c.Call(method, `{"id":"t"}`) }
	}
	get := func(path string) func(*gatetest.Client) {
		return func(c *gatetest.Client) { c.Do(http.MethodGet, path, "") }
	}
	stream := func(c *gatetest.Client) {
		for range c.Stream("SubscribeToTask", `{"id":"t"}`) { //nolint:revive // Reading is the test.
		}
	}
	w := &witness{TB: t}
	client := gatetest.Start(w, agent.Project()).Bearer("")
	card := func(query string) string {
		return string(client.Do("GET", "/.well-known/agent-card.json"+query, "").Body)
	}
	for name, c := range map[string]struct {
		ask                func(*gatetest.Client)
		good, change, with string
	}{
		"a state of the other version": {call("GetTask"), result(task), "TASK_STATE_WORKING", "working"},
		"an unknown member":            {call("GetTask"), result(task), `"contextId"`, `"sessionId"`},
		"no kind, in 0.3":              {call("tasks/get"), result(oldTask), `"kind":"task",`, ""},
		"no envelope":                  {call("GetTask"), result(task), `"jsonrpc":"2.0",`, ""},
		"an error's code":              {call("GetTask"), `{"jsonrpc":"2.0","id":1,"error":{"code":7,"message":"m"}}`, "7", `"7"`},
		"HTTP+JSON":                    {get("/rest/tasks"), `{"tasks":[` + task + `]}`, `"t"`, "1"},
		"an event":                     {stream, "data: " + result(`{"task":`+task+`}`) + "\n\n", `"task"`, `"update"`},
		"a stream read whole":          {get("/rest/tasks/t:subscribe"), `data: {"task":` + task + "}\n\n", `"task"`, `"update"`},
		"the card of 1.0":              {get("/.well-known/agent-card.json"), card("?A2A-Version=1.0"), `"skills"`, `"talents"`},
		"the card of 0.3":              {get("/.well-known/agent-card.json"), card(""), `"skills"`, `"talents"`},
	} {
		for want, body := range []string{c.good, strings.Replace(c.good, c.change, c.with, 1)} {
			peer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if strings.HasPrefix(body, "data:") {
					w.Header().Set("Content-Type", "text/event-stream")
				}
				_, _ = io.WriteString(w, body)
			}))
			w.failures = nil
			c.ask(client.At(peer.URL))
			if peer.Close(); len(w.failures) != want {
				t.Errorf("%s: want %d failures for %s, got %q", name, want, body, w.failures)
			}
		}
	}
}

func TestEveryCardFitsItsSchema(t *testing.T) {
	needSchemas(t)
	project := agent.Project()
	project.Files = gatetest.Files(`
organization: {id: acme}
issuers:
  - {url: "https://127.0.0.1/oidc", name: a, audience: x, personClients: [console]}
  - {url: "https://127.0.0.1/plain", name: b, audience: x, jwksUrl: "https://127.0.0.1/keys"}
agents:
  - {id: bare, sponsor: alice}
  - id: full
    sponsor: alice
    iconUrl: https://127.0.0.1/icon
    extensions: [{uri: "urn:x", required: true}]
    skills: [{id: text/echo, public: true, examples: [hi]}, {id: text/count, action: count, scopes: [count]}]
`, "")
	server := gatetest.Start(t, project)
	for _, id := range []string{"bare", "full"} {
		alice := server.Person("alice").At(server.URL + "/agents/" + id)
		for i, answer := range []gatetest.Answer{
			alice.Do("GET", "/.well-known/agent-card.json", ""),
			alice.Do("GET", "/.well-known/agent-card.json?A2A-Version=1.0", ""),
			alice.Do("GET", "/rest/extendedAgentCard", ""),
			alice.Call("GetExtendedAgentCard", "{}"),
			alice.Call("agent/getAuthenticatedExtendedCard", "{}"),
		} {
			if answer.Get("name")+answer.Get("result.name") != id {
				t.Errorf("card %d of %s: %v", i, id, answer)
			}
		}
	}
}
