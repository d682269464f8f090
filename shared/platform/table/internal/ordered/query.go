package ordered

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/a2agate/a2agate/shared/platform/table"
)

// Query implements [table.Table]. No transaction is open while the loop runs.
func (t *Table) Query(ctx context.Context, query table.Query) iter.Seq2[table.Item, error] {
	return func(yield func(table.Item, error) bool) {
		invalid := query.Check()
		for p := t.pager(query); !p.done; {
			err := ready(ctx, invalid)
			if err == nil {
				err = t.store.View(p.next)
			}
			if err != nil {
				yield(table.Item{}, err)
				return
			}
			for _, item := range p.items {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

// Count implements [table.Table].
func (t *Table) Count(ctx context.Context, partition, from string) (count int, err error) {
	query := table.Query{Partition: partition, From: from, Index: true}
	if err := ready(ctx, query.Check()); err != nil {
		return 0, err
	}
	p, now := t.pager(query), t.now()
	err = t.store.View(func(m Map) error {
		m.Range(p.from, p.before, false, func(_, record []byte) bool {
			if !expired(record, now) {
				count++
			}
			return true
		})
		return nil
	})
	return count, err
}

// A pager reads a query's items a page at a time.
type pager struct {
	table.Query
	now func() time.Time
	// from and before bound the keys that are left.
	from, before []byte
	items        []table.Item
	done         bool
}

func (t *Table) pager(query table.Query) *pager {
	bound := func(sort string) []byte {
		key := table.Key{Partition: query.Partition, Sort: sort}
		if query.Index {
			return indexBound(key)
		}
		return storeKey(itemSpace, key)
	}
	// No UTF-8 is above the byte 0xff.
	return &pager{Query: query, now: t.now, from: bound(query.From), before: bound(cmp.Or(query.Before, "\xff"))}
}

const maxPageBytes = 1 << 20

func (p *pager) next(m Map) (err error) {
	now, size := p.now(), 0
	p.items, p.done = p.items[:0], true
	m.Range(p.from, p.before, p.Descending, func(key, record []byte) bool {
		var item table.Item
		if item, err = decode(record); err != nil || item.Expired(now) {
			return err == nil
		}
		p.items = append(p.items, detach(item))
		if size += len(record); size < maxPageBytes && len(p.items) != p.PageSize {
			return true
		}
		if p.done = false; p.Descending {
			p.before = bytes.Clone(key)
		} else {
			p.from = append(bytes.Clone(key), 0)
		}
		return false
	})
	return err
}
