package main

import (
	"context"

	"github.com/spf13/cobra"

	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/skills"
	"toolsift/routing"
	"toolsift/routing/embed"
)

// openCatalogs reads the skills, starts to load the embedding model, and joins
// them in a store that the caller must close.
func openCatalogs(cmd *cobra.Command, settings config.Config) (*catalog.Store, error) {
	logger := newLogger(cmd, settings)
	registry, err := skills.Open(settings.Skills, settings.Tools, logger)
	if err != nil {
		return nil, err
	}
	ranking := settings.RouterOptions()
	ranking.Logger = logger
	if settings.Embeddings.Enabled {
		embedding := settings.Embeddings.Options()
		embedding.Logger = logger
		embedding.Progress = progressWriter(cmd)
		ranking.Open = func(ctx context.Context) (routing.Embedder, error) { return embed.Open(ctx, embedding) }
	}
	return catalog.NewStore(settings.CatalogOptions(), registry, routing.NewRouter(ranking)), nil
}
