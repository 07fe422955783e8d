package guard

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"

	"toolsift/internal/guard/schema/jsontree"
)

const (
	// largeBytes is the memory that all large calls together may take while they
	// are validated. A call that needs more runs alone.
	largeBytes = 64 << 20
	// smallBytes is the most that a small call takes.
	smallBytes = 256 << 10
)

// queue bounds the work and the memory of all validations together. Small calls
// have a lane of their own, so that they never wait behind large ones.
type queue struct {
	small *semaphore.Weighted // It counts calls.
	large *semaphore.Weighted // It counts bytes.
	// minWeight is the least that a large call counts as, so that no more of them
	// run than there are processors.
	minWeight int64
}

func newQueue() *queue {
	const smallPerProcessor = 4
	processors := int64(runtime.GOMAXPROCS(0))
	return &queue{
		small:     semaphore.NewWeighted(smallPerProcessor * processors),
		large:     semaphore.NewWeighted(largeBytes),
		minWeight: largeBytes / processors,
	}
}

// enter waits until a call with these arguments may be validated.
func (q *queue) enter(ctx context.Context, arguments string) (leave func(), err error) {
	lane, weight := q.small, int64(1)
	// While a call is mended, it has two trees and a list of issues.
	if bytes := 3 * int64(jsontree.MemoryFor(arguments)); bytes > smallBytes {
		lane, weight = q.large, min(max(bytes, q.minWeight), largeBytes)
	}
	if err := lane.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	return func() { lane.Release(weight) }, nil
}
