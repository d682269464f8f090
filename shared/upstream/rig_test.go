package upstream_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/platform/table/memtable"
	"github.com/a2agate/a2agate/shared/platform/table/tabletest"
)

const (
	fakeCard = `{"name":"Fake","capabilities":{"streaming":true,"pushNotifications":true},
		"supportedInterfaces":[{"url":"http://0.0.0.0:9/rpc","protocolBinding":"JSONRPC","protocolVersion":"1.0"}],
		"skills":[{"id":"echo","name":"Echo","description":"Echoes"},{"id":"pay","description":"Pays"}]}`
	cardPath = "/.well-known/agent-card.json"
	open     = "upstream: {url: '$URL'}, message: {public: true}"
	webhook  = `"url":"http://127.0.0.1:9/hook"`
)

// A seen request reached the fake upstream.
type seen struct {
	*http.Request
	gatetest.Answer
}

// A rig is a gate in front of an upstream that answers what the test has scripted.
type rig struct {
	*gatetest.Server
	t                 *testing.T
	fake              *httptest.Server
	alice, bob, admin *gatetest.Client
	meter             *tabletest.Meter
	skew              atomic.Int64

	mu        sync.Mutex
	cards     map[string]string
	script    http.HandlerFunc
	requests  []seen
	cardReads int
	faults    []string
}

// start serves one agent with the given options, in which $URL is the upstream's.
func start(t *testing.T, options string, adjust ...func(*app.Platform)) *rig {
	t.Helper()
	r := &rig{t: t, cards: map[string]string{cardPath: fakeCard}}
	r.fake = httptest.NewServer(r)
	t.Cleanup(r.fake.Close)
	project := app.Project{Files: gatetest.Files(
		"organization: {id: acme}\npolicy: policy.cedar\npush: {allowHosts: [127.0.0.1]}\nagents:\n"+
			"- {id: a, root: true, sponsor: alice, taskAdminAction: operate, "+strings.ReplaceAll(options, "$URL", r.fake.URL)+"}",
		`permit (principal in Group::"operators", action, resource);`)}
	project.OnError = func(_ context.Context, err error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.faults = append(r.faults, err.Error())
	}
	now := func() time.Time { return time.Now().Add(time.Duration(r.skew.Load())) }
	r.meter = &tabletest.Meter{Table: memtable.New(now)}
	r.Server = gatetest.Start(t, project, append(adjust, func(p *app.Platform) { p.Now, p.Table = now, r.meter })...)
	r.alice, r.bob, r.admin = r.Person("alice"), r.Person("bob"), r.Person("olga", "operators")
	return r
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	r.mu.Lock()
	card, script, isCard := r.cards[request.URL.Path], r.script, strings.Contains(request.URL.Path, "/.well-known/")
	if isCard {
		r.cardReads++
	} else {
		r.requests = append(r.requests, seen{request, gatetest.Answer{Body: body}})
	}
	r.mu.Unlock()
	switch {
	case !isCard && script != nil:
		request = request.Clone(request.Context())
		request.Body = io.NopCloser(strings.NewReader(string(body)))
		script(w, request)
	case card != "":
		_, _ = io.WriteString(w, card)
	default:
		http.NotFound(w, request)
	}
}

func (r *rig) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *rig) handle(script http.HandlerFunc) { r.locked(func() { r.script = script }) }

func (r *rig) raw(status int, contentType, body string) {
	r.handle(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

func (r *rig) answer(result string) { r.raw(200, "application/json", response(result)) }

func (r *rig) stream(events ...string) {
	var body strings.Builder
	for _, event := range events {
		body.WriteString("data: " + response(event) + "\n\n")
	}
	r.raw(200, "text/event-stream", body.String())
}

// taken returns the requests since it was last called.
func (r *rig) taken() (requests []seen) {
	r.locked(func() { requests, r.requests = r.requests, nil })
	return requests
}

func (r *rig) last() seen {
	r.t.Helper()
	requests := r.taken()
	if len(requests) == 0 {
		r.t.Fatal("nothing reached the upstream")
	}
	return requests[len(requests)-1]
}

func (r *rig) logged(want string) {
	r.t.Helper()
	r.locked(func() {
		if !strings.Contains(strings.Join(r.faults, "\n"), want) {
			r.t.Errorf("the log is %q, want %q", r.faults, want)
		}
	})
}

// give has a caller start a task that waits for input.
func (r *rig) give(who *gatetest.Client, id, conversation string) {
	r.t.Helper()
	r.answer(sent(task(id, conversation, "INPUT_REQUIRED")))
	check(r.t, who.Send("echo", "{}"), "result.task.id", id)
}

func response(result string) string { return `{"jsonrpc":"2.0","id":1,"result":` + result + `}` }

func task(id, conversation, state string, members ...string) string {
	return fmt.Sprintf(`{"id":%q,"contextId":%q,"status":{"state":"TASK_STATE_%s"}%s}`, id, conversation, state,
		strings.Join(append([]string{""}, members...), ","))
}

func sent(task string) string { return `{"task":` + task + `}` }

func update(id, conversation, state string) string {
	return fmt.Sprintf(`{"statusUpdate":{"taskId":%q,"contextId":%q,"status":{"state":"TASK_STATE_%s"}}}`, id, conversation, state)
}

func history(members string) string {
	return `"history":[{"messageId":"m","role":"ROLE_USER","parts":[{"text":"private"}],` + members + `}]`
}

func get(who *gatetest.Client, id string) gatetest.Answer {
	return who.Call("GetTask", fmt.Sprintf(`{"id":%q}`, id))
}

// check takes pairs of a path and the value wanted there.
func check(t *testing.T, answer gatetest.Answer, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := answer.Get(pairs[i]); got != pairs[i+1] {
			t.Errorf("%s is %q, want %q, in %v", pairs[i], got, pairs[i+1], answer)
		}
	}
}

func hides(t *testing.T, answer gatetest.Answer, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(string(answer.Body), secret) {
			t.Errorf("%q shows in %v", secret, answer)
		}
	}
}
