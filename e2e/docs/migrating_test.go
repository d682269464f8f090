package docs_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/app/middleware"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/policy"
)

// expect checks an answer's status, and pairs of a path and its value.
func expect(t *testing.T, answer gatetest.Answer, status int, pairs ...string) gatetest.Answer {
	t.Helper()
	if answer.Status != status {
		t.Fatalf("got %v, want HTTP %d", answer, status)
	}
	for pair := range slices.Chunk(pairs, 2) {
		if got := answer.Get(pair[0]); got != pair[1] {
			t.Errorf("%s is %q, want %q, in %v", pair[0], got, pair[1], answer)
		}
	}
	return answer
}

func TestAnAgentsRoutes(t *testing.T) {
	project := agent.Project()
	project.Files = gatetest.Files(`
organization: {id: acme}
agents:
  - {id: first, root: true, sponsor: alice, skills: [{id: text/echo, public: true}]}
  - {id: second, sponsor: alice, skills: [{id: text/echo, public: true}]}`, "")
	server := gatetest.Start(t, project)
	for name, url := range map[string]string{"first": server.URL, "second": server.URL + "/agents/second"} {
		nobody, alice := server.Bearer("").At(url), server.Person("alice").At(url)
		for _, file := range []string{"agent-card.json", "agent.json"} {
			card := expect(t, nobody.Do("GET", "/.well-known/"+file, ""), 200,
				"name", name, "supportedInterfaces.0.url", url+"/a2a", "capabilities.streaming", "true", "skills.0.id", "text/echo")
			if card.Get("signatures.0.signature") == "" {
				t.Errorf("%s of %s is not signed", file, name)
			}
		}
		expect(t, nobody.Send("text/echo", `{}`), 401)
		expect(t, alice.Send("text/echo", `{}`), 200, "result.task.status.state", "TASK_STATE_COMPLETED")
		expect(t, alice.Call("SendMessage", `{"message":"text/echo"}`), 200, "error.code", "-32602")
		expect(t, alice.Do("POST", "/a2a/tasks/send", `{}`), 404)
		expect(t, alice.Do("POST", "/a2a/tasks/sendSubscribe", `{}`), 404)
	}
}

func TestAStreamIsOnlyItsEvents(t *testing.T) {
	alice := gatetest.Start(t, agent.Project()).Person("alice")
	body := `{"jsonrpc":"2.0","id":1,"method":"SendStreamingMessage","params":` + gatetest.Message("text/echo", `{}`) + "}"
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, alice.URL+"/a2a", strings.NewReader(body))
	must(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + alice.Token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	stream, err := io.ReadAll(response.Body)
	must(t, err)
	if events := captures(`(?m)^data: (.*)`, string(stream)); len(events) < 2 || !strings.Contains(events[len(events)-1], "TASK_STATE_COMPLETED") {
		t.Errorf("the stream does not end with the task's last status:\n%s", stream)
	}
}

func TestOldClientsReadReasonsFromErrorData(t *testing.T) {
	server := gatetest.Start(t, agent.Project())
	alice, bob := server.Person("alice", "support", "admins"), server.Person("bob")
	const count = `{"message":{"kind":"message","messageId":"1","role":"user","metadata":{"skillId":"text/count"},"parts":[{"kind":"data","data":{"to":1}}]}}`
	expect(t, bob.Call("message/send", count), 403, "error.code", "-32050", "error.data.reason", "ACCESS_DENIED")
	expect(t, bob.Call("agent/getAuthenticatedExtendedCard", `{}`), 200, "result.skills.0.id", "text/echo", "result.skills.1", "", "result.signatures", "")

	alice.Do("POST", "/iam/v1/agents", `{"id":"assistant","delegable":true}`)
	key := alice.Do("POST", "/iam/v1/agents/assistant/keys", `{}`).Get("secret")
	grant := alice.Do("POST", "/iam/v1/delegations", `{"agent":"assistant","scopes":["*"],"confirm":["*"]}`).Get("id")
	session := server.Bearer(server.Bearer(key).Do("POST", "/iam/v1/delegations/"+grant+"/assume", `{}`).Get("token"))
	asked := expect(t, session.Call("message/send", count), 403, "error.code", "-32051", "error.data.reason", "CONFIRMATION_REQUESTED")
	expect(t, alice.Do("POST", "/iam/v1/confirmations/"+asked.Get("error.data.confirmationId")+"/approve", `{}`), 200)
	expect(t, session.Call("message/send", count), 200, "result.status.state", "completed")
}

// byName takes a credential NAME or NAME@TENANT for a person who is in the group NAME.
func byName(r *http.Request) (*identity.Caller, error) {
	credential, err := identity.Credential(r)
	name, tenant, _ := strings.Cut(credential, "@")
	return &identity.Caller{Kind: identity.Person, Subject: name, Groups: []string{name}, Tenant: tenant}, err
}

func request(credential, method, path, body string) *http.Request {
	r := httptest.NewRequest(method, path, strings.NewReader(body))
	if credential != "" {
		r.Header.Set("Authorization", "Bearer "+credential)
	}
	return r
}

func TestAnAuthorizerAnswersWithoutAGate(t *testing.T) {
	policies, err := policy.Parse("policy.cedar", []byte(`permit (principal in Group::"alice", action, resource);`))
	must(t, err)
	rules := config.Agent{ID: "desk", Sponsor: "alice", TaskAdminAction: "operate", Message: &config.Rule{Action: "use"}}
	must(t, rules.Prepare())
	auth := policy.NewAuthorizer(policy.Options{Organization: config.Organization{ID: "acme"}, Agent: &rules, Policies: policies, Resolver: byName})
	for credential, want := range map[string]string{
		"alice@acme":   "sends true, administers true",
		"bob":          "sends false, administers false",
		"alice@globex": "another organization",
		"":             "send a credential",
	} {
		caller, err := auth.Authenticate(request(credential, "POST", "/", ""))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("sends %v, administers %v", auth.CanSend(t.Context(), caller, "", nil).Allowed(), auth.IsTaskAdmin(t.Context(), caller))
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", credential, got, want)
		}
	}
}

func TestAStreamGivesItsTaskAnOwner(t *testing.T) {
	const task = `{"id":"t1","contextId":"c1","status":{"state":"TASK_STATE_COMPLETED"}}`
	gate, err := middleware.Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "GetTask") {
			fmt.Fprintf(w, `{"result":%s}`, task)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: {\"result\":{\"task\":%s}}\n\n", task)
	}), middleware.Options{Agent: config.Agent{ID: "desk", Message: &config.Rule{Public: true}}, Resolver: byName})
	must(t, err)
	for _, step := range []struct {
		who, method, path, body string
		status                  int
	}{
		{"alice", "GET", "/rest/tasks/t1", "", 404},
		{"alice", "POST", "/rest/message:stream", `{"message":{"messageId":"1","role":"ROLE_USER","parts":[{"text":"hi"}]}}`, 200},
		{"alice", "GET", "/rest/tasks/t1", "", 200},
		{"bob", "GET", "/rest/tasks/t1", "", 404},
	} {
		w := httptest.NewRecorder()
		if gate.ServeHTTP(w, request(step.who, step.method, step.path, step.body)); w.Code != step.status {
			t.Errorf("%+v: got %d %s", step, w.Code, w.Body)
		}
	}
}
