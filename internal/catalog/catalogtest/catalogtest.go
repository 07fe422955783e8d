// Package catalogtest gives tests a catalog store.
package catalogtest

import (
	"context"
	"log/slog"
	"testing"

	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/skills"
	"toolsift/routing"
	"toolsift/routing/embed"
)

// Open returns a store for the settings, which is closed when the test ends.
func Open(t testing.TB, settings config.Config, logger *slog.Logger) *catalog.Store {
	t.Helper()
	registry, err := skills.Open(settings.Skills, settings.Tools, logger)
	if err != nil {
		t.Fatal(err)
	}
	options := settings.RouterOptions()
	options.Logger = logger
	if settings.Embeddings.Enabled {
		options.Open = func(ctx context.Context) (routing.Embedder, error) {
			return embed.Open(ctx, settings.Embeddings.Options())
		}
	}
	store := catalog.NewStore(settings.CatalogOptions(), registry, routing.NewRouter(options))
	t.Cleanup(store.Close)
	return store
}
