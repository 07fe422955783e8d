// Package routing chooses, from a catalog of tools, the few that a conversation
// needs next. It knows nothing of HTTP or wire formats, and calls no LLM.
//
// It works in three layers. A [Catalog] is the indexed form of a list of tools.
// Tags and keywords score each tool against each message, and embeddings do the
// same by meaning, once an [Embedder] is ready. [Catalog.Rank] turns the scores
// into a likelihood for each tool, passes some of it on to the tools that those
// need first, and picks by that.
package routing

import (
	"cmp"
	"context"
	"log/slog"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"toolsift/routing/internal/intern"
	"toolsift/routing/terms"
)

// Options configure a Router. TokenBudget, Patience and CacheBytes must be positive.
type Options struct {
	// TopK is how many tools to pick. At 0 the number adapts to the evidence.
	TopK int
	// TokenBudget bounds an adaptive pick, at four bytes of Tool.Size a token.
	TokenBudget int
	// Cascade, if set, replaces the fusion of the layers with a strict cascade.
	Cascade *Cascade
	// Synonyms are groups of words or phrases that mean the same.
	Synonyms [][]string
	// Open loads the embedder. It is called in the background, and again now and
	// then if it fails. Without it, ranking uses no embeddings.
	Open func(context.Context) (Embedder, error)
	// Patience is the longest that a request waits for the embedder.
	Patience time.Duration
	// CacheBytes bounds the memory for work on recent messages.
	CacheBytes int
	Logger     *slog.Logger
}

// Cascade lets keywords alone nominate tools, and embeddings alone choose among them.
type Cascade struct {
	Candidates int     // Keywords nominate this many tools.
	Top        int     // At most this many of them are picked.
	Threshold  float64 // A picked tool must reach this calibrated similarity.
}

// Router makes catalogs and holds what they share: the embedder, and work
// already done on tools and messages. It is safe for concurrent use.
type Router struct {
	options   Options
	thesaurus *terms.Thesaurus
	entries   *entries
	indexes   intern.Table[xxh3.Uint128, index]
	matches   *cache[*match]
	model     *model
	serial    *atomic.Uint64 // This is the last id that was given to an index or a space.
}

// NewRouter starts loading the embedder, if any, and returns at once.
func NewRouter(options Options) *Router {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	vectorBytes := options.CacheBytes / 4
	return &Router{
		options:   options,
		thesaurus: terms.NewThesaurus(options.Synonyms),
		entries:   &entries{},
		serial:    &atomic.Uint64{},
		matches:   newCache[*match](options.CacheBytes - vectorBytes),
		model:     startModel(&options, vectorBytes),
	}
}

// With returns a router that picks by the TopK, TokenBudget, Cascade and Synonyms
// of options. It shares r's embedder and vectors, so closing either closes both.
func (r *Router) With(options Options) *Router {
	own := r.options
	if own.TopK == options.TopK && own.TokenBudget == options.TokenBudget &&
		reflect.DeepEqual(own.Cascade, options.Cascade) && reflect.DeepEqual(own.Synonyms, options.Synonyms) {
		return r
	}
	own.TopK, own.TokenBudget, own.Cascade, own.Synonyms = options.TopK, options.TokenBudget, options.Cascade, options.Synonyms
	return &Router{options: own, thesaurus: terms.NewThesaurus(own.Synonyms), entries: r.entries, matches: r.matches, model: r.model, serial: r.serial}
}

// Pending counts the model load and the tool embeddings that are outstanding.
// It is 0 after a failure, while keywords serve.
func (r *Router) Pending() int { return r.model.pending() }

// Wait returns when nothing is pending or ctx is done.
func (r *Router) Wait(ctx context.Context) { r.model.wait(ctx) }

// Close stops the background work. Call it after the last use of the router's catalogs.
func (r *Router) Close() {
	r.model.close()
	r.matches.Close()
}
