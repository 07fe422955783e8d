package embed_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"toolsift/routing/embed"
)

// restart embeds three tools with a new embedder. It checks the vectors, and
// how many of them the model had to compute.
func restart(t *testing.T, api *fakeAPI, computed, warnings int) {
	t.Helper()
	var log logs
	o := api.options
	o.Logger = log.logger()
	e := open(t, o)
	api.texts.Store(0)
	got := append(tools(t, e, "first tool", "", "the second tool"), tools(t, e, "third")...)
	if n := int(api.texts.Load()) - 1; n != computed { // One text is the probe.
		t.Errorf("%d vectors were computed, want %d", n, computed)
	}
	if want := queries(t, e, "first tool", "", "the second tool", "third"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	log.wantWarnings(t, warnings)
}

func TestToolVectorsOutliveARestart(t *testing.T) {
	api := startAPI(t)
	tools(t, open(t, api.options), "the second tool")
	restart(t, api, 2, 0)
	restart(t, api, 0, 0)
}

func TestModelsNeverShareVectors(t *testing.T) {
	api := startAPI(t)
	restart(t, api, 3, 0)
	api.options.Model = "smaller"
	restart(t, api, 3, 0)
	api.swapped.Store(true) // The server now has another model under the same name.
	restart(t, api, 3, 0)
	restart(t, api, 0, 0)
}

func TestQueriesStayOffTheDisk(t *testing.T) {
	o := startAPI(t).options
	queries(t, open(t, o), "private")
	if entries, err := os.ReadDir(o.VectorDir); err != nil || len(entries) > 0 {
		t.Errorf("the folder holds %v (error %v)", entries, err)
	}
}

func TestABrokenStoreCostsOneWarning(t *testing.T) {
	api := startAPI(t)
	restart(t, api, 3, 0)
	paths, err := filepath.Glob(filepath.Join(api.options.VectorDir, "*"))
	must(t, err)
	must(t, os.WriteFile(paths[0], bytes.Repeat([]byte("junk"), 100), 0o600))
	restart(t, api, 3, 1)
	restart(t, api, 0, 0)

	api.options.VectorDir = paths[0] // This is a file, so not even root can create files in it.
	restart(t, api, 3, 1)
}

func TestVectorsOfTheFloatEncoderAreNotReused(t *testing.T) {
	// The versions of the float32 encoder started like this.
	if version := open(t, embed.Options{Model: tinyModel().write(t)}).Version(); strings.HasPrefix(version, "local-1-") {
		t.Errorf("the version is %s", version)
	}
}
