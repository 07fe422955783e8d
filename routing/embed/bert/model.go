// Package bert owns the BERT encoder: it loads the weights, and turns token
// ids into one vector for each text.
package bert

import (
	"context"
	"fmt"
	"math"

	"toolsift/routing/embed/safetensors"
	"toolsift/routing/internal/kernel"
)

// Pooling is how the final states of a text's tokens become one vector.
type Pooling int

// The supported kinds of pooling.
const (
	MeanPooling Pooling = iota // The vector is the mean of all the states.
	CLSPooling                 // The vector is the first token's state.
)

// Model holds a network's weights. Any number of workspaces may share it.
type Model struct {
	Config
	pooling Pooling

	words     *wordEmbeddings
	positions []float32 // Each has the first segment's embedding added.
	inputNorm norm
	layers    []layer
}

type layer struct {
	query, key, value, attentionOutput *kernel.Weights
	attentionNorm                      norm
	intermediate, output               *kernel.Weights
	outputNorm                         norm
}

type norm struct {
	gain, bias []float32
	epsilon    float32
}

// Load reads a network whose config has passed Check. The model goes on
// reading from f.
func Load(ctx context.Context, c Config, pooling Pooling, f *safetensors.File) (*Model, error) {
	words, err := f.Tensor("embeddings.word_embeddings.weight", c.Vocabulary, c.Hidden)
	l := loader{Config: c, file: f, err: err}
	m := &Model{
		Config:    c,
		pooling:   pooling,
		words:     &wordEmbeddings{table: words},
		positions: l.positions(),
		inputNorm: l.norm("embeddings.LayerNorm"),
	}
	for i := 0; i < c.Layers && l.err == nil; i++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		m.layers = append(m.layers, l.layer(fmt.Sprintf("encoder.layer.%d.", i)))
	}
	if l.err != nil {
		return nil, l.err
	}
	var linear []*kernel.Weights
	for _, l := range m.layers {
		linear = append(linear, l.key, l.value, l.query, l.attentionOutput, l.intermediate, l.output)
	}
	kernel.Pack(linear)
	return m, nil
}

// loader reads tensors until its first error, and then returns zero values.
type loader struct {
	Config
	file *safetensors.File
	err  error
}

func (l *loader) floats(name string, shape ...int) []float32 {
	if l.err != nil {
		return nil
	}
	t, err := l.file.Tensor(name, shape...)
	if err != nil {
		l.err = err
		return nil
	}
	values := make([]float32, t.Len())
	l.err = t.Read(values, 0)
	return values
}

func (l *loader) positions() []float32 {
	positions := l.floats("embeddings.position_embeddings.weight", l.Positions, l.Hidden)
	segments := l.floats("embeddings.token_type_embeddings.weight", l.Segments, l.Hidden)
	if l.err != nil {
		return nil
	}
	for i := range positions {
		positions[i] += segments[i%l.Hidden]
	}
	return positions[l.firstPosition()*l.Hidden:]
}

func (l *loader) layer(prefix string) layer {
	// Scaling the queries once spares scaling every attention score.
	queryScale := float32(1 / math.Sqrt(float64(l.Hidden/l.Heads)))
	return layer{
		query:           l.linear(prefix+"attention.self.query", l.Hidden, l.Hidden, queryScale),
		key:             l.linear(prefix+"attention.self.key", l.Hidden, l.Hidden, 1),
		value:           l.linear(prefix+"attention.self.value", l.Hidden, l.Hidden, 1),
		attentionOutput: l.linear(prefix+"attention.output.dense", l.Hidden, l.Hidden, 1),
		attentionNorm:   l.norm(prefix + "attention.output.LayerNorm"),
		intermediate:    l.linear(prefix+"intermediate.dense", l.Hidden, l.Intermediate, 1),
		output:          l.linear(prefix+"output.dense", l.Intermediate, l.Hidden, 1),
		outputNorm:      l.norm(prefix + "output.LayerNorm"),
	}
}

// linear reads a linear layer, multiplies it by scale and quantizes it.
func (l *loader) linear(name string, in, out int, scale float32) *kernel.Weights {
	weights, bias := l.floats(name+".weight", out, in), l.floats(name+".bias", out)
	if l.err != nil {
		return nil
	}
	for _, values := range [][]float32{weights, bias} {
		for i := range values {
			values[i] *= scale
		}
	}
	return kernel.NewWeights(weights, bias)
}

func (l *loader) norm(name string) norm {
	return norm{l.floats(name+".weight", l.Hidden), l.floats(name+".bias", l.Hidden), l.Epsilon}
}
