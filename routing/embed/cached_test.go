package embed_test

import (
	"reflect"
	"strings"
	"testing"

	"toolsift/routing/embed"
)

// mapCache keeps vectors by model and text.
type mapCache map[[2]string][]float32

func (c mapCache) Get(model string, texts []string) (vectors [][]float32) {
	for _, text := range texts {
		vectors = append(vectors, c[[2]string{model, text}])
	}
	return vectors
}

func (c mapCache) Put(model string, texts []string, vectors [][]float32) {
	for i, text := range texts {
		c[[2]string{model, text}] = vectors[i]
	}
}

func startCachedAPI(t *testing.T) *fakeAPI {
	api := startAPI(t)
	api.options.Cache = mapCache{}
	return api
}

// restart embeds three tools with a new embedder. It checks the vectors, and
// how many of them the model had to compute.
func restart(t *testing.T, api *fakeAPI, computed int) {
	t.Helper()
	e := open(t, api.options)
	api.texts.Store(0)
	got := append(tools(t, e, "first tool", "", "the second tool"), tools(t, e, "third")...)
	if n := int(api.texts.Load()) - 1; n != computed { // One text is the probe.
		t.Errorf("%d vectors were computed, want %d", n, computed)
	}
	if want := queries(t, e, "first tool", "", "the second tool", "third"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestToolVectorsOutliveARestart(t *testing.T) {
	api := startCachedAPI(t)
	tools(t, open(t, api.options), "the second tool")
	restart(t, api, 2)
	restart(t, api, 0)
}

func TestModelsNeverShareVectors(t *testing.T) {
	api := startCachedAPI(t)
	restart(t, api, 3)
	api.options.Model = "smaller"
	restart(t, api, 3)
	api.swapped.Store(true) // The server now has another model under the same name.
	restart(t, api, 3)
	restart(t, api, 0)
}

func TestQueriesStayOutOfTheCache(t *testing.T) {
	o := startCachedAPI(t).options
	if queries(t, open(t, o), "private"); len(o.Cache.(mapCache)) > 0 {
		t.Errorf("the cache holds %v", o.Cache)
	}
}

func TestVectorsOfTheFloatEncoderAreNotReused(t *testing.T) {
	// The versions of the float32 encoder started like this.
	if version := open(t, embed.Options{Model: tinyModel().write(t)}).Version(); strings.HasPrefix(version, "local-1-") {
		t.Errorf("the version is %s", version)
	}
}
