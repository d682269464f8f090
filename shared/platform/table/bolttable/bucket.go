package bolttable

import (
	"bytes"
	"errors"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	rootBucket = "table"
	// A larger value gets a bucket, and so pages, of its own. Otherwise bbolt
	// would copy it again whenever a neighbouring key is written.
	maxInlineValue = 2048
	ownValueKey    = "v"
)

// A bucket is the table's keys in a write transaction, which keeps the values that it is given.
type bucket struct {
	root *bbolt.Bucket
	// A new cursor allocates at each level of the tree, so there is one for Range and one for all else.
	walker, finder *bbolt.Cursor
}

func newBucket(root *bbolt.Bucket) bucket { return bucket{root, root.Cursor(), root.Cursor()} }

func (b bucket) Get(key []byte) []byte {
	found, value := b.finder.Seek(key)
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

func (b bucket) Range(from, before []byte, descending bool, yield func(key, value []byte) bool) {
	cursor := b.walker
	if !descending {
		for key, value := cursor.Seek(from); key != nil && bytes.Compare(key, before) < 0 && yield(key, b.resolve(key, value)); {
			key, value = cursor.Next()
		}
		return
	}
	step := cursor.Prev
	if key, _ := cursor.Seek(before); key == nil {
		if step = cursor.Last; !b.hasAny(from, before) {
			return // Last never returns if every page has been emptied.
		}
	}
	for ; ; step = cursor.Prev {
		key, value := step()
		switch {
		case key == nil && b.hasAny(from, before):
			// Unlike Next, Prev stops at a page that this transaction has emptied.
		case key == nil || bytes.Compare(key, from) < 0 || !yield(key, b.resolve(key, value)):
			return
		default:
			before = key
		}
	}
}

func (b bucket) hasAny(from, before []byte) bool {
	key, _ := b.finder.Seek(from)
	return key != nil && bytes.Compare(key, before) < 0
}
