package backend

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// Items is the part of a [table.Table] that keeps single items.
type Items interface {
	Get(ctx context.Context, key table.Key) (table.Item, error)
	Put(ctx context.Context, item table.Item) (table.Version, error)
}

// Renewal returns the expiry for a record that must last for retention from now.
// It has some slack, so that a record in steady use is seldom written.
func Renewal(now time.Time, retention time.Duration) time.Time {
	return now.Add(retention + retention/8)
}

// KeepOwner makes a record whose Data is an owner name owner, and last for
// retention from now. It reports false if the record has meanwhile gone to
// somebody else. A record at [table.Absent] is created.
func KeepOwner(ctx context.Context, items Items, record table.Item, owner identity.Owner, now time.Time, retention time.Duration) (bool, error) {
	seen := string(record.Data)
	for range 10 {
		if string(record.Data) == string(owner) && record.Expires.After(now.Add(retention)) {
			return true, nil
		}
		record.Data, record.Expires = []byte(owner), Renewal(now, retention)
		_, err := items.Put(ctx, record)
		if err == nil {
			return true, nil
		} else if !errors.Is(err, table.ErrConflict) {
			return false, fmt.Errorf("writing an owner: %w", err)
		}
		switch current, err := items.Get(ctx, record.Key); {
		case errors.Is(err, table.ErrNotFound):
			record.Version, record.Expires = table.Absent, time.Time{}
		case err != nil:
			return false, fmt.Errorf("reading an owner: %w", err)
		case string(current.Data) != seen && string(current.Data) != string(owner):
			return false, nil
		default:
			record = current
		}
	}
	return false, errors.New("an owner's record kept changing while it was being written")
}
