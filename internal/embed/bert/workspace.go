package bert

import (
	"context"
	"math"
	"runtime"

	"toolsift/internal/embed/kernel"
)

// Workspace is the scratch memory for one pass through a model at a time.
// Each matrix has one row for each token.
type Workspace struct {
	// Background makes a pass give way to other goroutines after each layer.
	Background bool

	model *Model

	state             []float32
	query, key, value []float32
	attended          []float32
	expanded          []float32
	update            []float32 // what a step adds to state

	// These serve one attention head of one text.
	keys, values kernel.Matrix
	scores       []float32
	mask         []float32
	zeros        []float32
}

// NewWorkspace returns room for the given number of tokens, which is at most
// m.Positions.
func (m *Model) NewWorkspace(tokens int) *Workspace {
	matrix := func(cols int) []float32 { return make([]float32, (tokens+kernel.TileRows)*cols) }
	padded := kernel.RoundUp(tokens, kernel.TileCols)
	return &Workspace{
		model:    m,
		state:    matrix(m.Hidden),
		query:    matrix(m.Hidden),
		key:      matrix(m.Hidden),
		value:    matrix(m.Hidden),
		attended: matrix(m.Hidden),
		expanded: matrix(m.Intermediate),
		update:   matrix(m.Hidden),
		scores:   matrix(padded),
		mask:     make([]float32, padded),
		zeros:    make([]float32, m.Hidden),
	}
}

// Encode returns the final state of every token of the texts, row after row,
// valid until the next call. The texts are not empty, and together they fit
// the workspace. They share the matrix products but never see each other.
func (w *Workspace) Encode(ctx context.Context, texts [][]int32) ([]float32, error) {
	n, err := w.lookUp(texts)
	if err != nil {
		return nil, err
	}
	for i := range w.model.layers {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		w.applyLayer(&w.model.layers[i], texts, n)
		if w.Background {
			runtime.Gosched()
		}
	}
	return w.state[:n*w.model.Hidden], nil
}

// lookUp sets each token's first state, and returns the number of tokens.
func (w *Workspace) lookUp(texts [][]int32) (int, error) {
	m, n := w.model, 0
	for _, ids := range texts {
		rows := w.state[n*m.Hidden:]
		for i, id := range ids {
			if err := m.words.Read(rows[i*m.Hidden:][:m.Hidden], int(id)*m.Hidden); err != nil {
				return 0, err
			}
		}
		m.inputNorm.add(rows, m.positions, len(ids))
		n += len(ids)
	}
	return n, nil
}

func (w *Workspace) applyLayer(l *layer, texts [][]int32, n int) {
	l.query.apply(w.query, w.state, n)
	l.key.apply(w.key, w.state, n)
	l.value.apply(w.value, w.state, n)
	first := 0
	for _, ids := range texts {
		w.attend(first, len(ids))
		first += len(ids)
	}
	l.merge.apply(w.update, w.attended, n)
	l.attentionNorm.add(w.state, w.update, n)

	l.expand.apply(w.expanded, w.state, n)
	kernel.GELU(w.expanded[:n*l.expand.out])
	l.shrink.apply(w.update, w.expanded, n)
	l.outputNorm.add(w.state, w.update, n)
}

// attend runs self-attention among the n tokens from row first on. Whole tiles
// spill into the rows that follow, so texts must be attended in order.
func (w *Workspace) attend(first, n int) {
	hidden := w.model.Hidden
	size := hidden / w.model.Heads
	padded := kernel.RoundUp(n, kernel.TileCols)
	clear(w.mask[:n])
	for i := n; i < padded; i++ {
		w.mask[i] = float32(math.Inf(-1))
	}
	for head := range w.model.Heads {
		at := first*hidden + head*size
		w.keys.SetTransposed(w.key[at:], hidden, size, n)
		w.keys.Mul(w.scores, padded, w.query[at:], hidden, n, w.mask)
		for row := range n {
			kernel.Softmax(w.scores[row*padded:][:padded])
		}
		w.values.Set(w.value[at:], hidden, n, size)
		w.values.Mul(w.attended[at:], hidden, w.scores, padded, n, w.zeros)
	}
}

func (l *linear) apply(dst, src []float32, rows int) {
	l.weights.Mul(dst, l.out, src, l.in, rows, l.bias)
}

// add adds each row of y to that of x, and normalises it.
func (n norm) add(x, y []float32, rows int) {
	size := len(n.gain)
	for row := range rows {
		kernel.AddNorm(x[row*size:][:size], y[row*size:], n.gain, n.bias, n.epsilon)
	}
}
