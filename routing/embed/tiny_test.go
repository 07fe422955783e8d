package embed_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"toolsift/routing"
	"toolsift/routing/embed"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// files is a model's content, by path.
type files map[string]string

// tinyModel has random weights, spells words letter by letter, and reads at
// most 40 tokens.
func tinyModel() files {
	vocabulary := map[string]int{"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, ".": 3}
	for r := 'a'; r <= 'z'; r++ {
		for _, token := range []string{string(r), "##" + string(r)} {
			vocabulary[token] = len(vocabulary)
		}
	}
	return files{
		"config.json": `{"model_type": "bert", "hidden_act": "gelu", "hidden_size": 64, "intermediate_size": 96,
			"num_attention_heads": 2, "num_hidden_layers": 1, "max_position_embeddings": 48,
			"type_vocab_size": 2, "vocab_size": 56, "layer_norm_eps": 1e-12}`,
		"modules.json":              `[{"type": "sentence_transformers.models.Transformer"}, {"type": "sentence_transformers.models.Pooling"}]`,
		"1_Pooling/config.json":     `{"pooling_mode_mean_tokens": true, "pooling_mode_cls_token": false}`,
		"sentence_bert_config.json": `{"max_seq_length": 40, "do_lower_case": false}`,
		"tokenizer.json": `{"normalizer": {"type": "BertNormalizer", "lowercase": true},
			"pre_tokenizer": {"type": "BertPreTokenizer"},
			"post_processor": {"single": [{"SpecialToken": {"id": "[CLS]"}}, {}, {"SpecialToken": {"id": "[SEP]"}}]},
			"model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
				"max_input_chars_per_word": 100, "vocab": ` + jsonText(vocabulary) + `}}`,
		"model.safetensors": tinyWeights(1),
	}
}

func tinyWeights(seed uint64) string {
	r := rand.New(rand.NewPCG(seed, 0))
	header := map[string]any{"__metadata__": map[string]string{"format": "pt"}}
	var data []byte
	tensor := func(name string, shape ...int) {
		begin, size := len(data), 1
		for _, n := range shape {
			size *= n
		}
		for range size {
			data, _ = binary.Append(data, binary.LittleEndian, r.Float32()-0.5)
		}
		header[name] = map[string]any{"dtype": "F32", "shape": shape, "data_offsets": []int{begin, len(data)}}
	}
	module := func(name string, shape ...int) {
		tensor(name+".weight", shape...)
		tensor(name+".bias", shape[0])
	}
	tensor("embeddings.position_embeddings.weight", 48, 64)
	tensor("embeddings.token_type_embeddings.weight", 2, 64)
	module("embeddings.LayerNorm", 64)
	for _, name := range []string{"self.query", "self.key", "self.value", "output.dense"} {
		module("encoder.layer.0.attention."+name, 64, 64)
	}
	module("encoder.layer.0.attention.output.LayerNorm", 64)
	module("encoder.layer.0.intermediate.dense", 96, 64)
	module("encoder.layer.0.output.dense", 64, 96)
	module("encoder.layer.0.output.LayerNorm", 64)
	tensor("embeddings.word_embeddings.weight", 56, 64)
	text := jsonText(header)
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(text)))) + text + string(data)
}

func jsonText(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

// with replaces the first old in a file.
func (f files) with(file, old, replacement string) files {
	f[file] = strings.Replace(f[file], old, replacement, 1)
	return f
}

func (f files) withCLSPooling() files {
	f["1_Pooling/config.json"] = `{"pooling_mode_mean_tokens": false, "pooling_mode_cls_token": true}`
	return f
}

func (f files) write(t *testing.T) (dir string) { return f.writeTo(t, t.TempDir()) }

func (f files) writeTo(t *testing.T, dir string) string {
	for name, content := range f {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return dir
}

func open(t *testing.T, o embed.Options) routing.Embedder {
	t.Helper()
	e, err := embed.Open(t.Context(), o)
	must(t, err)
	return e
}

func queries(t *testing.T, e routing.Embedder, texts ...string) [][]float32 {
	t.Helper()
	vectors, err := e.EmbedQueries(t.Context(), texts)
	must(t, err)
	return vectors
}

func tools(t *testing.T, e routing.Embedder, texts ...string) [][]float32 {
	t.Helper()
	vectors, err := e.EmbedTools(t.Context(), texts)
	must(t, err)
	return vectors
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got error %v, want one with %q", err, part)
	}
}

// logs collects what a logger writes.
type logs struct{ bytes.Buffer }

func (l *logs) logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

func (l *logs) wantWarnings(t *testing.T, n int) {
	t.Helper()
	if strings.Count(l.String(), "level=WARN") != n {
		t.Errorf("want %d warnings, got:\n%s", n, l)
	}
}
