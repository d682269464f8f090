package hosted

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/identity"
)

const (
	// A chunk is stored within flushDelay, or once flushBytes are waiting.
	flushDelay = 200 * time.Millisecond
	flushBytes = 1 << 20
	// cancelPoll is how often a quiet runner looks whether its task was canceled.
	cancelPoll = time.Second
	// quickRun is how long a task may stay out of its owner's list, on the bet that
	// its skill will be as quick as it was last time.
	quickRun = 50 * time.Millisecond
	// wrapUp is the end of an invocation that is kept for storing the outcome.
	wrapUp      = 3 * time.Second
	maxAttempts = 3
	// maxRun is Lambda's longest invocation. It also holds where nothing sets a deadline.
	maxRun = 15 * time.Minute
)

var (
	// errLost means that somebody else has ended the run.
	errLost = errors.New("the task was ended elsewhere")
	// errEnded is why a skill's context ends when its time has not run out.
	errEnded = fmt.Errorf("the task has ended: %w", context.Canceled)
)

// A report is what a skill's goroutine tells its runner: an event, or last of all its outcome.
type report struct {
	event a2a.Event
	reply Reply
	err   error
}

// A run is one attempt at a turn. Its goroutine does all the storing and sending;
// the skill has its own, so that it can be left behind if it ignores its context.
type run struct {
	*task
	leaseID string
	view    *view
	call    *Call
	code    bound
	given   given

	// pending is not stored yet. Its first sent entries have gone to the caller.
	pending batch
	sent    int
	// emit is nil unless the caller is streaming. announce, until it is called,
	// holds back the stream's first event.
	emit     emitter
	announce func()
	// mayReply says that the task has not been shown, so a message can take its place.
	mayReply bool
}

func (t *task) newLease(skill Skill, attempt int, caller *identity.Caller) *lease {
	l := &lease{ID: nonce(), Until: t.now().Add(t.opts.Lease).UnixMicro(), Attempt: attempt, Retry: skill.retryable && attempt < maxAttempts}
	if l.Retry {
		l.Caller = caller
	}
	return l
}

// newRun prepares to run the last turn of v, under the lease that t has just taken.
func (t *task) newRun(v *view, code bound, caller *identity.Caller) *run {
	turn := v.lastTurn()
	r := &run{task: t, view: v, code: code, call: &Call{
		Caller: caller, TaskID: t.id, ContextID: t.Context, Message: turn.message,
		Metadata: turn.Metadata, AcceptedOutputModes: turn.OutputModes, Extensions: turn.Extensions,
		Attempt: t.Run.Attempt, backend: t.Backend, turn: t.Turns,
	}, leaseID: t.Run.ID, given: largeParts(turn.message)}
	if t.Turns > 1 {
		r.call.began = new(*t)
	}
	t.skipRead()
	return r
}

// answer runs the skill, and then emits the task or its direct message.
func (r *run) answer(ctx context.Context, historyLength *int, mayReply bool, emit emitter) error {
	r.mayReply = mayReply
	switch err := r.execute(ctx); {
	case errors.Is(err, errLost):
		return r.await(ctx, historyLength, emit)
	case err != nil:
		return err
	}
	emit(r.view.answer(r.Direct, historyLength))
	return nil
}

// stream runs the skill, and emits the task and then each of its events.
func (r *run) stream(ctx context.Context, historyLength *int, mayReply bool, emit emitter) error {
	out := newOutbox(emit)
	defer out.close()
	r.emit, r.mayReply = out.add, mayReply
	opening := r.view.answer(false, historyLength)
	r.announce = func() {
		r.announce, r.mayReply = func() {}, false
		r.emit(opening)
	}
	if !mayReply {
		r.announce()
	}
	err := r.execute(ctx)
	switch {
	case !errors.Is(err, errLost):
		return err
	case r.sent > 0:
		// A status would vouch for chunks that were never stored.
		return a2a.Errorf(a2a.Internal, "The task was taken from this stream; read it with GetTask")
	}
	r.announce()
	return r.follow(ctx, r.emit)
}

// execute runs the skill until the task has settled.
func (r *run) execute(ctx context.Context) error {
	skillCtx, stop := context.WithCancelCause(ctx)
	left := maxRun
	if deadline, ok := ctx.Deadline(); ok {
		left = time.Until(deadline)
	}
	skillCtx, release := context.WithTimeout(skillCtx, left-min(wrapUp, left/4))
	defer release()
	defer stop(errEnded) // first, so that it is the cause
	reports := make(chan report, 32)
	r.call.reports, r.call.ended, r.call.Trace = reports, skillCtx, backend.TraceFrom(ctx)
	go invoke(skillCtx, r.code, r.call, r.opts.Skills[r.Skill].quick)

	timer := time.NewTimer(r.idle())
	defer timer.Stop()
	for r.Run != nil {
		var err error
		select {
		case <-skillCtx.Done():
			err = r.finish(ctx, report{err: outOfTime()})
		case <-timer.C:
			err = r.tick(ctx)
			timer.Reset(r.idle())
		case report := <-reports:
			if report.event == nil {
				if report.err != nil && skillCtx.Err() != nil {
					report.err = outOfTime()
				}
				err = r.finish(ctx, report)
				break
			}
			if len(r.pending.entries) == 0 {
				timer.Reset(min(flushDelay, r.idle()))
			}
			err = r.take(ctx, report.event, len(reports) > 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) idle() time.Duration {
	if r.Run != nil && r.Run.Unlisted {
		return quickRun
	}
	return min(cancelPoll, r.opts.Lease/4)
}

func outOfTime() error {
	return Fail("The skill outran the time that one invocation is allowed.")
}

func invoke(ctx context.Context, code bound, call *Call, quick *atomic.Bool) {
	outcome, began := report{err: errors.New("it exited its goroutine")}, time.Now()
	defer func() {
		quick.Store(time.Since(began) < quickRun)
		if cause := recover(); cause != nil {
			outcome.err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
		select {
		case call.reports <- outcome:
		case <-ctx.Done():
		}
	}()
	outcome.reply, outcome.err = code(ctx, call)
}

// take passes a chunk straight on. A status vouches for all before it, so it and
// whatever follows wait until they are stored; more says that others are queued.
func (r *run) take(ctx context.Context, event a2a.Event, more bool) error {
	update, isStatus := event.(*a2a.StatusUpdate)
	if isStatus {
		update.Status.Time = r.now()
	}
	before := r.pending
	if r.pending.add(entry{event: event, passed: r.given.passedIn(event)}); r.Bytes+r.pending.size() > maxTaskBytes {
		r.pending = before
		return r.finish(ctx, report{err: Fail(fmt.Sprintf("The task outgrew its limit of %d MiB.", maxTaskBytes>>20))})
	}
	if r.emit == nil {
		r.mayReply = false
	} else if r.announce(); !isStatus && r.sent == len(before.entries) {
		r.sent++
		r.emit(r.stamp(entry{event: event}).event)
	}
	held := r.emit != nil && r.sent < len(r.pending.entries)
	if held && !more || more && len(r.pending.frames) > flushBytes {
		return r.store(ctx, nil)
	}
	return nil
}

// tick stores what is waiting, renews the lease, or looks for a cancellation.
func (r *run) tick(ctx context.Context) error {
	if len(r.pending.entries) > 0 || r.leaseDue() || r.Run.Unlisted {
		return r.store(ctx, nil)
	}
	// A failed look does no harm: the lease cannot be renewed without the store either.
	if h, err := r.readHead(ctx, r.id); err == nil && (h.Run == nil || h.Run.ID != r.leaseID || h.Run.Stop) {
		return r.store(ctx, nil)
	}
	return nil
}

func (r *run) leaseDue() bool {
	return time.UnixMicro(r.Run.Until).Sub(r.now()) < r.opts.Lease*2/3
}

func (r *run) finish(ctx context.Context, outcome report) error {
	last := r.status(a2a.Completed, "")
	if end, ok := errors.AsType[*ending](outcome.err); ok {
		last = r.status(end.state, end.text)
	} else if outcome.err != nil {
		r.opts.OnError(ctx, fmt.Errorf("skill %s failed in task %s: %w", r.Skill, r.id, outcome.err))
		last = r.status(a2a.Failed, "The skill failed.")
	} else if outcome.reply != nil {
		last = statusEntry(a2a.Completed, r.now(), agentMessage(outcome.reply...))
	}
	r.mayReply = r.mayReply && outcome.reply != nil
	return r.store(ctx, &last)
}

// store commits what is pending, and last if the turn is over, and then sends
// what was held back.
func (r *run) store(ctx context.Context, last *entry) error {
	added, stopped := &r.pending, false
	if last != nil {
		added = r.pending.with(*last)
	}
	err := r.update(ctx, runnerRetries, func(next *head) (*batch, error) {
		switch {
		case next.Run == nil || next.Run.ID != r.leaseID:
			return nil, errLost
		case next.Run.Stop && !stopped:
			added, stopped = r.pending.with(r.status(a2a.Canceled, "")), true
		case r.leaseDue():
			next.Run.Until = r.now().Add(r.opts.Lease).UnixMicro()
		}
		next.Direct = last != nil && r.mayReply && !stopped && len(next.Push) == 0
		return added, nil
	})
	if err != nil {
		return err
	}
	entries := r.stampAll(added.entries[r.sent:])
	if r.emit == nil || r.Direct {
		r.view.apply(entries)
	}
	switch {
	case r.emit != nil && r.Direct:
		r.emit(r.view.answer(true, nil))
	case r.emit != nil && len(entries) > 0:
		r.announce()
		for _, e := range entries {
			r.emit(e.event)
		}
	}
	// Whoever follows the task reads it from the start to find what was passed: once a turn is enough.
	if slices.ContainsFunc(added.entries, func(e entry) bool { return e.passed != nil }) {
		r.given = nil
	}
	r.pending, r.sent = batch{}, 0
	r.skipRead()
	return nil
}
