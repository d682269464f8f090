package hosted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/audit"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/blob"
	"github.com/a2agate/a2agate/shared/platform/queue"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// Options are what a [Backend] runs on.
type Options struct {
	Agent  *config.Agent
	Skills Skills
	Table  table.Table
	Blobs  blob.Store
	Queue  queue.Queue
	// MaxInline is the most bytes of one write that go to Table and not to Blobs; by default, and at most, 96 KiB.
	MaxInline int
	// Recheck decides a message again before the worker runs it. It returns the
	// refusal, if any; an error means that it could not tell.
	Recheck func(ctx context.Context, caller *identity.Caller, skill string, request *a2a.Request) (*a2a.Error, error)
	// Redeem uses up a confirmation for a message that waits for it. An [*a2a.Error]
	// says that it is still pending, or has been refused.
	Redeem func(ctx context.Context, caller *identity.Caller, confirmationID, messageID string) error
	// Self returns the stack's base URL and the agent's own key, for its skills.
	Self func(ctx context.Context) (baseURL, key string, err error)
	// Push delivers one notification.
	Push func(ctx context.Context, config *a2a.PushConfig, version a2a.Version, event a2a.Event) error
	// Audit, if set, hears what came of each Recheck, and of each Redeem that ends a wait.
	Audit func(ctx context.Context, record audit.Record)
	// OnError is told what callers are not, such as why a skill failed.
	OnError func(ctx context.Context, err error)
	// Lease is how long a silent runner keeps its task; 30 seconds by default.
	Lease time.Duration
	Now   func() time.Time
}

// A Backend is the [backend.Backend] of one hosted agent.
type Backend struct {
	opts  Options
	agent *config.Agent
	now   func() time.Time
}

// New returns an agent's backend. It fails if one of the agent's skills has no code.
func New(opts Options) (*Backend, error) {
	if err := opts.Skills.each(opts.Agent, func(string, *jsonschema.Resolved) error { return nil }); err != nil {
		return nil, err
	}
	listed := make(Skills, len(opts.Agent.Skills))
	for _, skill := range opts.Agent.Skills {
		code := opts.Skills[skill.ID]
		code.quick = new(atomic.Bool)
		listed[skill.ID] = code
	}
	opts.Skills, opts.Lease = listed, cmp.Or(opts.Lease, 30*time.Second)
	opts.MaxInline = min(cmp.Or(opts.MaxInline, maxInline), maxInline)
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.OnError == nil {
		opts.OnError = func(ctx context.Context, err error) { slog.ErrorContext(ctx, "task failed", "error", err) }
	}
	return &Backend{opts: opts, agent: opts.Agent, now: opts.Now}, nil
}

// Open implements [backend.Backend].
func (b *Backend) Open(ctx context.Context, taskID string, historyLength *int) (*backend.Task, error) {
	t, err := b.open(ctx, taskID, historyLength)
	if err != nil {
		return nil, unlessMissing(err)
	}
	return &backend.Task{Owner: t.Owner, ContextID: t.Context, Skill: t.Skill, Claimable: t.Claimable, Serve: t.serve}, nil
}

func unlessMissing(err error) error {
	if failure, ok := errors.AsType[*a2a.Error](err); ok && failure.Code == a2a.TaskNotFound {
		return nil
	}
	return err
}

// TaskOwner implements [backend.Backend].
func (b *Backend) TaskOwner(ctx context.Context, taskID string) (identity.Owner, error) {
	if !isID(taskID, taskVariant) {
		return "", nil
	}
	h, err := b.readHead(ctx, taskID)
	if err != nil || h.FollowUp != "" {
		return "", err
	}
	return h.Owner, nil
}

// Serve implements [backend.Backend].
func (b *Backend) Serve(ctx context.Context, call *backend.Call) backend.Stream {
	switch {
	case call.Op.Sends():
		return backend.Emit(func(emit emitter) error { return b.start(ctx, call, emit) })
	case call.Op == a2a.ListTasks:
		lister := backend.Lister{Index: b.opts.Table, Agent: b.agent.ID, Now: b.now, Fetch: b.listed}
		return backend.Answer(func() (*a2a.TaskList, error) { return lister.List(ctx, call) })
	default:
		return backend.Fail(a2a.UnknownMethod(call.Method))
	}
}

func (t *task) serve(ctx context.Context, call *backend.Call) backend.Stream {
	if err := call.Cleared(); err != nil {
		return backend.Fail(err)
	}
	switch call.Op {
	case a2a.SendMessage, a2a.SendStreamingMessage:
		return backend.Emit(func(emit emitter) error { return t.followUp(ctx, call, emit) })
	case a2a.SubscribeToTask:
		return backend.Emit(func(emit emitter) error { return t.subscribe(ctx, emit) })
	case a2a.GetTask, a2a.CancelTask:
		return backend.Answer(func() (*a2a.Task, error) {
			if call.Op == a2a.CancelTask {
				if err := t.cancel(ctx); err != nil {
					return nil, err
				}
			}
			return t.snapshot(ctx, call.HistoryLength)
		})
	case a2a.CreatePushConfig, a2a.GetPushConfig, a2a.ListPushConfigs, a2a.DeletePushConfig:
		return backend.Answer(func() (a2a.Result, error) { return t.servePush(ctx, call) })
	default:
		return backend.Fail(fmt.Errorf("%v does not act on a task", call.Op))
	}
}

// listed reads a task for a page of its owner's list.
func (b *Backend) listed(ctx context.Context, call *backend.Call, taskID string) (*a2a.Task, error) {
	t := &task{Backend: b, id: taskID}
	if call.Bare() {
		var err error
		if t.head, err = b.readHead(ctx, taskID); err != nil {
			return nil, err
		}
	}
	// The head alone will do, unless the status has a message or the task needs a write.
	bare := call.Bare() && !t.Says && !t.discardable() && (t.Run == nil || b.now().Before(t.failsAt()))
	snapshot := &a2a.Task{ID: taskID, ContextID: t.Context, Status: a2a.Status{State: t.State, Time: time.UnixMicro(t.Time)}}
	if !bare {
		var err error
		if t, err = b.open(ctx, taskID, call.HistoryLength); err == nil && t.Owner == call.Owner {
			if err = t.pin(ctx); err == nil && t.exists() {
				snapshot, err = t.snapshot(ctx, call.HistoryLength)
			}
		}
		if err != nil {
			return nil, unlessMissing(err)
		}
	}
	if filter := call.Filter; t.Owner != call.Owner || t.Direct || t.FollowUp != "" || filter.State != a2a.Unspecified && filter.State != t.State {
		return nil, nil
	}
	return snapshot, nil
}

// An emitter hands an event to the caller, and reports whether the caller is
// still there. It may go on being called when not.
type emitter = func(a2a.Event) bool
