package bert

import (
	"slices"
	"sync/atomic"

	"toolsift/routing/embed/safetensors"
)

// cachedWords is how many word embeddings are kept in memory. That is 6 MB at
// 384 dimensions, and spares most tokens a system call.
const cachedWords = 4096

// wordEmbeddings reads a token's embedding from the model's file. The table is
// most of a model, and a text needs few of its rows, so only recent rows are in
// memory. It is safe for concurrent use.
type wordEmbeddings struct {
	table  safetensors.Tensor
	recent [cachedWords]atomic.Pointer[word]
}

type word struct {
	id        int32
	embedding []float32
}

// read fills dst, which is as long as a row, with the embedding of a token.
func (e *wordEmbeddings) read(dst []float32, id int32) error {
	slot := &e.recent[id%cachedWords]
	if w := slot.Load(); w != nil && w.id == id {
		copy(dst, w.embedding)
		return nil
	}
	if err := e.table.Read(dst, int(id)*len(dst)); err != nil {
		return err
	}
	slot.Store(&word{id, slices.Clone(dst)})
	return nil
}
