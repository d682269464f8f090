// Package dirblob is a [blob.Store] in a local folder.
package dirblob

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/a2agate/a2agate/shared/platform/blob"
)

const (
	suffix        = ".blob"
	sweepInterval = 10 * time.Minute
)

// A Store keeps each blob in a file whose name begins with its expiry.
type Store struct {
	dir       string
	now       func() time.Time
	lastSweep atomic.Int64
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

// Put implements [blob.Store].
func (s *Store) Put(ctx context.Context, key blob.Key, data []byte) error {
	now := s.now()
	if err := errors.Join(key.CheckPut(now), ctx.Err()); err != nil {
		return err
	}
	if last := s.lastSweep.Load(); now.Sub(time.Unix(last, 0)) >= sweepInterval && s.lastSweep.CompareAndSwap(last, now.Unix()) {
		if err := s.sweep(); err != nil {
			slog.WarnContext(ctx, "expired blobs were not deleted", "error", err)
		}
	}
	// What a failed write leaves is never read, and is swept like the blob it was meant to be.
	if err := os.WriteFile(s.path(key), data, 0o600); err != nil {
		return fmt.Errorf("blob: %w", err)
	}
	return nil
}

// Get implements [blob.Store].
func (s *Store) Get(ctx context.Context, key blob.Key) ([]byte, error) {
	if err := errors.Join(key.Check(), ctx.Err()); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(s.path(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, blob.ErrNotFound
	}
	return data, err
}

// path hashes the name, which may be too long for a file system or differ from
// another only in case.
func (s *Store) path(key blob.Key) string {
	return filepath.Join(s.dir, fmt.Sprintf("%d-%x%s", key.Expires.Unix(), sha256.Sum256([]byte(key.Name)), suffix))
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
