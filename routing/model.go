package routing

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"
)

const (
	batchTools = 16 // tools in one call of the embedder
	maxQueue   = 8  // catalogs that wait for vectors; one that is pushed out returns when it is next used

	firstRetry = 15 * time.Second
	lastRetry  = 10 * time.Minute

	queryRest = 5 * time.Second // how long requests leave it alone after it failed one
)

// model owns the embedder: it loads it, embeds tools in the background, and
// shields requests from its failures.
type model struct {
	logger   *slog.Logger
	patience time.Duration
	embedder Embedder // set once, before any tool has a vector
	queries  *cache[[]float32]
	restEnd  atomic.Pointer[time.Time]
	warned   atomic.Bool // whether the present outage has been logged
	stop     context.CancelFunc
	worker   sync.WaitGroup
	wake     chan struct{}

	mu      sync.Mutex
	state   modelState
	queue   []*Catalog
	settled chan struct{} // closed and replaced whenever the pending count may have reached 0
}

type modelState uint8

const (
	modelOff modelState = iota
	modelLoading
	modelReady
	modelFailing
)

func startModel(open func(context.Context) (Embedder, error), patience time.Duration, logger *slog.Logger) *model {
	ctx, stop := context.WithCancel(context.Background())
	m := &model{logger: logger, patience: patience, stop: stop, wake: make(chan struct{}, 1), settled: make(chan struct{})}
	if open != nil {
		m.state, m.queries = modelLoading, newCache[[]float32](8<<20)
		m.worker.Go(func() { m.run(ctx, open) })
	}
	return m
}

func (m *model) close() {
	m.stop()
	m.worker.Wait()
	if m.queries != nil {
		m.queries.Close()
	}
}

func (m *model) run(ctx context.Context, open func(context.Context) (Embedder, error)) {
	defer m.settle(modelOff)
	for delay := firstRetry; ctx.Err() == nil; {
		err := m.step(ctx, open)
		if err == nil || ctx.Err() != nil {
			delay = firstRetry
			continue
		}
		m.warn(err)
		m.settle(modelFailing)
		select {
		case <-ctx.Done():
		case <-time.After(delay):
			delay = min(2*delay, lastRetry)
		}
	}
}

// step loads the embedder, or embeds one batch of tools, or waits for work.
func (m *model) step(ctx context.Context, open func(context.Context) (Embedder, error)) (err error) {
	defer recoverAs(&err)
	if m.embedder == nil {
		embedder, err := open(ctx)
		if err != nil {
			return err
		}
		m.embedder = embedder
		m.logger.Info("embeddings are on", "model", embedder.Version())
	} else if c := m.next(); c == nil {
		select {
		case <-ctx.Done():
		case <-m.wake:
		}
	} else if err := m.embedBatch(ctx, c); err != nil {
		return err
	}
	m.settle(modelReady)
	return nil
}

// embedBatch embeds some of c's entries, or finishes c if none is left.
func (m *model) embedBatch(ctx context.Context, c *Catalog) error {
	var batch []*entry
	var texts []string
	for _, e := range c.entries {
		if len(batch) < batchTools && e.vector.Load() == nil {
			batch = append(batch, e)
			for _, v := range e.views {
				texts = append(texts, v.text)
			}
		}
	}
	if len(batch) == 0 {
		c.refreshSpace()
		m.mu.Lock()
		defer m.mu.Unlock()
		m.queue = slices.DeleteFunc(m.queue, func(queued *Catalog) bool { return queued == c })
		return nil
	}
	vectors, err := embed(ctx, m.embedder.EmbedTools, texts)
	if err != nil {
		return err
	}
	for _, e := range batch {
		e.vector.Store(new(blendViews(e.views, vectors[:len(e.views)])))
		vectors = vectors[len(e.views):]
	}
	return nil
}

// enqueue asks for the vectors that c lacks.
func (m *model) enqueue(c *Catalog) {
	if s := c.space.Load(); m.queries == nil || s != nil && s.complete {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if slices.Contains(m.queue, c) {
		return
	}
	if len(m.queue) == maxQueue {
		m.queue = slices.Delete(m.queue, 0, 1)
	}
	m.queue = append(m.queue, c)
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// next returns the catalog whose turn it is. They take turns, so that a large
// one does not hold up a small one.
func (m *model) next() *Catalog {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.queue) == 0 {
		return nil
	}
	c := m.queue[0]
	m.queue = append(slices.Delete(m.queue, 0, 1), c)
	return c
}

func (m *model) settle(state modelState) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state = state
	if state != modelReady || len(m.queue) == 0 {
		close(m.settled)
		m.settled = make(chan struct{})
	}
}

func (m *model) pending() int {
	m.mu.Lock()
	state, queue := m.state, slices.Clone(m.queue)
	m.mu.Unlock()
	if state == modelOff || state == modelFailing {
		return 0
	}
	count := 0
	if state == modelLoading {
		count++
	}
	for _, c := range queue {
		count += max(c.unembedded(), 1)
	}
	return count
}

func (m *model) wait(ctx context.Context) {
	for ctx.Err() == nil {
		m.mu.Lock()
		settled := m.settled
		m.mu.Unlock()
		if m.pending() == 0 {
			return
		}
		select {
		case <-ctx.Done():
		case <-settled:
		}
	}
}

// resting reports whether requests should do without the embedder for now.
func (m *model) resting() bool {
	end := m.restEnd.Load()
	return end != nil && time.Now().Before(*end)
}

// embedQueries returns a vector for each text, with at most one call of the
// embedder, or nil if that fails.
func (m *model) embedQueries(ctx context.Context, texts []string) [][]float32 {
	vectors := make([][]float32, len(texts))
	var missing []string
	for i, text := range texts {
		var known bool
		if vectors[i], known = m.queries.Get(xxh3.HashString(text)); !known && !slices.Contains(missing, text) {
			missing = append(missing, text)
		}
	}
	if len(missing) == 0 {
		return vectors
	}
	if m.resting() {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, m.patience)
	defer cancel()
	fresh, err := embed(limited, m.embedder.EmbedQueries, missing)
	if err != nil {
		if ctx.Err() == nil && !errors.Is(err, ErrRefused) { // neither says that the embedder is down
			m.restEnd.Store(new(time.Now().Add(queryRest)))
			m.warn(err)
		}
		return nil
	}
	m.warned.Store(false)
	for i, text := range texts {
		if j := slices.Index(missing, text); j >= 0 {
			vectors[i] = slices.Clone(fresh[j]) // alone, it may keep a whole batch alive
			m.queries.put(xxh3.HashString(text), vectors[i], 4*len(vectors[i]))
		}
	}
	return vectors
}

func (m *model) warn(err error) {
	if !m.warned.Swap(true) {
		m.logger.Warn("embeddings are unavailable; ranking by keywords until they return", "error", err)
	}
}

// embed calls one of an Embedder's methods and holds it to its contract.
func embed(ctx context.Context, method func(context.Context, []string) ([][]float32, error), texts []string) (vectors [][]float32, err error) {
	defer recoverAs(&err)
	if vectors, err = method(ctx, texts); err == nil && len(vectors) != len(texts) {
		err = fmt.Errorf("the embedder returned %d vectors for %d texts", len(vectors), len(texts))
	}
	return vectors, err
}

// recoverAs is deferred to turn a panic into an error.
func recoverAs(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the embedder panicked: %v", cause)
	}
}
