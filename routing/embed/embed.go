// Package embed owns the models that turn text into vectors: a
// sentence-transformers model that runs in this process, or a remote
// OpenAI-compatible endpoint.
package embed

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"math"
	"time"

	"toolsift/routing"
)

const (
	// DefaultModel runs in this process when the settings name no model.
	DefaultModel = "ibm-granite/granite-embedding-107m-multilingual"
	// EnglishModel is asked of a remote endpoint when the settings name no model.
	// An endpoint may depend on getting this name.
	EnglishModel = "sentence-transformers/all-MiniLM-L6-v2"
)

// DefaultTimeout is how long a query waits for a remote model.
const DefaultTimeout = 2 * time.Second

// Options chooses a model. The zero value runs the default one in this process.
type Options struct {
	// Model is a name on the Hugging Face hub, or a folder. With URL, it is
	// the remote model's name.
	Model string

	// URL is an OpenAI-compatible API, with or without the final /embeddings.
	URL     string
	APIKey  string
	Timeout time.Duration // It bounds a remote query. Zero means DefaultTimeout.

	// Cache keeps the tools' vectors, unless it is nil.
	Cache VectorCache

	// Offline forbids downloads, as HF_HUB_OFFLINE does.
	Offline bool

	Progress io.Writer    // It gets a download's progress bar, unless it is nil.
	Logger   *slog.Logger // Nil means slog.Default().
}

func (o Options) withDefaults() Options {
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if o.URL != "" {
		o.Model = cmp.Or(o.Model, EnglishModel)
	}
	o.Model = cmp.Or(o.Model, DefaultModel)
	return o
}

// Open loads a model, after downloading it if need be. It does not call a
// remote one. ctx bounds only the opening, and the result needs no closing.
func Open(ctx context.Context, o Options) (routing.Embedder, error) {
	o = o.withDefaults()
	var model routing.Embedder
	var err error
	if o.URL != "" {
		model, err = openRemote(o)
	} else {
		model, err = openLocal(ctx, o)
	}
	if err != nil {
		return nil, modelError(o, err)
	}
	if o.Cache != nil {
		model = &cached{Embedder: model, cache: o.Cache}
	}
	return model, nil
}

func modelError(o Options, err error) error {
	return fmt.Errorf("embedding model %q: %w", o.Model, err)
}

// normalize scales v to unit length, and reports whether it has a direction.
func normalize(v []float32) bool {
	var squares float64
	for _, x := range v {
		squares += float64(x) * float64(x)
	}
	length := math.Sqrt(squares)
	for i, x := range v {
		v[i] = float32(float64(x) / length)
	}
	return length > 0 && !math.IsInf(length, 0)
}
