package middleware_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/middleware"
	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table/memtable"
)

const ownCard = `{"name":"Mine","signatures":[{}],"skills":[{"id":"read"},{"id":"write"}]}`

// options' callers are OAuth clients, each with its own name as its one scope.
func options() middleware.Options {
	return middleware.Options{
		Prefix: "/mine/", Card: []byte(ownCard),
		Agent: config.Agent{ID: "mine", Message: &config.Rule{Scopes: []string{"talk"}}, Skills: []config.Skill{
			{ID: "read", Public: true}, {ID: "write", Scopes: []string{"writer"}},
		}},
		Resolver: func(r *http.Request) (*identity.Caller, error) {
			name, err := identity.Credential(r)
			return &identity.Caller{Kind: identity.Client, ClientID: name, Scopes: []string{name}}, err
		},
	}
}

// agent answers with task t1, whose metadata says what it was told.
func agent(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	task := fmt.Sprintf(`{"id":"t1","contextId":"c1","status":{"state":"TASK_STATE_COMPLETED"},"metadata":{"told":"%s/%s/%s/%s"}}`,
		middleware.Caller(r.Context()).ClientID, middleware.Skill(r.Context()), r.Header.Get("Authorization"), r.URL)
	switch method, _ := a2a.String(a2a.Member(body, "method")); method {
	case "SendMessage":
		fmt.Fprintf(w, `{"result":{"task":%s}}`, task)
	case "SendStreamingMessage":
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: {\"result\":{\"task\":%s}}\n\n", task)
		<-r.Context().Done()
	case "CancelTask":
		panic("a secret")
	default:
		fmt.Fprintf(w, `{"result":%s}`, task)
	}
}

func wrap(t *testing.T, opts middleware.Options) http.Handler {
	t.Helper()
	handler, err := middleware.Wrap(http.HandlerFunc(agent), opts)
	if err != nil {
		t.Fatal(err)
	}
	return handler
}

func send(skill string) string {
	return `{"message":{"messageId":"1","role":"ROLE_USER","parts":[{"text":"` + skill + `"}]}}`
}

func expect(t *testing.T, h http.Handler, who, request, body, want string) {
	t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	if who != "" {
		r.Header.Set("Authorization", "Bearer "+who)
	}
	if h.ServeHTTP(w, r); !strings.Contains(w.Body.String(), want) {
		t.Errorf("%s as %q: got %d %s, want %s", request, who, w.Code, w.Body, want)
	}
}

func TestTheHandlerGetsOnlyWhatWasDecided(t *testing.T) {
	var faults atomic.Int32
	opts := options()
	opts.OnError = func(context.Context, error) { faults.Add(1) }
	h := wrap(t, opts)
	for _, step := range []struct{ who, request, body, want string }{
		{"", "GET /mine/.well-known/agent.json", "", ownCard},
		{"", "POST /mine/rest/message:send", send("read"), "UNAUTHENTICATED"},
		{"reader", "POST /mine/rest/message:send", send("write"), "INSUFFICIENT_SCOPE"},
		{"writer", "POST /mine/rest/message:send", send("write"), `"writer/write///mine/a2a"`},
		{"writer", "POST /mine/rest/message:stream", send("write"), `data: {"task":{"id":"t1"`},
		{"writer", "POST /mine/a2a", `{"jsonrpc":"2.0","id":1,"method":"tasks/get","params":{"id":"t1"}}`, `"state":"completed"`},
		{"writer", "GET /mine/rest/tasks", "", `"totalSize":1`},
		{"reader", "GET /mine/rest/tasks/t1", "", "TASK_NOT_FOUND"},
		{"reader", "GET /mine/rest/extendedAgentCard", "", `{"name":"Mine","skills":[{"id":"read"}]}`},
		{"writer", "GET /elsewhere", "", "Nothing is served"},
		{"writer", "POST /mine/rest/tasks/t1:cancel", "", "The agent is not available"},
	} {
		expect(t, h, step.who, step.request, step.body, step.want)
	}
	if faults.Load() != 1 {
		t.Errorf("OnError heard %d faults, want the panic alone", faults.Load())
	}
}

func TestInstancesShareAStoreOfTwoMethods(t *testing.T) {
	opts := options()
	opts.Owners = struct{ middleware.Owners }{memtable.New(time.Now)}
	expect(t, wrap(t, opts), "writer", "POST /mine/rest/message:send", send("write"), `"t1"`)
	expect(t, wrap(t, opts), "writer", "GET /mine/rest/tasks/t1", "", `"t1"`)
	expect(t, wrap(t, opts), "writer", "GET /mine/rest/tasks", "", "UNSUPPORTED_OPERATION")
	expect(t, wrap(t, options()), "writer", "GET /mine/rest/tasks/t1", "", "TASK_NOT_FOUND")
}

func TestFreeTextNeedsTheMessageRuleToo(t *testing.T) {
	opts := options()
	opts.FreeText = true
	expect(t, wrap(t, opts), "writer", "POST /mine/rest/message:send", send("write"), "lacks the scope talk")
}

// A page that sends A2A-Version with its GET must ask first.
func TestAPageMayAskForTheUnsignedCard(t *testing.T) {
	w := httptest.NewRecorder()
	wrap(t, options()).ServeHTTP(w, httptest.NewRequest(http.MethodOptions, "/mine/.well-known/agent-card.json", nil))
	if h := w.Header(); w.Code != http.StatusNoContent || h.Get("Access-Control-Allow-Origin") != "*" || h.Get("Access-Control-Allow-Headers") == "" {
		t.Errorf("got %d %v", w.Code, h)
	}
}

func TestAnAttestorServesTheCard(t *testing.T) {
	opts := options()
	opts.Attestor = card.NewAttestor(func(context.Context) (card.Signed, error) {
		return card.Signed{Card: []byte(`{"name":"Signed","signatures":[{}]}`), IssuedAt: time.Now(), ExpiresAt: time.Now().Add(time.Hour)}, nil
	}, card.Options{})
	expect(t, wrap(t, opts), "", "GET /mine/.well-known/agent-card.json", "", `{"name":"Signed","signatures"`)
	expect(t, wrap(t, opts), "reader", "GET /mine/rest/extendedAgentCard", "", `{"name":"Signed","skills":[]}`)
}

func TestMistakesAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(*middleware.Options){
		"Resolver is required": func(o *middleware.Options) { o.Resolver = nil },
		"start with a slash":   func(o *middleware.Options) { o.Prefix = "mine" },
		"a JSON object":        func(o *middleware.Options) { o.Card = []byte("{") },
		"agent id is required": func(o *middleware.Options) { o.Agent.ID = "" },
	} {
		opts := options()
		spoil(&opts)
		if _, err := middleware.Wrap(http.NotFoundHandler(), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
