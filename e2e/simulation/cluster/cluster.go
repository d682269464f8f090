// Package cluster runs instances of one hosted agent over shared stores in
// memory, and calls their HTTP handlers without a socket. It is meant for a
// testing/synctest bubble, where leases and backoffs cost no real time.
//
// A caller is named by its credential. Everybody may use every skill, "operator"
// administers tasks, and "" is anonymous.
package cluster

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/config/gateyaml"
	"github.com/a2agate/a2agate/shared/gate"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/iam"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/queue"
	"github.com/a2agate/a2agate/shared/platform/queue/localqueue"
	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/memtable"
	"github.com/a2agate/a2agate/shared/policy"
	"github.com/a2agate/a2agate/shared/push"
	"github.com/a2agate/a2agate/shared/ratelimit"
)

// A Cluster is what instances share. Set its fields before starting one.
type Cluster struct {
	Agent *config.Agent
	Table table.Table
	Queue queue.Queue
	// Blobs maps a blob.Key, with its expiry to the second, to a []byte.
	Blobs sync.Map
	// Webhook receives every notification.
	Webhook func(config *a2a.PushConfig, body gatetest.Answer) error
	// Recheck is the worker's second look at a caller.
	Recheck func(caller *identity.Caller) (*a2a.Error, error)
	// Guarded gives the gate its checks that run beside the first store call: the
	// directory's veto, and the agent's rate limits.
	Guarded bool
	// OnError hears what would be logged.
	OnError func(err error)

	t        *testing.T
	skills   hosted.Skills
	config   *config.Config
	policies *policy.Policies
	work     *localqueue.Queue
}

// New returns empty stores for an agent that has the skills.
func New(t *testing.T, skills hosted.Skills) *Cluster {
	t.Helper()
	text := "organization: {id: acme, name: Acme}\npolicy: policy.cedar\nagents:\n" +
		"- id: test\n  root: true\n  sponsor: alice\n  anonymous: allow\n  taskAdminAction: operate\n  skills:\n"
	for id := range skills {
		text += fmt.Sprintf("  - {id: %s, public: true}\n", id)
	}
	files := gatetest.Files(text, `permit (principal == Person::"operator", action, resource);`)
	cfg, err := gateyaml.Load(files, "gate.yaml", func(string) (string, bool) { return "", false })
	if err != nil {
		t.Fatal(err)
	}
	policies, err := policy.Parse(cfg.Policy, cfg.PolicyText)
	if err != nil {
		t.Fatal(err)
	}
	work := localqueue.New(memtable.New(time.Now), time.Now)
	return &Cluster{
		Agent: &cfg.Agents[0], Table: memtable.New(time.Now), Queue: work,
		Webhook: func(*a2a.PushConfig, gatetest.Answer) error { return nil },
		Recheck: func(*identity.Caller) (*a2a.Error, error) { return nil, nil },
		OnError: func(error) {},
		t:       t, skills: skills, config: cfg, policies: policies, work: work,
	}
}

// An Instance is one process: a handler of requests, and one of jobs.
type Instance struct {
	http.Handler
	Worker queue.Handler
}

// Instance starts an instance whose outgoing calls go through intercept, if it is not nil.
func (c *Cluster) Instance(intercept Interceptor) *Instance {
	if intercept == nil {
		intercept = func(_ Op, do func() error) error { return do() }
	}
	authorizer := policy.NewAuthorizer(policy.Options{
		Organization: c.config.Organization, Agent: c.Agent, Policies: c.policies, Resolver: resolve,
		OnError: func(_ context.Context, err error) { c.OnError(err) },
	})
	backend, err := hosted.New(hosted.Options{
		Agent: c.Agent, Skills: c.skills, OnError: authorizer.Report,
		Table: tableCalls{c.Table, intercept}, Blobs: blobCalls{&c.Blobs, intercept}, Queue: queueCalls{c.Queue, intercept},
		Recheck: func(_ context.Context, caller *identity.Caller, _ string, _ *a2a.Request) (*a2a.Error, error) {
			return c.Recheck(caller)
		},
		Push: func(_ context.Context, config *a2a.PushConfig, version a2a.Version, event a2a.Event) error {
			return intercept(Post, func() error { return c.Webhook(config, gatetest.Answer{Body: a2a.AppendEvent(nil, version, event)}) })
		},
	})
	if err != nil {
		panic(err) // every skill has code, so only a parameter type can be wrong
	}
	// It only checks configurations, and so never dials.
	checker := push.NewSender(push.Options{Resolve: func(context.Context, string, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("203.0.113.1")}, nil
	}})
	opts := gate.Options{Authorizer: authorizer, Backend: backend, CheckPush: checker.Check}
	if c.Guarded {
		store := tableCalls{c.Table, intercept}
		directory := iam.NewDirectory(iam.Options{Config: c.config, Table: store, Now: time.Now})
		opts.Veto = func(ctx context.Context, caller *identity.Caller) error { return directory.Veto(ctx, c.Agent, caller) }
		opts.Limiter = ratelimit.New(store, time.Now)
	}
	return &Instance{Handler: gate.New(opts), Worker: hosted.Worker(backend)}
}

// Work delivers the cluster's own queue to worker, until stop is called or the test ends.
func (c *Cluster) Work(worker queue.Handler) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := c.work.Run(ctx, worker); err != nil {
			c.t.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	c.t.Cleanup(stop)
	return stop
}

func resolve(r *http.Request) (*identity.Caller, error) {
	name := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if name == "" {
		return nil, identity.ErrNoCredential
	}
	return &identity.Caller{Kind: identity.Person, Issuer: "https://issuer.test", Subject: name, Groups: []string{"staff"}}, nil
}
