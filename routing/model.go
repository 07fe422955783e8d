package routing

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"toolsift/routing/internal/vector"
)

const (
	// One call of the embedder takes this many tools.
	batchTools = 16
	// This many catalogs can wait for vectors. Any other joins the queue when it is next used.
	maxQueue = 1024

	firstRetry = 15 * time.Second
	lastRetry  = 10 * time.Minute
)

// model owns the embedder. It loads and calibrates it, and embeds tools in the background.
type model struct {
	logger *slog.Logger
	// These are set once, before any tool has a vector. chores and smallTalk
	// hold the vectors of the built-in texts of those names.
	embedder          Embedder
	calibration       vector.Calibration
	chores, smallTalk [][]float32

	queries *queries    // It is nil if embeddings are off.
	warned  atomic.Bool // It is set once the present outage has been logged.
	stop    context.CancelFunc
	worker  sync.WaitGroup
	wake    chan struct{}

	mu    sync.Mutex
	state modelState
	// queue keeps no catalog alive, so one that is no longer used is not embedded.
	queue []weak.Pointer[index]
	// settled is closed and replaced whenever the pending count may have reached 0.
	settled chan struct{}
}

type modelState uint8

const (
	modelOff modelState = iota
	modelLoading
	modelReady
	modelFailing
)

func startModel(options *Options, cacheBytes int) *model {
	ctx, stop := context.WithCancel(context.Background())
	m := &model{logger: options.Logger, stop: stop, wake: make(chan struct{}, 1), settled: make(chan struct{})}
	if options.Open != nil {
		m.state, m.queries = modelLoading, newQueries(ctx, m, options.Patience, cacheBytes)
		m.worker.Go(func() { m.run(ctx, options.Open) })
	}
	return m
}

func (m *model) close() {
	m.stop()
	m.worker.Wait()
	if m.queries != nil {
		m.queries.close()
	}
}

func (m *model) run(ctx context.Context, open func(context.Context) (Embedder, error)) {
	defer m.setState(modelOff)
	for delay := firstRetry; ctx.Err() == nil; {
		err := m.step(ctx, open)
		if err == nil || ctx.Err() != nil {
			delay = firstRetry
			continue
		}
		m.warn(err)
		m.setState(modelFailing)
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
		err = m.load(ctx, open)
	} else if c := m.next(); c != nil {
		err = m.embedBatch(ctx, c)
	} else {
		m.setState(modelReady)
		select {
		case <-ctx.Done():
		case <-m.wake:
		}
	}
	if err == nil {
		m.setState(modelReady)
	}
	return err
}

func (m *model) load(ctx context.Context, open func(context.Context) (Embedder, error)) error {
	embedder, err := open(ctx)
	if err != nil {
		return err
	}
	requests := slices.Concat(choreTexts(), smallTalk)
	vectors, err := embed(ctx, embedder.EmbedTools, slices.Concat(requests, vector.Probes()))
	if err != nil {
		return err
	}
	m.embedder, m.calibration = embedder, vector.Calibrate(vectors[len(requests):])
	for i := range requests {
		vectors[i] = m.calibration.Request(vectors[i])
	}
	m.chores, m.smallTalk = vectors[:len(chores)], vectors[len(chores):len(requests)]
	m.logger.Info("embeddings are on", "model", embedder.Version())
	return nil
}

// embedBatch embeds some of c's entries, or finishes c if none is left.
func (m *model) embedBatch(ctx context.Context, c *index) error {
	var batch []*entry
	var texts []string
	for _, e := range c.entries {
		if len(batch) < batchTools && e.vector.Load() == nil && !slices.Contains(batch, e) {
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
		m.queue = slices.DeleteFunc(m.queue, func(queued weak.Pointer[index]) bool { return queued.Value() == c })
		return nil
	}
	vectors, err := embed(ctx, m.embedder.EmbedTools, texts)
	if err != nil {
		return err
	}
	for i, v := range vectors {
		vectors[i] = m.calibration.Tool(v)
	}
	for _, e := range batch {
		e.vector.Store(new(blendViews(e.views, vectors[:len(e.views)])))
		vectors = vectors[len(e.views):]
		e.views = nil
	}
	return nil
}

// enqueue asks for the vectors that c lacks.
func (m *model) enqueue(c *index) {
	if m.queries == nil || c.queued.Load() || c.space.Load().isComplete() {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.queue) == maxQueue || c.queued.Swap(true) {
		return
	}
	m.queue = append(m.queue, weak.Make(c))
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// next returns the catalog whose turn it is. They take turns, so that a large
// one does not hold up a small one.
func (m *model) next() *index {
	m.mu.Lock()
	defer m.mu.Unlock()
	for len(m.queue) > 0 {
		first := m.queue[0]
		m.queue = m.queue[1:]
		if c := first.Value(); c != nil {
			m.queue = append(m.queue, first)
			return c
		}
	}
	return nil
}

func (m *model) setState(state modelState) {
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
	for _, queued := range queue {
		if c := queued.Value(); c != nil {
			count += max(c.unembedded(), 1)
		}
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

// degradation says why a catalog has no vectors.
func (m *model) degradation() Degradation {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch m.state {
	case modelOff:
		return NotDegraded
	case modelFailing:
		return ModelFailed
	default:
		return Indexing
	}
}

func (m *model) warn(err error) {
	if !m.warned.Swap(true) {
		m.logger.Warn("embeddings are unavailable; ranking by keywords until they return", "error", err)
	}
}

// embed calls one of an Embedder's methods and holds it to its contract.
func embed(ctx context.Context, method func(context.Context, []string) ([][]float32, error), texts []string) (vectors [][]float32, err error) {
	defer recoverAs(&err)
	vectors, err = method(ctx, texts)
	if err == nil && len(vectors) != len(texts) {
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
