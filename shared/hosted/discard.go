package hosted

import (
	"context"
	"errors"
	"fmt"

	"github.com/a2agate/a2agate/shared/platform/table"
)

// A task's first write goes out beside the checks that can only say no, and is
// taken back if one does. Its sender has not heard of it yet, but a list or a retry
// could come upon it, so whoever shows such a task pins it first.

// discardable reports whether the task could still be taken back.
func (h *head) discardable() bool {
	const opening = 2 // the message and its first status
	return h.Run != nil && !h.Run.Pinned && h.Run.Caller == nil && h.Seq == opening
}

// pin keeps the task from being taken back. Afterwards it may turn out not to exist.
func (t *task) pin(ctx context.Context) error {
	return t.update(ctx, requestRetries, func(next *head) (*batch, error) {
		if !next.discardable() {
			return nil, errUnchanged
		}
		next.Run.Pinned = true
		return nil, nil
	})
}

// discard takes the task back. If that fails, or it is pinned, its lease runs out instead.
func (t *task) discard(ctx context.Context) {
	if !t.discardable() {
		return
	}
	switch err := t.opts.Table.Delete(ctx, t.key(t.id, headSort), t.version); {
	case err == nil && t.Page != "":
		t.dropPage(ctx, t.Page)
	case err != nil && !errors.Is(err, table.ErrConflict):
		t.opts.OnError(ctx, fmt.Errorf("discarding a refused task: %w", err))
	}
}

// dropPage deletes a page that no head leads to. It would do no harm, but every
// read of its task would pay for it.
func (t *task) dropPage(ctx context.Context, sort string) {
	if err := t.opts.Table.Delete(ctx, t.key(t.id, sort), table.AnyVersion); err != nil {
		t.opts.OnError(ctx, fmt.Errorf("deleting a page that was not needed: %w", err))
	}
}
