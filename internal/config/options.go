package config

import (
	"cmp"
	"os"

	"toolsift/internal/catalog"
	"toolsift/internal/model"
	"toolsift/internal/plan"
	"toolsift/rewrite"
	"toolsift/routing"
	"toolsift/routing/embed"
)

// Spec returns what holds for a model.
func (c Config) Spec(name string) model.Spec { return model.Lookup(name, c.Models) }

// PlanOptions returns what the settings say of planning.
func (c Config) PlanOptions() plan.Options {
	return plan.Options{
		Enabled: c.Routing.Planner, TokenBudget: c.Routing.pickTokens(), AllOnNoMatch: c.Routing.OnNoMatch == SendEverything,
		MaxPicks: c.Routing.TopK, MaxPickTokens: c.Routing.TokenBudget,
	}
}

// pickTokens bounds the ranker's pick and a working set, also if the operator has set no ceiling.
func (r Routing) pickTokens() int { return cmp.Or(r.TokenBudget, 6000) }

// CatalogOptions returns what the settings say of catalogs.
func (c Config) CatalogOptions() catalog.Options {
	return catalog.Options{
		SmallCatalog: c.Routing.SmallCatalog,
		Pinned:       c.Routing.Pinned,
		Guidance:     c.Routing.Guidance,
		Searchable:   c.Limits.Searches > 0,
		IndexTokens:  c.Routing.IndexTokens,
		CacheBytes:   c.Limits.CatalogBytes(),
	}
}

// RouterOptions returns what the settings say of ranking. The caller adds the
// logger and the embedder.
func (c Config) RouterOptions() routing.Options {
	options := routing.Options{
		TopK:        c.Routing.TopK,
		TokenBudget: c.Routing.pickTokens(),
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

// ReadBytes returns the most that is read of a request to find out whether it has
// tools. Without them it may pass BodyBytes, up to one caller's share of memory.
func (l Limits) ReadBytes() int { return int(max(l.BodyBytes, l.InFlightBytes/2)) }

// CatalogBytes returns the part of CacheBytes that holds catalogs. The rest holds the work on recent messages.
func (l Limits) CatalogBytes() int { return int(l.CacheBytes) / 5 * 4 }
