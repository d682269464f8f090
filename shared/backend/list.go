package backend

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
)

const (
	defaultPageSize = 50
	// pageBytes ends a page early, so that a list of large tasks fits in memory.
	pageBytes = 8 << 20
	// fetchers is how many of a page's tasks are read at once.
	fetchers = 25

	timeDigits   = 16
	contextBytes = 12
	summaryBytes = 3 + 8 + contextBytes
)

// A Listing is a task's entry in its owner's list.
type Listing struct {
	Agent     string
	Owner     identity.Owner
	TaskID    string
	ContextID string
	State     a2a.State
	Time      time.Time
	// FailsAt, unless zero, is when the task counts as failed if nothing changes.
	FailsAt time.Time
	// Bytes is what reading the task takes, and BareBytes the same without its
	// history and artifacts.
	Bytes, BareBytes int
}

// Index returns the Index and Summary for the task's item. Anonymous callers'
// tasks get none.
func (l Listing) Index() (table.Key, []byte) {
	if l.Owner == identity.AnonymousOwner {
		return table.Key{}, nil
	}
	// Sizes are kept as powers of two, so a growing task seldom rewrites its entry.
	summary := append(make([]byte, 0, summaryBytes), byte(l.State), byte(bits.Len(uint(l.Bytes))), byte(bits.Len(uint(l.BareBytes))))
	summary = binary.BigEndian.AppendUint64(summary, uint64(max(l.FailsAt.UnixMilli(), 0)))
	summary = append(summary, contextDigest(l.ContextID)...)
	return table.Key{Partition: listPartition(l.Agent, l.Owner), Sort: timeKey(l.Time) + l.TaskID}, summary
}

func listPartition(agent string, owner identity.Owner) string {
	return "run#list#" + agent + "#" + string(owner)
}

func timeKey(t time.Time) string {
	return fmt.Sprintf("%0*d", timeDigits, min(max(t.UnixMicro(), 0), 1e16-1))
}

func contextDigest(contextID string) []byte {
	sum := identity.Digest(contextID)
	return sum[:contextBytes]
}

// An Index is the part of a [table.Table] that lists read.
type Index interface {
	Query(ctx context.Context, query table.Query) iter.Seq2[table.Item, error]
	Count(ctx context.Context, partition, from string) (int, error)
}

// A Lister answers ListTasks from the index.
type Lister struct {
	Index Index
	Agent string
	Now   func() time.Time
	// Fetch reads a task of the page, and checks its owner, as the index may lag.
	// It returns nil to leave the task out.
	Fetch func(ctx context.Context, call *Call, taskID string) (*a2a.Task, error)
}

// Bare reports whether a list needs neither history nor artifacts.
func (c *Call) Bare() bool {
	return c.Op == a2a.ListTasks && !c.IncludeArtifacts && c.HistoryLength != nil && *c.HistoryLength == 0
}

// List returns a page of the caller's tasks, latest status first.
func (l Lister) List(ctx context.Context, call *Call) (*a2a.TaskList, error) {
	list := &a2a.TaskList{PageSize: cmp.Or(call.PageSize, defaultPageSize)}
	query := table.Query{Partition: listPartition(l.Agent, call.Owner), Index: true, Descending: true}
	if !call.Filter.Since.IsZero() {
		query.From = timeKey(call.Filter.Since)
	}
	ids, next, err := l.page(ctx, call, query, list)
	if err != nil {
		return nil, err
	}
	list.Tasks = make([]*a2a.Task, len(ids))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fetchers + 1)
	if call.PageToken == "" && next != "" && !call.sifts() {
		group.Go(func() error {
			count, err := l.Index.Count(ctx, query.Partition, query.From)
			list.TotalSize = max(list.TotalSize, count) // some may have gone since the page was read
			return err
		})
	}
	for i, id := range ids {
		group.Go(func() (err error) {
			list.Tasks[i], err = l.Fetch(ctx, call, id)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if next != "" {
		list.NextPageToken = l.cursor(call, append(binary.BigEndian.AppendUint32(nil, uint32(list.TotalSize)), next...))
	}
	list.Tasks = slices.DeleteFunc(list.Tasks, func(task *a2a.Task) bool { return task == nil })
	slices.SortStableFunc(list.Tasks, func(a, b *a2a.Task) int {
		return cmp.Compare(b.Status.Time.UnixMilli(), a.Status.Time.UnixMilli())
	})
	for _, task := range list.Tasks {
		task.KeepHistory(call.HistoryLength)
		if !call.IncludeArtifacts {
			task.Artifacts = nil
		} else if task.Artifacts == nil {
			task.Artifacts = []a2a.Artifact{}
		}
	}
	return list, nil
}

// sifts reports whether a list has a filter that only a reading of each entry can apply.
func (c *Call) sifts() bool { return c.Filter.State != a2a.Unspecified || c.Filter.ContextID != "" }

// page picks the page's tasks, and returns where the next begins if there are more. It
// sets list's total: the cursor's, or else as many tasks as it came upon.
func (l Lister) page(ctx context.Context, call *Call, query table.Query, list *a2a.TaskList) (ids []string, next string, err error) {
	first := call.PageToken == ""
	if !first {
		if query.Before, list.TotalSize, err = l.readCursor(call); err != nil || query.Before <= query.From {
			return nil, "", err
		}
	}
	if !call.sifts() {
		query.PageSize = list.PageSize + 1
	}

	var last string
	wanted, weight := l.filter(call), 0
	for item, err := range l.Index.Query(ctx, query) {
		if err != nil {
			return nil, "", err
		}
		if len(item.Summary) != summaryBytes {
			return nil, "", fmt.Errorf("the list entry %q has an unknown format", item.Index.Sort)
		}
		if !wanted(item.Summary) {
			continue
		}
		if first {
			list.TotalSize++
		}
		if call.Bare() {
			weight += 1 << item.Summary[2]
		} else {
			weight += 1 << item.Summary[1]
		}
		if len(ids) == 0 || len(ids) < list.PageSize && weight <= pageBytes {
			ids, last = append(ids, item.Index.Sort[timeDigits:]), item.Index.Sort
		} else if next = last; !first || !call.sifts() {
			break
		}
	}
	return ids, next, nil
}

func (l Lister) filter(call *Call) func(summary []byte) bool {
	now, conversation := l.Now().UnixMilli(), contextDigest(call.Filter.ContextID)
	return func(summary []byte) bool {
		state := a2a.State(summary[0])
		if failsAt := int64(binary.BigEndian.Uint64(summary[3:])); failsAt != 0 && failsAt <= now {
			state = a2a.Failed
		}
		return (call.Filter.State == a2a.Unspecified || call.Filter.State == state) &&
			(call.Filter.ContextID == "" || bytes.Equal(summary[11:], conversation))
	}
}

const checkBytes = 6

// cursor seals a total and a position with a checksum that catches a damaged or
// misplaced token. It needs no secret: a position only ever applies to the
// caller's own list, and need not name a task that still exists.
func (l Lister) cursor(call *Call, payload []byte) string {
	sum := identity.Digest(l.Agent, string(call.Owner), call.Filter.ContextID, strconv.Itoa(int(call.Filter.State)), string(payload))
	return base64.RawURLEncoding.EncodeToString(append(sum[:checkBytes], payload...))
}

func (l Lister) readCursor(call *Call) (before string, total int, err error) {
	token, _ := base64.RawURLEncoding.DecodeString(call.PageToken)
	if len(token) <= checkBytes+4 || len(token) > 1024 || l.cursor(call, token[checkBytes:]) != call.PageToken {
		return "", 0, a2a.Invalid("pageToken", "is not a nextPageToken of this list; keep the filters the same on every page")
	}
	return string(token[checkBytes+4:]), int(binary.BigEndian.Uint32(token[checkBytes:])), nil
}
