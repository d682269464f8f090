package stored_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/app/local"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/iam"
)

// Every fixture is read under this configuration, so only add to it.
const (
	configuration = `
organization: {id: acme}
policy: policy.cedar
push: {allowHosts: [127.0.0.1]}
agents:
  - id: own
    root: true
    sponsor: alice
    anonymous: allow
    refusals: task
    skills:
      - {id: act, public: true}
      - {id: again, public: true}
      - {id: rare, public: true, rateLimit: {requests: 1, per: 1d}}
      - {id: work, action: "do:work"}
      - {id: pay, action: "do:pay"}
      - {id: shut, action: "shut"}
  - {id: front, sponsor: alice, message: {public: true}, upstream: {url: "http://127.0.0.1/a2a", protocol: "1.0"}}
`
	policies = `permit (principal, action, resource) unless { action == Action::"shut" };`
)

// A stack is every function on one layout, in a synctest bubble: the time starts at the year 2000.
type stack struct {
	*testing.T
	data   *local.Data
	dump   func() []line
	server *local.Server
	// A skill that is told to hang does so until this is closed.
	thaw chan struct{}
}

func start(t *testing.T, stores layout, lines []line) *stack {
	s := &stack{T: t, thaw: make(chan struct{})}
	s.data, s.dump = stores(t, lines)
	p := &s.data.Platform
	p.BaseURL, p.Transport = "http://127.0.0.1", inProcess{http.HandlerFunc(upstream)}
	p.Notify = func(context.Context, iam.Notice) error { return nil }
	act := hosted.Func(s.act)
	var err error
	s.server, err = local.NewServer(app.Project{
		Files:  gatetest.Files(configuration, policies),
		Skills: hosted.Skills{"act": act, "again": act.SafeToRetry(), "rare": act, "work": act, "pay": act, "shut": act},
	}, *p)
	must(t, err)
	return s
}

type script struct {
	Chunks int    `json:"chunks,omitzero"`
	End    string `json:"end,omitzero"`
}

func (s *stack) act(_ context.Context, call *hosted.Call, in script) (any, error) {
	chunks := call.Stream("chunks")
	for i := range in.Chunks {
		if err := chunks.Send(a2a.Text(fmt.Sprintf("%-300d", i))); err != nil {
			return nil, err
		}
		time.Sleep(time.Second)
	}
	switch in.End {
	case "hang":
		<-s.thaw
	case "echo":
		return call.Message.Parts, nil
	case "reply":
		return hosted.Reply{a2a.Text("Hello")}, nil
	}
	return "done", map[string]error{
		"input": hosted.NeedInput("More?"), "auth": hosted.NeedAuth("Sign in"), "reject": hosted.Reject("No"), "fail": hosted.Fail("Broken"),
	}[in.End]
}

func upstream(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	result := `{"id":"theirs","contextId":"talk","status":{"state":"TASK_STATE_INPUT_REQUIRED"}}`
	if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"SendMessage"`) {
		result = `{"task":` + result + `}`
	}
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":%s}`, result)
}

// work runs the worker for a while, with no skill hanging.
func (s *stack) work(duration time.Duration) {
	close(s.thaw)
	ctx, stop := context.WithTimeout(s.Context(), duration)
	defer stop()
	must(s.T, s.data.Work(ctx, s.server.Worker))
	synctest.Wait()
	s.thaw = make(chan struct{})
}

// call takes a person's name, a key or a session's token; "" is anonymous.
func (s *stack) call(who, method, path, body string) gatetest.Answer {
	request, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	if who != "" && !iam.IsCredential(who) {
		var err error
		who, err = s.data.Issuer.Person(who, []string{"staff"}, time.Hour)
		must(s.T, err)
	}
	if who != "" {
		request.Header.Set("Authorization", "Bearer "+who)
	}
	request.Header.Set("Traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
	request.Header.Set("Tracestate", "vendor=1")
	s.server.ServeHTTP(w, request)
	return gatetest.Answer{Status: w.Code, Body: w.Body.Bytes()}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
