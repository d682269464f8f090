// Package middleware puts the gate around an A2A server in your own process. It
// needs no AWS.
//
//	gate, err := middleware.Wrap(jsonRPCHandler, middleware.Options{
//		Agent:    config.Agent{ID: "triage", Message: &config.Rule{Scopes: []string{"triage"}}},
//		Resolver: identity.NewOIDC(issuers, identity.OIDCOptions{}).Resolve,
//		Card:     cardJSON,
//	})
//
// Callers may use either protocol version, and HTTP+JSON. The handler gets only
// JSON-RPC of one version, as the gate parsed it and without the credential. It
// finds the caller with [Caller], and the skill that was decided with [Skill].
//
// To ask for decisions and wrap nothing, use [policy.NewAuthorizer].
package middleware

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/audit"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/gate"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/internal/publish"
	"github.com/a2agate/a2agate/shared/platform/table/memtable"
	"github.com/a2agate/a2agate/shared/policy"
	"github.com/a2agate/a2agate/shared/push"
	"github.com/a2agate/a2agate/shared/ratelimit"
	"github.com/a2agate/a2agate/shared/upstream"
)

// Options configure [Wrap]. Agent and Resolver are required.
type Options struct {
	// Agent holds the rules, as in gate.yaml. It needs no sponsor and takes no upstream.
	Agent    config.Agent
	Resolver identity.Resolver
	// Organization and Policies decide the rules that have an action.
	Organization config.Organization
	Policies     *policy.Policies
	policy.Hooks
	// FreeText says that the handler may do what a message's text asks, whatever
	// [Skill] says. Every message must then pass the message rule too.
	FreeText bool

	// Prefix is a path such as /agents/triage. JSON-RPC is at Prefix/a2a,
	// HTTP+JSON under Prefix/rest, and the card under Prefix/.well-known.
	Prefix string
	// Protocol is the version that the handler speaks; 1.0 by default.
	Protocol a2a.Version
	// Card is served as it is, unless an Attestor serves a signed one.
	Card     jsontext.Value
	Attestor *card.Attestor
	// Owners keeps who owns each task and conversation; in memory by default.
	Owners Owners
	// Push bounds the webhooks that callers may give the handler.
	Push config.Push
	// Audit, if set, hears of every decision; [audit.Log.Write] is one such function.
	Audit func(ctx context.Context, record audit.Record)
}

// Owners is a store of small records: the Get and Put of a [table.Table], with
// that contract. ListTasks works if it also has that interface's Query and Count. If it
// has its Add, rate limits are counted there, and otherwise in each process.
type Owners = backend.Items

// Caller returns who is calling, given the context of a request that [Wrap]
// passed on. For any other context it returns nil.
func Caller(ctx context.Context) *identity.Caller {
	if call := backend.CallFrom(ctx); call != nil {
		return call.Caller
	}
	return nil
}

// Skill returns the skill that a message was decided for, or "" if it named none.
// The handler must run that skill and no other.
func Skill(ctx context.Context) string {
	if call := backend.CallFrom(ctx); call != nil {
		return call.Skill
	}
	return ""
}

// Wrap returns a handler that lets through to next only what opts allow.
func Wrap(next http.Handler, opts Options) (http.Handler, error) {
	agent, err := opts.prepare()
	if err != nil {
		return nil, err
	}
	server, err := upstream.NewServer(agent, upstream.Reach{Transport: inProcess{next}, NoCard: true})
	if err != nil {
		return nil, err
	}
	authorizer := policy.NewAuthorizer(policy.Options{
		Organization: opts.Organization, Agent: agent, Policies: opts.Policies, Resolver: opts.Resolver, Hooks: opts.Hooks,
	})
	stores := upstream.Options{Server: server, Items: opts.Owners, OnError: authorizer.Report}
	stores.Index, _ = opts.Owners.(backend.Index)
	counters, shared := opts.Owners.(ratelimit.Counters)
	if !shared {
		counters = memtable.New(time.Now)
	}
	relay := upstream.New(stores)
	parts := gate.Options{
		Authorizer: authorizer, Backend: relay, Forward: relay.Forward, Prefix: opts.Prefix,
		Limiter: ratelimit.New(counters, time.Now), Audit: opts.Audit,
		CheckPush: push.NewSender(push.Options{AllowHosts: opts.Push.AllowHosts}).Check,
	}
	if opts.Card == nil && opts.Attestor == nil {
		return gate.New(parts), nil
	}
	cards := cards{opts.Card, publish.New(opts.Card), opts.Attestor}
	parts.ExtendedCard = cards.extended
	calls := gate.New(parts)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.EscapedPath() {
		case opts.Prefix + "/.well-known/agent-card.json", opts.Prefix + "/.well-known/agent.json":
			cards.ServeHTTP(w, r)
		default:
			calls.ServeHTTP(w, r)
		}
	}), nil
}

// prepare fills in the defaults, and returns an agent whose upstream is the handler.
func (o *Options) prepare() (_ *config.Agent, err error) {
	switch o.Prefix = strings.TrimRight(o.Prefix, "/"); {
	case o.Resolver == nil:
		return nil, errors.New("middleware: Options.Resolver is required, to say who is calling")
	case o.Agent.Upstream != nil:
		return nil, errors.New("middleware: the handler is the agent's upstream; leave Agent.Upstream out")
	case o.Prefix != "" && o.Prefix[0] != '/':
		return nil, errors.New("middleware: Options.Prefix must start with a slash")
	case o.Card != nil && (o.Card.Kind() != '{' || !o.Card.IsValid()):
		return nil, errors.New("middleware: Options.Card must be a JSON object")
	}
	if o.Owners == nil {
		o.Owners = memtable.New(time.Now)
	}
	if o.Policies == nil {
		if o.Policies, err = policy.Parse("", nil); err != nil {
			return nil, err
		}
	}
	agent := o.Agent
	agent.Sponsor, agent.Skills = cmp.Or(agent.Sponsor, agent.ID), slices.Clone(agent.Skills)
	if agent.Message != nil {
		agent.Message = new(*agent.Message)
	}
	// The handler itself refuses what it cannot do.
	agent.Upstream = &config.Upstream{
		URL: "http://localhost" + o.Prefix + "/a2a", Protocol: string(cmp.Or(o.Protocol, a2a.V1)),
		Streaming: new(true), PushNotifications: new(true), EnforcesSkills: !o.FreeText, Timeout: 15 * time.Minute,
	}
	return &agent, agent.Prepare()
}
