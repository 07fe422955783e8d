package embed

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"toolsift/routing"
	"toolsift/routing/embed/store"
	"toolsift/routing/internal/kernel"
)

// saveEvery is how many texts are embedded between writes to the disk.
const saveEvery = 64

// A server can swap its model and keep the name. The vector of probeText, as
// stored and as computed now, shows whether the store still fits the model.
const (
	probeText          = "Find the right tool for a request."
	minProbeSimilarity = 0.99
)

// cached is a model whose tool vectors are kept on disk. Queries are not kept.
// If the disk fails, it warns once and computes the vectors again.
type cached struct {
	routing.Embedder
	store   *store.Store
	log     *slog.Logger
	warning sync.Once
	probed  atomic.Bool
	stale   atomic.Bool // The store holds another model's vectors, and cannot be emptied.
}

func withDiskCache(model routing.Embedder, o Options) routing.Embedder {
	c := &cached{Embedder: model, log: o.Logger}
	dir := o.VectorDir
	if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			c.warn(err)
			return model
		}
		dir = filepath.Join(cache, "toolsift", "vectors")
	}
	c.store = store.New(dir, model.Version())
	return c
}

func (c *cached) EmbedTools(ctx context.Context, texts []string) ([][]float32, error) {
	if err := c.probe(ctx); err != nil {
		return nil, err
	}
	if c.stale.Load() {
		return c.Embedder.EmbedTools(ctx, texts)
	}
	vectors := make([][]float32, 0, len(texts))
	for batch := range slices.Chunk(texts, saveEvery) {
		done, err := c.embedBatch(ctx, batch)
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, done...)
	}
	return vectors, nil
}

// embedBatch computes and saves the vectors that the store lacks.
func (c *cached) embedBatch(ctx context.Context, texts []string) ([][]float32, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	vectors, err := c.store.Get(texts)
	c.warn(err)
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
	c.warn(c.store.Put(missing, computed))
	for i := range vectors {
		if vectors[i] == nil {
			vectors[i], computed = computed[0], computed[1:]
		}
	}
	return vectors, nil
}

// probe empties a store that a different model filled. It does so before the
// store's first use.
func (c *cached) probe(ctx context.Context) error {
	if c.probed.Load() {
		return nil
	}
	texts := []string{probeText}
	now, err := c.Embedder.EmbedTools(ctx, texts)
	if err != nil {
		return err
	}
	before, err := c.store.Get(texts)
	c.warn(err)
	switch {
	case before[0] == nil:
		c.warn(c.store.Put(texts, now))
	case kernel.Dot(before[0], now[0]) < minProbeSimilarity:
		err := c.store.Clear()
		c.stale.Store(err != nil)
		c.warn(cmp.Or(err, c.store.Put(texts, now)))
	}
	c.probed.Store(true)
	return nil
}

func (c *cached) warn(err error) {
	if err != nil {
		c.warning.Do(func() {
			c.log.Warn("the vector cache is not fully usable, so tool vectors will be computed again", "error", err)
		})
	}
}
