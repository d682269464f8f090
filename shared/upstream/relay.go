package upstream

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/identity"
)

// A relay is one call on its way to the upstream and back.
type relay struct {
	*Backend
	call *backend.Call
	// starts says that the call is a first message, whose answer may name new ids.
	starts bool
	// owner, taskID and contextID are the task's, as far as they are known.
	owner             identity.Owner
	taskID, contextID string
	// claimed says that the conversation needs no record of this call's making.
	claimed bool
	tracker *tracker
	// vetted holds the other ids that the caller may be shown.
	vetted map[name]bool
	// bytes is the size of the answer so far.
	bytes int
}

func (b *Backend) relay(call *backend.Call, task *record) *relay {
	r := &relay{Backend: b, call: call, owner: call.Owner, tracker: &tracker{Backend: b, record: task}, vetted: map[name]bool{}}
	if task != nil {
		r.owner, r.taskID, r.contextID, r.claimed = task.Owner, task.ID, task.Context, true
	} else {
		r.starts = call.Op.Sends()
	}
	return r
}

func (r *relay) answer(ctx context.Context) backend.Stream {
	return backend.Emit(func(emit func(a2a.Result) bool) error {
		defer r.tracker.close()
		return r.serve(ctx, emit)
	})
}

func (r *relay) serve(ctx context.Context, emit func(a2a.Result) bool) error {
	if err := r.call.Cleared(); err != nil {
		return err
	}
	if r.taskID != "" {
		r.tracker.renew(ctx)
	}
	request := *r.call.Request
	switch request.Op {
	case a2a.SendMessage, a2a.SendStreamingMessage:
		if err := r.prepareSend(ctx, &request); err != nil {
			return err
		} else if !r.starts {
			r.call.Began(r.taskID)
		}
	case a2a.CreatePushConfig, a2a.GetPushConfig, a2a.ListPushConfigs, a2a.DeletePushConfig:
		result, err := r.servePush(ctx, &request)
		if err == nil {
			emit(result)
		}
		return err
	case a2a.Other:
		r.contextID = string(r.owner) // for its session alone
		return r.exchange(ctx, &request, func(result a2a.Result) (bool, error) { return emit(result), nil })
	}

	opened, err := r.openSubscription(ctx, emit)
	if err != nil {
		return err
	}
	var settled, midway bool
	err = r.exchange(ctx, &request, func(result a2a.Result) (bool, error) {
		midway = false
		if err := r.admit(ctx, result); err != nil {
			return false, err
		}
		if !request.Op.Streams() {
			r.tracker.close()
		}
		task, update := r.taskBefore(result)
		switch {
		case update && !request.Op.Streams():
			return false, nonsense(errors.New("the upstream answered a send with an update"))
		case update && !opened && r.call.Version == a2a.V1 && !emit(task):
			return false, nil
		}
		opened = true
		listening := emit(result)
		if status := statusOf(result); status != nil && status.State.Settled() {
			r.tracker.close() // an event does not wait for it
			settled = true
		} else if _, said := result.(*a2a.Message); said || status != nil {
			settled = said
		}
		midway = listening && !settled
		return listening, nil
	})
	if err == nil && midway && request.Op == a2a.SendStreamingMessage {
		return unavailable(errors.New("the upstream ended a stream while its task was still running"))
	}
	if !opened || request.Op != a2a.SubscribeToTask || !isNoTask(err) {
		return err
	}
	// A server of 0.3 says so of a task that is not running, which it has just shown.
	task, err := r.snapshot(ctx)
	if err == nil {
		emit(&a2a.StatusUpdate{TaskID: task.ID, ContextID: task.ContextID, Status: task.Status})
	}
	return err
}

// taskBefore returns a task to put before an update: a stream of 1.0 must open
// with one, and a stream of 0.3 need not.
func (r *relay) taskBefore(result a2a.Result) (task *a2a.Task, update bool) {
	switch result.(type) {
	case *a2a.StatusUpdate, *a2a.ArtifactUpdate:
		state := a2a.Working
		if r.starts {
			state = a2a.Submitted
		}
		return &a2a.Task{ID: r.taskID, ContextID: r.contextID, Status: a2a.Status{State: state}}, true
	}
	return nil, false
}

// openSubscription gives a caller of 1.0 the task as it stands, which a server
// of 0.3 does not.
func (r *relay) openSubscription(ctx context.Context, emit func(a2a.Result) bool) (opened bool, err error) {
	if r.call.Op != a2a.SubscribeToTask || r.call.Version != a2a.V1 {
		return false, nil
	}
	if p, err := r.server.described(ctx); err != nil || p.version != a2a.V03 {
		return false, err
	}
	task, err := r.snapshot(ctx)
	switch {
	case err != nil:
		return false, err
	case task.Status.State.Terminal():
		return false, a2a.Errorf(a2a.UnsupportedOperation, "The task has ended; get it instead")
	case !emit(task):
		return false, context.Canceled
	}
	return true, nil
}

// ask makes a request that has one result.
func (r *relay) ask(ctx context.Context, request *a2a.Request) (answer a2a.Result, err error) {
	err = r.exchange(ctx, request, func(result a2a.Result) (bool, error) {
		answer = result
		return false, r.admit(ctx, result)
	})
	return answer, err
}

func (r *relay) snapshot(ctx context.Context) (*a2a.Task, error) {
	result, err := r.ask(ctx, &a2a.Request{Op: a2a.GetTask, TaskID: r.taskID, HistoryLength: r.call.HistoryLength})
	if err != nil {
		return nil, err
	}
	return result.(*a2a.Task), nil
}

// messageTag is what goes before a messageId at the upstream.
var messageTag = regexp.MustCompile(`^gate-[0-9a-f]{32}\.`)

func (r *relay) prepareSend(ctx context.Context, request *a2a.Request) error {
	message, sender := *request.Message, string(r.call.Owner)
	request.Message = &message
	if r.call.Owner == identity.AnonymousOwner {
		sender = rand.Text()
	}
	message.ID = "gate-" + digest(r.agent.ID, sender)[:32] + "." + message.ID
	for _, id := range message.ReferenceTaskIDs {
		r.vetted[name{id: id}] = true // by the gate
	}
	if request.Push != nil {
		if r.owner != r.call.Owner {
			return a2a.Errorf(a2a.UnsupportedOperation, "On somebody else's task, create a push configuration apart from the message")
		}
		if err := checkPushID(request.Push.ID); err != nil {
			return err
		}
	}
	switch {
	case !r.starts:
		return r.checkReferences(ctx, message.ReferenceTaskIDs)
	case message.ContextID != "":
		// The gate has checked and renewed it, unless the caller made it up.
		r.contextID, r.claimed = message.ContextID, !madeUpBy(r.agent.ID, r.owner, message.ContextID)
	case r.server.config.AgentCore():
		// The session is chosen before the upstream has named the conversation.
		random := digest(rand.Text())
		message.ContextID = fmt.Sprintf("%s-%s-4%s-8%s-%s", random[:8], random[8:12], random[12:15], random[15:18], random[18:30])
		r.contextID = message.ContextID
	}
	return nil
}

// checkReferences keeps an administrator from leaving, in a task's history, an id
// for which every later answer would be withheld from its owner.
func (r *relay) checkReferences(ctx context.Context, ids []string) error {
	if r.owner == r.call.Owner {
		return nil
	}
	for _, id := range ids {
		if owner, err := r.TaskOwner(ctx, id); err != nil || owner != r.owner {
			return cmp.Or[error](err, a2a.Invalid("message.referenceTaskIds", "on somebody else's task, refer only to that caller's tasks"))
		}
	}
	return nil
}
