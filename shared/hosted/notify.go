package hosted

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/platform/queue"
	"github.com/a2agate/a2agate/shared/platform/table"
)

const (
	// A delivery starts no request after deliveryTime, and holds its subscription
	// for deliveryLease, which covers one more request's time-out.
	deliveryTime  = 20 * time.Second
	deliveryLease = 45 * time.Second
	// maxPushFailures in a row, with a backoff that doubles from a second up to
	// fifteen minutes, is about three hours.
	maxPushFailures = 22
	// busyRetry is how soon a job comes back to a subscription that is being delivered.
	busyRetry = 2 * time.Second
)

// notify delivers what the task's webhooks have not had yet.
//
// Every write to a task with webhooks has a job. The job of the latest write
// stays in the queue until all is delivered and the task is not running; earlier
// ones do what they can at once and leave the rest to it.
func (t *task) notify(ctx context.Context, j job) error {
	if err := t.settle(ctx); err != nil {
		return err
	}
	subscriptions, err := t.subscriptions(ctx)
	if err != nil {
		return err
	}
	var group errgroup.Group
	again := make([]time.Time, len(subscriptions), len(subscriptions)+1)
	for i, s := range subscriptions {
		own := *t // each reads the log from its own place
		group.Go(func() (err error) {
			again[i], err = own.deliver(ctx, s)
			return err
		})
	}
	if err := group.Wait(); err != nil || t.Seq != j.Seq || len(subscriptions) == 0 {
		return err
	}
	var soonest time.Time
	for _, at := range append(again, t.failsAt()) {
		if !at.IsZero() && (soonest.IsZero() || at.Before(soonest)) {
			soonest = at
		}
	}
	if soonest.IsZero() {
		return nil
	}
	return t.enqueue(ctx, j, soonest.Sub(t.now()))
}

// deliver sends one webhook its events in order, and returns when to come back;
// the zero time if there is no need.
func (t *task) deliver(ctx context.Context, s *subscription) (time.Time, error) {
	start := t.now()
	switch notBefore := time.UnixMicro(s.NotBefore); {
	case s.Sent >= t.Seq:
		return time.Time{}, nil
	case notBefore.After(start) && s.Failures > 0:
		return notBefore, nil
	case notBefore.After(start):
		return start.Add(busyRetry), nil
	}
	s.NotBefore = start.Add(deliveryLease).UnixMicro()
	if err := t.putSubscription(ctx, s); errors.Is(err, table.ErrConflict) {
		return start.Add(busyRetry), nil
	} else if err != nil {
		return time.Time{}, err
	}

	failure, err := t.catchUp(ctx, s, start.Add(deliveryTime))
	next := t.now()
	if failure != nil {
		if s.Failures++; s.Failures < maxPushFailures {
			next = next.Add(min(time.Second<<(s.Failures-1), queue.MaxDelay))
		} else {
			t.opts.OnError(ctx, fmt.Errorf("gave up on notifications of task %s after %d attempts: %w", t.id, s.Failures, failure))
			s.Sent, s.Failures = t.Seq, 0
		}
	}
	s.NotBefore = next.UnixMicro()
	if putErr := t.putSubscription(ctx, s); !errors.Is(putErr, table.ErrConflict) {
		err = errors.Join(err, putErr)
	}
	if s.Sent >= t.Seq {
		return time.Time{}, err
	}
	return next, err
}

// catchUp posts entries until there are no more, the webhook fails, the
// subscription is deleted, or it is time to stop.
func (t *task) catchUp(ctx context.Context, s *subscription, stop time.Time) (failure, err error) {
	for t.now().Before(stop) {
		entries, err := t.unsent(ctx, s)
		if err != nil || len(entries) == 0 {
			return nil, err
		}
		checked := t.now()
		for _, e := range entries {
			if t.now().Sub(checked) > time.Second {
				if h, err := t.readHead(ctx, t.id); err != nil || !slices.Contains(h.Push, s.item.Sort) {
					return nil, err
				}
				checked = t.now()
			}
			if !t.now().Before(stop) {
				return nil, nil
			}
			if e.event != nil {
				// A conversation that the caller named is stored under the caller's prefix.
				a2a.VisitIDs(e.event, func(_, contextID *string) { *contextID, _ = backend.UnscopeContext(t.agent.ID, s.Creator, *contextID) })
				if failure := t.opts.Push(ctx, s.config(t.id), s.Version, e.event); failure != nil {
					return failure, nil
				}
				s.Failures = 0
			}
			s.Sent++
		}
	}
	return nil, nil
}

// unsent reads the task afresh, and returns an entry for each that s has not had.
func (t *task) unsent(ctx context.Context, s *subscription) ([]entry, error) {
	if t.from = s.Sent; s.Version == a2a.V03 {
		t.from = 0
	}
	if err := t.load(ctx); err != nil || s.Sent >= t.Seq || !slices.Contains(t.Push, s.item.Sort) {
		return nil, err
	}
	if s.Version != a2a.V03 {
		return t.entries(ctx, t.from)
	}
	// A notification of 0.3 is the whole task, which covers every event so far.
	v, err := t.view(ctx, everything)
	if err != nil {
		return nil, err
	}
	return append(make([]entry, t.Seq-s.Sent-1), entry{event: &v.task}), nil
}
