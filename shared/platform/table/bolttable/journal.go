package bolttable

import (
	"encoding/binary"
	"hash/crc32"
)

// A journal is records: a checksum, a length and that many bytes of changes. A change
// is a key and a value, each after its length; an empty value deletes. Numbers have
// four bytes. The checksum starts from the id of the record's transaction, so the
// journal ends at a record that is torn or that has been committed.
const recordHeader = 8

// A recorder is a bucket that adds each change to the journal's last record.
type recorder struct {
	bucket
	journal []byte
}

// open starts a record, and returns where.
func (r *recorder) open() (start int) {
	r.journal = append(r.journal, make([]byte, recordHeader)...)
	return len(r.journal) - recordHeader
}

// seal finishes the record that open started, and returns it.
//
//nolint:gosec // No call changes 4 GiB, and the id only has to differ from recent ones.
func (r *recorder) seal(start, txID int) []byte {
	record := r.journal[start:]
	binary.BigEndian.PutUint32(record[4:], uint32(len(record)-recordHeader))
	binary.BigEndian.PutUint32(record, crc32.Update(uint32(txID), crc32.IEEETable, record[4:]))
	return record
}

func (r *recorder) Delete(key []byte) error { return r.Put(key, nil) }

func (r *recorder) Put(key, value []byte) error {
	start := len(r.journal)
	for _, field := range [][]byte{key, value} {
		r.journal = append(binary.BigEndian.AppendUint32(r.journal, uint32(len(field))), field...) //nolint:gosec // Item.Check bounds it.
	}
	return r.apply(r.journal[start:])
}

// apply gives the bucket values that are in the journal, where they stay until it is committed.
func (r *recorder) apply(changes []byte) (err error) {
	for len(changes) > 0 && err == nil {
		key, rest := cut(changes)
		var value []byte
		if value, changes = cut(rest); len(value) == 0 {
			err = r.bucket.Delete(key)
		} else {
			err = r.bucket.Put(key, value)
		}
	}
	return err
}

// replay applies the journal's records, and drops what follows the last.
func (r *recorder) replay(txID int) error {
	rest := r.journal
	for len(rest) > recordHeader {
		changes, after := cut(rest[4:])
		if len(changes) == 0 || binary.BigEndian.Uint32(rest) != crc32.Update(uint32(txID), crc32.IEEETable, rest[4:recordHeader+len(changes)]) { //nolint:gosec // as in seal
			break
		}
		if err := r.apply(changes); err != nil {
			return err
		}
		rest = after
	}
	r.journal = r.journal[:len(r.journal)-len(rest)]
	return nil
}

// cut returns a field and what follows it, or nothing if data is too short.
func cut(data []byte) (field, rest []byte) {
	if len(data) < 4 || uint64(binary.BigEndian.Uint32(data)) > uint64(len(data)-4) {
		return nil, nil
	}
	end := 4 + binary.BigEndian.Uint32(data)
	return data[4:end], data[end:]
}
