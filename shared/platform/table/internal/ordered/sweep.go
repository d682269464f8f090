package ordered

import (
	"bytes"
	"math"
)

// Writes take turns to look for expired records, faster than they can add
// records. That needs no goroutine, and no expiry index to update in each write.
const (
	sweepEvery = 64
	sweepBatch = 3 * sweepEvery
)

// Sweep deletes every expired item and counter of t.
func Sweep(t *Table) error {
	return t.store.Update(func(m Map) error {
		t.sweepFrom = nil
		return t.sweep(m, math.MaxInt)
	})
}

// sweep looks at up to limit records, from where the last sweep stopped.
func (t *Table) sweep(m Map, limit int) error {
	now, from := t.now(), t.sweepFrom
	t.sweepFrom = nil
	var found [][]byte
	m.Range(from, []byte{indexSpace}, false, func(key, record []byte) bool {
		if limit--; limit < 0 {
			t.sweepFrom = bytes.Clone(key)
		} else if expired(record, now) {
			found = append(found, bytes.Clone(key))
		}
		return limit >= 0
	})
	for _, key := range found {
		item, err := decode(m.Get(key))
		if err == nil {
			err = remove(m, key, item)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
