package embed_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"toolsift/routing/embed"
	"toolsift/routing/embed/hub"
)

func TestTheDefaultModelIsTheSameWhateverIsOnDisk(t *testing.T) {
	startHub(t, tinyModel())
	t.Chdir(t.TempDir())
	tinyModel().writeTo(t, filepath.FromSlash(embed.EnglishModel))
	_, err := embed.Pull(t.Context(), embed.Options{Offline: true})
	if wantError(t, err, embed.DefaultModel); !errors.Is(err, hub.ErrOffline) {
		t.Errorf("got error %v", err)
	}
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
