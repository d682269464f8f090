// Package bolttable is a [table.Table] in a local file, with a journal beside it.
//
// A write survives the end of the process as soon as it returns. The files are
// synced only by [Table.Close], so a power cut can damage them: they are for
// development, not for data that matters.
package bolttable

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/internal/ordered"
)

// A Table is an open file. Only one process can hold it.
type Table struct {
	table.Table
	store *store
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
	journal, err := os.OpenFile(path+"-journal", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s := &store{db: db, file: journal}
	items := ordered.New(s, now)
	if s.journal, err = io.ReadAll(journal); err == nil {
		err = s.settle()
	}
	if err == nil {
		err = ordered.Sweep(items)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), s.release())
	}
	return &Table{Table: items, store: s}, nil
}

// Close moves the journal into the file, syncs that and releases it.
func (t *Table) Close() error {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	return errors.Join(t.store.settle(), t.store.db.Sync(), t.store.release())
}
