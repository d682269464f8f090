package memtable_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/memtable"
	"github.com/a2agate/a2agate/shared/platform/table/tabletest"
)

func TestContract(t *testing.T) {
	tabletest.Contract(t, func(_ *testing.T, now func() time.Time) table.Table { return memtable.New(now) })
}

func TestWritesDeleteExpiredItems(t *testing.T) {
	start := time.Unix(1_800_000_000, 0)
	now := start
	items := memtable.New(func() time.Time { return now })
	for i := range 5000 {
		now = now.Add(time.Second)
		key := table.Key{Partition: "p", Sort: fmt.Sprint(i)}
		if _, err := items.Put(t.Context(), table.Item{Key: key, Index: key, Format: 1, Expires: now.Add(100 * time.Second)}); err != nil {
			t.Fatal(err)
		}
	}
	now = start // Whatever is still stored comes back to life.
	for _, index := range []bool{false, true} {
		kept := 0
		for _, err := range items.Query(t.Context(), table.Query{Partition: "p", Index: index}) {
			if err != nil {
				t.Fatal(err)
			}
			kept++
		}
		if kept < 100 || kept > 300 {
			t.Errorf("index %v: %d items are kept for 100 live ones", index, kept)
		}
	}
}
