// Package lru owns the cache for what toolsift learns from traffic. Unlike
// ristretto, which holds what can be recomputed, it always admits a new entry
// and shows it to the very next reader.
package lru

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// overhead is about what the map and the list take for one entry.
const overhead = 160

// Cache drops its least recently used entries to stay within a number of
// bytes. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries *simplelru.LRU[K, entry[V]]
	free    int
	largest int
}

type entry[V any] struct {
	value V
	bytes int
}

// New returns an empty cache.
func New[K comparable, V any](bytes int) *Cache[K, V] {
	c := &Cache[K, V]{free: bytes, largest: bytes / 4}
	// The only error is for a size below one.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, e entry[V]) { c.free += e.bytes })
	return c
}

// Get returns the value of key, if it is still there.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries.Get(key)
	return e.value, ok
}

// Put stores a value that keeps the given number of bytes alive. It only
// forgets the key if the value would displace much of the rest.
func (c *Cache[K, V]) Put(key K, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries.Remove(key); bytes > c.largest {
		return
	}
	c.entries.Add(key, entry[V]{value, bytes + overhead})
	for c.free -= bytes + overhead; c.free < 0; {
		c.entries.RemoveOldest()
	}
}
