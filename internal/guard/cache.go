package guard

import (
	"context"
	"hash/maphash"
	"log/slog"
	"sync"

	"github.com/dgraph-io/ristretto/v2"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"toolsift/internal/guard/schema"
)

func newCache[K ristretto.Key, V any](maxBytes int64) *ristretto.Cache[K, V] {
	cache, err := ristretto.NewCache(&ristretto.Config[K, V]{NumCounters: 1 << 18, MaxCost: maxBytes, BufferItems: 64})
	if err != nil {
		panic(err) // Only a size of zero is refused.
	}
	return cache
}

// maxCompilers is how many schemas may be compiled at once.
const maxCompilers = 4

// schemaCache compiles each schema when a call first needs it.
type schemaCache struct {
	compiled  *ristretto.Cache[string, *schema.Schema] // It keeps the key's hashes, not the key.
	flights   singleflight.Group
	compilers *semaphore.Weighted
	logger    *slog.Logger

	// warned has the schemas that have been warned of. The cache may drop any entry, so it
	// cannot be what remembers.
	mu     sync.Mutex
	seed   maphash.Seed
	warned map[uint64]bool
}

func newSchemaCache(logger *slog.Logger) *schemaCache {
	return &schemaCache{
		compiled:  newCache[string, *schema.Schema](schemaCacheBytes),
		compilers: semaphore.NewWeighted(maxCompilers),
		logger:    logger,
		seed:      maphash.MakeSeed(),
		warned:    map[uint64]bool{},
	}
}

// get returns the compiled schema, or nil if it cannot be compiled. It fails
// only if ctx is done, though a compilation that has begun cannot be stopped.
func (c *schemaCache) get(ctx context.Context, tool, source string) (*schema.Schema, error) {
	if s, ok := c.compiled.Get(source); ok {
		return s, nil
	}
	for ctx.Err() == nil {
		s, err, _ := c.flights.Do(source, func() (any, error) {
			if err := c.compilers.Acquire(ctx, 1); err != nil {
				return nil, err
			}
			defer c.compilers.Release(1)
			return c.compile(tool, source), nil
		})
		// An error may be that of another request, which began the flight and left.
		if err == nil {
			return s.(*schema.Schema), nil
		}
	}
	return nil, ctx.Err()
}

func (c *schemaCache) compile(tool, source string) *schema.Schema {
	size := int64(1)
	s, err := schema.Compile(source)
	if err != nil {
		c.warn("the tool's schema cannot be compiled, so its calls are not validated against it", tool, source, err)
	} else {
		size = s.Size()
		if err := s.Skipped(); err != nil {
			c.warn("a part of the tool's schema is not enforced", tool, source, err)
		}
	}
	c.compiled.Set(source, s, size)
	c.compiled.Wait() // Set is asynchronous, and the next call may follow at once.
	return s
}

func (c *schemaCache) warn(message, tool, source string, err error) {
	const maxRemembered = 1 << 14
	key := maphash.String(c.seed, source)

	c.mu.Lock()
	repeated := c.warned[key]
	if !repeated && len(c.warned) == maxRemembered {
		clear(c.warned)
	}
	c.warned[key] = true
	c.mu.Unlock()

	if !repeated {
		c.logger.Warn(message, "tool", clip(tool), "error", err)
	}
}
