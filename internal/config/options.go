package config

import (
	"os"

	"toolsift/rewrite"
	"toolsift/routing"
	"toolsift/routing/embed"
)

// RouterOptions returns what the settings say of ranking. The caller adds the
// logger and the embedder.
func (c Config) RouterOptions() routing.Options {
	options := routing.Options{
		TopK:        c.Routing.TopK,
		TokenBudget: c.Routing.TokenBudget,
		Synonyms:    c.Routing.Synonyms,
		Patience:    c.Embeddings.Timeout,
		CacheBytes:  int(c.Limits.CacheBytes) - c.Limits.CatalogBytes(),
	}
	if c.Routing.Strategy == StrictCascade {
		options.Cascade = new(routing.Cascade(c.Routing.Cascade))
	}
	return options
}

// Options returns what the settings say of the embedder, with its key from the
// environment. The caller adds the logger.
func (e Embeddings) Options() embed.Options {
	return embed.Options{Model: e.Model, URL: e.URL, APIKey: os.Getenv(e.APIKeyEnv), Timeout: e.Timeout}
}

// Request returns the limits that apply while a request is parsed.
func (l Limits) Request() rewrite.Limits {
	return rewrite.Limits{Depth: l.JSONDepth, Tools: l.Tools}
}

// CatalogBytes returns the part of CacheBytes that holds catalogs. The rest holds the work on recent messages.
func (l Limits) CatalogBytes() int { return int(l.CacheBytes) / 5 * 4 }
