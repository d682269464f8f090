package hosted

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// followUp answers a message that continues t.
//
// A message is taken to be new, and so is looked for only in the turns that come
// while it is being added, until the claim on its id shows that it is not.
func (t *task) followUp(ctx context.Context, call *backend.Call, emit emitter) error {
	owner, since := t.Owner, t.Turns
	for range maxConflicts {
		if err := t.settle(ctx); err != nil {
			return err
		}
		if !t.exists() || t.Owner != owner && t.Owner != call.Owner {
			return a2a.NoTask() // somebody else has just claimed it
		}
		suspects := max(t.Turns-since, 0)
		messages := max(t.extent(call.HistoryLength), 2*suspects)
		if t.Hold != nil {
			messages = max(messages, 1)
		}
		v, earlier, err := t.viewWithParams(ctx, messages, t.opts.Skills[call.Skill].schema != nil || mayAsk(call))
		if err != nil {
			return err
		}
		p, planErr := t.plan(call, earlier)
		turns := v.turns[len(v.turns)-suspects:]
		// A claim may well repeat the refused message, id and all.
		if seen := slices.IndexFunc(turns, func(u *turn) bool { return !u.Refused && u.message.ID == call.Message.ID }); seen >= 0 {
			if !sameContent(turns[seen], p.turn) {
				return reusedID()
			}
			return t.repeat(ctx, call, emit)
		}
		p.since = since
		if err := t.offer(ctx, p, planErr, v, emit); !errors.Is(err, errOvertaken) {
			return err
		}
		since = p.since
	}
	return fmt.Errorf("task %s kept changing while a message was being added", t.id)
}

// offer accepts a follow-up that was not found in the task, or says why not.
func (t *task) offer(ctx context.Context, p *plan, planErr error, v *view, emit emitter) error {
	obstacle := planErr
	switch {
	case t.Hold != nil:
		obstacle = a2a.Errorf(a2a.UnsupportedOperation, "The task is waiting for the person to confirm its last message, and goes on by itself when they do")
	case t.State.Terminal():
		obstacle = a2a.Errorf(a2a.UnsupportedOperation, "The task is %v and takes no more messages; send one without its taskId", t.State)
	case !t.State.Settled():
		obstacle = a2a.Errorf(a2a.UnsupportedOperation, "The task is still running; it takes a message only when it asks for one")
	}
	// Accepting finds a repeat at no cost, but too late if it is refused or put to a person.
	if id := t.claimID(p.call); id != "" && (obstacle != nil || mayAsk(p.call)) {
		claim, err := t.readHead(ctx, id)
		if err != nil {
			return err
		}
		if err := t.suspect(p, id, &claim); err != nil {
			return err
		}
	}
	switch {
	case t.Hold != nil && sameContent(v.lastTurn(), p.turn):
		return t.repeat(ctx, p.call, emit)
	case obstacle != nil:
		return obstacle
	}
	return t.accept(ctx, p, v, emit)
}

// claimID is the id of the task that the call's message would have started. It is
// empty for an anonymous caller, whose messages are not told apart.
func (t *task) claimID(call *backend.Call) string {
	if call.Owner == identity.AnonymousOwner {
		return ""
	}
	return messageTask(t.agent.ID, call.Owner, call.Message.ID)
}

// suspect returns errOvertaken, and lowers p.since, if the head at a message's
// claimID says that the message may be in turns that were passed over.
func (t *task) suspect(p *plan, id string, claim *head) error {
	switch {
	case id == t.id && p.since > 0: // It began the task.
		p.since = 0
	case claim.FollowUp == t.id && p.since > claim.Turns:
		p.since = claim.Turns
	default:
		return nil
	}
	return errOvertaken
}

// claimMessageID takes the key at which the message would have started a task,
// so that its id cannot be used for anything else, and a repeat can be found.
func (t *task) claimMessageID(ctx context.Context, p *plan) error {
	claim := &task{Backend: t.Backend, id: t.claimID(p.call), expires: t.expires}
	if claim.id == "" {
		return nil
	}
	return claim.update(ctx, requestRetries, func(next *head) (*batch, error) {
		switch err := t.suspect(p, claim.id, next); {
		case err != nil:
			return nil, err
		case claim.version == table.Absent:
			*next, claim.expires = head{Owner: p.call.Owner, FollowUp: t.id, Turns: t.Turns}, t.expires
			return nil, nil
		case next.FollowUp == t.id:
			return nil, errUnchanged
		default:
			return nil, reusedID()
		}
	})
}
