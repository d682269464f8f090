// Package gate is the pipeline that every A2A request goes through:
//
//	authenticate -> read -> parse -> check every id -> decide the skill -> backend -> answer
//
// [New] returns it as an [net/http.Handler] for one agent. Beside the pipeline it
// counts rate limits, asks for a veto and for confirmations, and writes the audit
// record; it also answers CORS preflights and the request for the extended card.
package gate

import (
	"context"
	"encoding/json/jsontext"
	"sync/atomic"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/audit"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/policy"
	"github.com/a2agate/a2agate/shared/ratelimit"
)

// Options are the parts of a gate.
type Options struct {
	Authorizer *policy.Authorizer
	Backend    backend.Backend
	// Prefix is the agent's path: JSON-RPC is at Prefix/a2a, HTTP+JSON under Prefix/rest.
	Prefix string
	// ExtendedCard returns the card that lists only the given skills.
	ExtendedCard func(ctx context.Context, skills []string, version a2a.Version) (jsontext.Value, error)
	// CheckPush refuses a push configuration that may not be used.
	CheckPush func(ctx context.Context, config *a2a.PushConfig) *a2a.Error
	// Describe, if set, returns the agent with what it takes from its upstream.
	Describe func(ctx context.Context) (*config.Agent, error)
	// Forward answers what `otherHttpMethods: allow` lets through.
	Forward func(ctx context.Context, call *backend.Call, request backend.Plain) (*backend.Reply, error)
	// Veto, if set, may refuse any call. It runs beside the backend's first store call.
	Veto func(ctx context.Context, caller *identity.Caller) error
	// Confirm, if set, admits a message that its person has approved for the action,
	// and otherwise returns the refusal that says where the matter stands.
	Confirm func(ctx context.Context, call *backend.Call, action string) error
	// Limiter counts calls against the agent's rate limits. Without it there are none.
	Limiter *ratelimit.Limiter
	// Audit, if set, hears what came of each request, just before that ends.
	Audit func(ctx context.Context, record audit.Record)
	// Journal, if set, keeps what delegated callers do.
	Journal Journal
	// Now is the audit's clock; the real one by default.
	Now func() time.Time
	// Heartbeat is the longest silence on a stream; 15 seconds by default.
	Heartbeat time.Duration
}

// A Gate serves one agent's A2A endpoints.
type Gate struct {
	opts  Options
	agent *config.Agent
	auth  *policy.Authorizer
	// described is the gate of what Describe last returned.
	described atomic.Pointer[Gate]
}

// New returns the gate of the authorizer's agent.
func New(opts Options) *Gate {
	if opts.Heartbeat == 0 {
		opts.Heartbeat = 15 * time.Second
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	return &Gate{opts: opts, agent: opts.Authorizer.Agent(), auth: opts.Authorizer}
}

// hosted says that the backend is skills, and runs nothing for a message that names none.
func (g *Gate) hosted() bool { return g.agent.Upstream == nil }
