// Package bert owns the BERT encoder: it loads the weights, and turns token
// ids into one state for each token.
package bert

import (
	"context"
	"fmt"
	"math"

	"toolsift/internal/embed/kernel"
	"toolsift/internal/embed/safetensors"
)

// Model holds a network's weights. It never changes, so any number of
// workspaces may share it.
type Model struct {
	Config

	// words stays in the file: it is most of a model, and a text needs few rows.
	words safetensors.Tensor

	positions []float32 // with the first segment's embedding added
	inputNorm norm
	layers    []layer
}

type layer struct {
	query, key, value, merge linear
	attentionNorm            norm
	expand, shrink           linear
	outputNorm               norm
}

type linear struct {
	in, out int
	weights kernel.Matrix
	bias    []float32
}

type norm struct {
	gain, bias []float32
	epsilon    float32
}

// Load reads a network whose config has passed Check. The model goes on
// reading from f.
func Load(ctx context.Context, c Config, f *safetensors.File) (*Model, error) {
	words, err := f.Tensor("embeddings.word_embeddings.weight", c.Vocabulary, c.Hidden)
	l := loader{Config: c, file: f, err: err}
	m := &Model{
		Config:    c,
		words:     words,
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
	if l.err = err; err != nil {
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
		query:         l.linear(prefix+"attention.self.query", l.Hidden, l.Hidden, queryScale),
		key:           l.linear(prefix+"attention.self.key", l.Hidden, l.Hidden, 1),
		value:         l.linear(prefix+"attention.self.value", l.Hidden, l.Hidden, 1),
		merge:         l.linear(prefix+"attention.output.dense", l.Hidden, l.Hidden, 1),
		attentionNorm: l.norm(prefix + "attention.output.LayerNorm"),
		expand:        l.linear(prefix+"intermediate.dense", l.Hidden, l.Intermediate, 1),
		shrink:        l.linear(prefix+"output.dense", l.Intermediate, l.Hidden, 1),
		outputNorm:    l.norm(prefix + "output.LayerNorm"),
	}
}

func (l *loader) linear(name string, in, out int, scale float32) linear {
	weights, bias := l.floats(name+".weight", out, in), l.floats(name+".bias", out)
	if l.err != nil {
		return linear{}
	}
	for _, values := range [][]float32{weights, bias} {
		for i := range values {
			values[i] *= scale
		}
	}
	result := linear{in: in, out: out, bias: bias}
	result.weights.SetTransposed(weights, in, in, out)
	return result
}

func (l *loader) norm(name string) norm {
	return norm{l.floats(name+".weight", l.Hidden), l.floats(name+".bias", l.Hidden), l.Epsilon}
}
