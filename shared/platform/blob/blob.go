// Package blob is the contract of the store for payloads too large for the
// table. The implementations are s3blob (deployed) and dirblob (local).
package blob

import (
	"context"
	"errors"
	"time"
)

// ErrNotFound means that no blob has the key.
var ErrNotFound = errors.New("blob: no such blob")

// A Store holds blobs, each written once, and read only after its Put has succeeded.
type Store interface {
	// Put stores data, at least until key.Expires. It does not keep data.
	Put(ctx context.Context, key Key, data []byte) error
	// Get reads a blob whole.
	Get(ctx context.Context, key Key) ([]byte, error)
}

// A Key names a blob.
type Key struct {
	// Name is up to 512 bytes of ASCII letters, digits, '-', '_' and '/'.
	Name string
	// Expires, to the second, is part of the key. The blob is deleted some time
	// after it.
	Expires time.Time
}
