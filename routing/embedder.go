package routing

import (
	"context"
	"errors"
)

// ErrRefused means that an Embedder works and would not take these texts.
// Any other error makes requests do without it for a while.
var ErrRefused = errors.New("the request was refused")

// Embedder turns texts into unit vectors, one for each text and all of one
// length. A nil vector means that the model cannot read that text.
// Its methods are called concurrently.
type Embedder interface {
	// Version identifies the model. Vectors of different versions never mix.
	Version() string

	// EmbedQueries embeds what users wrote. It runs on a request's path.
	EmbedQueries(ctx context.Context, texts []string) ([][]float32, error)

	// EmbedTools embeds texts that describe tools. It runs in the background,
	// and an implementation that is slow should keep its results on disk.
	EmbedTools(ctx context.Context, texts []string) ([][]float32, error)
}
