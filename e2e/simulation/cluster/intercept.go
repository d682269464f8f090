package cluster

import (
	"bytes"
	"context"
	"iter"
	"sync"
	"time"

	"github.com/a2agate/a2agate/shared/platform/blob"
	"github.com/a2agate/a2agate/shared/platform/queue"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// An Op is a kind of call that leaves an instance.
type Op int

// The kinds of call.
const (
	Read Op = iota
	Write
	ReadBlob
	WriteBlob
	Enqueue
	Post
	Count
)

// An Interceptor stands around a call. It may make it late, or not at all, and
// may report something other than what happened.
type Interceptor func(op Op, do func() error) error

func intercepted[T any](intercept Interceptor, op Op, call func() (T, error)) (result T, _ error) {
	results := make(chan T, 1) // the call may be made after the interceptor has returned
	err := intercept(op, func() error {
		value, err := call()
		results <- value
		return err
	})
	if err == nil {
		result = <-results
	}
	return result, err
}

type tableCalls struct {
	table.Table
	intercept Interceptor
}

func (t tableCalls) Get(ctx context.Context, key table.Key) (table.Item, error) {
	return intercepted(t.intercept, Read, func() (table.Item, error) { return t.Table.Get(ctx, key) })
}

func (t tableCalls) GetAll(ctx context.Context, keys []table.Key) ([]table.Item, error) {
	return intercepted(t.intercept, Read, func() ([]table.Item, error) { return t.Table.GetAll(ctx, keys) })
}

func (t tableCalls) Count(ctx context.Context, partition, from string) (int, error) {
	return intercepted(t.intercept, Read, func() (int, error) { return t.Table.Count(ctx, partition, from) })
}

func (t tableCalls) Add(ctx context.Context, key table.Key, delta int64, expires time.Time) (int64, error) {
	return intercepted(t.intercept, Count, func() (int64, error) { return t.Table.Add(ctx, key, delta, expires) })
}

func (t tableCalls) Put(ctx context.Context, item table.Item) (table.Version, error) {
	return intercepted(t.intercept, Write, func() (table.Version, error) { return t.Table.Put(ctx, item) })
}

func (t tableCalls) Delete(ctx context.Context, key table.Key, version table.Version) error {
	return t.intercept(Write, func() error { return t.Table.Delete(ctx, key, version) })
}

// Query reads a task's items a page at a time, as a reader may stop early, and
// anything else at once.
func (t tableCalls) Query(ctx context.Context, query table.Query) iter.Seq2[table.Item, error] {
	paged := query.Descending && !query.Index && query.PageSize > 0
	return func(yield func(table.Item, error) bool) {
		for rest := query; ; {
			items, err := intercepted(t.intercept, Read, func() (items []table.Item, _ error) {
				for item, err := range t.Table.Query(ctx, rest) {
					if err != nil {
						return nil, err
					}
					if items = append(items, item); paged && len(items) == query.PageSize {
						break
					}
				}
				return items, nil
			})
			if err != nil {
				yield(table.Item{}, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if !paged || len(items) < query.PageSize {
				return
			}
			rest.Before = items[len(items)-1].Sort
		}
	}
}

// blobPlace is every blob's, so that a reader which loses it finds nothing.
const blobPlace = "here"

type blobCalls struct {
	blobs     *sync.Map
	intercept Interceptor
}

func stored(key blob.Key) blob.Key {
	return blob.Key{Name: key.Name, Expires: time.Unix(key.Expires.Unix(), 0)}
}

func (b blobCalls) Put(_ context.Context, key blob.Key, data []byte) (string, error) {
	data = bytes.Clone(data)
	return blobPlace, b.intercept(WriteBlob, func() error {
		b.blobs.Store(stored(key), data)
		return key.CheckPut(time.Now())
	})
}

func (b blobCalls) Get(_ context.Context, key blob.Key, place string) ([]byte, error) {
	return intercepted(b.intercept, ReadBlob, func() ([]byte, error) {
		value, _ := b.blobs.Load(stored(key))
		if data, ok := value.([]byte); ok && place == blobPlace {
			return bytes.Clone(data), nil
		}
		return nil, blob.ErrNotFound
	})
}

type queueCalls struct {
	queue     queue.Queue
	intercept Interceptor
}

func (q queueCalls) Send(ctx context.Context, body []byte, delay time.Duration) error {
	return q.intercept(Enqueue, func() error { return q.queue.Send(ctx, body, delay) })
}
