package table

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"
)

// DynamoDB's limits, in bytes. Every implementation enforces them, so that what
// works locally works deployed.
const (
	MaxItemSize      = 400 << 10
	MaxPartitionSize = 2048
	MaxSortSize      = 1024
)

// attributeOverhead covers the attribute names and numbers of a stored item.
const attributeOverhead = 56

// ErrInvalid is wrapped by the errors of the Check methods. Nothing was written.
var ErrInvalid = errors.New("table: invalid input")

// Check reports whether DynamoDB would take the key.
func (k Key) Check() error {
	if err := checkText("partition key", k.Partition, 1, MaxPartitionSize); err != nil {
		return err
	}
	return checkText("sort key", k.Sort, 1, MaxSortSize)
}

// Check reports whether DynamoDB would take the item.
func (i Item) Check() error {
	if err := i.Key.Check(); err != nil {
		return err
	}
	if i.Index != (Key{}) {
		if err := i.Index.Check(); err != nil {
			return fmt.Errorf("%w (in Item.Index)", err)
		}
	}
	if i.Format < 1 {
		return fmt.Errorf("%w: Item.Format is %d, and must be 1 or more", ErrInvalid, i.Format)
	}
	if size := i.Size(); size > MaxItemSize {
		return fmt.Errorf("%w: the item has %d bytes and the limit is %d; store the payload as a blob", ErrInvalid, size, MaxItemSize)
	}
	return nil
}

// Size is a close upper bound of the bytes that DynamoDB counts for the item.
func (i Item) Size() int {
	return attributeOverhead + len(i.Partition) + len(i.Sort) + len(i.Index.Partition) + len(i.Index.Sort) + len(i.Data) + len(i.Summary)
}

// Expired reports whether the item counts as absent at now.
func (i Item) Expired(now time.Time) bool {
	return !i.Expires.IsZero() && i.Expires.Unix() <= now.Unix()
}

// Check reports whether DynamoDB would take the query's keys.
func (q Query) Check() error {
	return errors.Join(
		checkText("partition key", q.Partition, 1, MaxPartitionSize),
		checkText("lower bound", q.From, 0, MaxSortSize),
		checkText("upper bound", q.Before, 0, MaxSortSize),
	)
}

func checkText(what, text string, least, most int) error {
	if len(text) < least || len(text) > most {
		return fmt.Errorf("%w: the %s has %d bytes, and must have %d to %d", ErrInvalid, what, len(text), least, most)
	}
	if !utf8.ValidString(text) {
		return fmt.Errorf("%w: the %s is not UTF-8; encode binary keys as text", ErrInvalid, what)
	}
	return nil
}

// CheckKeys returns an error wrapping [ErrInvalid] unless GetAll takes the keys.
func CheckKeys(keys []Key) error {
	if len(keys) > MaxKeys {
		return fmt.Errorf("%w: more than %d keys", ErrInvalid, MaxKeys)
	}
	for i, key := range keys {
		if err := key.Check(); err != nil {
			return err
		}
		if slices.Contains(keys[:i], key) {
			return fmt.Errorf("%w: a key is repeated", ErrInvalid)
		}
	}
	return nil
}
