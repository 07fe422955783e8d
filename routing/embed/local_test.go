package embed_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"toolsift/routing"
	"toolsift/routing/embed"
)

func randomTexts(n int) []string {
	r := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, n)
	for i := range texts {
		for range r.IntN(1 + r.IntN(70)) {
			texts[i] += string("abcdefghij  "[r.IntN(12)])
		}
	}
	return texts
}

func TestAVectorDependsOnItsTextAlone(t *testing.T) {
	for pooling, model := range map[string]files{"mean": tinyModel(), "CLS": tinyModel().withCLSPooling()} {
		t.Run(pooling, func(t *testing.T) { testIndependence(t, open(t, embed.Options{Model: model.write(t)})) })
	}
}

func testIndependence(t *testing.T, e routing.Embedder) {
	texts := randomTexts(200)
	together := queries(t, e, texts...)
	if !reflect.DeepEqual(tools(t, e, texts...), together) {
		t.Error("the same texts have other vectors as tools")
	}
	var wg sync.WaitGroup
	for i, text := range texts {
		wg.Go(func() {
			alone, err := e.EmbedQueries(t.Context(), []string{text})
			if err != nil || !slices.Equal(alone[0], together[i]) {
				t.Errorf("%q has another vector alone (error %v)", text, err)
			}
			length := distance(together[i], make([]float32, 64))
			if strings.TrimSpace(text) != "" && !(math.Abs(length-1) < 1e-6) {
				t.Errorf("%q has a vector of length %v", text, length)
			}
		})
	}
	wg.Wait()
}

func TestUnreadableTextsHaveNoVector(t *testing.T) {
	e := open(t, embed.Options{Model: tinyModel().write(t)})
	texts := []string{"", "hello", " \n", "привет мир", "\xff\xfe", "hello мир"}
	for _, vectors := range [][][]float32{queries(t, e, texts...), tools(t, e, texts...)} {
		for i, vector := range vectors {
			if want := strings.HasPrefix(texts[i], "hello"); (vector != nil) != want {
				t.Errorf("%q has a vector: %v", texts[i], !want)
			}
		}
	}
}

func TestLongTextsAreCut(t *testing.T) {
	e := open(t, embed.Options{Model: tinyModel().write(t)})
	v := queries(t, e, strings.Repeat("a ", 37), strings.Repeat("a ", 38), strings.Repeat("a ", 1<<20))
	if slices.Equal(v[0], v[1]) || !slices.Equal(v[1], v[2]) {
		t.Error("the cut is not at 40 tokens")
	}
}

func TestSettingsShapeVectorsAndVersion(t *testing.T) {
	cased := func() files { return tinyModel().with("tokenizer.json", `"lowercase": true`, `"lowercase": false`) }
	base := open(t, embed.Options{Model: cased().write(t)})
	if moved := open(t, embed.Options{Model: cased().write(t)}); moved.Version() != base.Version() {
		t.Error("the version depends on the folder")
	}
	reweighted := cased()
	reweighted["model.safetensors"] = tinyWeights(2)
	for name, model := range map[string]files{
		"weights":   reweighted,
		"length":    cased().with("sentence_bert_config.json", "40", "5"),
		"lowercase": cased().with("sentence_bert_config.json", "false", "true"),
		"pooling":   cased().withCLSPooling(),
	} {
		e := open(t, embed.Options{Model: model.write(t)})
		if e.Version() == base.Version() || reflect.DeepEqual(queries(t, e, "hello World"), queries(t, base, "hello World")) {
			t.Errorf("a change of %s leaves the version or the vector as it was", name)
		}
	}
}

func TestPoolingCanBeSavedByName(t *testing.T) {
	for name, flagged := range map[string]files{`"mean"`: tinyModel(), `"cls"`: tinyModel().withCLSPooling(), `["cls"]`: tinyModel().withCLSPooling()} {
		named := tinyModel()
		named["1_Pooling/config.json"] = `{"embedding_dimension": 32, "pooling_mode": ` + name + `, "include_prompt": true}`
		got, want := open(t, embed.Options{Model: named.write(t)}), open(t, embed.Options{Model: flagged.write(t)})
		if !reflect.DeepEqual(queries(t, got, "hello world"), queries(t, want, "hello world")) {
			t.Errorf("with %s the vectors differ", name)
		}
	}
}

func TestUnusableModelsAreRefused(t *testing.T) {
	for _, c := range []struct{ file, old, replacement, want string }{
		{"config.json", `"bert"`, `"mpnet"`, `architecture is "mpnet"`},
		{"config.json", `"gelu"`, `"relu"`, `activation is "relu"`},
		{"config.json", `{`, `{"position_embedding_type": "relative_key",`, `"relative_key"`},
		{"config.json", `heads": 2`, `heads": 0`, "not positive"},
		{"config.json", `heads": 2`, `heads": 4`, "multiples of 32"},
		{"config.json", `layers": 1`, `layers": 1000000000`, "encoder.layer.1.attention.self.query.weight is missing"},
		{"config.json", `96`, `3200000000`, "has shape [96 64]"},
		{"config.json", `56`, `50`, "56 tokens"},
		{"config.json", `{`, ``, "config.json: invalid character"},
		{"modules.json", "Pooling", "Dense", "models.Dense"},
		{"1_Pooling/config.json", "mean_tokens", "max_tokens", `pooling is ["max_tokens"]`},
		{"1_Pooling/config.json", "false", "true", "only one of"},
		{"sentence_bert_config.json", "40", "2", "no room"},
		{"tokenizer.json", "WordPiece", "BPE", "BPE"},
		{"model.safetensors", "F32", "F16", "only F32"},
		{"model.safetensors", "", "version https://git-lfs", "not a safetensors file"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := embed.Open(t.Context(), embed.Options{Model: tinyModel().with(c.file, c.old, c.replacement).write(t)})
			wantError(t, err, c.want)
		})
	}
	for file := range tinyModel() {
		model := tinyModel()
		delete(model, file)
		_, err := embed.Open(t.Context(), embed.Options{Model: model.write(t)})
		wantError(t, err, filepath.FromSlash(file))
	}
	for _, name := range []string{filepath.Join(t.TempDir(), "absent"), "all-MiniLM-L6-v2", "owner/../name", "./absent"} {
		_, err := embed.Open(t.Context(), embed.Options{Model: name, Offline: true})
		wantError(t, err, "neither a folder nor a name")
	}
}

func TestDamagedWeightsGiveAnError(t *testing.T) {
	dir := tinyModel().write(t)
	e := open(t, embed.Options{Model: dir})
	path := filepath.Join(dir, "model.safetensors")
	weights := tinyWeights(1)
	intact := len(weights) - 56*64*4 // The word embeddings come last.

	must(t, os.WriteFile(path, []byte(weights[:intact]+strings.Repeat("\xff", len(weights)-intact)), 0o644))
	_, err := e.EmbedQueries(t.Context(), []string{"hello"})
	wantError(t, err, "damaged")

	must(t, os.Truncate(path, int64(intact)))
	_, err = e.EmbedQueries(t.Context(), []string{"unseen"})
	wantError(t, err, "read tensor")
	_, err = embed.Open(t.Context(), embed.Options{Model: dir})
	wantError(t, err, "cut short")
}

func TestCancellingStopsTheWork(t *testing.T) {
	o := embed.Options{Model: tinyModel().write(t)}
	e := open(t, o)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, opening := embed.Open(ctx, o)
	_, querying := e.EmbedQueries(ctx, []string{"hello"})
	_, indexing := e.EmbedTools(ctx, []string{"hello"})
	for _, err := range []error{opening, querying, indexing} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got error %v", err)
		}
	}
	if queries(t, e, "hello")[0] == nil || tools(t, e, "hello")[0] == nil {
		t.Error("the model no longer works")
	}
}

func TestQueriesWaitForQueriesOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := open(t, embed.Options{Model: tinyModel().write(t)})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		embed.HoldTools(e)
		_, err := e.EmbedQueries(ctx, []string{"hello"})
		must(t, err)

		embed.HoldQueries(e)
		if _, err := e.EmbedQueries(ctx, []string{"hello"}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with no workspace free, got error %v", err)
		}
	})
}
