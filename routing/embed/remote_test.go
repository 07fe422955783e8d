package embed_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"toolsift/routing"
	"toolsift/routing/embed"
)

// fakeAPI gives a text of n bytes the vector (n, 1), or (1, n) once swapped,
// and lists the vectors backwards.
type fakeAPI struct {
	options      embed.Options
	calls, texts atomic.Int32
	swapped      atomic.Bool
}

func startAPI(t *testing.T) *fakeAPI {
	api := &fakeAPI{}
	api.options = serve(t, func(w http.ResponseWriter, r *http.Request) {
		var req struct {
			Model string
			Input []string
		}
		err := json.NewDecoder(r.Body).Decode(&req)
		if err != nil || r.URL.Path != "/v1/embeddings" || r.Header.Get("Authorization") != "Bearer api-key" ||
			!strings.HasPrefix(req.Model, "small") || len(req.Input) > 32 {
			t.Errorf("bad request to %s: %+v, %v", r.URL, req, err)
		}
		api.calls.Add(1)
		api.texts.Add(int32(len(req.Input)))
		var data []any
		for i, text := range slices.Backward(req.Input) {
			if text == "" || len(text) > 1500 || strings.ContainsRune(text, utf8.RuneError) {
				t.Errorf("bad text %q", text)
			}
			vector := []int{len(text), 1}
			if api.swapped.Load() {
				slices.Reverse(vector)
			}
			data = append(data, map[string]any{"index": i, "embedding": vector})
		}
		fmt.Fprint(w, jsonText(map[string]any{"data": data}))
	})
	return api
}

func serve(t *testing.T, handler http.HandlerFunc) embed.Options {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return embed.Options{
		Model: "small", URL: server.URL + "/v1", APIKey: "api-key",
		Timeout: time.Minute,
	}
}

func TestRemoteVectorsComeInOrder(t *testing.T) {
	api := startAPI(t)
	texts := []string{" \n", "a" + strings.Repeat("é", 1<<20)}
	for n := 2; n < 70; n++ {
		texts = append(texts, strings.Repeat("a", n))
	}
	vectors := queries(t, open(t, api.options), texts...)
	if vectors[0] != nil || api.calls.Load() != 3 {
		t.Errorf("a blank text has vector %v, after %d calls", vectors[0], api.calls.Load())
	}
	for n := 2; n < 70; n++ {
		if v := vectors[n]; int(v[0]/v[1]+0.5) != n || float32(distance(v, []float32{0, 0}))-1 > 1e-6 {
			t.Errorf("text %d has vector %v", n, v)
		}
	}
}

func TestRemoteURLs(t *testing.T) {
	o := startAPI(t).options
	base, version := o.URL, open(t, o).Version()
	for _, suffix := range []string{"/", "/embeddings", "/embeddings/", "?api-version=1"} {
		o.URL = base + suffix
		if e := open(t, o); queries(t, e, "a")[0] == nil || e.Version() != version {
			t.Errorf("%q makes a difference", suffix)
		}
	}
	for _, o.URL = range []string{"no-scheme/v1", "file:///v1", "http://"} {
		_, err := embed.Open(t.Context(), o)
		wantError(t, err, "http://")
	}
	_, err := embed.Pull(t.Context(), o)
	wantError(t, err, "nothing to download")
}

func TestBadRepliesAreRefused(t *testing.T) {
	pair := func(second string) string { return `{"data": [{"index": 1, "embedding": [1, 2]}, ` + second + `]}` }
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{200, "<html>secret", "not a JSON list"},
		{200, `{"error": "secret"}`, "0 vectors for 2 texts"},
		{200, pair(`{"index": 1, "embedding": [1, 2]}`), "repeated"},
		{200, pair(`{"index": -1, "embedding": [1, 2]}`), "out of range"},
		{200, pair(`{"index": 2, "embedding": [1, 2]}`), "out of range"},
		{200, pair(`{"embedding": [1, 2, 3]}`), "3 dimensions"},
		{200, pair(`{"embedding": [0, 0]}`), "zero"},
		{200, pair(`{}`), "empty"},
		{200, pair(`{"embedding": [1, 1e99]}`), "not a JSON list"},
		{200, strings.Repeat(" ", 2<<20), "too large"},
		{307, "", "status 307"},
		{400, "secret", "status 400"},
		{401, "secret", "status 401"},
	} {
		o := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		o.URL += "?key=secret"
		_, err := open(t, o).EmbedQueries(t.Context(), []string{"secret", "secret"})
		if wantError(t, err, c.want); strings.Contains(err.Error(), "secret") {
			t.Errorf("the error gives something away: %v", err)
		}
	}
}

func TestAQueryHasATimeLimit(t *testing.T) {
	o := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	o.Timeout = 20 * time.Millisecond
	_, err := open(t, o).EmbedQueries(t.Context(), []string{"a"})
	wantError(t, err, "deadline exceeded")
}

// limitedAPI refuses a batch for which refuse is true, and counts the refusals.
// It gives a text of n bytes the vector (n, 1).
func limitedAPI(t *testing.T, refuse func(texts []string) bool) (e routing.Embedder, calls, refusals *atomic.Int32) {
	calls, refusals = new(atomic.Int32), new(atomic.Int32)
	return open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		var req struct{ Input []string }
		if json.NewDecoder(r.Body).Decode(&req) != nil || refuse(req.Input) {
			refusals.Add(1)
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		var data []any
		for _, text := range req.Input {
			data = append(data, map[string]any{"embedding": []int{len(text), 1}})
		}
		fmt.Fprint(w, jsonText(map[string]any{"data": data}))
	})), calls, refusals
}

func TestTheBatchSizeIsLearnt(t *testing.T) {
	var texts []string
	for n := 1; n <= 70; n++ {
		texts = append(texts, strings.Repeat("a", n))
	}
	for _, limit := range []int{1, 10, 25} {
		e, _, refusals := limitedAPI(t, func(batch []string) bool { return len(batch) > limit })
		for i, v := range tools(t, e, texts...) {
			if int(v[0]/v[1]+0.5) != i+1 {
				t.Fatalf("with a limit of %d, text %d has vector %v", limit, i, v)
			}
		}
		before := refusals.Load()
		queries(t, e, texts...)
		if before > 5 || refusals.Load() != before {
			t.Errorf("a limit of %d took %d refusals to learn, and there were %d in all", limit, before, refusals.Load())
		}
	}
}

func TestOtherRefusalsLeaveTheBatchSize(t *testing.T) {
	var once atomic.Bool
	e, calls, _ := limitedAPI(t, func(batch []string) bool { return slices.Contains(batch, "bad") || once.Swap(false) })
	good := slices.Repeat([]string{"good"}, 32)
	wantOneCall := func(after string) {
		calls.Store(0)
		queries(t, e, good...)
		if calls.Load() != 1 {
			t.Errorf("after %s, a batch took %d calls", after, calls.Load())
		}
	}
	if _, err := e.EmbedQueries(t.Context(), []string{"good", "good", "bad", "good"}); !errors.Is(err, routing.ErrRefused) {
		t.Errorf("got error %v", err)
	}
	wantOneCall("a bad text")
	once.Store(true)
	queries(t, e, "good", "good")
	wantOneCall("a passing refusal")
}
