package tabletest

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/a2agate/a2agate/shared/platform/table"
)

// Usage is what a run of calls would cost on DynamoDB.
type Usage struct {
	// Calls counts requests. Each page of a query is one.
	Calls int
	// RoundTrips is the longest chain of requests of which each started after
	// the one before had finished.
	RoundTrips int
	// ReadUnits and WriteUnits are request units, the index's included.
	ReadUnits, WriteUnits float64
}

// A Meter is a [table.Table] that measures the use of another: &Meter{Table: t}.
// To price a write it also reads the item that is replaced.
type Meter struct {
	Table table.Table
	// Delay is added to each request, so that requests made together do overlap.
	// In a testing/synctest bubble any delay makes the count exact, at no cost.
	Delay time.Duration

	mu    sync.Mutex
	usage Usage
}

// Take returns the usage since the last Take. No call may be in progress.
func (m *Meter) Take() Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	usage := m.usage
	m.usage = Usage{}
	return usage
}

// request starts a request, and returns the function that ends it.
func (m *Meter) request() (finish func()) {
	m.mu.Lock()
	m.usage.Calls++
	depth := m.usage.RoundTrips + 1
	m.mu.Unlock()
	time.Sleep(m.Delay)
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.usage.RoundTrips = max(m.usage.RoundTrips, depth)
	}
}

func (m *Meter) charge(read, write float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.usage.ReadUnits += read
	m.usage.WriteUnits += write
}

// Get implements [table.Table].
func (m *Meter) Get(ctx context.Context, key table.Key) (table.Item, error) {
	defer m.request()()
	item, err := m.Table.Get(ctx, key)
	m.charge(units(item.Size(), readUnit), 0)
	return item, err
}

// GetAll implements [table.Table].
func (m *Meter) GetAll(ctx context.Context, keys []table.Key) ([]table.Item, error) {
	defer m.request()()
	items, err := m.Table.GetAll(ctx, keys)
	m.charge(float64(len(keys)-len(items)), 0)
	for _, item := range items {
		m.charge(units(item.Size(), readUnit), 0)
	}
	return items, err
}

// Put implements [table.Table].
func (m *Meter) Put(ctx context.Context, item table.Item) (table.Version, error) {
	defer m.request()()
	old, _ := m.Table.Get(ctx, item.Key)
	version, err := m.Table.Put(ctx, item)
	m.charge(0, writeUnits(old, item, err == nil))
	return version, err
}

// Delete implements [table.Table].
func (m *Meter) Delete(ctx context.Context, key table.Key, version table.Version) error {
	defer m.request()()
	old, _ := m.Table.Get(ctx, key)
	err := m.Table.Delete(ctx, key, version)
	m.charge(0, writeUnits(old, table.Item{}, err == nil))
	return err
}

// Add implements [table.Table].
func (m *Meter) Add(ctx context.Context, key table.Key, delta int64, expires time.Time) (int64, error) {
	defer m.request()()
	m.charge(0, units(table.Item{Key: key}.Size(), writeUnit))
	return m.Table.Add(ctx, key, delta, expires)
}

// Query implements [table.Table]. A page is paid for whole, however little of
// it the loop uses.
func (m *Meter) Query(ctx context.Context, query table.Query) iter.Seq2[table.Item, error] {
	return func(yield func(table.Item, error) bool) {
		next, stop := iter.Pull2(m.Table.Query(ctx, query))
		defer stop()
		for more := true; more; {
			var page []table.Item
			var err error
			page, more, err = m.page(query, next)
			for _, item := range page {
				if !yield(item, nil) {
					return
				}
			}
			if err != nil {
				yield(table.Item{}, err)
			}
		}
	}
}

// Count implements [table.Table]. It costs what the query would.
func (m *Meter) Count(ctx context.Context, partition, from string) (count int, _ error) {
	for _, err := range m.Query(ctx, table.Query{Partition: partition, From: from, Index: true}) {
		if err != nil {
			return 0, err
		}
		count++
	}
	return count, nil
}

func (m *Meter) page(query table.Query, next func() (table.Item, error, bool)) (page []table.Item, more bool, _ error) {
	defer m.request()()
	price, size := 1.0, 0
	if query.Index {
		price = 0.5 // eventually consistent
	}
	defer func() { m.charge(price*units(size, readUnit), 0) }()
	for size < pageBytes && (query.PageSize <= 0 || len(page) < query.PageSize) {
		item, err, ok := next()
		if !ok || err != nil {
			return page, false, err
		}
		page, size = append(page, item), size+item.Size()
	}
	return page, true, nil
}

const (
	readUnit  = 4 << 10
	writeUnit = 1 << 10
	pageBytes = 1 << 20
)

func units(size, unit int) float64 { return float64(max(1, (size+unit-1)/unit)) }

func writeUnits(old, item table.Item, applied bool) float64 {
	total := units(max(old.Size(), item.Size()), writeUnit)
	if !applied {
		return total
	}
	if old.Index != item.Index {
		return total + indexUnits(old) + indexUnits(item)
	}
	if string(old.Summary) != string(item.Summary) || old.Format != item.Format || old.Expires.Unix() != item.Expires.Unix() {
		return total + max(indexUnits(old), indexUnits(item))
	}
	return total
}

func indexUnits(item table.Item) float64 {
	if item.Index == (table.Key{}) {
		return 0
	}
	return units(item.Size()-len(item.Data), writeUnit)
}
