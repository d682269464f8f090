// Package tabletest checks implementations of [table.Table] with [Contract], and
// measures their use with [Meter].
package tabletest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/platform/table"
)

// Contract tests the behaviour that a2agate needs of a table. Each call of open
// must return an empty table that reads the time from now, and whose index does
// not lag.
func Contract(t *testing.T, open func(t *testing.T, now func() time.Time) table.Table) {
	t.Helper()
	for name, test := range map[string]func(*fixture){
		"items come back as stored":          roundTrip,
		"several items are read at once":     batches,
		"writes are conditional":             conditions,
		"expired items are absent":           expiry,
		"queries keep to range and order":    ranges,
		"the index follows its items":        index,
		"a query's loop may write":           writeInLoop,
		"one concurrent writer wins":         oneWinner,
		"counters sum and are not items":     counters,
		"DynamoDB's limits hold":             limits,
		"a cancelled context writes nothing": cancelled,
	} {
		t.Run(name, func(t *testing.T) {
			f := &fixture{T: t, now: time.Unix(4_000_000_000, 0).UTC()}
			f.table = open(t, func() time.Time { return f.now })
			test(f)
		})
	}
}

type fixture struct {
	*testing.T
	table table.Table
	now   time.Time
}

func item(sort string) table.Item {
	return table.Item{Partition: "p", Sort: sort, Format: 1}
}

func (f *fixture) put(item table.Item) table.Item {
	f.Helper()
	var err error
	if item.Version, err = f.table.Put(f.Context(), item); err != nil {
		f.Fatalf("Put: %v", err)
	}
	return item
}

func (f *fixture) is(what string, got, want error) {
	f.Helper()
	if !errors.Is(got, want) {
		f.Errorf("%s: error is %v, want %v", what, got, want)
	}
}

func (f *fixture) getErr(key table.Key) error {
	_, err := f.table.Get(f.Context(), key)
	return err
}

func (f *fixture) putErr(item table.Item, version table.Version) error {
	item.Version = version
	_, err := f.table.Put(f.Context(), item)
	return err
}

// lists checks the sort keys of the items that query yields.
func (f *fixture) lists(query table.Query, want ...string) (items []table.Item) {
	f.Helper()
	var got []string
	for item, err := range f.table.Query(f.Context(), query) {
		f.is("Query", err, nil)
		items, got = append(items, item), append(got, item.Sort)
	}
	if !slices.Equal(got, want) {
		f.Fatalf("Query(%+v) = %q, want %q", query, got, want)
	}
	return items
}

func (f *fixture) counts(partition, from string, want int) {
	f.Helper()
	if got, err := f.table.Count(f.Context(), partition, from); got != want || err != nil {
		f.Errorf("Count(%q, %q) = %d, %v; want %d", partition, from, got, err, want)
	}
}

func roundTrip(f *fixture) {
	want := item("é")
	f.is("Get before Put", f.getErr(want.Key), table.ErrNotFound)
	for _, size := range []int{1, 190_000, 64_000, 500} {
		want.Format, want.Expires = 2, f.now.Add(time.Hour+time.Millisecond)
		want.Index = table.Key{Partition: "list", Sort: "1"}
		want.Data, want.Summary = bytes.Repeat([]byte{0xff}, size), []byte{0, 1}
		want = f.put(want)
		clear(want.Data)
		want.Data, want.Expires = bytes.Repeat([]byte{0xff}, size), f.now.Add(time.Hour)
		for range 2 {
			got, err := f.table.Get(f.Context(), want.Key)
			if err != nil || !reflect.DeepEqual(got, want) {
				f.Fatalf("Get of %d bytes differs from what was stored (error %v)", size, err)
			}
			clear(got.Data)
		}
	}
	bare := f.put(item("bare"))
	if got := f.lists(table.Query{Partition: "p"}, "bare", "é"); !reflect.DeepEqual(got, []table.Item{bare, want}) {
		f.Error("Query differs from what was stored")
	}
}

func conditions(f *fixture) {
	first := f.put(item("a"))
	f.is("create twice", f.putErr(first, table.Absent), table.ErrConflict)
	second := f.put(first)
	f.is("stale Put", f.putErr(first, first.Version), table.ErrConflict)
	f.is("stale Delete", f.table.Delete(f.Context(), first.Key, first.Version), table.ErrConflict)
	f.is("Delete as absent", f.table.Delete(f.Context(), first.Key, table.Absent), table.ErrConflict)
	f.is("Delete", f.table.Delete(f.Context(), first.Key, second.Version), nil)
	f.is("Get after Delete", f.getErr(first.Key), table.ErrNotFound)
	f.is("Put after Delete", f.putErr(first, second.Version), table.ErrConflict)
	f.is("second Delete", f.table.Delete(f.Context(), first.Key, second.Version), table.ErrConflict)
	for range 2 {
		f.is("unconditional Put", f.putErr(first, table.AnyVersion), nil)
	}
	for range 2 {
		f.is("unconditional Delete", f.table.Delete(f.Context(), first.Key, table.AnyVersion), nil)
	}
	f.lists(table.Query{Partition: "p"})
}

func expiry(f *fixture) {
	brief := item("a")
	brief.Expires, brief.Index = f.now.Add(time.Minute), table.Key{Partition: "list", Sort: "1"}
	brief = f.put(brief)
	f.put(item("b"))
	f.now = brief.Expires.Add(-time.Millisecond)
	f.is("create just before expiry", f.putErr(brief, table.Absent), table.ErrConflict)
	brief = f.put(brief)
	f.counts("list", "", 1)
	f.now = brief.Expires
	f.counts("list", "", 0)
	f.is("Get", f.getErr(brief.Key), table.ErrNotFound)
	f.is("Put", f.putErr(brief, brief.Version), table.ErrConflict)
	f.is("Delete", f.table.Delete(f.Context(), brief.Key, brief.Version), table.ErrConflict)
	f.lists(table.Query{Partition: "p", PageSize: 1}, "b")
	f.lists(table.Query{Partition: "list", Index: true})
	f.put(item("a"))
	f.lists(table.Query{Partition: "p"}, "a", "b")
	f.lists(table.Query{Partition: "list", Index: true})
}

func ranges(f *fixture) {
	all := []string{"b", "b\x00", "bb", "d", "f", "é"}
	for _, sort := range all {
		for _, partition := range []string{"o", "p", "pb"} {
			key := table.Key{Partition: partition, Sort: sort}
			f.put(table.Item{Key: key, Index: key, Format: 1})
		}
	}
	for _, bounds := range [][2]string{{"", ""}, {"bb", ""}, {"c", ""}, {"", "d"}, {"", "b\x00"}, {"b", "f"}, {"c", "e"}, {"d", "d"}, {"f", "b"}} {
		from, before := bounds[0], bounds[1]
		want := slices.DeleteFunc(slices.Clone(all), func(s string) bool { return s < from || before != "" && s >= before })
		if before == "" {
			f.counts("p", from, len(want))
		}
		for _, descending := range []bool{false, true} {
			for _, size := range []int{0, 2} {
				f.lists(table.Query{Partition: "p", From: from, Before: before, Descending: descending, PageSize: size}, want...)
				f.lists(table.Query{Partition: "pb", From: from, Before: before, Descending: descending, PageSize: size, Index: true}, want...)
			}
			slices.Reverse(want)
		}
	}
}

func index(f *fixture) {
	listing := table.Query{Partition: "list", Index: true}
	a, b := item("a"), item("b")
	a.Index, b.Index = table.Key{Partition: "list", Sort: "1"}, table.Key{Partition: "list", Sort: "2"}
	a.Data, a.Summary, a.Expires = []byte("data"), []byte("summary"), f.now.Add(time.Hour)
	a, b = f.put(a), f.put(b)
	want := a
	want.Data, want.Version = nil, table.Absent
	if got := f.lists(listing, "a", "b")[0]; !reflect.DeepEqual(got, want) {
		f.Errorf("the index holds %+v, want %+v", got, want)
	}
	a.Index.Sort = "3"
	a = f.put(a)
	f.lists(listing, "b", "a")
	a.Index = b.Index
	a = f.put(a)
	f.is("Delete", f.table.Delete(f.Context(), b.Key, b.Version), nil)
	f.lists(listing, "a")
	a.Index = table.Key{}
	f.put(a)
	f.lists(listing)
}

func writeInLoop(f *fixture) {
	for i := range 6 {
		large := item(fmt.Sprint(i))
		large.Data = make([]byte, 220_000) // together more than a page
		f.put(large)
	}
	for item, err := range f.table.Query(f.Context(), table.Query{Partition: "p"}) {
		f.is("Query", err, nil)
		f.put(table.Item{Partition: "copy", Sort: item.Sort, Format: 1})
	}
	f.lists(table.Query{Partition: "copy"}, "0", "1", "2", "3", "4", "5")
	for _, err := range f.table.Query(f.Context(), table.Query{Partition: "copy", PageSize: 2}) {
		f.is("Query", err, nil)
		break // The runtime panics if the iterator goes on.
	}
}

func oneWinner(f *fixture) {
	var wins atomic.Int32
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() {
			if err := f.putErr(item("a"), table.Absent); err != nil {
				f.is("losing Put", err, table.ErrConflict)
			} else {
				wins.Add(1)
			}
		})
	}
	writers.Wait()
	if wins.Load() != 1 {
		f.Errorf("%d writers won, want 1", wins.Load())
	}
}

func counters(f *fixture) {
	key := item("n").Key
	for _, step := range [][2]int64{{2, 2}, {0, 2}, {-5, -3}} {
		if sum, err := f.table.Add(f.Context(), key, step[0], f.now.Add(time.Hour)); err != nil || sum != step[1] {
			f.Errorf("Add(%d) = %d, %v, want %d", step[0], sum, err, step[1])
		}
	}
	f.is("Get", f.getErr(key), table.ErrNotFound)
	f.lists(table.Query{Partition: "p"})
}

func limits(f *fixture) {
	largest := table.Item{
		Format: 1, Partition: strings.Repeat("p", table.MaxPartitionSize), Sort: strings.Repeat("s", table.MaxSortSize),
	}
	largest.Data = make([]byte, table.MaxItemSize-largest.Size())
	f.put(largest)
	largest.Summary = []byte{1}
	f.is("oversize item", f.putErr(largest, table.AnyVersion), table.ErrInvalid)
	f.is("no format", f.putErr(table.Item{Key: item("a").Key}, table.Absent), table.ErrInvalid)
	for name, key := range map[string]table.Key{
		"no partition":   {Sort: "s"},
		"no sort key":    {Partition: "p"},
		"long partition": {Partition: largest.Partition + "p", Sort: "s"},
		"long sort key":  {Partition: "p", Sort: largest.Sort + "s"},
		"not UTF-8":      {Partition: "p", Sort: "\xff"},
	} {
		f.is("Get: "+name, f.getErr(key), table.ErrInvalid)
		f.is("Put: "+name, f.putErr(table.Item{Key: key, Format: 1}, table.Absent), table.ErrInvalid)
		f.is("index: "+name, f.putErr(table.Item{Key: item("a").Key, Index: key, Format: 1}, table.Absent), table.ErrInvalid)
		f.is("Delete: "+name, f.table.Delete(f.Context(), key, table.AnyVersion), table.ErrInvalid)
		_, err := f.table.Add(f.Context(), key, 1, f.now.Add(time.Hour))
		f.is("Add: "+name, err, table.ErrInvalid)
	}
	var err error
	for _, failure := range f.table.Query(f.Context(), table.Query{}) {
		err = failure
	}
	f.is("Query without a partition", err, table.ErrInvalid)
}

func cancelled(f *fixture) {
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	_, err := f.table.Put(ctx, item("a"))
	f.is("Put", err, context.Canceled)
	f.lists(table.Query{Partition: "p"})
}

func batches(f *fixture) {
	lapsed := item("lapsed")
	lapsed.Expires = f.now.Add(time.Second)
	want := []table.Item{f.put(item("a")), f.put(item("b"))}
	f.put(lapsed)
	f.now = lapsed.Expires
	got, err := f.table.GetAll(f.Context(), []table.Key{want[1].Key, item("none").Key, lapsed.Key, want[0].Key})
	slices.SortFunc(got, func(a, b table.Item) int { return strings.Compare(a.Sort, b.Sort) })
	if err != nil || !reflect.DeepEqual(got, want) {
		f.Errorf("GetAll = %v, %v; want %v", got, err, want)
	}
	_, err = f.table.GetAll(f.Context(), []table.Key{want[0].Key, want[0].Key})
	f.is("GetAll of one key twice", err, table.ErrInvalid)
}
