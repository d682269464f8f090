package bolttable

import (
	"errors"
	"os"
	"sync"

	"go.etcd.io/bbolt"

	"github.com/a2agate/a2agate/shared/platform/table/internal/ordered"
)

// A commit comes after this many calls, or this many bytes of journal.
const (
	commitCalls = 1024
	commitBytes = 1 << 20
)

// The files are opened anew after this many commits. bbolt remembers each page that
// it has reused until it is closed, so memory would otherwise grow with the file.
const reopenCommits = 256

// A store keeps one bbolt transaction open for many calls, since a commit rewrites
// every page from the root down. Until then a write is one record of the journal.
type store struct {
	mu sync.Mutex
	// path is empty once the table is closed. Until then a nil db is opened when it is needed.
	path string
	db   *bbolt.DB
	file *os.File
	// tx, unless nil, is the last commit with the journal applied.
	tx *bbolt.Tx
	recorder
	calls int
}

// settle moves the journal into the table's file, and empties it.
func (s *store) settle() error {
	if err := s.begin(); err != nil {
		return err
	}
	if err := s.commit(); err != nil {
		return err
	}
	return s.file.Truncate(0)
}

func (s *store) begin() (err error) {
	if s.tx != nil {
		return nil
	}
	if s.db == nil {
		if err := s.reopen(); err != nil {
			return err
		}
	}
	if s.tx, err = s.db.Begin(true); err != nil {
		return err
	}
	root, err := s.tx.CreateBucketIfNotExists([]byte(rootBucket))
	if err == nil {
		s.bucket = newBucket(root)
		err = s.replay(s.tx.ID())
	}
	if err != nil {
		s.rollBack()
	}
	return err
}

// reopen makes no new file: a table that was deleted in use must not pass for an empty one.
func (s *store) reopen() error {
	if s.path == "" {
		return os.ErrClosed
	}
	if _, err := os.Stat(s.path); err != nil {
		return err
	}
	return s.load()
}

func (s *store) rollBack() {
	if s.tx != nil {
		_ = s.tx.Rollback() // fails only if it has ended
		s.tx = nil
	}
}

// commit leaves the journal's file as it is: its records are of an older transaction now.
func (s *store) commit() error {
	err := s.tx.Commit()
	if s.tx, s.calls = nil, 0; err == nil {
		if s.journal = s.journal[:0]; cap(s.journal) > 4*commitBytes {
			s.journal = nil // after a large sweep
		}
	}
	return err
}

// View reads even if a commit fails, as on a full disk: the journal has it all.
func (s *store) View(f func(ordered.Map) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.commitIfDue()
	return s.run(f)
}

func (s *store) Update(f func(ordered.Map) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.commitIfDue(); err != nil {
		return err
	}
	return s.run(f)
}

// commitIfDue counts reads too, since a transaction keeps every bucket that it has opened.
func (s *store) commitIfDue() error {
	if s.tx == nil || s.calls < commitCalls && len(s.journal) < commitBytes {
		return nil
	}
	reopen := s.tx.ID()%reopenCommits == 0
	s.db.NoFreelistSync = !reopen // Without a list of its free pages, opening reads the whole file.
	if err := s.commit(); err != nil || !reopen {
		return err
	}
	return s.release()
}

// run keeps all of f's changes, or none.
func (s *store) run(f func(ordered.Map) error) error {
	err := s.begin()
	if err != nil {
		return err
	}
	s.calls++

	start, kept := s.open(), false
	defer func() {
		if !kept {
			if len(s.journal) > start+recordHeader {
				s.rollBack()
			}
			s.journal = s.journal[:start]
		}
	}()
	if err := f(&s.recorder); err != nil || len(s.journal) == start+recordHeader {
		return err
	}
	_, err = s.file.WriteAt(s.seal(start, s.tx.ID()), int64(start))
	kept = err == nil
	return err
}

func (s *store) release() error {
	s.rollBack()
	err := errors.Join(s.file.Close(), s.db.Close())
	s.db = nil
	return err
}
