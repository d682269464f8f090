// Package ratelimit counts calls in fixed windows, in a store that every instance shares.
//
//	window := limiter.Window(limit, "requests", agent, ratelimit.Who(owner, r))
//	if err := window.Spent(); err != nil { ... } // no round trip
//	if err := window.Count(ctx); err != nil { ... }
package ratelimit

import (
	"context"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// RetryAfter is the key, in a refusal's metadata, of the seconds to wait.
const RetryAfter = "retryAfter"

const (
	// maxSpent bounds the spent windows that an instance remembers.
	maxSpent = 4096
	// skew keeps a counter for instances whose clocks are behind.
	skew = time.Minute
)

// Counters is the part of a [table.Table] that counts.
type Counters interface {
	Add(ctx context.Context, key table.Key, delta int64, expires time.Time) (int64, error)
}

// A Limiter is safe for concurrent use.
type Limiter struct {
	counters Counters
	now      func() time.Time

	mu    sync.RWMutex
	spent map[table.Key]bool
}

// New returns a limiter that counts in counters.
func New(counters Counters, now func() time.Time) *Limiter {
	return &Limiter{counters: counters, now: now, spent: map[table.Key]bool{}}
}

// Who returns the name under which a request's caller is counted. An anonymous
// one is its source address, and never what a header says that is.
func Who(owner identity.Owner, r *http.Request) string {
	if owner != identity.AnonymousOwner {
		return string(owner)
	}
	source, err := netip.ParseAddrPort(r.RemoteAddr)
	addr := source.Addr().Unmap().WithZone("")
	switch {
	case err != nil:
		return string(owner)
	case addr.Is4():
		return addr.String()
	default: // One subscriber has a whole /64.
		return netip.PrefixFrom(addr, 64).Masked().String()
	}
}

// A Window is the current period of one limit, for one caller.
type Window struct {
	limiter *Limiter
	limit   config.RateLimit
	what    string
	key     table.Key
	end     time.Time
}

// Window returns the window in which calls that have the same what and scope are
// counted just now. What names them in a refusal, as in "requests".
func (l *Limiter) Window(limit config.RateLimit, what string, scope ...string) *Window {
	sum := identity.Digest(append([]string{what, limit.Per.String()}, scope...)...)
	end := l.now().Truncate(limit.Per).Add(limit.Per)
	return &Window{limiter: l, limit: limit, what: what, end: end, key: table.Key{
		Partition: "run#rate#" + hex.EncodeToString(sum[:16]), Sort: strconv.FormatInt(end.UnixMilli(), 10),
	}}
}

// Spent returns the refusal if this instance has already seen the window used up.
func (w *Window) Spent() error {
	w.limiter.mu.RLock()
	defer w.limiter.mu.RUnlock()
	if w.limiter.spent[w.key] {
		return w.refusal()
	}
	return nil
}

// Count counts one call. An [*a2a.Error] says that it is over the limit, and any
// other error that there is no telling; either way it must not go ahead.
func (w *Window) Count(ctx context.Context) error {
	l := w.limiter
	count, err := l.counters.Add(ctx, w.key, 1, w.end.Add(skew))
	if err != nil {
		return fmt.Errorf("counting a call against its rate limit: %w", err)
	}
	if count >= w.limit.Requests {
		l.mu.Lock()
		if len(l.spent) >= maxSpent {
			clear(l.spent)
		}
		l.spent[w.key] = true
		l.mu.Unlock()
	}
	if count > w.limit.Requests {
		return w.refusal()
	}
	return nil
}

func (w *Window) refusal() error {
	seconds := int64(max((w.end.Sub(w.limiter.now())+time.Second-1)/time.Second, 1))
	refusal := a2a.Errorf(a2a.RateLimited, "Too many %s: the limit is %d in %v. Try again in %d s", w.what, w.limit.Requests, w.limit.Per, seconds)
	refusal.Metadata = map[string]string{RetryAfter: strconv.FormatInt(seconds, 10)}
	return refusal
}
