package embed_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"toolsift/routing"
	"toolsift/routing/embed"
	"toolsift/routing/embed/embedtest"
	"toolsift/routing/embed/tokenizer"
)

// reference is what testdata/reference.py saw sentence-transformers do.
type reference struct {
	Limit int
	Cases []struct {
		Text   string
		Tokens []int32
		Vector []byte
	}
}

// maxDistance is how far rounding to 8 bits may move a vector from the
// reference. It is a cosine of 0.993. Unrelated texts lie about 1 apart.
const maxDistance = 0.12

// TestRealModels loads each model once, as that is the slow part.
func TestRealModels(t *testing.T) {
	for _, model := range []string{embed.EnglishModel, embed.DefaultModel, embedtest.MultilingualModel} {
		t.Run(path.Base(model), func(t *testing.T) {
			var want reference
			data, err := os.ReadFile(filepath.Join("testdata", path.Base(model)+".json"))
			must(t, err)
			must(t, json.Unmarshal(data, &want))

			e, english := embedtest.Open(t, model), model == embed.EnglishModel
			t.Run("tokens", func(t *testing.T) { testTokens(t, embed.Tokenizer(e), want) })
			t.Run("scripts", func(t *testing.T) { testScripts(t, embed.Tokenizer(e), english) })
			t.Run("vectors", func(t *testing.T) { testVectors(t, e, want, english) })
			if !english {
				t.Run("Chinese finds English tools", func(t *testing.T) { testChinese(t, e) })
			}
		})
	}
}

func testTokens(t *testing.T, tok *tokenizer.Tokenizer, want reference) {
	for _, c := range want.Cases {
		if got := tok.Encode(c.Text, want.Limit); !slices.Equal(got, c.Tokens) {
			t.Errorf("%+q\n got %v\nwant %v", c.Text, got, c.Tokens)
		}
	}
}

func testScripts(t *testing.T, tok *tokenizer.Tokenizer, english bool) {
	for text, readable := range map[string]bool{
		"what is the weather?":       true,
		"2 + 2":                      true,
		"how do I say 谢谢 in French?": true,
		"Wie spät ist es in Köln?":   true,
		"帮我查一下明天北京的天气":               !english,
		"帮我在 GitHub 上创建一个问题":         !english,
		"明日の天気を教えてください":              !english,
		"ありがとう":                      !english,
		"Какая завтра погода?":       !english,
		"내일 날씨 어때?":                  !english,
		"ما هو الطقس غدا؟":           !english,
		"कल का मौसम":                 !english,
		"τι ώρα είναι;":              !english,
		"מה השעה":                    !english,
		"พรุ่งนี้อากาศเป็นอย่างไร": !english,
		"𓀀𓀁 𓀂": false,
		" \n":  false,
	} {
		if got := tok.Readable(tok.Encode(text, 64)); got != readable {
			t.Errorf("Readable(%q) = %v", text, got)
		}
	}
}

func testVectors(t *testing.T, e routing.Embedder, want reference, english bool) {
	var texts []string
	var vectors [][]float32
	for _, c := range want.Cases {
		if c.Vector == nil {
			continue
		}
		vector := make([]float32, len(c.Vector)/4)
		must(t, binary.Read(bytes.NewReader(c.Vector), binary.LittleEndian, vector))
		if english && strings.HasPrefix(c.Text, "帮我") {
			vector = nil // The reference embeds even what the model cannot read.
		}
		texts, vectors = append(texts, c.Text), append(vectors, vector)
	}
	got, err := e.EmbedQueries(t.Context(), texts)
	must(t, err)
	for i, text := range texts {
		if d := distance(got[i], vectors[i]); !(d < maxDistance) {
			t.Errorf("%.40q is %g from the reference", text, d)
		}
	}
}

func testChinese(t *testing.T, e routing.Embedder) {
	tools, err := e.EmbedTools(t.Context(), []string{
		"get weather: Returns the forecast for a city.",
		"send email: Sends a message to a recipient.",
		"book flight: Reserves a seat on a plane.",
		"delete file: Removes a file from the disk.",
	})
	must(t, err)
	texts := []string{"明天上海会下雨吗", "给经理写封邮件", "我要订去东京的机票", "把这个文档删掉"}
	queries, err := e.EmbedQueries(t.Context(), texts)
	must(t, err)
	for i, query := range queries {
		for j, other := range tools {
			if j != i && distance(query, other) <= distance(query, tools[i]) {
				t.Errorf("%s is nearer to tool %d than to tool %d", texts[i], j, i)
			}
		}
	}
}

func BenchmarkQueries(b *testing.B) {
	// Each word is one token, and a text has two more.
	words := func(n int) string {
		return strings.Join(slices.Repeat([]string{"send", "the", "report", "to"}, n)[:n], " ")
	}
	for _, model := range []string{embed.EnglishModel, embed.DefaultModel, embedtest.MultilingualModel} {
		b.Run(path.Base(model), func(b *testing.B) {
			e := embedtest.Open(b, model)
			for _, c := range []struct{ texts, words int }{{1, 9}, {16, 9}, {1, 36}, {1, 126}, {1, 1 << 16}} {
				texts := slices.Repeat([]string{words(c.words)}, c.texts)
				b.Run(fmt.Sprintf("%dx%d_words", c.texts, c.words), func(b *testing.B) {
					for b.Loop() {
						_, err := e.EmbedQueries(b.Context(), texts)
						must(b, err)
					}
				})
			}
		})
	}
}

// distance is Euclidean, and infinite between vectors of different lengths.
func distance(a, b []float32) float64 {
	if len(a) != len(b) {
		return math.Inf(1)
	}
	var squares float64
	for i := range a {
		squares += math.Pow(float64(a[i]-b[i]), 2)
	}
	return math.Sqrt(squares)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
