// Package upstream is the backend that stands in front of an existing A2A server.
//
// A [Server] knows where the upstream is, reads its card and authenticates to it.
// A [Backend] forwards what the gate has parsed, in the upstream's own version,
// and keeps the one thing that the upstream cannot be trusted with: who owns each
// task and conversation.
//
// An id becomes a caller's only as the task or conversation of an answer to that
// caller's first message, and is stored before the caller sees it. An answer that
// is about another task than the one asked for, or that names somebody else's
// id, is withheld.
package upstream

import (
	"context"
	"errors"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
)

// Options are what a [Backend] runs on.
type Options struct {
	Server *Server
	// Items keeps the owners.
	Items backend.Items
	// Index is that of Items. Without it there is no ListTasks.
	Index backend.Index
	// OnError is told of faults that do not fail a request.
	OnError func(ctx context.Context, err error)
}

// A Backend is the [backend.Backend] of one agent with an upstream.
type Backend struct {
	opts   Options
	server *Server
	agent  *config.Agent
	now    func() time.Time
}

// New returns the backend of the server's agent.
func New(opts Options) *Backend {
	return &Backend{opts: opts, server: opts.Server, agent: opts.Server.agent, now: opts.Server.reach.Now}
}

// Open implements [backend.Backend].
func (b *Backend) Open(ctx context.Context, taskID string, _ *int) (*backend.Task, error) {
	task, err := b.readTask(ctx, digest(taskID))
	if task == nil {
		return nil, err
	}
	return &backend.Task{Owner: task.Owner, ContextID: task.Context, Skill: task.Skill,
		Serve: func(ctx context.Context, call *backend.Call) backend.Stream { return b.relay(call, task).answer(ctx) },
	}, nil
}

// TaskOwner implements [backend.Backend].
func (b *Backend) TaskOwner(ctx context.Context, taskID string) (identity.Owner, error) {
	task, err := b.readTask(ctx, digest(taskID))
	if task == nil {
		return "", err
	}
	return task.Owner, nil
}

// Serve implements [backend.Backend].
func (b *Backend) Serve(ctx context.Context, call *backend.Call) backend.Stream {
	switch {
	case call.Op != a2a.ListTasks:
		return b.relay(call, nil).answer(ctx)
	case b.opts.Index == nil:
		return backend.Fail(a2a.Errorf(a2a.UnsupportedOperation, "This agent does not list tasks"))
	}
	lister := backend.Lister{Index: b.opts.Index, Agent: b.agent.ID, Now: b.now, Fetch: b.listed}
	return backend.Answer(func() (*a2a.TaskList, error) { return lister.List(ctx, call) })
}

// listed refreshes a task for a page of its owner's list. The upstream's own
// list is never asked for.
func (b *Backend) listed(ctx context.Context, call *backend.Call, name string) (*a2a.Task, error) {
	stored, err := b.readTask(ctx, name)
	if stored == nil || stored.Owner != call.Owner {
		return nil, err
	}
	if err := call.Cleared(); err != nil {
		return nil, err
	}
	r := b.relay(call, stored)
	task, err := r.snapshot(ctx)
	r.tracker.close()
	switch {
	case errors.Is(err, errWithheld):
		b.opts.OnError(ctx, err)
		return nil, nil
	case isNoTask(err):
		r.tracker.edit(ctx, (*record).unlist)
		return nil, nil
	case err != nil:
		return nil, err
	case call.Filter.State != a2a.Unspecified && call.Filter.State != task.Status.State:
		return nil, nil
	case task.Status.Time.IsZero():
		task.Status.Time = stored.Time
	}
	return task, nil
}
