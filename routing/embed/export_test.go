package embed

import (
	"toolsift/routing"
	"toolsift/routing/embed/tokenizer"
)

func asLocal(e routing.Embedder) *local { return e.(*local) }

// Tokenizer returns a local model's tokenizer.
func Tokenizer(e routing.Embedder) *tokenizer.Tokenizer { return asLocal(e).tokenizer }

// HoldTools takes every workspace that a local model has for tools, as a long
// indexing run does.
func HoldTools(e routing.Embedder) { hold(asLocal(e).tools) }

// HoldQueries does the same to the workspaces for queries.
func HoldQueries(e routing.Embedder) { hold(asLocal(e).queries) }

func hold(pool workspacePool) {
	for range cap(pool) {
		<-pool
	}
}
