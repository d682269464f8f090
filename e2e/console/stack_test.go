//go:build integration

package console_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/app/local"
	"github.com/a2agate/a2agate/shared/iam"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

// A stack is the sample agent, and a front that serves it under a base path only.
type stack struct {
	*gatetest.Server
	ctx   context.Context
	base  string
	alice *iamapi.Client
	// ahead moves the clock, and down makes the API fail.
	ahead atomic.Int64
	down  atomic.Bool
}

func newStack(t *testing.T, prefix string) *stack {
	t.Helper()
	s := &stack{ctx: t.Context()}
	// The sample's skills refuse odd parameters before anybody is asked about them.
	project := agent.Project()
	project.Skills["text/count"] = project.Skills["text/echo"]
	s.Server = gatetest.Start(t, project, func(p *app.Platform) {
		p.Now = func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }
		p.Notify = func(context.Context, iam.Notice) error { return nil }
	})
	s.alice = iamapi.NewClient(s.URL, s.Person("alice", "support", "operators", "admins").Token)

	front, platform := httptest.NewUnstartedServer(nil), s.Stack.Platform
	s.base = "http://" + front.Listener.Addr().String() + prefix
	platform.BaseURL = s.base
	server := http.StripPrefix(prefix, ok(local.NewServer(project, platform)))
	front.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, prefix+"/") {
			t.Errorf("the browser left the base path for %s", r.URL.Path)
		}
		if s.down.Load() {
			http.Error(w, "<h1>Bad gateway</h1>", http.StatusBadGateway)
			return
		}
		server.ServeHTTP(w, r)
	})
	front.Start()
	t.Cleanup(front.Close)
	return s
}

// ok unwraps a call that the test depends on. The test fails by its panic.
func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *stack) agent(id, name, model string) *iamapi.Client {
	ok(s.alice.RegisterAgent(s.ctx, iamapi.NewAgent{ID: id, Name: name, Model: model, Delegable: true}))
	return s.alice.With(ok(s.alice.CreateKey(s.ctx, id, iamapi.NewKey{})).Secret)
}

func (s *stack) session(agent *iamapi.Client, d iamapi.Delegation) *iamapi.Client {
	return agent.With(ok(agent.Assume(s.ctx, d.ID, iamapi.NewSession{})).Token)
}

// chain has alice delegate to planner, which hands off to helper. It returns
// helper's session, which must ask before it escalates.
func (s *stack) chain() *gatetest.Client {
	planner, helper := s.agent("planner", "Plans the day", ""), s.agent("helper", "Works the ticket queue", "")
	first := ok(s.alice.Grant(s.ctx, iamapi.Grant{
		Agent: "planner", Scopes: []string{"tickets:*", "triage:use"}, Confirm: []string{"tickets:escalate"}, Handoff: &iamapi.HandoffLimit{Agents: []string{"helper"}, Depth: 1},
	}))
	second := ok(s.session(planner, first).HandOff(s.ctx, iamapi.Grant{Agent: "helper", Scopes: []string{"tickets:escalate"}}))
	return s.Bearer(s.session(helper, second).Credential)
}

// escalate returns the task's state, or the reason for a refusal.
func escalate(session *gatetest.Client, ticket string) string {
	answer := session.Send("tickets/escalate", `{"ticket":"`+ticket+`","priority":"high"}`)
	return answer.Get("result.task.status.state") + answer.Get("error.data.0.reason")
}
