package upstream

import (
	"context"
	"sync"
	"time"
)

const (
	// cacheLife is how long a card or a secret is used before it is read again.
	cacheLife = 5 * time.Minute
	// retryAfter is the least time between two attempts that follow a failure.
	retryAfter  = 5 * time.Second
	loadTimeout = 10 * time.Second
)

// A cache holds one value that takes a request to get.
type cache[T comparable] struct {
	now  func() time.Time
	load func(context.Context) (value T, life time.Duration, err error)
	// lasting says that an old value is better than a wait for the new one.
	lasting bool

	mu             sync.Mutex
	value          T
	err            error
	loaded, expiry time.Time
	// loading is closed when the load in progress ends.
	loading chan struct{}
}

func newCache[T comparable](now func() time.Time, load func(context.Context) (T, time.Duration, error)) *cache[T] {
	return &cache[T]{now: now, load: load}
}

// get loads the value if it is due, once for all who ask meanwhile. After a
// failure it returns the last good value, if any, beside the error.
func (c *cache[T]) get(ctx context.Context) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch loading := c.loading; {
	case loading == nil && !c.now().Before(c.expiry):
		c.refresh(ctx)
	case loading != nil && (!c.lasting || c.value == *new(T)):
		c.mu.Unlock()
		<-loading
		c.mu.Lock()
	}
	return c.value, c.err
}

// refresh lets go of the lock while it loads.
func (c *cache[T]) refresh(ctx context.Context) {
	// Others wait for this load, so it goes on if its own caller leaves.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), loadTimeout)
	defer cancel()
	c.loading = make(chan struct{})
	defer func() {
		close(c.loading)
		c.loading = nil
	}()
	value, life, err := func() (T, time.Duration, error) {
		c.mu.Unlock()
		defer c.mu.Lock()
		return c.load(ctx)
	}()
	if c.err = err; err == nil {
		c.value = value
	} else {
		life = retryAfter
	}
	c.loaded = c.now()
	c.expiry = c.loaded.Add(life)
}

// doubt has the value loaded again soon.
func (c *cache[T]) doubt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if soon := c.loaded.Add(retryAfter); soon.Before(c.expiry) {
		c.expiry = soon
	}
}
