package embed

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"toolsift/routing"
	"toolsift/routing/internal/kernel"
)

// VectorCache keeps the vectors of texts, apart for each model. It may forget
// any of them, and must be safe for concurrent use.
type VectorCache interface {
	// Get returns the vector of each text, or nil where it has none.
	Get(model string, texts []string) [][]float32
	// Put keeps the vectors that are not nil.
	Put(model string, texts []string, vectors [][]float32)
}

// saveEvery is how many texts are embedded between writes to the cache.
const saveEvery = 64

// A server can swap its model and keep the name. The vector of probeText, as
// cached and as computed now, shows whether it has.
const (
	probeText          = "Find the right tool for a request."
	minProbeSimilarity = 0.99
)

// cached is a model whose tool vectors are kept in a cache. Queries are not kept.
type cached struct {
	routing.Embedder
	cache VectorCache
	name  atomic.Pointer[string] // It is the model's name in the cache.
}

func (c *cached) EmbedTools(ctx context.Context, texts []string) ([][]float32, error) {
	name, err := c.identify(ctx)
	if err != nil {
		return nil, err
	}
	vectors := make([][]float32, 0, len(texts))
	for batch := range slices.Chunk(texts, saveEvery) {
		done, err := c.embedBatch(ctx, name, batch)
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, done...)
	}
	return vectors, nil
}

// embedBatch computes and saves the vectors that the cache lacks.
func (c *cached) embedBatch(ctx context.Context, name string, texts []string) ([][]float32, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	vectors := c.cache.Get(name, texts)
	var missing []string
	for i, vector := range vectors {
		if vector == nil {
			missing = append(missing, texts[i])
		}
	}
	computed, err := c.Embedder.EmbedTools(ctx, missing)
	if err != nil {
		return nil, err
	}
	c.cache.Put(name, missing, computed)
	for i := range vectors {
		if vectors[i] == nil {
			vectors[i], computed = computed[0], computed[1:]
		}
	}
	return vectors, nil
}

// identify returns the model's name in the cache. It includes the cached vector
// of probeText, so a model that has been swapped gets another.
func (c *cached) identify(ctx context.Context) (string, error) {
	if name := c.name.Load(); name != nil {
		return *name, nil
	}
	texts := []string{probeText}
	now, err := c.Embedder.EmbedTools(ctx, texts)
	if err != nil {
		return "", err
	}
	probe := c.cache.Get(c.Version(), texts)[0]
	if len(probe) != len(now[0]) || kernel.Dot(probe, now[0]) < minProbeSimilarity {
		probe = now[0]
		c.cache.Put(c.Version(), texts, now)
	}
	name := fmt.Sprint(c.Version(), " ", xxh3.HashString(fmt.Sprint(probe)))
	c.name.Store(&name)
	return name, nil
}
