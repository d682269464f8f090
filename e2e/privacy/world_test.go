// Package privacy_test puts one caller's ids in every place where another caller
// could name them, at every backend. Requests are served in process.
package privacy_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/app/local"
	"github.com/a2agate/a2agate/shared/app/middleware"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/iam"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/keys"
	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/memtable"
	"github.com/a2agate/a2agate/shared/policy"
)

const (
	baseURL = "https://gate.invalid"

	clientContexts = "contexts: client"
	refuseWithTask = "refusals: task"

	stackConfig = `
organization: {id: acme}
policy: policy.cedar
push: {allowHosts: [127.0.0.1]}
issuers: [{url: %[1]s, jwksUrl: %[1]s/jwks, audience: gate, personClients: [console]}]
trustedIssuers: {"%[1]s": %[1]s/jwks}
agents:
  - {id: other, %[2]s}
  - {id: main, %[2]s}
`
	agentConfig = `sponsor: alice, anonymous: allow, anonymousRateLimit: {requests: 1000000}, taskAdminAction: operate,
    message: {public: true}, skills: [{id: ask, public: true}, {id: finish, public: true}, {id: fail, public: true},
      {id: hold, public: true}, {id: denied, action: never}, {id: risky, action: risk}]`
	stackPolicy = `
permit (principal in Group::"operators", action == Action::"operate", resource);
permit (principal, action in [Action::"risk", Action::"iam:agents:create"], resource);
`
)

// A setting is a backend, and an option of its agent.
type setting struct{ backend, option string }

func settings() []setting {
	all := []setting{{"hosted", refuseWithTask}}
	for _, backend := range []string{"hosted", "upstream 1.0", "upstream 0.3", "middleware"} {
		all = append(all, setting{backend, "contexts: server"}, setting{backend, clientContexts})
	}
	return all
}

// everywhere runs a test in a new world of each setting.
func everywhere(t *testing.T, test func(*world)) {
	t.Parallel()
	for _, s := range settings() {
		t.Run(s.backend+", "+s.option, func(t *testing.T) {
			t.Parallel()
			test(newWorld(t, s))
		})
	}
}

// A world serves the agents main and other from one table, and one upstream.
type world struct {
	*testing.T
	setting
	table.Table

	gate    http.Handler
	callers map[string]*caller
	// webhook is never called, as no queued work is done.
	webhook string
	// effects counts writes, queued jobs, runs of skills and calls to the upstream.
	effects atomic.Int64
	// held gets the id of each hosted task that has begun to hold.
	held    chan string
	holding sync.WaitGroup
	serial  atomic.Int64
	// intercept, if set, comes before each write and each query, and may change the query.
	intercept func(query *table.Query)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newWorld(t *testing.T, s setting) *world {
	// The clock stands still, so that no lease is renewed and no two answers differ in time.
	start := time.Now()
	now := func() time.Time { return start }
	w := &world{T: t, setting: s, Table: memtable.New(now), held: make(chan string)}
	data := must(local.Open(t.TempDir(), now))
	t.Cleanup(func() { _ = data.Close() })
	t.Cleanup(w.holding.Wait)
	partnerKey := must(keys.OpenLocal(t.TempDir() + "/partner.pem"))
	partner := httptest.NewServer(keys.Handler(partnerKey))
	t.Cleanup(partner.Close)
	w.webhook = strings.Replace(partner.URL, "http:", "https:", 1)

	upstream := newTrustingServer(&w.effects)
	agent := agentConfig + ", " + s.option
	if version, ok := strings.CutPrefix(s.backend, "upstream "); ok {
		agent += `, upstream: {url: "https://upstream.invalid/a2a", protocol: "` + version + `", streaming: true, pushNotifications: true}`
	}
	var resolver identity.Resolver // main's, as it is the last agent
	project := app.Project{
		Files: gatetest.Files(fmt.Sprintf(stackConfig, partner.URL, agent), stackPolicy), Skills: w.skills(),
		Resolver: func(standard identity.Resolver) identity.Resolver { resolver = standard; return standard },
		Tenant:   tenantOf, OnError: func(_ context.Context, err error) { t.Log(err) },
	}
	platform := data.Platform
	platform.Table, platform.Queue, platform.Transport = w, w, upstream
	platform.BaseURL = baseURL
	platform.Notify = func(context.Context, iam.Notice) error { return nil }
	stack := must(local.NewServer(project, platform))
	w.gate = stack
	w.cast(data.Issuer, partner.URL, partnerKey)

	if s.backend == "middleware" {
		mux, config := http.NewServeMux(), stack.Stack.Config
		for _, agent := range config.Agents {
			mux.Handle(agent.Path()+"/", must(middleware.Wrap(upstream, middleware.Options{
				Agent: agent, Prefix: agent.Path(), Resolver: resolver, Hooks: project.Hooks, Owners: w, Push: config.Push,
				Organization: config.Organization, Policies: must(policy.Parse("", config.PolicyText)), Card: []byte(`{"name":"main"}`),
			})))
		}
		w.gate = mux
	}
	return w
}

func (w *world) skills() hosted.Skills {
	skill := hosted.Func(func(_ context.Context, call *hosted.Call, _ hosted.None) (string, error) {
		w.effects.Add(1)
		switch call.Message.Text() {
		case "ask", "risky":
			return "", hosted.NeedInput("Well?")
		case "fail":
			return "", errors.New("it was asked to fail")
		case "hold":
			w.held <- call.TaskID
			<-w.Context().Done()
		}
		return "done", nil
	})
	return hosted.Skills{"ask": skill, "finish": skill, "fail": skill, "hold": skill, "denied": skill, "risky": skill}
}

func (w *world) Put(ctx context.Context, item table.Item) (table.Version, error) {
	// What an agent tries for a person is noted for that person, whatever comes of it.
	if !strings.Contains(item.Partition, "activity#") {
		if w.effects.Add(1); w.intercept != nil {
			w.intercept(new(table.Query))
		}
	}
	return w.Table.Put(ctx, item)
}

func (w *world) Query(ctx context.Context, query table.Query) iter.Seq2[table.Item, error] {
	if w.intercept != nil {
		w.intercept(&query)
	}
	return w.Table.Query(ctx, query)
}

func (w *world) Delete(ctx context.Context, key table.Key, version table.Version) error {
	w.effects.Add(1)
	return w.Table.Delete(ctx, key, version)
}

// Send is the queue's, and drops the job.
func (w *world) Send(context.Context, []byte, time.Duration) error {
	w.effects.Add(1)
	return nil
}

// newID has the form of a hosted task's id.
func (w *world) newID() string { return fmt.Sprintf("abcdef12-0000-8000-8000-%012d", w.serial.Add(1)) }

// A request is for a path below an agent's.
type request struct {
	method, path, body string
	// endless says that the caller leaves after the first event.
	endless bool
}

func rpc(method, params string) request {
	return request{method: http.MethodPost, path: "/a2a", body: `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`}
}

type recorder struct {
	*httptest.ResponseRecorder
	written func()
}

func (r recorder) Write(p []byte) (int, error) {
	defer r.written()
	return r.ResponseRecorder.Write(p)
}

func (w *world) serve(path, credential string, r request) gatetest.Answer {
	ctx, leave := context.WithTimeout(context.Background(), 30*time.Second)
	defer leave()
	in := must(http.NewRequestWithContext(ctx, r.method, path+r.path, strings.NewReader(r.body)))
	if credential != "" {
		in.Header.Set("Authorization", "Bearer "+credential)
	}
	out := recorder{httptest.NewRecorder(), func() {
		if r.endless {
			leave()
		}
	}}
	w.gate.ServeHTTP(out, in)
	body := out.Body.Bytes()
	if r.endless {
		body, _, _ = bytes.Cut(body, []byte("\n\n"))
	}
	return gatetest.Answer{Status: out.Code, Header: out.Header(), Body: body}
}

func (w *world) do(c *caller, r request) gatetest.Answer {
	return w.serve("/agents/"+c.agent, c.credential, r)
}

func failed(a gatetest.Answer) bool {
	return a.Status != http.StatusOK || len(a.Body) == 0 || strings.Contains(string(a.Body), `"error":`)
}

// call makes a call that must succeed.
func (w *world) call(c *caller, op a2a.Op, params string) gatetest.Answer {
	w.Helper()
	answer := w.do(c, rpc(op.String(), params))
	if failed(answer) {
		w.Fatalf("%v %s as %s: %v", op, params, c.name, answer)
	}
	return answer
}
