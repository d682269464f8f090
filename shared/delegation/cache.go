package delegation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	maxCached = 1024
	// minLeft is the time that a reused token has, at least, to reach its service.
	minLeft = 10 * time.Second
)

// An IssueFunc asks an issuer for a token.
type IssueFunc func(ctx context.Context, audience string, scopes []string) (token string, expires time.Time, err error)

// A Cache keeps the tokens of one delegated session, up to 1,024 of them. Never
// share it between sessions: it tells tokens apart by audience and scopes alone.
// It does not suit a service with a [ReplayGuard]. It is safe for concurrent use
// and starts no goroutine.
type Cache struct {
	issue IssueFunc
	now   func() time.Time

	mu      sync.Mutex
	entries map[string]*entry
}

// An entry is one call of issue. Its other fields are set before done is closed.
type entry struct {
	done      chan struct{}
	token     string
	err       error
	abandoned bool
	renewAt   time.Time // guarded by Cache.mu, and zero until there is a token
}

// NewCache returns an empty cache. A nil now means [time.Now].
func NewCache(issue IssueFunc, now func() time.Time) *Cache {
	if now == nil {
		now = time.Now
	}
	return &Cache{issue: issue, now: now, entries: map[string]*entry{}}
}

// Token returns a token for audience and scopes, whose order does not matter. It
// reuses one until a fifth of its life or 10 seconds are left. Concurrent calls
// share one request; a failure is not kept.
func (c *Cache) Token(ctx context.Context, audience string, scopes ...string) (string, error) {
	scopes = slices.Compact(slices.Sorted(slices.Values(scopes)))
	key := fmt.Sprintf("%q%q", audience, scopes)
	for ctx.Err() == nil {
		e, mine := c.claim(key)
		if mine {
			c.fill(ctx, key, e, audience, scopes)
			return e.token, e.err
		}
		select {
		case <-e.done:
			if !e.abandoned {
				return e.token, e.err
			}
		case <-ctx.Done():
		}
	}
	return "", ctx.Err()
}

// claim returns the entry for key, and whether the caller has to fill it.
func (c *Cache) claim(key string) (*entry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries[key]
	if ok && (e.renewAt.IsZero() || c.now().Before(e.renewAt)) {
		return e, false
	}
	if !ok && len(c.entries) >= maxCached {
		c.evict()
	}
	e = &entry{done: make(chan struct{})}
	c.entries[key] = e
	return e, true
}

// evict drops the token that is nearest its end, or with none a request in flight.
func (c *Cache) evict() {
	var victim string
	var soonest time.Time
	for key, e := range c.entries {
		if soonest.IsZero() || !e.renewAt.IsZero() && e.renewAt.Before(soonest) {
			victim, soonest = key, e.renewAt
		}
	}
	delete(c.entries, victim)
}

func (c *Cache) fill(ctx context.Context, key string, e *entry, audience string, scopes []string) {
	// If this caller leaves or issue panics, one of those who wait asks again.
	e.abandoned = true
	var renewAt time.Time
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if e.renewAt = renewAt; renewAt.IsZero() && c.entries[key] == e {
			delete(c.entries, key)
		}
		close(e.done)
	}()
	token, expires, err := c.issue(ctx, audience, scopes)
	left := expires.Sub(c.now())
	if err == nil && (token == "" || left <= 0) {
		err = errors.New("the issued delegation token is empty or has already expired")
	}
	if e.err, e.abandoned = err, err != nil && ctx.Err() != nil; err == nil {
		e.token, renewAt = token, expires.Add(-max(left/5, minLeft))
	}
}
