package bert

import (
	"math"

	"toolsift/routing/internal/kernel"
)

// attention is the scratch memory for the self-attention of one text.
type attention struct {
	hidden, heads int

	keys, values kernel.Matrix // These hold one head at a time.
	scores       []float32
	mask         []float32 // It is minus infinity in the columns that are padding.
	zeros        []float32
}

func newAttention(c Config, tokens int) attention {
	padded := kernel.RoundUp(tokens, kernel.TileCols)
	return attention{
		hidden: c.Hidden,
		heads:  c.Heads,
		scores: make([]float32, (tokens+kernel.TileRows)*padded),
		mask:   make([]float32, padded),
		zeros:  make([]float32, c.Hidden),
	}
}

// apply sets the first rows of dst to what as many queries take from a text of
// the given number of tokens. It overwrites up to kernel.TileRows further rows,
// so texts that share dst must be done in order.
func (a *attention) apply(dst, queries []float32, rows int, keys, values []float32, tokens int) {
	size := a.hidden / a.heads
	padded := kernel.RoundUp(tokens, kernel.TileCols)
	clear(a.mask[:tokens])
	for i := tokens; i < padded; i++ {
		a.mask[i] = float32(math.Inf(-1))
	}
	for at := 0; at < a.hidden; at += size {
		a.keys.SetTransposed(keys[at:], a.hidden, size, tokens)
		a.keys.Mul(a.scores, padded, queries[at:], a.hidden, rows, a.mask)
		for row := range rows {
			kernel.Softmax(a.scores[row*padded:][:padded])
		}
		a.values.Set(values[at:], a.hidden, tokens, size)
		a.values.Mul(dst[at:], a.hidden, a.scores, padded, rows, a.zeros)
	}
}
