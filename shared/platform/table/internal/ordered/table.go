// Package ordered builds a [table.Table] on any ordered map of byte strings.
package ordered

import (
	"cmp"
	"context"
	"encoding/binary"
	"time"

	"github.com/a2agate/a2agate/shared/platform/table"
)

// A Store runs transactions on a [Map]. Updates run one at a time.
type Store interface {
	View(func(Map) error) error
	Update(func(Map) error) error
}

// A Map is sorted by key. Values, given or returned, are valid only until the
// transaction ends. It may keep a key that it is given.
type Map interface {
	// Get returns nil if the key is absent.
	Get(key []byte) []byte
	Put(key, value []byte) error
	Delete(key []byte) error
	// Range yields the entries with from <= key < before. Meanwhile only Get may be called.
	Range(from, before []byte, descending bool, yield func(key, value []byte) bool)
}

// A Table is a [table.Table] in a [Store].
type Table struct {
	store Store
	now   func() time.Time

	// Guarded by Store.Update.
	writes    int
	sweepFrom []byte
	record    []byte // reused, since a large allocation costs more than the copy
}

// New returns the table held in store.
func New(store Store, now func() time.Time) *Table { return &Table{store: store, now: now} }

// Get implements [table.Table].
func (t *Table) Get(ctx context.Context, key table.Key) (table.Item, error) {
	items, err := t.GetAll(ctx, []table.Key{key})
	if err != nil || len(items) == 0 {
		return table.Item{}, cmp.Or(err, table.ErrNotFound)
	}
	return items[0], nil
}

// GetAll implements [table.Table].
func (t *Table) GetAll(ctx context.Context, keys []table.Key) (items []table.Item, err error) {
	if err := ready(ctx, table.CheckKeys(keys)); err != nil {
		return nil, err
	}
	err = t.store.View(func(m Map) error {
		for _, key := range keys {
			stored, version, err := t.load(m, storeKey(itemSpace, key))
			if err != nil {
				return err
			}
			if version != table.Absent {
				items = append(items, detach(stored))
			}
		}
		return nil
	})
	return items, err
}

// Put implements [table.Table].
func (t *Table) Put(ctx context.Context, item table.Item) (table.Version, error) {
	if err := ready(ctx, item.Check()); err != nil {
		return table.Absent, err
	}
	expected := item.Version
	item.Version = table.NewVersion()
	key := storeKey(itemSpace, item.Key)
	err := t.replace(key, expected, func(m Map, old table.Item) error {
		if err := unlist(m, key, old); err != nil {
			return err
		}
		if item.Index != (table.Key{}) {
			listed := item
			listed.Version, listed.Data = table.Absent, nil
			if err := m.Put(indexKey(item.Index, key), appendRecord(nil, listed)); err != nil {
				return err
			}
		}
		t.record = appendRecord(t.record[:0], item)
		return m.Put(key, t.record)
	})
	if err != nil {
		return table.Absent, err
	}
	return item.Version, nil
}

// Delete implements [table.Table].
func (t *Table) Delete(ctx context.Context, key table.Key, version table.Version) error {
	if err := ready(ctx, key.Check()); err != nil {
		return err
	}
	stored := storeKey(itemSpace, key)
	return t.replace(stored, version, func(m Map, old table.Item) error { return remove(m, stored, old) })
}

// Add implements [table.Table].
//
//nolint:gosec // The sum round-trips through uint64.
func (t *Table) Add(ctx context.Context, key table.Key, delta int64, expires time.Time) (int64, error) {
	if err := ready(ctx, key.Check()); err != nil {
		return 0, err
	}
	stored, sum := storeKey(counterSpace, key), delta
	err := t.replace(stored, table.AnyVersion, func(m Map, old table.Item) error {
		if len(old.Data) == 8 {
			sum += int64(binary.BigEndian.Uint64(old.Data))
		}
		return m.Put(stored, appendRecord(nil, table.Item{Expires: expires, Data: binary.BigEndian.AppendUint64(nil, uint64(sum))}))
	})
	if err != nil {
		return 0, err
	}
	return sum, nil
}

// load returns what is stored at key, even if it has expired, and the version
// that conditions see.
func (t *Table) load(m Map, key []byte) (table.Item, table.Version, error) {
	record := m.Get(key)
	if record == nil {
		return table.Item{}, table.Absent, nil
	}
	item, err := decode(record)
	if err != nil || item.Expired(t.now()) {
		return item, table.Absent, err
	}
	return item, item.Version, nil
}

// replace runs write if key is at the expected version.
func (t *Table) replace(key []byte, expected table.Version, write func(m Map, old table.Item) error) error {
	return t.store.Update(func(m Map) error {
		old, version, err := t.load(m, key)
		if err != nil {
			return err
		}
		if expected != table.AnyVersion && expected != version {
			return table.ErrConflict
		}
		if err := write(m, old); err != nil {
			return err
		}
		if t.writes++; t.writes%sweepEvery != 0 {
			return nil
		}
		return t.sweep(m, sweepBatch)
	})
}

func remove(m Map, key []byte, item table.Item) error {
	if err := unlist(m, key, item); err != nil {
		return err
	}
	return m.Delete(key)
}

func unlist(m Map, key []byte, item table.Item) error {
	if item.Index == (table.Key{}) {
		return nil
	}
	return m.Delete(indexKey(item.Index, key))
}

func ready(ctx context.Context, invalid error) error {
	if invalid != nil {
		return invalid
	}
	return ctx.Err()
}
