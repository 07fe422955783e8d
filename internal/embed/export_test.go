package embed

import "toolsift/routing"

// HoldTools takes every workspace that a local model has for tools, as a long
// indexing run does.
func HoldTools(e routing.Embedder) { hold(e.(*stored).Embedder.(*local).tools) }

// HoldQueries does the same to the workspaces for queries.
func HoldQueries(e routing.Embedder) { hold(e.(*stored).Embedder.(*local).queries) }

func hold(l lane) {
	for range cap(l) {
		<-l
	}
}
