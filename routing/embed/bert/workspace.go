package bert

import (
	"context"
	"runtime"
	"slices"

	"toolsift/routing/internal/kernel"
)

// blockRows is how many tokens go through a layer's feed-forward part at a
// time. It keeps their intermediate values in the processor's cache.
const blockRows = 64

// Workspace is the scratch memory for one pass through a model at a time.
// Each matrix has one row for each token.
type Workspace struct {
	// Background makes a pass give way to other goroutines after each layer.
	Background bool

	model *Model

	state             []float32
	query, key, value []float32
	attended          []float32
	attention         attention
	input             kernel.Activations // It is the input of the next linear layer.

	// These hold one block of rows.
	intermediate []float32
	update       []float32 // It is what a step adds to state.
}

// NewWorkspace returns room for the given number of tokens, which is at most
// m.MaxTokens().
func (m *Model) NewWorkspace(tokens int) *Workspace {
	matrix := func(rows, cols int) []float32 { return make([]float32, (rows+kernel.TileRows)*cols) }
	return &Workspace{
		model:        m,
		state:        matrix(tokens, m.Hidden),
		query:        matrix(tokens, m.Hidden),
		key:          matrix(tokens, m.Hidden),
		value:        matrix(tokens, m.Hidden),
		attended:     matrix(tokens, m.Hidden),
		attention:    newAttention(m.Config, tokens),
		intermediate: matrix(blockRows, m.Intermediate),
		update:       matrix(blockRows, m.Hidden),
	}
}

// Encode returns a vector for each text, which is not scaled to unit length.
// The texts are not empty, and together they fit the workspace. They share the
// matrix products, but none affects the vector of another.
func (w *Workspace) Encode(ctx context.Context, texts [][]int32) ([][]float32, error) {
	m := w.model
	rows, err := w.lookUp(texts)
	if err != nil {
		return nil, err
	}
	for i := range m.layers {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		l := &m.layers[i]
		w.input.Set(w.state[:rows*m.Hidden], m.Hidden)
		l.key.Mul(w.key, &w.input)
		l.value.Mul(w.value, &w.input)

		// CLS pooling reads only the first token of each text, so the last
		// layer needs nothing of the others but their keys and values.
		firstOnly := m.pooling == CLSPooling && i == len(m.layers)-1
		if firstOnly {
			w.keepFirstTokens(texts)
			rows = len(texts)
			w.input.Set(w.state[:rows*m.Hidden], m.Hidden)
		}
		l.query.Mul(w.query, &w.input)
		w.attend(texts, firstOnly)
		for first := 0; first < rows; first += blockRows {
			w.finishLayer(l, first, min(blockRows, rows-first))
		}
		if w.Background {
			runtime.Gosched()
		}
	}
	return w.pool(texts), nil
}

// lookUp sets each token's first state, and returns the number of tokens.
func (w *Workspace) lookUp(texts [][]int32) (int, error) {
	m, n := w.model, 0
	for _, ids := range texts {
		rows := w.state[n*m.Hidden:][:len(ids)*m.Hidden]
		for i, id := range ids {
			if err := m.words.read(rows[i*m.Hidden:][:m.Hidden], id); err != nil {
				return 0, err
			}
		}
		m.inputNorm.add(rows, m.positions)
		n += len(ids)
	}
	return n, nil
}

// keepFirstTokens leaves state with one row for each text.
func (w *Workspace) keepFirstTokens(texts [][]int32) {
	hidden, first := w.model.Hidden, 0
	for i, ids := range texts {
		copy(w.state[i*hidden:][:hidden], w.state[first*hidden:])
		first += len(ids)
	}
}

// attend runs self-attention within each text. With firstOnly, query and
// attended have one row for each text.
func (w *Workspace) attend(texts [][]int32, firstOnly bool) {
	queryAt, keyAt := 0, 0
	for _, ids := range texts {
		rows := len(ids)
		if firstOnly {
			rows = 1
		}
		w.attention.apply(w.attended[queryAt:], w.query[queryAt:], rows, w.key[keyAt:], w.value[keyAt:], len(ids))
		queryAt += rows * w.model.Hidden
		keyAt += len(ids) * w.model.Hidden
	}
}

// finishLayer takes n rows, from row first on, through the steps of a layer
// that follow attention.
func (w *Workspace) finishLayer(l *layer, first, n int) {
	m := w.model
	state := w.state[first*m.Hidden:][:n*m.Hidden]
	intermediate := w.intermediate[:n*m.Intermediate]

	w.input.Set(w.attended[first*m.Hidden:][:len(state)], m.Hidden)
	l.attentionOutput.Mul(w.update, &w.input)
	l.attentionNorm.add(state, w.update)

	w.input.Set(state, m.Hidden)
	l.intermediate.Mul(w.intermediate, &w.input)
	kernel.GELU(intermediate)

	w.input.Set(intermediate, m.Intermediate)
	l.output.Mul(w.update, &w.input)
	l.outputNorm.add(state, w.update)
}

// pool returns the sum of each text's final states.
func (w *Workspace) pool(texts [][]int32) [][]float32 {
	hidden, states := w.model.Hidden, w.state
	vectors := make([][]float32, len(texts))
	for i, ids := range texts {
		size := len(ids) * hidden
		if w.model.pooling == CLSPooling {
			size = hidden
		}
		sum := make([]float32, hidden)
		for state := range slices.Chunk(states[:size], hidden) {
			for j, v := range state {
				sum[j] += v
			}
		}
		vectors[i] = sum
		states = states[size:]
	}
	return vectors
}

// add adds each row of y to that of x, and normalises it.
func (n norm) add(x, y []float32) {
	size := len(n.gain)
	for at := 0; at < len(x); at += size {
		kernel.AddNorm(x[at:][:size], y[at:], n.gain, n.bias, n.epsilon)
	}
}
