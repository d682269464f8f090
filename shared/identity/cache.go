package identity

import (
	"strings"
	"sync"
	"time"
)

const (
	// cacheBytes holds some thousands of ordinary tokens.
	cacheBytes = 4 << 20
	// entryBytes is about what an entry and its Caller take beside the token.
	entryBytes = 512
)

// A cache remembers verified tokens. When it is full it starts again, which costs
// each live token one more verification and keeps a hit to one map read.
type cache struct {
	mu      sync.RWMutex
	entries map[string]verified
	bytes   int
}

type verified struct {
	caller *Caller
	until  time.Time
}

func (c *cache) get(token string, now time.Time) *Caller {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if entry, ok := c.entries[token]; ok && now.Before(entry.until) {
		return entry.caller
	}
	return nil
}

func (c *cache) put(token string, caller *Caller, until time.Time) {
	size := len(token) + entryBytes
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || c.bytes+size > cacheBytes {
		c.entries, c.bytes = map[string]verified{}, 0
	}
	// The token may be a slice of a whole request, which must not be kept alive.
	c.entries[strings.Clone(token)] = verified{caller, until}
	c.bytes += size
}
