// Package bolttable is a [table.Table] in one local file.
//
// A write survives the end of the process as soon as it returns. The file is
// synced only by [Table.Close], so a power cut can damage it: it is for
// development, not for data that matters.
package bolttable

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/internal/ordered"
)

const (
	rootBucket = "table"
	// A larger value gets a bucket, and so pages, of its own. Otherwise bbolt
	// would copy it again whenever a neighbouring key is written.
	maxInlineValue = 2048
	ownValueKey    = "v"
)

// A Table is an open file. Only one process can hold it.
type Table struct {
	table.Table
	db *bbolt.DB
}

// Open opens or creates the file at path, whose folder must exist, and deletes
// the items that have expired.
func Open(path string, now func() time.Time) (*Table, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{
		Timeout:         500 * time.Millisecond,
		NoSync:          true,
		NoGrowSync:      true,
		NoFreelistSync:  true,
		NoStatistics:    true,
		FreelistType:    bbolt.FreelistMapType,
		InitialMmapSize: 64 << 20,
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is in use by another process: stop it, or choose another data folder", path)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	items := ordered.New(store{db}, now)
	err = db.Update(func(tx *bbolt.Tx) error {
		_, err := tx.CreateBucketIfNotExists([]byte(rootBucket))
		return err
	})
	if err == nil {
		err = ordered.Sweep(items)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return &Table{Table: items, db: db}, nil
}

// Close syncs the file and releases it.
func (t *Table) Close() error { return errors.Join(t.db.Sync(), t.db.Close()) }

type store struct{ db *bbolt.DB }

func (s store) View(f func(ordered.Map) error) error   { return s.db.View(inBucket(f)) }
func (s store) Update(f func(ordered.Map) error) error { return s.db.Update(inBucket(f)) }

func inBucket(f func(ordered.Map) error) func(*bbolt.Tx) error {
	return func(tx *bbolt.Tx) error { return f(bucket{tx.Bucket([]byte(rootBucket))}) }
}

type bucket struct{ root *bbolt.Bucket }

func (b bucket) Get(key []byte) []byte {
	found, value := b.root.Cursor().Seek(key)
	if !bytes.Equal(found, key) {
		return nil
	}
	return b.resolve(key, value)
}

// resolve follows the nil value that a cursor gives for a bucket.
func (b bucket) resolve(key, value []byte) []byte {
	if value != nil {
		return value
	}
	return b.root.Bucket(key).Get([]byte(ownValueKey))
}

func (b bucket) Put(key, value []byte) error {
	err := b.put(key, value)
	if !errors.Is(err, bolterrors.ErrIncompatibleValue) {
		return err
	}
	// The value has crossed maxInlineValue.
	if err := b.Delete(key); err != nil {
		return err
	}
	return b.put(key, value)
}

func (b bucket) put(key, value []byte) error {
	if len(value) <= maxInlineValue {
		return b.root.Put(key, value)
	}
	own, err := b.root.CreateBucketIfNotExists(key)
	if err != nil {
		return err
	}
	return own.Put([]byte(ownValueKey), value)
}

func (b bucket) Delete(key []byte) error {
	err := b.root.Delete(key)
	if errors.Is(err, bolterrors.ErrIncompatibleValue) {
		return b.root.DeleteBucket(key)
	}
	return err
}

func (b bucket) Range(from, before []byte, descending bool) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		cursor := b.root.Cursor()
		var key, value []byte
		step := cursor.Next
		if descending {
			step = cursor.Prev
			if key, _ = cursor.Seek(before); key == nil {
				key, value = cursor.Last()
			} else {
				key, value = cursor.Prev()
			}
		} else {
			key, value = cursor.Seek(from)
		}
		for key != nil && bytes.Compare(from, key) <= 0 && bytes.Compare(key, before) < 0 && yield(key, b.resolve(key, value)) {
			key, value = step()
		}
	}
}
