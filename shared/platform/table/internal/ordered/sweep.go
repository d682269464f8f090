package ordered

import (
	"bytes"
	"math"

	"github.com/a2agate/a2agate/shared/platform/table"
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
	expired := map[string]table.Item{}
	for key, record := range m.Range(from, []byte{indexSpace}, false) {
		if limit--; limit < 0 {
			t.sweepFrom = bytes.Clone(key)
			break
		}
		if len(record) >= headerSize && !(table.Item{Expires: expiryOf(record)}).Expired(now) {
			continue
		}
		item, err := decode(record)
		if err != nil {
			return err
		}
		expired[string(key)] = item
	}
	for key, item := range expired {
		if err := remove(m, []byte(key), item); err != nil {
			return err
		}
	}
	return nil
}
