package embed

import "sync"

// maxBatch is the most texts that one call to a remote model carries.
const maxBatch = 32

// batchSize learns how many texts an endpoint takes in one call. DashScope, for
// one, takes 10: https://github.com/memodb-io/memobase/issues/142. Servers word
// that error in many ways, so only refusals and successes are counted.
type batchSize struct {
	mu       sync.Mutex
	limit    int // It is 0 until a batch has proved too large.
	accepted int // It is the size of the largest batch that has succeeded.
}

func (b *batchSize) get() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.limit == 0 {
		return maxBatch
	}
	// A refusal of a size that works at other times had some other cause.
	return max(b.limit, b.accepted)
}

// accept notes that a batch of n texts succeeded.
func (b *batchSize) accept(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.accepted = max(b.accepted, n)
}

// reduce notes that texts which were refused together succeeded n at a time.
func (b *batchSize) reduce(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limit = n
}
