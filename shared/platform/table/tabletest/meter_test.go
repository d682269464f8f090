package tabletest_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/memtable"
	"github.com/a2agate/a2agate/shared/platform/table/tabletest"
)

func TestMeterIsATable(t *testing.T) {
	tabletest.Contract(t, func(_ *testing.T, now func() time.Time) table.Table {
		return &tabletest.Meter{Table: memtable.New(now)}
	})
}

func TestMeterCounts(t *testing.T) {
	type step func(context.Context, table.Table)
	put := func(sort, index string, size int) step {
		return func(ctx context.Context, m table.Table) {
			item := table.Item{Partition: "p", Sort: sort, Version: table.AnyVersion, Format: 1, Data: make([]byte, size)}
			if index != "" {
				item.Index = table.Key{Partition: "p", Sort: index}
			}
			_, _ = m.Put(ctx, item)
		}
	}
	get := func(ctx context.Context, m table.Table) { _, _ = m.Get(ctx, table.Key{Partition: "p", Sort: "a"}) }
	list := func(ctx context.Context, m table.Table) {
		for _, err := range m.Query(ctx, table.Query{Partition: "p", Index: true, PageSize: 2}) {
			if err != nil {
				t.Error(err)
			}
		}
	}
	for name, test := range map[string]struct {
		rounds [][]step
		want   tabletest.Usage
	}{
		"overlapping calls are one trip": {[][]step{{get, get, get}, {get}}, tabletest.Usage{Calls: 4, RoundTrips: 2, ReadUnits: 4}},
		"units follow size":              {[][]step{{put("a", "", 5000)}, {get}, {put("a", "", 1)}}, tabletest.Usage{Calls: 3, RoundTrips: 3, ReadUnits: 2, WriteUnits: 10}},
		"a moved index key costs two":    {[][]step{{put("a", "1", 1)}, {put("a", "1", 2)}, {put("a", "2", 1)}}, tabletest.Usage{Calls: 3, RoundTrips: 3, WriteUnits: 6}},
		"each page is a call":            {[][]step{{put("a", "1", 1), put("b", "2", 1), put("c", "3", 1)}, {list}}, tabletest.Usage{Calls: 5, RoundTrips: 3, ReadUnits: 1, WriteUnits: 6}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				meter := &tabletest.Meter{Table: memtable.New(time.Now), Delay: time.Millisecond}
				for _, round := range test.rounds {
					var calls sync.WaitGroup
					for _, call := range round {
						calls.Go(func() { call(t.Context(), meter) })
					}
					calls.Wait()
				}
				if got := meter.Take(); got != test.want {
					t.Errorf("usage = %+v, want %+v", got, test.want)
				}
			})
		})
	}
}
