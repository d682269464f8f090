package hosted

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/audit"
	"github.com/a2agate/a2agate/shared/backend"
)

// A held task looks for its person's answer after a tenth of the time that it has
// waited so far, within these bounds.
const (
	minHoldPoll = time.Second
	maxHoldPoll = 15 * time.Second
)

// mayAsk reports whether a person may be asked to confirm the call's message.
func mayAsk(call *backend.Call) bool { return len(call.Caller.Confirm) > 0 }

// merge notes the parameters that a follow-up will give its skill, for a person
// who must confirm it. They may have done so by the time it is planned again.
func merge(call *backend.Call, earlier jsontext.Value) error {
	if call.TaskID == "" || !mayAsk(call) {
		return nil
	}
	params, err := paramsOf(earlier, call.Message)
	if err != nil {
		return err
	}
	if params = params.Clone(); params == nil {
		params = jsontext.Value("{}")
	}
	if err := params.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false)); err != nil {
		return err
	}
	if call.Merged != nil && !bytes.Equal(call.Merged, params) {
		return a2a.Errorf(a2a.UnsupportedOperation, "Another message changed the task's parameters meanwhile; send this one again")
	}
	call.Merged = params
	return nil
}

// release queues a held task once its person has approved, and rejects it once
// they have refused or the confirmation has expired.
func (t *task) release(ctx context.Context, j job) error {
	waiting := t.Hold
	if waiting == nil || waiting.ID != j.Run {
		return nil
	}
	var run *lease
	started := t.now()
	err := t.opts.Redeem(ctx, waiting.Caller, waiting.Confirmation, waiting.Message)
	outcome := t.status(a2a.Submitted, "")
	refusal, refused := errors.AsType[*a2a.Error](err)
	if refused && refusal.Code == a2a.ConfirmationRequested {
		return t.enqueue(ctx, j, min(max(t.now().Sub(time.UnixMicro(t.Time))/10, minHoldPoll), maxHoldPoll))
	}
	t.decided(ctx, started, waiting.Caller, err, audit.Confirmed)
	switch {
	case refused:
		outcome = t.verdict(refusal)
	case err != nil:
		return err
	default:
		run = t.queuedLease(waiting.Caller)
	}
	if err := t.schedule(ctx, run, t.Seq+1, true); err != nil {
		return err
	}
	return t.update(ctx, runnerRetries, func(next *head) (*batch, error) {
		if next.Hold == nil || next.Hold.ID != j.Run {
			return nil, errUnchanged
		}
		next.Run = run
		return new(batch).add(outcome), nil
	})
}
