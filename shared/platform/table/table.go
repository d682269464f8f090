// Package table is the contract of the one table that holds all of a2agate's
// state. It has no transactions: every write is one conditional item.
//
// The implementations are dynamotable (deployed), bolttable (local) and memtable.
// To bring your own, implement [Table] and run tabletest.Contract on it.
package table

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"time"
)

var (
	// ErrNotFound means that no item has the key, or that it has expired.
	ErrNotFound = errors.New("table: no such item")
	// ErrConflict means that the stored item is not at the version given.
	ErrConflict = errors.New("table: the item has changed")
)

// A Table stores items. An expired item is absent to every method, whether or
// not it has been deleted yet. After any error other than [ErrNotFound] and
// [ErrConflict], a write may or may not have been applied.
type Table interface {
	// Get reads an item consistently.
	Get(ctx context.Context, key Key) (Item, error)
	// GetAll reads up to [MaxKeys] different items consistently, in one round
	// trip. It leaves out those that are absent, and keeps no order.
	GetAll(ctx context.Context, keys []Key) ([]Item, error)
	// Put stores item if the stored version is item.Version, and returns the
	// new version. It does not keep item's slices.
	Put(ctx context.Context, item Item) (Version, error)
	// Delete removes the item if it is at the version. With [AnyVersion] it
	// succeeds when there is no item.
	Delete(ctx context.Context, key Key, version Version) error
	// Query yields the items of one partition in order, fetching pages as the
	// loop asks for them. The loop may call the table.
	Query(ctx context.Context, query Query) iter.Seq2[Item, error]
	// Count returns how many items the index has in a partition, from a sort key on.
	Count(ctx context.Context, partition, from string) (int, error)
	// Add adds delta to the counter at key and returns the sum. A counter
	// starts at zero and is not an item; its key must not be used after expires.
	Add(ctx context.Context, key Key, delta int64, expires time.Time) (int64, error)
}

// MaxKeys is how many keys one [Table.GetAll] takes.
const MaxKeys = 100

// A Key places an item in the table or in its index. Neither half may be empty.
type Key struct{ Partition, Sort string }

// An Item is one record.
type Item struct {
	Key
	Version Version
	// Format is the version of Data's and Summary's layout, from 1.
	Format int
	// Expires is kept to the second. The zero time never expires.
	Expires time.Time
	Data    []byte
	// Index lists the item in the index, unless it is the zero Key.
	Index Key
	// Summary is all that the index holds besides keys, Format and Expires.
	Summary []byte
}

// A Version names one write of an item. Versions are random, so that an item
// that expired and was made again never matches a version of its former self.
type Version int64

const (
	// Absent is the version of a key that has no item.
	Absent Version = 0
	// AnyVersion makes a write unconditional.
	AnyVersion Version = -1
)

// NewVersion returns a version for an implementation to give to a write.
func NewVersion() Version { return Version(rand.Int64N(1<<62) + 1) }

// A Query selects the items of a partition whose sort keys lie in a range.
type Query struct {
	Partition string
	// From is the lowest sort key and Before is the first one left out; an empty
	// bound is open. They need not name existing items.
	From, Before string
	Descending   bool
	// Index queries by Item.Index instead of Item.Key. The index may lag behind
	// writes, and its items have no Data and no Version. Queries of the table
	// itself are consistent.
	Index bool
	// PageSize is how many items the loop is likely to want; 0 is all of them.
	PageSize int
}
