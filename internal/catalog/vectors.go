package catalog

import (
	"slices"
	"time"

	"toolsift/internal/state"
)

// Vectors keeps the vectors of tools' texts in a state store, as the embedder's
// cache. It is safe for concurrent use.
type Vectors struct{ table *state.Table[[]float32] }

// NewVectors returns the vectors that are kept in store.
func NewVectors(store *state.Store) Vectors {
	return Vectors{state.NewTable(store, state.Schema[[]float32]{
		Name: "vectors", Version: 1, MaxAge: 60 * 24 * time.Hour, MaxBytes: 8 << 20, Batched: true,
		Size: func(vector *[]float32) int { return 4 * len(*vector) },
	})}
}

// Get returns the vector of each text, or nil where it has none.
func (v Vectors) Get(model string, texts []string) [][]float32 {
	found, _ := v.table.GetAll(model, texts) // The store logs a failure, and the vectors are computed again.
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		vectors[i] = slices.Clone(found[text])
	}
	return vectors
}

// Put keeps the vectors that are not nil. It waits for the store, since a large
// catalog could otherwise push them out of memory before they are written.
func (v Vectors) Put(model string, texts []string, vectors [][]float32) {
	last := -1
	for i, vector := range vectors {
		if vector != nil {
			v.table.Put(model, texts[i], slices.Clone(vector))
			last = i
		}
	}
	if last >= 0 {
		_ = v.table.Commit(model, texts[last], slices.Clone(vectors[last])) // The store logs a failure.
	}
}
