package ordered

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/platform/table"
)

// The first byte of a stored key says what it holds. Counters and items are
// neighbours, so that one scan sweeps both.
const (
	counterSpace = 'c'
	itemSpace    = 'i'
	indexSpace   = 'x'
)

var errCorrupt = errors.New("table: a stored record is damaged; delete the data file to start again")

func storeKey(space byte, key table.Key) []byte {
	b := make([]byte, 0, 3+len(key.Partition)+len(key.Sort))
	b = binary.BigEndian.AppendUint16(append(b, space), uint16(len(key.Partition))) //nolint:gosec // Key.Check bounds it.
	return append(append(b, key.Partition...), key.Sort...)
}

// indexBound escapes NUL so that the two NULs in indexKey end the sort key
// without disturbing its order.
func indexBound(key table.Key) []byte {
	key.Sort = strings.ReplaceAll(key.Sort, "\x00", "\x00\x01")
	return storeKey(indexSpace, key)
}

// indexKey ends in the item's own key, because index keys need not be unique.
func indexKey(index table.Key, itemKey []byte) []byte {
	return append(append(indexBound(index), 0, 0), itemKey...)
}

// A record is three 64-bit numbers, five fields with 32-bit lengths, and Data.
const (
	headerSize = 3 * 8
	fieldCount = 5
)

//nolint:gosec // The conversions round-trip, and Item.Check bounds the lengths.
func appendRecord(b []byte, item table.Item) []byte {
	b = slices.Grow(b, item.Size())
	b = binary.BigEndian.AppendUint64(b, uint64(item.Version))
	b = binary.BigEndian.AppendUint64(b, uint64(item.Expires.Unix()))
	b = binary.BigEndian.AppendUint64(b, uint64(item.Format))
	for _, field := range [fieldCount]string{item.Partition, item.Sort, item.Index.Partition, item.Index.Sort, string(item.Summary)} {
		b = append(binary.BigEndian.AppendUint32(b, uint32(len(field))), field...)
	}
	return append(b, item.Data...)
}

// decode leaves Data and Summary pointing into record.
//
//nolint:gosec // The conversions undo appendRecord's.
func decode(record []byte) (table.Item, error) {
	if len(record) < headerSize {
		return table.Item{}, errCorrupt
	}
	var ends [fieldCount]int
	at := headerSize
	for i := range ends {
		if len(record)-at < 4 || uint64(binary.BigEndian.Uint32(record[at:])) > uint64(len(record)-at-4) {
			return table.Item{}, errCorrupt
		}
		at += 4 + int(binary.BigEndian.Uint32(record[at:]))
		ends[i] = at
	}
	keys := string(record[:ends[3]]) // one allocation for all four
	return table.Item{
		Version: table.Version(binary.BigEndian.Uint64(record)),
		Expires: expiryOf(record),
		Format:  int(binary.BigEndian.Uint64(record[16:])),
		Key:     table.Key{Partition: keys[headerSize+4 : ends[0]], Sort: keys[ends[0]+4 : ends[1]]},
		Index:   table.Key{Partition: keys[ends[1]+4 : ends[2]], Sort: keys[ends[2]+4:]},
		Summary: record[ends[3]+4 : at],
		Data:    record[at:],
	}, nil
}

func expiryOf(record []byte) time.Time {
	return time.Unix(int64(binary.BigEndian.Uint64(record[8:])), 0).UTC()
}

// expired tells without decoding a record.
func expired(record []byte, now time.Time) bool {
	return len(record) >= headerSize && table.Item{Expires: expiryOf(record)}.Expired(now)
}

// detach copies what decode left pointing into the store.
func detach(item table.Item) table.Item {
	item.Data, item.Summary = cloneOrNil(item.Data), cloneOrNil(item.Summary)
	return item
}

func cloneOrNil(b []byte) []byte {
	if len(b) == 0 {
		return nil
	}
	return bytes.Clone(b)
}
