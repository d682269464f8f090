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
	// Put stores data, at least until key.Expires. It does not keep data. The place
	// is a short text, or empty if the key is all that the store needs to find it.
	Put(ctx context.Context, key Key, data []byte) (place string, err error)
	// Get reads a blob whole, from the place that Put returned.
	Get(ctx context.Context, key Key, place string) ([]byte, error)
}

// A Key names a blob.
type Key struct {
	// Name is up to 512 bytes of ASCII letters, digits, '-', '_' and '/'.
	Name string
	// Expires, to the second, is part of the key. The blob is deleted some time
	// after it.
	Expires time.Time
}
