package main

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/skills"
	"toolsift/internal/state"
	"toolsift/routing"
	"toolsift/routing/embed"
)

// openCatalogs reads the skills, starts to load the embedding model, and joins
// them in a store that the caller must close.
func openCatalogs(cmd *cobra.Command, settings config.Config) (*catalog.Store, error) {
	return openCatalogsWith(cmd, settings, newLogger(cmd, settings))
}

func openCatalogsWith(cmd *cobra.Command, settings config.Config, logger *slog.Logger) (*catalog.Store, error) {
	registry, err := skills.Open(settings.Skills, settings.Tools, logger)
	if err != nil {
		return nil, err
	}
	ranking := settings.RouterOptions()
	ranking.Logger = logger
	vectors := state.Memory()
	if settings.Embeddings.Enabled {
		vectors = openVectorStore(logger)
		embedding := settings.Embeddings.Options()
		embedding.Cache = catalog.NewVectors(vectors)
		embedding.Logger = logger
		embedding.Progress = progressWriter(cmd)
		ranking.Open = func(ctx context.Context) (routing.Embedder, error) { return embed.Open(ctx, embedding) }
	}
	return catalog.NewStore(settings.CatalogOptions(), registry, routing.NewRouter(ranking), vectors), nil
}

// openVectorStore returns a store in the user's cache folder, whatever the state
// setting. Vectors are large and can be computed again, so they do not belong on
// a server, and commands that keep no state gain from them too.
func openVectorStore(logger *slog.Logger) *state.Store {
	var store *state.Store
	cache, err := os.UserCacheDir()
	if err == nil {
		store, err = state.Open(filepath.Join(cache, "toolsift", "vectors"), logger.With("holds", "tool vectors"))
	}
	if err != nil {
		logger.Warn("there is no cache folder, so tool vectors are computed again after each start", "error", err)
		return state.Memory()
	}
	return store
}
