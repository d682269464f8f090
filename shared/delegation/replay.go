package delegation

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/a2agate/a2agate/shared/platform/table"
)

// A ReplayGuard remembers which tokens were used. Only tokens that passed every
// other check reach it.
type ReplayGuard interface {
	// Use records an issuer's token id until the given time, and reports whether
	// it was new. Of concurrent calls for one id, at most one reports true.
	Use(ctx context.Context, issuer, id string, until time.Time) (first bool, err error)
}

func replayKey(issuer, id string) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(issuer), issuer, id))
}

// NewTableGuard returns a guard that every instance with the table shares; on a
// dynamotable it is kept in DynamoDB. A use costs one conditional write, under a
// partition key that starts with "run#replay#".
func NewTableGuard(t table.Table) ReplayGuard { return tableGuard{t} }

type tableGuard struct{ table table.Table }

func (g tableGuard) Use(ctx context.Context, issuer, id string, until time.Time) (bool, error) {
	_, err := g.table.Put(ctx, table.Item{
		Partition: fmt.Sprintf("run#replay#%x", replayKey(issuer, id)), Sort: "used",
		Version: table.Absent,
		Format:  1,
		Expires: until,
	})
	if errors.Is(err, table.ErrConflict) {
		return false, nil
	}
	return err == nil, err
}

// NewMemoryGuard returns a guard for a service that is one process; a restart
// forgets everything. Holding limit ids, it fails rather than forget one early.
// A nil now means [time.Now].
func NewMemoryGuard(limit int, now func() time.Time) ReplayGuard {
	if now == nil {
		now = time.Now
	}
	return &memoryGuard{limit: limit, now: now, used: map[[sha256.Size]byte]time.Time{}}
}

// sweepEvery spreads the cost of looking for expired ids.
const sweepEvery = 10 * time.Second

type memoryGuard struct {
	limit int
	now   func() time.Time

	mu    sync.Mutex
	used  map[[sha256.Size]byte]time.Time
	swept time.Time
}

func (g *memoryGuard) Use(_ context.Context, issuer, id string, until time.Time) (bool, error) {
	key, now := replayKey(issuer, id), g.now()
	g.mu.Lock()
	defer g.mu.Unlock()
	if now.Sub(g.swept) >= sweepEvery {
		maps.DeleteFunc(g.used, func(_ [sha256.Size]byte, end time.Time) bool { return !now.Before(end) })
		g.swept = now
	}
	if now.Before(g.used[key]) {
		return false, nil
	}
	if len(g.used) >= g.limit {
		return false, fmt.Errorf("the replay guard is full at %d token ids; raise its limit or use a table", g.limit)
	}
	g.used[key] = until
	return true, nil
}
