// Package bolttable is a [table.Table] in a local file, with a journal beside it.
//
// A write survives the end of the process as soon as it returns. The files are
// synced only by [Table.Close], so a power cut can damage them: they are for
// development, not for data that matters.
package bolttable

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/gofrs/flock"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/internal/ordered"
)

// A Table is an open file. Only one process can hold it.
type Table struct {
	table.Table
	store *store
	// lock outlasts bbolt's own, which lapses whenever the store reopens the file.
	lock *flock.Flock
}

// patience is how long a process that is ending has to release the files.
const patience = 500 * time.Millisecond

// Open opens or creates the file at path, whose folder must exist, and deletes
// the items that have expired.
func Open(path string, now func() time.Time) (*Table, error) {
	lock := flock.New(path + "-lock")
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, patience/10); err != nil {
		return nil, openError(path, err)
	}
	s := &store{path: path}
	if err := s.load(); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	items := ordered.New(s, now)
	if err := ordered.Sweep(items); err != nil {
		return nil, errors.Join(openError(path, err), s.release(), lock.Close())
	}
	return &Table{Table: items, store: s, lock: lock}, nil
}

func openError(path string, err error) error {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, bolterrors.ErrTimeout) {
		return fmt.Errorf("%s is in use by another process: stop it, or choose another data folder", path)
	}
	return fmt.Errorf("open %s: %w", path, err)
}

// Close moves the journal into the file, syncs that and releases it.
func (t *Table) Close() error {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	if t.store.path = ""; t.store.db == nil {
		return t.lock.Close()
	}
	return errors.Join(t.store.settle(), t.store.db.Sync(), t.store.release(), t.lock.Close())
}

// load opens the two files, and moves the journal into the table's.
func (s *store) load() error {
	db, err := bbolt.Open(s.path, 0o600, &bbolt.Options{
		Timeout:         patience,
		NoSync:          true,
		NoGrowSync:      true,
		NoFreelistSync:  true,
		NoStatistics:    true,
		FreelistType:    bbolt.FreelistMapType,
		InitialMmapSize: 64 << 20,
	})
	if err != nil {
		return openError(s.path, err)
	}
	if s.file, err = os.OpenFile(s.path+"-journal", os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return errors.Join(err, db.Close())
	}
	s.db = db
	if s.journal, err = io.ReadAll(s.file); err == nil {
		err = s.settle()
	}
	if err != nil {
		return errors.Join(openError(s.path, err), s.release())
	}
	return nil
}
