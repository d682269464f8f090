package hosted

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/platform/blob"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// A task is a stored task as one request last saw it: the head, and the log from
// entry number from on.
type task struct {
	*Backend
	id string
	head
	version table.Version
	expires time.Time

	from  int
	pages [][]byte // oldest first
	tail  []byte
}

func (b *Backend) key(taskID, sort string) table.Key {
	return table.Key{Partition: "run#task#" + b.agent.ID + "#" + taskID, Sort: sort}
}

func pageKey(end int) string { return fmt.Sprintf("%s%010d", pageSort, end) }

// open reads a task whole. It returns [a2a.NoTask] if there is none.
func (b *Backend) open(ctx context.Context, id string) (*task, error) {
	t := &task{Backend: b, id: id}
	if !isID(id, taskVariant) {
		return nil, a2a.NoTask()
	}
	if err := t.load(ctx); err != nil {
		return nil, err
	}
	if !t.exists() {
		return nil, a2a.NoTask()
	}
	return t, nil
}

func (t *task) exists() bool { return t.version != table.Absent && t.FollowUp == "" }

// load reads the task afresh, in one query. The head comes first, so every page
// that it leads to is there to be read.
func (t *task) load(ctx context.Context) error {
	fresh := task{Backend: t.Backend, id: t.id, from: t.from}
	query := table.Query{Partition: t.key(t.id, "").Partition, From: pageKey(t.from + 1), Before: conversationKey, Descending: true}
	var wanted string
	for item, err := range t.opts.Table.Query(ctx, query) {
		if err != nil {
			return fmt.Errorf("reading a task: %w", err)
		}
		switch item.Sort {
		case headSort:
			if fresh.head, fresh.tail, err = parseHead(item); err != nil {
				return err
			}
			fresh.version, fresh.expires, wanted = item.Version, item.Expires, fresh.Page
		case wanted:
			_, link, frames, err := cutFrame(item.Data)
			if err != nil {
				return err
			}
			fresh.pages, wanted = append(fresh.pages, frames), string(link)
		}
		if wanted < query.From {
			break
		}
	}
	if wanted >= query.From {
		return fmt.Errorf("%w: the page %s of %s is missing", errDamaged, wanted, t.id)
	}
	slices.Reverse(fresh.pages)
	*t = fresh
	return nil
}

func parseHead(item table.Item) (h head, tail []byte, err error) {
	if err := checkFormat(item.Format); err != nil {
		return head{}, nil, err
	}
	_, content, tail, err := cutFrame(item.Data)
	if err == nil {
		err = json.Unmarshal(content, &h)
	}
	return h, tail, err
}

// readHead reads a task's head alone; it is the zero head if there is none.
func (b *Backend) readHead(ctx context.Context, id string) (head, error) {
	item, err := b.opts.Table.Get(ctx, b.key(id, headSort))
	if errors.Is(err, table.ErrNotFound) {
		return head{}, nil
	} else if err != nil {
		return head{}, fmt.Errorf("reading a task: %w", err)
	}
	h, _, err := parseHead(item)
	return h, err
}

// skipRead notes that the entries so far are no longer needed.
func (t *task) skipRead() { t.from, t.pages = t.Seq, nil }

// A span is frames that hold count entries, or the blob that does.
type span struct {
	count  int
	frames []byte
	blob   string
}

// entries returns the log from entry number t.from on, with the task's ids in place.
func (t *task) entries(ctx context.Context) ([]entry, error) {
	spans, skip, err := t.spans()
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(8)
	for i := range spans {
		if s := &spans[i]; s.blob != "" {
			group.Go(func() (err error) {
				s.frames, err = t.opts.Blobs.Get(ctx, t.blobKey(s.blob))
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("reading a task's payload: %w", err)
	}

	entries := make([]entry, 0, t.Seq-t.from)
	for _, s := range spans {
		for frames := s.frames; len(frames) > 0; skip-- {
			kind, content, rest, err := cutFrame(frames)
			if err != nil {
				return nil, err
			}
			if frames = rest; skip > 0 {
				continue
			}
			e, err := parseEntry(kind, content)
			if err != nil {
				return nil, err
			}
			entries = append(entries, t.stamp(e))
		}
	}
	return entries, nil
}

// spans returns the spans that hold the entries from t.from on, and how many
// earlier entries the first of them starts with.
func (t *task) spans() (spans []span, skip int, err error) {
	for _, frames := range append(slices.Clip(t.pages), t.tail) {
		for len(frames) > 0 {
			kind, content, rest, err := cutFrame(frames)
			switch {
			case err != nil || kind == blobFrame && len(content) <= 4:
				return nil, 0, errDamaged
			case kind == blobFrame:
				spans = append(spans, span{count: int(binary.BigEndian.Uint32(content)), blob: string(content[4:])})
			default:
				spans = append(spans, span{count: 1, frames: frames[:len(frames)-len(rest)]})
			}
			frames = rest
		}
	}
	first, missing := len(spans), t.Seq-t.from
	for ; missing > 0 && first > 0; missing -= spans[first].count {
		first--
	}
	if missing > 0 {
		return nil, 0, errDamaged
	}
	return spans[first:], -missing, nil
}

func (t *task) blobKey(name string) blob.Key {
	return blob.Key{Name: "tasks/" + t.id + "/" + name, Expires: t.expires}
}

// stamp gives an entry the task's ids, which the log leaves out.
func (t *task) stamp(e entry) entry {
	event := e.event
	if e.turn != nil {
		event = e.turn.message
	}
	a2a.VisitIDs(event, func(taskID, contextID *string) { *taskID, *contextID = t.id, t.Context })
	return e
}
