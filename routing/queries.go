package routing

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"toolsift/routing/internal/batch"
)

// outagePause is how long requests do without an embedder that is down.
const outagePause = 5 * time.Second

// minQueryCalls is how many calls may run at once on a small machine. A remote model needs more than the cores.
const minQueryCalls = 8

var errPaused = errors.New("the embedder failed a moment ago")

// queries embeds what users write, on the requests' path. It caches vectors,
// joins waiting texts into batches, and leaves an embedder alone that is down.
type queries struct {
	model     *model
	patience  time.Duration
	cache     *cache[[]float32]
	queue     *batch.Queue
	successes atomic.Uint64
	pauseEnd  atomic.Pointer[time.Time]
}

// newQueries returns queries whose calls of the embedder end with ctx.
func newQueries(ctx context.Context, m *model, patience time.Duration, cacheBytes int) *queries {
	q := &queries{model: m, patience: patience, cache: newCache[[]float32](cacheBytes)}
	q.queue = batch.NewQueue(max(runtime.GOMAXPROCS(0), minQueryCalls),
		func(texts []string) ([][]float32, error) { return q.embedBatch(ctx, texts) },
		func(err error) bool { return errors.Is(err, ErrRefused) })
	return q
}

func (q *queries) close() {
	q.queue.Wait()
	q.cache.Close()
}

// embed returns a vector for each text, or else why it could not by the deadline.
func (q *queries) embed(ctx context.Context, deadline time.Time, texts []string) ([][]float32, Degradation) {
	vectors, missing := q.lookUp(texts)
	switch {
	case len(missing) == 0:
		return vectors, NotDegraded
	case q.paused():
		return nil, ModelFailed
	case !time.Now().Before(deadline):
		return nil, ModelBusy
	}

	// The queue may outlive the request, whose buffer the texts point into.
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = strings.Clone(text)
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	vectors, err := q.queue.Embed(ctx, texts)
	switch {
	case err == nil:
		return vectors, NotDegraded
	case ctx.Err() != nil:
		return nil, ModelBusy
	}
	return nil, ModelFailed
}

// lookUp returns the vectors that are cached, and the distinct texts that have none.
func (q *queries) lookUp(texts []string) (vectors [][]float32, missing []string) {
	vectors = make([][]float32, len(texts))
	for i, text := range texts {
		cached, ok := q.cache.Get(xxh3.HashString(text))
		vectors[i] = cached
		if !ok {
			missing = appendNew(missing, text)
		}
	}
	return vectors, missing
}

// embedBatch looks the texts up again, because another batch may have had them meanwhile.
func (q *queries) embedBatch(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, missing := q.lookUp(texts)
	if len(missing) == 0 {
		return vectors, nil
	}
	fresh, err := q.call(ctx, missing)
	if err != nil {
		return nil, err
	}
	for i, text := range texts {
		if j := slices.Index(missing, text); j >= 0 {
			vectors[i] = q.model.calibration.Request(fresh[j])
			q.cache.put(xxh3.HashString(text), vectors[i], 4*len(vectors[i]))
		}
	}
	return vectors, nil
}

// call asks the embedder once. A failure pauses it only if no other call has
// succeeded meanwhile: an embedder that answers others is busy, and not down.
func (q *queries) call(ctx context.Context, texts []string) ([][]float32, error) {
	if q.paused() {
		return nil, errPaused
	}
	limited, cancel := context.WithTimeout(ctx, q.patience)
	defer cancel()
	before := q.successes.Load()
	vectors, err := embed(limited, q.model.embedder.EmbedQueries, texts)
	switch {
	case err == nil:
		q.successes.Add(1)
		q.model.warned.Store(false)
	case ctx.Err() == nil && !errors.Is(err, ErrRefused) && q.successes.Load() == before:
		q.pauseEnd.Store(new(time.Now().Add(outagePause)))
		q.model.warn(err)
	}
	return vectors, err
}

func (q *queries) paused() bool {
	end := q.pauseEnd.Load()
	return end != nil && time.Now().Before(*end)
}
