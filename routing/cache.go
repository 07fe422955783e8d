package routing

import (
	"time"

	"github.com/dgraph-io/ristretto/v2"
)

// cacheLife is how long work on a message is kept. A full cache favours what
// was often used over what is new, so finished conversations must leave it.
const cacheLife = 15 * time.Minute

// cache holds what can be recomputed, by hash, within a number of bytes.
type cache[V any] struct {
	*ristretto.Cache[uint64, V]
}

func newCache[V any](bytes int) *cache[V] {
	c, err := ristretto.NewCache(&ristretto.Config[uint64, V]{NumCounters: int64(max(bytes/256, 1000)), MaxCost: int64(max(bytes, 1)), BufferItems: 64})
	if err != nil {
		panic(err) // Only a zero in the configuration above is an error.
	}
	return &cache[V]{c}
}

// put offers value to the cache, which may take it a moment later or never.
func (c *cache[V]) put(key uint64, value V, bytes int) {
	c.SetWithTTL(key, value, int64(bytes), cacheLife)
}
