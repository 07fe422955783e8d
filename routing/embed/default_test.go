package embed_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolsift/routing/embed"
	"toolsift/routing/embed/hub"
)

func TestTheDefaultModelDependsOnWhatIsOnDisk(t *testing.T) {
	h := startHub(t, tinyModel())
	t.Chdir(t.TempDir())
	cache := func(model string, content files) string {
		dir := filepath.Join(h.home, "hub", "models--"+strings.Replace(model, "/", "--", 1))
		files{"refs/main": commit}.writeTo(t, dir)
		return content.writeTo(t, filepath.Join(dir, "snapshots", commit))
	}
	wantDir := func(with, model, want string) {
		t.Helper()
		if dir, err := embed.Pull(t.Context(), embed.Options{Model: model, Offline: true}); dir != want {
			t.Errorf("with %s, got %q and error %v, want %q", with, dir, err, want)
		}
	}

	_, err := embed.Pull(t.Context(), embed.Options{Offline: true})
	if wantError(t, err, embed.DefaultModel); !errors.Is(err, hub.ErrOffline) {
		t.Errorf("with no model, got error %v", err)
	}

	english := cache(embed.EnglishModel, tinyModel())
	wantDir("only the English model", "", english)
	wantDir("the other model asked for", embed.DefaultModel, "")

	unfinished := tinyModel()
	delete(unfinished, "model.safetensors")
	cache(embed.DefaultModel, unfinished)
	wantDir("an unfinished download", "", english)

	wantDir("both models", "", cache(embed.DefaultModel, tinyModel()))
	wantDir("the English model asked for", embed.EnglishModel, english)

	must(t, os.RemoveAll(h.home))
	wantDir("a folder, as in an image", "", tinyModel().writeTo(t, filepath.FromSlash(embed.EnglishModel)))
}

func TestARemoteModelKeepsItsDefaultName(t *testing.T) {
	o := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), embed.EnglishModel) {
			t.Errorf("the request is %s", body)
		}
		fmt.Fprint(w, `{"data": [{"embedding": [1]}]}`)
	})
	o.Model = ""
	queries(t, open(t, o), "hello")
}
