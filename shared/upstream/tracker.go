package upstream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// settleTime is how long a passing state, such as working, must last on a stream
// to be stored. Most are followed at once by the one that matters.
const settleTime = time.Second

// A tracker keeps a task's record up with what a request sees of the task. None
// of its writes decides an owner, so a failure is reported and not returned.
type tracker struct {
	*Backend
	mu     sync.Mutex
	record *record
	// flush, if set, stores a state that has been seen and not yet stored.
	flush func()
	timer *time.Timer
}

// see notes a status, and reports whether that changed the record.
func (t *record) see(status *a2a.Status, now time.Time, bytes int) bool {
	moved := status.State.Settled() && status.Time.After(t.Time)
	if t.Listed && (t.State.Terminal() || t.State == status.State && !moved) {
		return false
	}
	when := status.Time
	if when.IsZero() {
		when = now
	}
	// An entry that moved back could be listed twice.
	if when.After(t.Time) {
		t.Time = when
	}
	t.Listed, t.State, t.Bytes = true, status.State, max(t.Bytes, bytes)
	return true
}

// observe has a status stored by close, or else after settleTime.
func (t *tracker) observe(ctx context.Context, status a2a.Status, bytes int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	t.flush = func() { t.update(ctx, func(r *record) bool { return r.see(&status, now, bytes) }) }
	if t.timer == nil {
		t.timer = time.AfterFunc(settleTime, t.close)
	}
}

// close stores what is left. No write is in progress once it returns.
func (t *tracker) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer != nil {
		t.timer.Stop()
	}
	if t.flush != nil {
		t.flush()
	}
	t.flush, t.timer = nil, nil
}

// renew keeps a task that is in use, and its conversation.
func (t *tracker) renew(ctx context.Context) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	due := func(r *record) bool { return !r.expires.After(now.Add(t.agent.Retention)) }
	if !due(t.record) {
		return
	}
	conversation, err := t.Conversation(ctx, t.record.Context)
	if conversation != nil {
		_, err = conversation.Keep(ctx, conversation.Owner)
	}
	if err != nil {
		t.opts.OnError(ctx, fmt.Errorf("renewing a conversation: %w", err))
		return
	}
	t.update(ctx, func(r *record) bool {
		if !due(r) {
			return false
		}
		r.expires = backend.Renewal(now, t.agent.Retention)
		return true
	})
}

func (t *tracker) edit(ctx context.Context, change func(*record) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.update(ctx, change)
}

func (t *record) unlist() (changed bool) {
	changed, t.Listed = t.Listed, false
	return changed
}

// update stores the record if edit changes it. It needs the lock.
func (t *tracker) update(ctx context.Context, edit func(*record) bool) {
	var err error
	for range 5 {
		next := *t.record
		if !edit(&next) {
			return
		}
		if err = t.store(ctx, &next); !errors.Is(err, table.ErrConflict) {
			break
		}
	}
	if err != nil {
		t.opts.OnError(ctx, fmt.Errorf("updating a task's record: %w", err))
	}
}

// store writes next. After a conflict the tracker holds the stored record.
func (t *tracker) store(ctx context.Context, next *record) error {
	ctx, cancel := detached(ctx)
	defer cancel()
	err := t.writeTask(ctx, next)
	if errors.Is(err, table.ErrConflict) {
		stored, readErr := t.readTask(ctx, digest(next.ID))
		if stored == nil || stored.Owner != next.Owner {
			return readErr // it has expired meanwhile
		}
		*t.record = *stored
	} else if err == nil {
		*t.record = *next
	}
	return err
}
