// Package memtable is a [table.Table] in memory, for a single process.
// Writes delete expired items as they go, so memory follows the live items.
package memtable

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/internal/ordered"
)

// New returns an empty table.
func New(now func() time.Time) table.Table { return ordered.New(&treap{}, now) }

// A treap is a search tree by key and a heap by random priority, which keeps it
// balanced whatever the keys are.
type treap struct {
	mu   sync.RWMutex
	root *node
}

type node struct {
	key, value  []byte
	priority    uint64
	left, right *node
}

func (t *treap) View(f func(ordered.Map) error) error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return f(t)
}

func (t *treap) Update(f func(ordered.Map) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return f(t)
}

func (t *treap) Get(key []byte) []byte {
	if n := *t.find(key); n != nil {
		return n.value
	}
	return nil
}

func (t *treap) Put(key, value []byte) error {
	value = bytes.Clone(value)
	if n := *t.find(key); n != nil {
		n.value = value
		return nil
	}
	below, above := split(t.root, key)
	added := &node{key: key, value: value, priority: rand.Uint64()} //nolint:gosec // Only balance depends on it.
	t.root = join(join(below, added), above)
	return nil
}

func (t *treap) Delete(key []byte) error {
	if link := t.find(key); *link != nil {
		*link = join((*link).left, (*link).right)
	}
	return nil
}

func (t *treap) Range(from, before []byte, descending bool, yield func(key, value []byte) bool) {
	var walk func(*node) bool
	walk = func(n *node) bool {
		switch {
		case n == nil:
			return true
		case bytes.Compare(n.key, from) < 0:
			return walk(n.right)
		case bytes.Compare(n.key, before) >= 0:
			return walk(n.left)
		case descending:
			return walk(n.right) && yield(n.key, n.value) && walk(n.left)
		default:
			return walk(n.left) && yield(n.key, n.value) && walk(n.right)
		}
	}
	walk(t.root)
}

// find returns the link that holds key, or a nil link.
func (t *treap) find(key []byte) **node {
	link := &t.root
	for *link != nil {
		switch order := bytes.Compare(key, (*link).key); {
		case order < 0:
			link = &(*link).left
		case order > 0:
			link = &(*link).right
		default:
			return link
		}
	}
	return link
}

func split(n *node, key []byte) (below, above *node) {
	switch {
	case n == nil:
		return nil, nil
	case bytes.Compare(n.key, key) < 0:
		n.right, above = split(n.right, key)
		return n, above
	default:
		below, n.left = split(n.left, key)
		return below, n
	}
}

func join(below, above *node) *node {
	switch {
	case below == nil:
		return above
	case above == nil:
		return below
	case below.priority > above.priority:
		below.right = join(below.right, above)
		return below
	default:
		above.left = join(below, above.left)
		return above
	}
}
