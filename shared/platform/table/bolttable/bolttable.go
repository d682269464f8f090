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
	s := &store{path: path}
	if err := s.load(); err != nil {
		return nil, err
	}
	items := ordered.New(s, now)
	if err := ordered.Sweep(items); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), s.release())
	}
	return &Table{Table: items, store: s}, nil
}

// Close moves the journal into the file, syncs that and releases it.
func (t *Table) Close() error {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	if t.store.path = ""; t.store.db == nil {
		return nil
	}
	return errors.Join(t.store.settle(), t.store.db.Sync(), t.store.release())
}

// load opens the two files, and moves the journal into the table's.
func (s *store) load() error {
	if s.path == "" {
		return os.ErrClosed
	}
	db, err := bbolt.Open(s.path, 0o600, &bbolt.Options{
		Timeout:         500 * time.Millisecond,
		NoSync:          true,
		NoGrowSync:      true,
		NoFreelistSync:  true,
		NoStatistics:    true,
		FreelistType:    bbolt.FreelistMapType,
		InitialMmapSize: 64 << 20,
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return fmt.Errorf("%s is in use by another process: stop it, or choose another data folder", s.path)
	}
	if err != nil {
		return fmt.Errorf("open %s: %w", s.path, err)
	}
	if s.file, err = os.OpenFile(s.path+"-journal", os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return errors.Join(err, db.Close())
	}
	s.db = db
	if s.journal, err = io.ReadAll(s.file); err == nil {
		err = s.settle()
	}
	if err != nil {
		return errors.Join(fmt.Errorf("open %s: %w", s.path, err), s.release())
	}
	return nil
}
