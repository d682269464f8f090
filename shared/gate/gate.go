// Package gate is the pipeline that every A2A request goes through:
//
//	authenticate -> read -> parse -> check every id -> decide the skill -> backend -> answer
//
// [New] returns it as an [net/http.Handler] for one agent.
package gate

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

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
	// Hosted says that the backend runs nothing for a message that names no skill.
	Hosted bool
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

// An exchange is one request on its way through the gate.
type exchange struct {
	*Gate
	w       http.ResponseWriter
	request a2a.Request
	call    backend.Call
	// toConfirm is the action that the person must approve first, if any.
	toConfirm string
	// stream is set once the answer has begun as a stream.
	stream *a2a.StreamWriter
	trail
}

func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if g.cors(w, r) {
		return
	}
	x := &exchange{Gate: g, w: w}
	if g.opts.Audit != nil {
		x.arrived = g.opts.Now()
	}
	trace := backend.TraceOf(r.Header)
	ctx := backend.WithTrace(r.Context(), trace)
	x.call = backend.Call{
		Request: &x.request, HTTP: r, Trace: trace,
		Cleared: func() error { return nil }, Began: func(taskID string) { x.began(ctx, taskID) },
	}
	var err error
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			x.fail(ctx, err)
		}
		if x.stream != nil {
			x.stream.Close()
		}
		x.conclude(ctx, err)
	}()
	if err = x.serve(ctx, r); err != nil {
		err = cmp.Or(x.call.Cleared(), err)
		x.fail(ctx, err)
	}
}

// beside starts a check that can only say no. The call is cleared once it has passed.
func (x *exchange) beside(check func() error) {
	var err error
	earlier, done := x.call.Cleared, make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		err = check()
	}()
	x.call.Cleared = func() error {
		<-done
		return cmp.Or(earlier(), err)
	}
}

func (x *exchange) serve(ctx context.Context, r *http.Request) error {
	x.request.Version = requestedVersion(r)
	otherPath, other := x.otherPath(r)
	restPath, err := x.route(r)
	if err != nil && !other {
		return err
	}
	if x.call.Caller, err = x.auth.Authenticate(r); err != nil {
		return err
	}
	x.call.Owner = x.call.Caller.Owner()
	// This failure and the next wait for the request's id, which the answer must carry.
	spent := x.countRequest(ctx)
	if veto, caller := x.opts.Veto, x.call.Caller; veto != nil && spent == nil {
		x.beside(func() error { return veto(ctx, caller) })
	}
	var undescribed error
	if spent == nil {
		undescribed = x.adopt(ctx)
	}
	x.call.AllowedSkills = func() []string { return x.auth.AllowedSkills(ctx, x.call.Caller) }
	if other {
		x.w.Header().Del("Allow")
		if x.method = "HTTP " + r.Method; spent != nil {
			return spent
		}
		return x.passOn(ctx, r, otherPath)
	}
	if err := cmp.Or(spent, x.parse(r, restPath), undescribed); err != nil {
		return err
	}
	answer, err := x.dispatch(ctx)
	if err != nil {
		return err
	}
	return x.respond(answer)
}

// dispatch checks the parsed request, and hands it to whoever answers it.
func (x *exchange) dispatch(ctx context.Context) (backend.Stream, error) {
	req, call := &x.request, &x.call
	switch req.Op {
	case a2a.Other:
		return x.otherMethod(ctx)
	case a2a.GetExtendedCard:
		return backend.Answer(func() (a2a.Raw, error) { return x.extendedCard(ctx) }), nil
	}

	if err := x.checkCapability(); err != nil {
		return nil, err
	}
	found, err := x.check(ctx)
	if err != nil {
		return nil, err
	}
	if req.Push != nil && call.Refusal == nil {
		if err := x.opts.CheckPush(ctx, req.Push); err != nil {
			return nil, err
		}
	}
	// Hosted skills check their parameters first, so that a bad message changes nothing.
	if call.Admit = sync.OnceValue(func() error { return x.admit(ctx, found) }); !x.opts.Hosted {
		if err := call.Admit(); err != nil {
			return nil, err
		}
	}
	if found.task != nil {
		return found.task.Serve(ctx, call), nil
	}
	return x.opts.Backend.Serve(ctx, call), nil
}

// check settles whether the caller may reach what the request names, and use its skill.
func (x *exchange) check(ctx context.Context) (*found, error) {
	var (
		names   []string
		unnamed *a2a.Error
	)
	sends := x.request.Op.Sends()
	if sends {
		names, unnamed = x.request.SkillNames(func(id string) bool { return x.auth.Skill(id) != nil })
	}
	if err := x.countOperation(ctx, names); err != nil {
		return nil, err
	}
	found, err := x.checkIDs(ctx)
	if err != nil {
		return nil, err
	}
	if found.task != nil {
		if x.task = x.request.TaskID; !sends {
			x.skill = found.task.Skill
		}
	}
	switch {
	case !sends:
		return found, nil
	case unnamed != nil:
		return nil, unnamed
	}
	refusal := x.decide(ctx, found.task, names)
	// Only its task can tell the skill of a follow-up that names none.
	if len(names) == 0 && found.task != nil {
		refusal = cmp.Or(x.countSkill(ctx, x.call.Skill), refusal)
	}
	return found, refusal
}

func (x *exchange) extendedCard(ctx context.Context) (a2a.Raw, error) {
	switch {
	case x.opts.ExtendedCard == nil:
		return nil, a2a.Errorf(a2a.UnsupportedOperation, "This agent has no extended card")
	case x.call.Caller.Kind == identity.Anonymous:
		return nil, a2a.Errorf(a2a.Unauthenticated, "Authentication required: the extended card is for signed-in callers")
	}
	card, err := x.opts.ExtendedCard(ctx, x.auth.VisibleSkills(ctx, x.call.Caller), x.request.Version)
	return a2a.Raw(card), err
}

// route settles the binding and refuses an HTTP method that the path does not
// take. For HTTP+JSON it returns the path below the interface.
func (x *exchange) route(r *http.Request) (restPath string, err error) {
	var methods []string
	path, below := strings.CutPrefix(r.URL.EscapedPath(), x.opts.Prefix)
	if rest, ok := strings.CutPrefix(path, "/rest/"); ok && below {
		x.request.Binding, restPath, methods = a2a.REST, rest, a2a.RESTMethods(rest)
	} else if below && (path == "/a2a" || path == "/a2a/") {
		methods = []string{http.MethodPost}
	}
	if len(methods) == 0 {
		return "", a2a.Errorf(a2a.MethodNotFound, "Nothing is served at %s", a2a.Quote(r.URL.Path)).WithStatus(http.StatusNotFound)
	}
	if !slices.Contains(methods, r.Method) {
		allowed := strings.Join(methods, ", ")
		x.w.Header().Set("Allow", allowed)
		return "", a2a.Errorf(a2a.InvalidRequest, "Method not allowed: use %s", allowed).WithStatus(http.StatusMethodNotAllowed)
	}
	return restPath, nil
}
