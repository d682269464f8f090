package iam_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/iam"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

const gateYAML = `
organization: {id: acme, name: Acme}
policy: policy.cedar
agents:
  - id: desk
    root: true
    sponsor: sam
    taskAdminAction: "desk:operate"
    skills: &skills
      - {id: docs/read, action: "docs:read", scopes: [docs]}
      - {id: docs/write, action: "docs:write"}
      - {id: tickets/read, action: "tickets:read"}
      - {id: tickets/write, action: "tickets:write"}
      - {id: money/pay, action: "money:pay"}
      - {id: ping, public: true}
  - id: patient
    sponsor: sam
    refusals: task
    skills: *skills
  - id: relay
    sponsor: sam
    delegable: true
    key: RELAY_KEY
    skills:
      - {id: relay, public: true}
`

const policyText = `
permit (principal in Group::"staff", action, resource) when { context.action like "docs:*" || context.action like "tickets:*" };
permit (principal in Group::"finance", action == Action::"money:pay", resource);
permit (principal in Group::"admins", action, resource) when { context.action like "iam:*" };
permit (principal in Group::"makers", action == Action::"iam:agents:create", resource);
forbid (principal, action == Action::"tickets:write", resource) when { context.chain.contains(Agent::"shady") };
`

// A world is a stack whose clock a test can move.
type world struct {
	*gatetest.Server
	t     *testing.T
	ctx   context.Context //nolint:containedctx // the test's
	admin *iamapi.Client

	described *description

	ahead atomic.Int64
	runs  atomic.Int64
	// relay is the code of the skill of that name.
	relay func(context.Context, *hosted.Call) (string, error)

	mu        sync.Mutex
	notices   []iam.Notice
	notifyErr error
	secrets   map[string]string
}

func newWorld(t *testing.T, adjust ...func(*app.Platform)) *world {
	t.Helper()
	return newWorldOf(t, gateYAML, adjust...)
}

func newWorldOf(t *testing.T, config string, adjust ...func(*app.Platform)) *world {
	t.Helper()
	w := &world{t: t, ctx: t.Context(), secrets: map[string]string{}}
	work := hosted.Func(func(_ context.Context, call *hosted.Call, in map[string]any) (string, error) {
		if in["ask"] == true {
			return "", hosted.NeedInput("Sure?")
		}
		w.runs.Add(1)
		return call.Caller.Subject, nil
	})
	skills := hosted.Skills{"relay": hosted.Func(func(ctx context.Context, call *hosted.Call, _ hosted.None) (string, error) {
		return w.relay(ctx, call)
	})}
	for _, id := range []string{"docs/read", "docs/write", "tickets/read", "tickets/write", "money/pay", "ping"} {
		skills[id] = work
	}
	project := app.Project{Files: gatetest.Files(config, policyText), Skills: skills}
	project.OnError = func(_ context.Context, err error) { t.Log(err) }
	w.Server = gatetest.Start(t, project, append([]func(*app.Platform){func(p *app.Platform) {
		p.Now = func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }
		p.Notify = func(_ context.Context, notice iam.Notice) error {
			w.mu.Lock()
			defer w.mu.Unlock()
			if w.notifyErr == nil {
				w.notices = append(w.notices, notice)
			}
			return w.notifyErr
		}
		p.Secret = func(_ context.Context, name string) (string, error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			return w.secrets[name], nil
		}
	}}, adjust...)...)
	w.described = describe(t, w.Bearer("").Do("GET", iamapi.Prefix+"/openapi.json", ""))
	w.admin = w.person("root", "admins")
	return w
}

func (w *world) pass(d time.Duration) { w.ahead.Add(int64(d)) }

func (w *world) told() []iam.Notice {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.notices)
}

// api returns a client whose every exchange is checked against the OpenAPI description.
func (w *world) api(credential string) *iamapi.Client {
	client := iamapi.NewClient(w.URL, credential)
	client.HTTP.Transport = w.described
	return client
}

func (w *world) person(name string, groups ...string) *iamapi.Client {
	return w.api(w.Person(name, groups...).Token)
}

// ok unwraps a call that the test depends on. The test fails by its panic.
func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// agent registers a delegable agent that sam sponsors, and returns its client.
func (w *world) agent(id string, change ...func(*iamapi.Registration)) *iamapi.Client {
	registration := iamapi.Registration{Sponsor: "sam", Delegable: true}
	for _, apply := range change {
		apply(&registration)
	}
	ok(w.admin.RegisterAgent(w.ctx, iamapi.NewAgent{ID: id, Registration: registration}))
	return w.key(id)
}

func (w *world) key(agent string, scopes ...string) *iamapi.Client {
	return w.api(ok(w.admin.CreateKey(w.ctx, agent, iamapi.NewKey{Scopes: scopes})).Secret)
}

func (w *world) assume(agent *iamapi.Client, d iamapi.Delegation) *iamapi.Client {
	return w.api(ok(agent.Assume(w.ctx, d.ID, iamapi.NewSession{})).Token)
}

func grant(agent string, scopes ...string) iamapi.Grant {
	return iamapi.Grant{Agent: agent, Terms: iamapi.Terms{Scopes: scopes}}
}

func handingOn(g iamapi.Grant, depth int, agents ...string) iamapi.Grant {
	g.Handoff = &iamapi.HandoffLimit{Agents: agents, Depth: depth}
	return g
}

func confirming(g iamapi.Grant, patterns ...string) iamapi.Grant {
	g.Confirm = patterns
	return g
}

func (w *world) as(c *iamapi.Client) *gatetest.Client { return w.Bearer(c.Credential) }

// outcome is "ok" for a completed task, else the refusal's reason.
func outcome(answer gatetest.Answer) string {
	if answer.Get("result.task.status.state") == "TASK_STATE_COMPLETED" {
		return "ok"
	}
	return answer.Get("error.data.0.reason") + answer.Get("error.data.reason")
}

func (w *world) expect(c *iamapi.Client, skill, want string) {
	w.t.Helper()
	if answer := w.as(c).Send(skill, "{}"); outcome(answer) != want {
		w.t.Errorf("%s: got %v, want %s", skill, answer, want)
	}
}

// status returns a function that checks an API call's HTTP status.
func (w *world) status(want int) func(any, error) {
	return func(_ any, err error) {
		w.t.Helper()
		got := 200
		if failure, ok := errors.AsType[*iamapi.Error](err); ok {
			got = failure.Status
		} else if err != nil {
			w.t.Fatal(err)
		}
		if got != want {
			w.t.Errorf("got %d (%v), want %d", got, err, want)
		}
	}
}
