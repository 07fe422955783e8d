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

	"toolsift/routing"
	"toolsift/routing/embed"
	"toolsift/routing/embed/hub"
)

// MultilingualModel is the model that is tested beside the two defaults.
const MultilingualModel = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

// Open returns the named model.
func Open(t testing.TB, model string) routing.Embedder {
	t.Helper()
	embedder, err := embed.Open(t.Context(), options(model))
	check(t, err)
	return embedder
}

// Dir returns the folder of the named model.
func Dir(t testing.TB, model string) string {
	t.Helper()
	dir, err := embed.Pull(t.Context(), options(model))
	check(t, err)
	return dir
}

func required() bool { return os.Getenv("TOOLSIFT_TEST_MODELS") == "require" }

func options(model string) embed.Options {
	return embed.Options{Model: model, Offline: !required()}
}

func check(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, hub.ErrOffline) && !required() {
		t.Skipf("set TOOLSIFT_TEST_MODELS=require to download the model: %v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
}
