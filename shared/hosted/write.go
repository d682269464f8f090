package hosted

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/platform/table"
)

const (
	// maxInline is the largest batch that may stay in the table. A head holds two at most.
	maxInline = 96 << 10
	// maxTail is the longest tail of a head that will be written again and again.
	maxTail = 2 << 10
	// maxOpening is the longest that is worth writing again, to start a skill a round trip sooner.
	maxOpening = 8 << 10
	// maxTaskBytes bounds a task's log, as a task is read into memory whole.
	maxTaskBytes = 32 << 20

	// A write is tried again after this many failures of the store, on top of the
	// store's own retries. A runner has work to lose, so it holds out longer.
	requestRetries = 1
	runnerRetries  = 10
	maxConflicts   = 30
)

// errUnchanged, from a change, ends an update without a write.
var errUnchanged = errors.New("nothing to write")

// A change edits a copy of a task's head, and returns the entries to add, if any.
// It runs again whenever somebody else has written first.
type change func(next *head) (*batch, error)

// update commits a change exactly once, and leaves t at the result.
func (t *task) update(ctx context.Context, retries int, apply change) error {
	write, failures := nonce(), 0
	for range maxConflicts {
		next := t.head
		if next.Run != nil {
			next.Run = new(*next.Run)
			next.Run.Unlisted = false
		}
		added, err := apply(&next)
		if errors.Is(err, errUnchanged) {
			return nil
		} else if err != nil {
			return err
		}
		if err = t.commit(ctx, next, added, write); err == nil {
			return nil
		}
		// Whatever went wrong, only the stored head can say where things stand.
		for reloaded := false; !reloaded; reloaded = err == nil {
			if !errors.Is(err, table.ErrConflict) {
				if failures++; failures > retries+1 || ctx.Err() != nil {
					return err
				}
				pause(ctx, 5*time.Millisecond<<failures)
			}
			err = t.load(ctx)
		}
		if t.Write == write {
			return nil
		}
	}
	return fmt.Errorf("task %s kept changing while it was being written", t.id)
}

// commit makes one attempt at writing a head, and before it whatever it leads to.
func (t *task) commit(ctx context.Context, next head, added *batch, write string) (err error) {
	var frames []byte
	if added != nil && len(added.entries) > 0 {
		next.advance(added, write)
		if frames, err = t.storedFrames(ctx, added); err != nil {
			return err
		}
		if len(next.Push) > 0 {
			if err := t.enqueue(ctx, job{Kind: pushJob, Task: t.id, Seq: next.Seq}, 0); err != nil {
				return err
			}
		}
	}

	// A short task is just its head: the first write and the last take no page. But
	// a large message takes one before a slow skill, so that it is paid for only once.
	size, pages, tail := len(t.tail)+len(frames), t.pages, t.tail
	opens := t.version == table.Absent && next.Run != nil && (next.Run.Unlisted || size <= maxOpening)
	if size > maxTail && !opens && !next.State.Terminal() {
		page := table.Item{Key: t.key(t.id, pageKey(next.Seq)+nonce()), Version: table.AnyVersion, Format: logFormat, Expires: t.expires}
		page.Data, tail = itemData(linkFrame, []byte(next.Page), tail, frames)
		if _, err := t.opts.Table.Put(ctx, page); err != nil {
			return fmt.Errorf("writing a task's events: %w", err)
		}
		next.Page, pages, tail, frames = page.Sort, append(slices.Clip(pages), tail), nil, nil
	}

	encoded, err := json.Marshal(&next)
	if err != nil {
		return err
	}
	data, tail := itemData(headFrame, encoded, tail, frames)
	version, err := t.opts.Table.Put(ctx, t.headItem(&next, data))
	if errors.Is(err, table.ErrConflict) && next.Page != t.Page {
		t.dropPage(ctx, next.Page)
	}
	if err != nil {
		return fmt.Errorf("writing a task: %w", err)
	}
	t.head, t.version, t.pages, t.tail = next, version, pages, tail
	return nil
}

// itemData returns a first frame followed by those of tail and added, and where those two are in it.
func itemData(kind byte, first, tail, added []byte) (data, others []byte) {
	data = bytes.Join([][]byte{appendTextFrame(nil, kind, first), tail, added}, nil)
	return data, data[frameHeader+len(first):]
}

// advance accounts for new entries. A status among them sets the task's state.
func (h *head) advance(added *batch, write string) {
	h.Seq, h.Bytes, h.Write = h.Seq+len(added.entries), h.Bytes+added.size(), write
	for _, e := range added.entries {
		switch update := e.event.(type) {
		case *a2a.StatusUpdate:
			h.State, h.Time, h.Says = update.Status.State, update.Status.Time.UnixMicro(), update.Status.Message != nil
		case *a2a.ArtifactUpdate:
			h.Artifacts = true
		}
		if e.turn != nil {
			h.Turns++
		}
	}
	if h.State.Terminal() {
		h.Params = nil
	}
	if h.State.Settled() {
		h.Run = nil
	}
	if h.State != a2a.AuthRequired {
		h.Hold = nil
	}
}

// storedFrames returns what the table holds of a batch: all of it, or the name of a blob.
func (t *task) storedFrames(ctx context.Context, added *batch) ([]byte, error) {
	switch {
	case added.stored != nil:
	case len(added.frames) <= t.opts.MaxInline:
		added.stored = compress(added.frames)
	default:
		name := nonce()
		place, err := t.opts.Blobs.Put(ctx, t.blobKey(name), added.frames)
		if err != nil {
			return nil, fmt.Errorf("writing a task's payload: %w", err)
		} else if place != "" {
			name += " " + place
		}
		added.stored = appendTextFrame(nil, blobFrame, append(binary.BigEndian.AppendUint32(nil, uint32(len(added.entries))), name...))
	}
	return added.stored, nil
}

func (t *task) headItem(h *head, data []byte) table.Item {
	item := table.Item{Key: t.key(t.id, headSort), Version: t.version, Format: logFormat, Expires: t.expires, Data: data}
	if !h.Direct && h.FollowUp == "" && (h.Run == nil || !h.Run.Unlisted) {
		listing := backend.Listing{
			Agent: t.agent.ID, Owner: h.Owner, TaskID: t.id, ContextID: h.Context,
			State: h.State, Time: time.UnixMicro(h.Time), FailsAt: h.failsAt(), Bytes: h.Bytes,
		}
		if h.Says {
			listing.BareBytes = h.Bytes
		}
		item.Index, item.Summary = listing.Index()
	}
	return item
}

// settle ends a task whose lease has run out. A reader stores that before it
// reports it, or a runner that was only slow could still complete the task.
func (t *task) settle(ctx context.Context) error {
	lapsed := func(h *head) bool { return h.Run != nil && !t.now().Before(h.failsAt()) }
	if !lapsed(&t.head) {
		return nil
	}
	return t.update(ctx, requestRetries, func(next *head) (*batch, error) {
		switch {
		case !lapsed(next):
			return nil, errUnchanged
		case next.Run.Stop:
			return new(batch).add(t.status(a2a.Canceled, "")), nil
		case next.State == a2a.Submitted:
			return new(batch).add(t.status(a2a.Failed, "The task waited too long for a worker, and never started.")), nil
		default:
			return new(batch).add(t.status(a2a.Failed, "The instance that was running the task stopped before it finished.")), nil
		}
	})
}

// status returns the entry for a new state, with a message unless text is empty.
func (b *Backend) status(state a2a.State, text string) entry {
	if text == "" {
		return statusEntry(state, b.now(), nil)
	}
	return statusEntry(state, b.now(), agentMessage(a2a.Text(text)))
}

// pause waits, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
