// Package operations_test checks audit lines, activity, tracing, rate limits and
// CORS through a whole stack's HTTP handlers. Each test runs in a synctest bubble,
// so windows pass at no cost and round trips are counted exactly.
package operations_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/app/local"
	"github.com/a2agate/a2agate/shared/audit"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/iam"
	"github.com/a2agate/a2agate/shared/platform/blob"
	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/memtable"
	"github.com/a2agate/a2agate/shared/platform/table/tabletest"
)

// Both agents get the same options, and have the same skills.
const configuration = `
organization: {id: acme}
policy: policy.cedar
agents:
  - &shared
    id: own
    sponsor: alice
    anonymous: allow
    message: {public: true}
    skills:
      - {id: open, public: true}
      - {id: ask, public: true, rateLimit: {requests: 2, per: 10s}}
      - {id: slow, public: true}
      - {id: work, action: "do:work"}
      - {id: shut, action: "do:shut"}
    %s
  - <<: *shared
    id: fronted
    refusals: error
    otherHttpMethods: allow
    upstream: {url: "http://127.0.0.1/a2a", protocol: "1.0", streaming: true, pushNotifications: true}
push: {allowHosts: [127.0.0.1]}
`

const policies = `
permit (principal, action == Action::"do:work", resource);
permit (principal == Person::"alice", action == Action::"iam:agents:create", resource);`

var agents = []string{"own", "fronted"}

type rig struct {
	*testing.T
	data     *local.Data
	project  app.Project
	instance http.Handler
	store    *store
	meter    *tabletest.Meter
	// runs counts the skills that ran and the requests that were forwarded.
	runs, blobs atomic.Int64

	mu    sync.Mutex
	log   bytes.Buffer
	trace http.Header
}

// run gives test a stack whose agents have more options, one on each line.
func run(t *testing.T, options string, test func(r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		data, err := local.Open(t.TempDir(), time.Now)
		if err != nil {
			t.Fatal(err)
		}
		defer data.Close()
		r := &rig{T: t, data: data, store: &store{Table: memtable.New(time.Now), live: map[table.Key]bool{}}}
		r.meter = &tabletest.Meter{Table: r.store, Delay: 5 * time.Millisecond}
		p := &data.Platform
		p.Table, p.Transport, p.Blobs = r.meter, r, countedBlobs{p.Blobs, &r.blobs}
		p.Notify = func(context.Context, iam.Notice) error { return nil }
		p.Audit, p.BaseURL = audit.NewLog(r, "prod").Write, "http://127.0.0.1"
		text := fmt.Sprintf(configuration, strings.ReplaceAll(options, "\n", "\n    "))
		r.project = app.Project{Files: gatetest.Files(text, policies), Skills: r.skills()}
		r.project.OnError = func(context.Context, error) {}
		worker := r.restart().Worker

		ctx, stop := context.WithCancel(context.Background())
		var working sync.WaitGroup
		working.Go(func() { _ = data.Work(ctx, worker) })
		defer working.Wait()
		defer stop()
		test(r)
	})
}

// restart sends the next requests to a new instance.
func (r *rig) restart() *local.Server {
	server, err := local.NewServer(r.project, r.data.Platform)
	if err != nil {
		r.Fatal(err)
	}
	r.instance = server
	return server
}

func (r *rig) skills() hosted.Skills {
	skill := func(pause time.Duration, outcome error) hosted.Skill {
		return hosted.Func(func(_ context.Context, call *hosted.Call, _ struct{}) (hosted.Reply, error) {
			header := http.Header{}
			call.Trace.Inject(header)
			r.reached(header, pause)
			return nil, outcome
		})
	}
	quick := skill(0, nil)
	return hosted.Skills{"open": quick, "work": quick, "shut": quick, "slow": skill(40*time.Second, nil), "ask": skill(0, hosted.NeedInput("More?"))}
}

func (r *rig) reached(header http.Header, pause time.Duration) {
	r.runs.Add(1)
	time.Sleep(pause)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trace = header
}

// RoundTrip is the upstream.
func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if request.Method == http.MethodGet && strings.Contains(request.URL.Path, ".well-known") {
		w.WriteHeader(http.StatusNotFound)
		return w.Result(), nil
	}
	var (
		asked gatetest.Answer
		pause time.Duration
	)
	if request.Body != nil {
		asked.Body, _ = io.ReadAll(request.Body)
	}
	if request.Header.Get("A2agate-Skill") == "slow" {
		pause = 40 * time.Second
	}
	r.reached(request.Header, pause)
	id := asked.Get("params.id") + asked.Get("params.message.taskId")
	if id == "" {
		id = rand.Text()
	}
	result := fmt.Sprintf(`{"id":%q,"contextId":"c-%[1]s","status":{"state":"TASK_STATE_INPUT_REQUIRED"}}`, id)
	if method := asked.Get("method"); strings.HasPrefix(method, "Send") {
		result = `{"task":` + result + `}`
	} else if strings.HasPrefix(method, "Create") {
		result = asked.Get("params")
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":%s}`, result)
	return w.Result(), nil
}

// Write is the log.
func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

// lines returns what was logged since it was last called, once the worker is idle.
func (r *rig) lines() (lines []gatetest.Answer) {
	time.Sleep(time.Second)
	r.mu.Lock()
	defer r.mu.Unlock()
	for line := range strings.Lines(r.log.String()) {
		lines = append(lines, gatetest.Answer{Body: []byte(line)})
	}
	r.log.Reset()
	return lines
}

func (r *rig) person(name string) string {
	token, err := r.data.Issuer.Person(name, nil, 1000*time.Hour)
	if err != nil {
		r.Fatal(err)
	}
	return token
}

// do takes headers as pairs of name and value. The name "from" sets the source address.
func (r *rig) do(token, method, path, body string, headers ...string) gatetest.Answer {
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		if headers[i] == "from" {
			request.RemoteAddr = headers[i+1]
		} else {
			request.Header.Add(headers[i], headers[i+1])
		}
	}
	w := httptest.NewRecorder()
	r.instance.ServeHTTP(w, request)
	return gatetest.Answer{Status: w.Code, Header: w.Result().Header, Body: w.Body.Bytes()}
}

func (r *rig) call(token, agent, method, params string, headers ...string) gatetest.Answer {
	return r.do(token, http.MethodPost, "/agents/"+agent+"/a2a", fmt.Sprintf(`{"jsonrpc":"2.0","id":7,"method":%q,"params":%s}`, method, params), headers...)
}

func (r *rig) send(token, agent, skill string, headers ...string) gatetest.Answer {
	return r.call(token, agent, "SendMessage", gatetest.Message(skill, "{}"), headers...)
}

func (r *rig) sendLater(token, skill string, headers ...string) gatetest.Answer {
	return r.call(token, "own", "SendMessage", `{"configuration":{"returnImmediately":true},`+gatetest.Message(skill, "{}")[1:], headers...)
}

func (r *rig) iam(token, method, path, body string) gatetest.Answer {
	r.Helper()
	return r.expect(r.do(token, method, "/iam/v1"+path, body), http.StatusOK)
}

// session lets the agent planner act for alice, on terms that are JSON members.
func (r *rig) session(terms string) (token, delegation string) {
	alice := r.person("alice")
	r.iam(alice, "POST", "/agents", `{"id":"planner","delegable":true}`)
	key := r.iam(alice, "POST", "/agents/planner/keys", `{}`).Get("secret")
	delegation = r.iam(alice, "POST", "/delegations", `{"agent":"planner",`+terms+`}`).Get("id")
	return r.iam(key, "POST", "/delegations/"+delegation+"/assume", `{"expiresInSeconds":3600}`).Get("token"), delegation
}

// expect checks a status, and pairs of a path and its value.
func (r *rig) expect(answer gatetest.Answer, status int, members ...string) gatetest.Answer {
	r.Helper()
	if answer.Status != status {
		r.Errorf("want HTTP %d, got %v", status, answer)
	}
	for i := 0; i < len(members); i += 2 {
		if got := answer.Get(members[i]); got != members[i+1] {
			r.Errorf("%s is %q, want %q, in %s", members[i], got, members[i+1], answer.Body)
		}
	}
	return answer
}

// A store knows which items it holds, and can fail to count.
type store struct {
	table.Table
	broken atomic.Bool

	mu   sync.Mutex
	live map[table.Key]bool
}

func (s *store) Add(ctx context.Context, key table.Key, delta int64, expires time.Time) (int64, error) {
	if s.broken.Load() || !strings.HasPrefix(key.Partition, "run#") {
		return 0, errors.New("the counter is out of reach")
	}
	return s.Table.Add(ctx, key, delta, expires)
}

func (s *store) Put(ctx context.Context, item table.Item) (table.Version, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live[item.Key] = true
	return s.Table.Put(ctx, item)
}

func (s *store) Delete(ctx context.Context, key table.Key, version table.Version) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.Table.Delete(ctx, key, version)
	if err == nil {
		delete(s.live, key)
	}
	return err
}

type countedBlobs struct {
	blob.Store
	count *atomic.Int64
}

func (b countedBlobs) Put(ctx context.Context, key blob.Key, data []byte) (string, error) {
	b.count.Add(1)
	return b.Store.Put(ctx, key, data)
}

// traceless fails if calls run, forward or store anything.
func (r *rig) traceless(calls func()) {
	r.Helper()
	effects := func() [3]int64 {
		r.store.mu.Lock()
		defer r.store.mu.Unlock()
		return [3]int64{r.runs.Load(), int64(len(r.store.live)), r.blobs.Load()}
	}
	before := effects()
	calls()
	if after := effects(); after != before {
		r.Errorf("runs, items and blobs went from %v to %v", before, after)
	}
}
