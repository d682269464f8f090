package hosted

import (
	"context"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
)

const (
	// A follower polls every fastPoll until a task has been quiet for busyFor, and
	// then ever more slowly, down to slowPoll.
	fastPoll = 200 * time.Millisecond
	busyFor  = 5 * time.Second
	slowPoll = 2 * time.Second
	// maxFollow ends a stream cleanly before API Gateway's fifteen minutes do.
	maxFollow = 14 * time.Minute
	// cancelPatience is how long a cancel waits for a streaming runner to stop itself.
	cancelPatience = cancelPoll + 500*time.Millisecond
)

// watch reads the task again and again, and settles it, until seen says to stop.
// It reports false if the time for one request ran out first.
func (t *task) watch(ctx context.Context, patience time.Duration, seen func() (done bool, err error)) (bool, error) {
	end := time.Now().Add(patience)
	if deadline, ok := ctx.Deadline(); ok && deadline.Add(-wrapUp).Before(end) {
		end = deadline.Add(-wrapUp)
	}
	owner, expires, seq, changed := t.Owner, t.expires.Unix(), t.Seq, time.Now()
	for wait := 5 * time.Millisecond; ; {
		if err := t.settle(ctx); err != nil {
			return false, err
		}
		if !t.exists() || t.Owner != owner || t.expires.Unix() != expires {
			return false, a2a.NoTask() // it has expired, or been claimed
		}
		if t.Seq != seq {
			seq, changed = t.Seq, time.Now()
		}
		if done, err := seen(); done || err != nil {
			return true, err
		}
		if wait = min(wait*2, slowPoll); time.Since(changed) < busyFor {
			wait = min(wait, fastPoll)
		}
		if left := time.Until(end); left <= 0 || !pause(ctx, min(wait, left)) {
			return false, ctx.Err()
		}
		if err := t.load(ctx); err != nil {
			return false, err
		}
	}
}

// follow emits every event from t.from on, until one settles the task.
func (t *task) follow(ctx context.Context, emit emitter) error {
	_, err := t.watch(ctx, maxFollow, func() (bool, error) {
		entries, err := t.entries(ctx, t.from)
		t.skipRead()
		for _, e := range entries {
			if e.event == nil {
				continue
			}
			if update, ok := e.event.(*a2a.StatusUpdate); !emit(e.event) || ok && update.Status.State.Settled() {
				return true, nil
			}
		}
		return t.State.Terminal(), err
	})
	return err
}

func (t *task) subscribe(ctx context.Context, emit emitter) error {
	snapshot, err := t.snapshot(ctx, nil)
	if err != nil {
		return err
	}
	if t.State.Terminal() {
		return a2a.Errorf(a2a.UnsupportedOperation, "The task is %v, so it has no more events; read it with GetTask", t.State)
	}
	if t.skipRead(); !emit(snapshot) {
		return nil
	}
	return t.follow(ctx, emit)
}

// await waits for a task that is not ours to run to settle, and emits it.
func (t *task) await(ctx context.Context, historyLength *int, emit emitter) error {
	if _, err := t.watch(ctx, maxFollow, func() (bool, error) {
		if t.State.Settled() {
			return true, nil
		}
		t.skipRead()
		return false, nil
	}); err != nil {
		return err
	}
	return t.emitTask(ctx, historyLength, emit)
}

func (t *task) emitTask(ctx context.Context, historyLength *int, emit emitter) error {
	v, err := t.view(ctx, t.extent(historyLength))
	if err == nil {
		emit(v.answer(t.Direct, historyLength))
	}
	return err
}

// repeat answers a message that the task has had already, as the first was answered.
func (t *task) repeat(ctx context.Context, call *backend.Call, emit emitter) error {
	if !call.Op.Streams() && !call.ReturnImmediately {
		return t.await(ctx, call.HistoryLength, emit)
	}
	if err := t.settle(ctx); err != nil {
		return err
	}
	if err := t.emitTask(ctx, call.HistoryLength, emit); err != nil || call.ReturnImmediately || t.State.Settled() {
		return err
	}
	t.skipRead()
	return t.follow(ctx, emit)
}

// cancel ends the task. A runner sees that within cancelPoll, and its own next
// write fails. A streaming runner is asked to do it instead, since its caller may
// hold chunks that only it can still store.
func (t *task) cancel(ctx context.Context) error {
	if err := t.settle(ctx); err != nil {
		return err
	}
	owner, asked := t.Owner, false
	end := func(next *head) (*batch, error) {
		switch {
		case !t.exists() || next.Owner != owner:
			return nil, a2a.NoTask()
		case next.State == a2a.Canceled && asked:
			return nil, errUnchanged
		case next.State.Terminal():
			return nil, a2a.Errorf(a2a.TaskNotCancelable, "The task is %v already", next.State)
		case next.Run != nil && next.Run.Streaming && !asked:
			next.Run.Stop = true
			return nil, nil
		}
		next.Claimable = false
		return new(batch).add(t.status(a2a.Canceled, "")), nil
	}
	if err := t.update(ctx, requestRetries, end); err != nil || t.State.Terminal() {
		return err
	}
	asked = true
	if _, err := t.watch(ctx, cancelPatience, func() (bool, error) { return t.State.Terminal(), nil }); err != nil {
		return err
	}
	return t.update(ctx, requestRetries, end)
}
