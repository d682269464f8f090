// Package localqueue is a [queue.Queue] for one process. It keeps its messages
// in a table, so that work is picked up again after a restart.
package localqueue

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/a2agate/a2agate/shared/platform/queue"
	"github.com/a2agate/a2agate/shared/platform/table"
)

const (
	pendingPartition = "queue#pending"
	deadPartition    = "queue#dead"
	format           = 1

	maxHandlers = 64
	maxAttempts = 5
	// firstBackoff doubles with each failure.
	firstBackoff = time.Second
	// retention is SQS's longest.
	retention = 14 * 24 * time.Hour
)

// A Queue stores messages at any time, and delivers them during [Queue.Run].
type Queue struct {
	table table.Table
	now   func() time.Time
	wake  chan struct{}

	mu      sync.Mutex
	running bool
	waiting []message // by Due; filled only while running
}

type message struct {
	ID       string    `json:"id"`
	Body     string    `json:"body"`
	Due      time.Time `json:"due"`
	Failures int       `json:"failures"`
}

// New returns the queue kept in t.
func New(t table.Table, now func() time.Time) *Queue {
	return &Queue{table: t, now: now, wake: make(chan struct{}, 1)}
}

// Send implements [queue.Queue].
func (q *Queue) Send(ctx context.Context, body []byte, delay time.Duration) error {
	delay, err := queue.Check(body, delay)
	if err != nil {
		return err
	}
	m := message{ID: rand.Text(), Body: string(body), Due: q.now().Add(delay)}
	// Under the lock, a starting Run finds m in the table or is handed it, never both.
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.store(ctx, pendingPartition, m); err != nil {
		return err
	}
	if q.running {
		q.schedule(m)
	}
	return nil
}

// Run delivers messages to h, up to 64 at a time. A message is set aside and
// logged after its fifth failure. Run returns nil once ctx has ended and every
// handler has returned, or an error at once if it cannot start.
func (q *Queue) Run(ctx context.Context, h queue.Handler) error {
	if err := q.start(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	defer q.stop()
	var handlers sync.WaitGroup
	defer handlers.Wait()
	slots := make(chan struct{}, maxHandlers)
	for {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
		}
		m, ok := q.next(ctx)
		if !ok {
			return nil
		}
		handlers.Go(func() {
			defer func() { <-slots }()
			if err := q.deliver(ctx, h, m); err != nil {
				slog.ErrorContext(ctx, "a queue message may be delivered again after a restart", "messageId", m.ID, "error", err)
			}
		})
	}
}

func (q *Queue) start(ctx context.Context) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running {
		return errors.New("queue: Run was called while it was running")
	}
	q.waiting = nil
	for item, err := range q.table.Query(ctx, table.Query{Partition: pendingPartition}) {
		var m message
		if err == nil {
			err = json.Unmarshal(item.Data, &m)
		}
		if err != nil {
			return fmt.Errorf("queue: read stored messages: %w", err)
		}
		q.schedule(m)
	}
	q.running = true
	return nil
}

func (q *Queue) stop() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running, q.waiting = false, nil
}

// schedule needs q.mu.
func (q *Queue) schedule(m message) {
	at, _ := slices.BinarySearchFunc(q.waiting, m.Due, func(other message, due time.Time) int {
		if other.Due.After(due) {
			return 1
		}
		return -1
	})
	q.waiting = slices.Insert(q.waiting, at, m)
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// next waits until a message is due, or ctx ends.
func (q *Queue) next(ctx context.Context) (message, bool) {
	for ctx.Err() == nil {
		var due <-chan time.Time
		q.mu.Lock()
		if len(q.waiting) > 0 {
			m := q.waiting[0]
			wait := m.Due.Sub(q.now())
			if wait <= 0 {
				q.waiting = q.waiting[1:]
				q.mu.Unlock()
				return m, true
			}
			due = time.After(wait)
		}
		q.mu.Unlock()
		select {
		case <-due:
		case <-q.wake:
		case <-ctx.Done():
		}
	}
	return message{}, false
}

// deliver runs h and records the outcome.
func (q *Queue) deliver(ctx context.Context, h queue.Handler, m message) error {
	failure := h.Deliver(ctx, []byte(m.Body))
	if failure != nil && ctx.Err() != nil {
		return nil // Stopping is not the message's fault: the next Run has it.
	}
	ctx = context.WithoutCancel(ctx)
	if failure != nil {
		if m.Failures++; m.Failures < maxAttempts {
			slog.WarnContext(ctx, "a queue message failed and will be delivered again", "messageId", m.ID, "error", failure)
			m.Due = q.now().Add(firstBackoff << (m.Failures - 1))
			q.mu.Lock()
			defer q.mu.Unlock()
			q.schedule(m)
			return q.store(ctx, pendingPartition, m)
		}
		slog.ErrorContext(ctx, "a queue message was set aside", "messageId", m.ID, "attempts", m.Failures, "error", failure)
		if err := q.store(ctx, deadPartition, m); err != nil {
			return err
		}
	}
	return q.table.Delete(ctx, table.Key{Partition: pendingPartition, Sort: m.ID}, table.AnyVersion)
}

func (q *Queue) store(ctx context.Context, partition string, m message) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	_, err = q.table.Put(ctx, table.Item{
		Partition: partition, Sort: m.ID,
		Version: table.AnyVersion,
		Format:  format,
		Expires: m.Due.Add(retention),
		Data:    data,
	})
	return err
}
