// Package dirblob is a [blob.Store] in a local folder.
//
// Blobs that follow each other and expire together share a file, which spares the
// file system a new one for each. As with the local table, a blob survives the end
// of the process, but nothing is synced against a power cut.
package dirblob

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/a2agate/a2agate/shared/platform/blob"
)

const (
	suffix = ".blob"
	// period is the time between sweeps, and what a file's expiry is rounded up to.
	period = 10 * time.Minute
)

// A Store keeps blobs in files whose names begin with their expiry.
type Store struct {
	dir       string
	now       func() time.Time
	lastSweep atomic.Int64

	mu sync.Mutex
	// file, unless nil, is being written, and next is its end. A file is never opened
	// for writing again, so no place is given out twice, whatever a crash has lost.
	file     *os.File
	identity fs.FileInfo
	next     place
}

// Open creates dir if need be, and deletes the blobs in it that have expired.
// Later writes do the same every few minutes.
func Open(dir string, now func() time.Time) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("blob: %w", err)
	}
	s := &Store{dir: dir, now: now}
	s.lastSweep.Store(now().Unix())
	if err := s.sweep(); err != nil {
		return nil, fmt.Errorf("blob: %w", err)
	}
	return s, nil
}

// Close releases the file that is being written. A later Put begins another.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.endFile()
}

// Put implements [blob.Store].
func (s *Store) Put(ctx context.Context, key blob.Key, data []byte) (string, error) {
	now := s.now()
	if err := errors.Join(key.CheckPut(now), ctx.Err()); err != nil {
		return "", err
	}
	if last := s.lastSweep.Load(); now.Sub(time.Unix(last, 0)) >= period && s.lastSweep.CompareAndSwap(last, now.Unix()) {
		if err := errors.Join(s.Close(), s.sweep()); err != nil { // Windows deletes no open file.
			slog.WarnContext(ctx, "expired blobs were not deleted", "error", err)
		}
	}
	at, err := s.write(key.Expires.Truncate(period).Add(period).Unix(), data)
	if err != nil {
		return "", fmt.Errorf("blob: %w", err)
	}
	at.length, at.sum = int64(len(data)), checksum(key, data)
	return at.String(), nil
}

// write appends data to a file that has the expiry, and returns where it begins.
func (s *Store) write(expires int64, data []byte) (at place, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.canAppend(expires) {
		err = errors.Join(s.endFile(), s.startFile(expires))
	}
	if err == nil {
		_, err = s.file.Write(data)
	}
	if err != nil {
		// What was written is never read, and the file may be as large as a file can be.
		return place{}, errors.Join(err, s.endFile())
	}
	at = s.next
	s.next.offset += int64(len(data))
	return at, nil
}

// canAppend looks for the file too: one that was deleted or replaced would still take writes.
func (s *Store) canAppend(expires int64) bool {
	if s.file == nil || s.next.expires != expires {
		return false
	}
	found, err := os.Stat(s.file.Name())
	return err == nil && os.SameFile(found, s.identity)
}

func (s *Store) startFile(expires int64) (err error) {
	s.next = place{expires: expires, file: rand.Uint64()} //nolint:gosec // It is no secret, and O_EXCL refuses a repeat.
	if s.file, err = os.OpenFile(filepath.Join(s.dir, s.next.fileName()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		s.identity, err = s.file.Stat()
	}
	return err
}

func (s *Store) endFile() (err error) {
	if s.file != nil {
		err, s.file = s.file.Close(), nil
	}
	return err
}

// Get implements [blob.Store].
func (s *Store) Get(ctx context.Context, key blob.Key, at string) (data []byte, err error) {
	if err := errors.Join(key.Check(), ctx.Err()); err != nil {
		return nil, err
	}
	if at == "" { // A blob with no place has a file to itself.
		data, err = os.ReadFile(filepath.Join(s.dir, fmt.Sprintf("%d-%x%s", key.Expires.Unix(), sha256.Sum256([]byte(key.Name)), suffix)))
	} else {
		data, err = read(s.dir, key, at)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, blob.ErrNotFound
	}
	return data, err
}

func (s *Store) sweep() error {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	now := s.now().Unix()
	for _, entry := range entries {
		prefix, _, _ := strings.Cut(entry.Name(), "-")
		expires, err := strconv.ParseInt(prefix, 10, 64)
		if err != nil || expires >= now || !strings.HasSuffix(entry.Name(), suffix) {
			continue
		}
		if err := os.Remove(filepath.Join(s.dir, entry.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
