package hosted

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// shortTask is how many items are read of a task however little history is wanted,
// so that most tasks come whole in one round trip.
const shortTask = 4

// A task is a stored task as one request last saw it: the head, and the end of
// the log. Pages never change, so the rest is read when it is needed.
type task struct {
	*Backend
	id string
	head
	version table.Version
	expires time.Time

	// from is the first entry that a load reads.
	from int
	// older is the sort key of the page before pages, if there is one.
	older string
	pages [][]byte // oldest first
	tail  []byte
}

func (b *Backend) key(taskID, sort string) table.Key {
	return table.Key{Partition: "run#task#" + b.agent.ID + "#" + taskID, Sort: sort}
}

// pageKey gives the number ten digits.
func pageKey(end int) string { return pageSort + strconv.FormatInt(1e10+int64(end), 10)[1:] }

// open reads a task, with as much of its log as historyLength messages are likely
// to take; all of it for nil. It returns [a2a.NoTask] if there is none.
func (b *Backend) open(ctx context.Context, id string, historyLength *int) (*task, error) {
	if !isID(id, taskVariant) {
		return nil, a2a.NoTask()
	}
	t, limit := &task{Backend: b, id: id}, 0
	if historyLength != nil {
		limit = shortTask + min(*historyLength, everything)
	}
	if err := t.loadAtMost(ctx, limit); err != nil {
		return nil, err
	}
	if !t.exists() {
		return nil, a2a.NoTask()
	}
	if t.older != "" {
		t.from = t.Seq
	}
	return t, nil
}

func (t *task) exists() bool { return t.version != table.Absent && t.FollowUp == "" }

// load reads the task afresh, in one query.
func (t *task) load(ctx context.Context) error { return t.loadAtMost(ctx, 0) }

func (t *task) loadAtMost(ctx context.Context, items int) error {
	before := *t
	*t = task{Backend: t.Backend, id: t.id, from: t.from}
	err := t.readBack(ctx, table.Query{From: pageKey(t.from + 1), Before: conversationKey, PageSize: items})
	if err != nil {
		*t = before
	}
	return err
}

// readBack takes in the items that query selects, last first, and stops after its
// PageSize. The head comes first, so every page that it leads to is there to be read.
func (t *task) readBack(ctx context.Context, query table.Query) error {
	query.Partition, query.Descending = t.key(t.id, "").Partition, true
	var pages [][]byte
	older, left := t.older, query.PageSize
	for item, err := range t.opts.Table.Query(ctx, query) {
		if err != nil {
			return fmt.Errorf("reading a task: %w", err)
		}
		switch item.Sort {
		case headSort:
			if t.head, t.tail, err = parseHead(item); err != nil {
				return err
			}
			t.version, t.expires, older = item.Version, item.Expires, t.Page
		case older:
			_, link, frames, err := cutFrame(item.Data)
			if err != nil {
				return err
			}
			pages, older = append(pages, frames), string(link)
		}
		if left--; left == 0 || older < query.From {
			break
		}
	}
	slices.Reverse(pages)
	t.older, t.pages = older, append(pages, t.pages...)
	return nil
}

// reach makes t hold the log from entry number from on. It leaves the head as it is.
func (t *task) reach(ctx context.Context, from int) error {
	first := pageKey(from + 1)
	if t.older < first {
		return nil
	}
	// Sort keys of pages have one length, so this bound takes in t.older and no later one.
	switch err := t.readBack(ctx, table.Query{From: first, Before: t.older + "0"}); {
	case err != nil || t.older < first:
		return err
	case t.now().Unix() >= t.expires.Unix():
		return a2a.NoTask()
	default:
		return fmt.Errorf("%w: the page %s of %s is missing", errDamaged, t.older, t.id)
	}
}

func parseHead(item table.Item) (h head, tail []byte, err error) {
	if err := checkFormat(item.Format, logFormat); err != nil {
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
func (t *task) skipRead() { t.from, t.older, t.pages = t.Seq, t.Page, nil }
