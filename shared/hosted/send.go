package hosted

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// errOvertaken means that another message reached the task first.
var errOvertaken = errors.New("another message came first")

// A plan is what is to become of a message, worked out before anything is stored.
type plan struct {
	call *backend.Call
	turn *turn
	// bound is nil if there is nothing to run.
	skill Skill
	bound bound
	// earlier is the merged parameters of the turns before, if they are known.
	earlier jsontext.Value
	// since counts the task's first turns, which are taken not to be this message.
	since int
}

func (b *Backend) plan(call *backend.Call, earlier jsontext.Value) (p *plan, err error) {
	message := *call.Message
	message.TaskID, message.ContextID = "", ""
	p = &plan{call: call, earlier: earlier, skill: b.opts.Skills[call.Skill], turn: &turn{&message, turnOptions{
		Metadata: call.Metadata, OutputModes: call.AcceptedOutputModes, Extensions: call.Activated,
	}}}
	if p.skill.bind != nil && !refused(call) {
		p.bound, err = p.skill.bindTo(earlier, &message)
	}
	return p, cmp.Or(err, merge(call, earlier))
}

// refused reports whether no skill may ever see the call's message.
func refused(call *backend.Call) bool {
	return call.Refusal != nil && call.Refusal.Code != a2a.ConfirmationRequested
}

func (s Skill) bindTo(earlier jsontext.Value, message *a2a.Message) (bound, error) {
	if s.schema == nil {
		return s.bind(nil)
	}
	params, err := paramsOf(earlier, message)
	if err != nil {
		return nil, err
	}
	return s.bind(params)
}

// verdict returns the status that tells a caller of a refusal.
func (b *Backend) verdict(refusal *a2a.Error) entry {
	state, verdict := a2a.Rejected, struct {
		Status   int               `json:"status"`
		Code     string            `json:"code"`
		Reason   string            `json:"reason"`
		Metadata map[string]string `json:",embed"`
	}{403, "SCOPE_DENIED", refusal.Cause(), refusal.Metadata}
	if refusal.Code == a2a.Unauthenticated || refusal.Code == a2a.ConfirmationRequested {
		state, verdict.Status, verdict.Code = a2a.AuthRequired, 401, "AUTH_REQUIRED"
	}
	part, _ := a2a.Data(verdict) // of the gate's own words
	return statusEntry(state, b.now(), agentMessage(a2a.Text(refusal.Message), part))
}

// start answers a message that begins a task.
func (b *Backend) start(ctx context.Context, call *backend.Call, emit emitter) error {
	p, err := b.plan(call, nil)
	if err != nil {
		return err
	}
	t := &task{Backend: b, id: messageTask(b.agent.ID, call.Owner, call.Message.ID), expires: b.now().Add(b.agent.Retention)}
	t.Owner, t.Context = call.Owner, cmp.Or(call.Message.ContextID, withVariant(t.id, threadVariant))
	err = t.accept(ctx, p, t.emptyView(), emit)
	if !errors.Is(err, errOvertaken) {
		return err
	}
	if !t.exists() || t.Owner != call.Owner || call.Message.ContextID != "" && call.Message.ContextID != t.Context {
		return reusedID()
	}
	v, err := t.view(ctx, everything)
	if err != nil {
		return err
	}
	if !sameContent(v.turns[0], p.turn) {
		return reusedID()
	}
	if err := call.Cleared(); err != nil {
		return err
	}
	if err := t.pin(ctx); err != nil || !t.exists() {
		return cmp.Or(err, errors.New("the first send of a repeated message was taken back"))
	}
	return t.repeat(ctx, call, emit)
}

// accept stores a message after the log that v adds up, and sees it through.
func (t *task) accept(ctx context.Context, p *plan, v *view, emit emitter) error {
	if err := p.call.Admit(); err != nil {
		return err
	}
	// From here on the task does not depend on its caller staying.
	ctx, release := detach(ctx)
	defer release()
	call, first := p.call, t.version == table.Absent
	added, run, waiting := t.opening(p)
	if !first {
		if err := t.claimMessageID(ctx, p); err != nil {
			return err
		}
	}
	if t.Bytes+added.size() > maxTaskBytes {
		return a2a.Errorf(a2a.UnsupportedOperation, "The task has reached its limit of %d MiB; start a new one", maxTaskBytes>>20)
	}
	// Only the task's own items can be taken back, so anything more waits to be cleared.
	if run == nil || run.Caller != nil || call.Push != nil || call.Counted && len(added.frames) > t.opts.MaxInline {
		if err := call.Cleared(); err != nil {
			return err
		}
		call.Began(t.id)
	}
	pushName, _, err := t.storePush(ctx, call)
	if err != nil {
		return err
	}
	if err := t.schedule(ctx, run, t.Seq+len(added.entries), call.ReturnImmediately); err != nil {
		return err
	}
	if waiting != nil {
		if err := t.enqueue(ctx, job{Kind: holdJob, Task: t.id, Seq: t.Seq + len(added.entries), Run: waiting.ID}, minHoldPoll); err != nil {
			return err
		}
	}

	before, expires := t.head, t.expires
	err = t.update(ctx, requestRetries, func(next *head) (*batch, error) {
		if first && t.version == table.Absent {
			*next, t.expires = before, expires
		} else if first || next.Seq != before.Seq {
			return nil, errOvertaken
		}
		if next.Claimable {
			next.Owner = call.Owner
		}
		next.Skill, next.Run, next.Hold, next.Params = call.Skill, run, waiting, headParams(p.earlier, p.turn)
		next.Claimable = call.Refusal != nil && call.Refusal.Code == a2a.Unauthenticated
		return added, next.addPush(pushName)
	})
	if err != nil {
		return err
	}
	if err := call.Cleared(); err != nil {
		t.discard(ctx)
		return err
	}
	call.Began(t.id)

	t.sweepPush(ctx, before.Push)
	v.apply(t.stampAll(added.entries))
	if run == nil || call.ReturnImmediately {
		emit(v.answer(false, call.HistoryLength))
		return nil
	}
	r := t.newRun(v, p.bound, call.Caller)
	if call.Op.Streams() {
		return r.stream(ctx, call.HistoryLength, p.skill.mayReply && first, emit)
	}
	return r.answer(ctx, call.HistoryLength, first && pushName == "", emit)
}

// opening returns the entries that a message adds at once, and then either the
// lease of its run, or what it waits for, or neither.
func (t *task) opening(p *plan) (added *batch, run *lease, waiting *hold) {
	call := p.call
	p.turn.Refused = refused(call)
	added = new(batch).add(entry{turn: p.turn})
	switch {
	case call.Refusal != nil:
		if !p.turn.Refused {
			waiting = &hold{ID: nonce(), Confirmation: call.Refusal.Metadata["confirmationId"], Message: call.Message.ID, Caller: call.Caller}
		}
		added.add(t.verdict(call.Refusal))
	case call.Skill == "":
		added.add(t.status(a2a.Rejected, `Name a skill from the agent's card: in metadata.skillId, in a data part `+
			`{"skill": "ID", "params": {...}}, or as a text part that is exactly its id.`))
	case p.bound == nil:
		added.add(t.status(a2a.Rejected, fmt.Sprintf("This agent has no skill %s. Its card lists the ones it has.", a2a.Quote(call.Skill))))
	case call.ReturnImmediately:
		run = t.queuedLease(call.Caller)
		added.add(t.status(a2a.Submitted, ""))
	default:
		run = t.newLease(p.skill, 1, call.Caller)
		run.Streaming = call.Op.Streams()
		run.Unlisted = t.version == table.Absent && !run.Streaming && !run.Retry && call.Push == nil && p.skill.quick.Load()
		added.add(t.status(a2a.Working, ""))
	}
	return added, run, waiting
}

func (t *task) stampAll(entries []entry) []entry {
	for _, e := range entries {
		t.stamp(e)
	}
	return entries
}

func detach(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(context.WithoutCancel(ctx), deadline)
	}
	return context.WithoutCancel(ctx), func() {}
}

func reusedID() error {
	return a2a.Invalid("message.messageId", "was used before for a different message; give each message its own")
}

// sameContent reports whether two messages say the same, whatever their ids, and
// however their JSON is laid out.
func sameContent(a, b *turn) bool {
	content := func(t *turn) jsontext.Value {
		message := *t.message
		message.ID, message.TaskID, message.ContextID = "", "", ""
		return slices.Concat(a2a.AppendEvent([]byte("["), a2a.V1, &message), []byte(",["), t.Metadata, []byte("]]"))
	}
	x, y := content(a), content(b)
	exact := jsontext.CanonicalizeRawInts(false)
	return bytes.Equal(x, y) || x.Canonicalize(exact) == nil && y.Canonicalize(exact) == nil && bytes.Equal(x, y)
}
