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

	"toolsift/internal/embed/store"
	"toolsift/routing"
)

// saveEvery is the most texts whose work an interruption can lose.
const saveEvery = 64

// A server can swap its model and keep the name. The vector of probeText, as
// stored and as computed now, shows whether the store still fits the model.
const (
	probeText          = "Find the right tool for a request."
	minProbeSimilarity = 0.99
)

// stored is a model whose tool vectors are kept on disk. Queries pass it by.
// Trouble with the disk costs time and one warning, never a result.
type stored struct {
	routing.Embedder
	store   *store.Store
	log     *slog.Logger
	warning sync.Once
	probed  atomic.Bool
	stale   atomic.Bool // the store holds another model's vectors, and cannot be emptied
}

func withStore(model routing.Embedder, o Options) routing.Embedder {
	s := &stored{Embedder: model, log: o.Logger}
	dir := o.VectorDir
	if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			s.warn(err)
			return model
		}
		dir = filepath.Join(cache, "toolsift", "vectors")
	}
	s.store = store.New(dir, model.Version())
	return s
}

func (s *stored) EmbedTools(ctx context.Context, texts []string) ([][]float32, error) {
	if err := s.probe(ctx); err != nil {
		return nil, err
	}
	if s.stale.Load() {
		return s.Embedder.EmbedTools(ctx, texts)
	}
	vectors := make([][]float32, 0, len(texts))
	for batch := range slices.Chunk(texts, saveEvery) {
		done, err := s.embedBatch(ctx, batch)
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, done...)
	}
	return vectors, nil
}

// embedBatch computes and saves the vectors that the store lacks.
func (s *stored) embedBatch(ctx context.Context, texts []string) ([][]float32, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	vectors, err := s.store.Get(texts)
	s.warn(err)
	var missing []string
	for i, vector := range vectors {
		if vector == nil {
			missing = append(missing, texts[i])
		}
	}
	computed, err := s.Embedder.EmbedTools(ctx, missing)
	if err != nil {
		return nil, err
	}
	s.warn(s.store.Put(missing, computed))
	for i := range vectors {
		if vectors[i] == nil {
			vectors[i], computed = computed[0], computed[1:]
		}
	}
	return vectors, nil
}

// probe empties a store that a different model filled. It does so before the
// store's first use.
func (s *stored) probe(ctx context.Context) error {
	if s.probed.Load() {
		return nil
	}
	texts := []string{probeText}
	now, err := s.Embedder.EmbedTools(ctx, texts)
	if err != nil {
		return err
	}
	before, err := s.store.Get(texts)
	s.warn(err)
	switch {
	case before[0] == nil:
		s.warn(s.store.Put(texts, now))
	case similarity(before[0], now[0]) < minProbeSimilarity:
		err := s.store.Clear()
		s.stale.Store(err != nil)
		s.warn(cmp.Or(err, s.store.Put(texts, now)))
	}
	s.probed.Store(true)
	return nil
}

func (s *stored) warn(err error) {
	if err != nil {
		s.warning.Do(func() {
			s.log.Warn("the vector cache is not fully usable, so tool vectors will be computed again", "error", err)
		})
	}
}

// similarity is the cosine of two unit vectors, or 0 if their lengths differ.
func similarity(a, b []float32) float32 {
	if len(a) != len(b) {
		return 0
	}
	var sum float32
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}
