// Package embedtest gives tests a real embedding model.
//
// A test is skipped when the model is not in the hub cache. With
// TOOLSIFT_TEST_MODELS=require the model is downloaded, and the test fails if
// it cannot be had.
package embedtest

import (
	"errors"
	"os"
	"testing"

	"toolsift/internal/embed"
	"toolsift/internal/embed/hub"
	"toolsift/routing"
)

// Open returns the named model, with an empty vector cache of its own.
func Open(t testing.TB, model string) routing.Embedder {
	t.Helper()
	required := os.Getenv("TOOLSIFT_TEST_MODELS") == "require"
	embedder, err := embed.Open(t.Context(), embed.Options{Model: model, VectorDir: t.TempDir(), Offline: !required})
	if errors.Is(err, hub.ErrOffline) && !required {
		t.Skipf("set TOOLSIFT_TEST_MODELS=require to download the model: %v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return embedder
}
