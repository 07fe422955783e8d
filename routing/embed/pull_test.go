package embed_test

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"toolsift/routing/embed"
	"toolsift/routing/embed/hub"
)

const (
	hubModel = "acme/tiny"
	commit   = "0123456789abcdef0123456789abcdef01234567"
)

// fakeHub serves small files itself, and redirects to storage for the weights.
type fakeHub struct {
	home      string
	calls     atomic.Int32
	downloads atomic.Int32     // It counts downloads of the weights.
	weights   http.HandlerFunc // It replaces the storage, unless it is nil.
}

func startHub(t *testing.T, model files) *fakeHub {
	h := &fakeHub{home: t.TempDir()}
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.downloads.Add(1)
		if r.Header.Get("Authorization") != "" {
			t.Error("the token reached another origin")
		}
		w.Header().Set("ETag", `"`+strings.Repeat("f", 64)+`"`)
		w.Header().Set("Content-Length", strconv.Itoa(len(model["model.safetensors"])))
		if h.weights != nil {
			h.weights(w, r)
			return
		}
		fmt.Fprint(w, model["model.safetensors"])
	}))
	t.Cleanup(storage.Close)

	mux := http.NewServeMux()
	mux.HandleFunc("/"+hubModel+"/resolve/{revision}/{file...}", func(w http.ResponseWriter, r *http.Request) {
		h.calls.Add(1)
		file := r.PathValue("file")
		w.Header().Set("X-Repo-Commit", commit)
		switch content := model[file]; {
		case r.Header.Get("Authorization") != "Bearer hub-token":
			w.WriteHeader(http.StatusUnauthorized)
		case r.PathValue("revision") != commit && file != "config.json":
			t.Errorf("%s was not asked for at the first file's commit", file)
		case file == "model.safetensors":
			w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(content))))
			http.Redirect(w, r, storage.URL, http.StatusFound)
		default:
			w.Header().Set("ETag", fmt.Sprintf(`W/"%x"`, sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))))
			fmt.Fprint(w, content)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("HF_ENDPOINT", server.URL+"/")
	t.Setenv("HF_HOME", h.home)
	t.Setenv("HF_TOKEN", "hub-token\n")
	for _, name := range []string{"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN_PATH", "HUGGING_FACE_HUB_TOKEN"} {
		t.Setenv(name, "")
	}
	return h
}

func pull(ctx context.Context) (string, error) {
	return embed.Pull(ctx, embed.Options{Model: hubModel})
}

func TestAModelIsDownloadedOnce(t *testing.T) {
	h := startHub(t, tinyModel())
	dir, err := pull(t.Context())
	must(t, err)
	if want := filepath.Join(h.home, "hub", "models--acme--tiny", "snapshots", commit); dir != want {
		t.Errorf("the model is in %s, want %s", dir, want)
	}
	calls := h.calls.Load()
	if open(t, embed.Options{Model: hubModel}).Version() != open(t, embed.Options{Model: tinyModel().write(t)}).Version() {
		t.Error("the download differs from the model")
	}
	if h.calls.Load() != calls {
		t.Error("the hub was asked about a cached model")
	}

	elsewhere := t.TempDir()
	t.Setenv("HF_HUB_CACHE", elsewhere)
	if dir, err := pull(t.Context()); !strings.HasPrefix(dir, elsewhere) {
		t.Errorf("HF_HUB_CACHE gave folder %q and error %v", dir, err)
	}
}

func TestPullsShareACache(t *testing.T) {
	startHub(t, tinyModel())
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if _, err := pull(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

func TestLargeFilesShowProgress(t *testing.T) {
	model := tinyModel()
	model["model.safetensors"] += strings.Repeat("\x00", 1<<20)
	startHub(t, model)
	var bar strings.Builder
	open(t, embed.Options{Model: hubModel, Progress: &bar})
	if !strings.Contains(bar.String(), "model.safetensors 100%") {
		t.Errorf("the bar is %q", &bar)
	}
}

func TestACorruptFileIsFetchedAgain(t *testing.T) {
	model := tinyModel()
	startHub(t, model)
	dir, err := pull(t.Context())
	must(t, err)
	for file, content := range model {
		path, damaged := filepath.Join(dir, file), []byte(content)
		damaged[len(damaged)-1] ^= 1
		must(t, os.WriteFile(path, damaged, 0o644))

		_, err := embed.Open(t.Context(), embed.Options{Model: hubModel, Offline: true})
		wantError(t, err, path+" is corrupt")

		var log logs
		open(t, embed.Options{Model: hubModel, Logger: log.logger()})
		log.wantWarnings(t, 1)
		if got, _ := os.ReadFile(path); string(got) != content {
			t.Errorf("%s was not repaired", file)
		}
	}
}

func TestAFailedDownloadLeavesNothing(t *testing.T) {
	model := tinyModel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		want    string
		weights http.HandlerFunc
	}{
		{"does not match", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, tinyWeights(2)) }},
		{"unexpected EOF", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "short") }},
		{"answered 503", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }},
		{"canceled", func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() }},
	} {
		t.Run(c.want, func(t *testing.T) {
			h := startHub(t, model)
			h.weights = c.weights
			_, err := pull(ctx)
			wantError(t, err, c.want)
			left := 0
			must(t, filepath.WalkDir(h.home, func(path string, d fs.DirEntry, err error) error {
				if err == nil && d.Type().IsRegular() && filepath.Ext(path) != ".digest" {
					left++
				}
				return err
			}))
			if left != len(model) {
				t.Errorf("%d files are left, want the ref and those before the weights", left)
			}
		})
	}
}

func TestPullSaysWhatIsWrong(t *testing.T) {
	file := filepath.Join(tinyModel().write(t), "config.json")
	for _, c := range []struct{ name, value, want string }{
		{"HF_TOKEN", "", "set HF_TOKEN"},
		{"HF_HOME", file, "not writable"},
		{"HF_ENDPOINT", "no scheme", "HF_ENDPOINT must be a URL"},
	} {
		t.Run(c.name, func(t *testing.T) {
			startHub(t, tinyModel())
			t.Setenv(c.name, c.value)
			_, err := pull(t.Context())
			wantError(t, err, c.want)
		})
	}
}

func TestOfflineAsksNothing(t *testing.T) {
	h := startHub(t, tinyModel())
	t.Setenv("HF_HUB_OFFLINE", "True")
	if _, err := pull(t.Context()); !errors.Is(err, hub.ErrOffline) || h.calls.Load() != 0 {
		t.Errorf("got error %v after %d calls", err, h.calls.Load())
	}
}

func TestUnsupportedWeightsAreNotDownloaded(t *testing.T) {
	h := startHub(t, tinyModel().with("tokenizer.json", "WordPiece", "BPE"))
	_, err := pull(t.Context())
	wantError(t, err, "not supported")
	if h.downloads.Load() != 0 {
		t.Error("the weights were downloaded")
	}
}

func TestAnExportOutlivesTheCache(t *testing.T) {
	h := startHub(t, tinyModel())
	dir := filepath.Join(t.TempDir(), "new", "model")
	must(t, embed.Export(t.Context(), embed.Options{Model: hubModel}, dir))
	must(t, embed.Export(t.Context(), embed.Options{Model: hubModel}, dir))
	must(t, os.RemoveAll(h.home))
	exported, original := open(t, embed.Options{Model: dir}), open(t, embed.Options{Model: tinyModel().write(t)})
	if exported.Version() != original.Version() || !reflect.DeepEqual(queries(t, exported, "hi"), queries(t, original, "hi")) {
		t.Error("the export differs from the model")
	}
}
