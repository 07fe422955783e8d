package routing_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"toolsift/routing"
)

// noise is an embedder that costs next to nothing, so that benchmarks time the ranking.
type noise struct{ vectors [][]float32 }

func newNoise() noise {
	random := rand.New(rand.NewPCG(1, 2))
	n := noise{make([][]float32, 64)}
	for i := range n.vectors {
		for range 384 {
			n.vectors[i] = append(n.vectors[i], float32((random.NormFloat64()+0.5)/math.Sqrt(384*1.25)))
		}
	}
	return n
}

func (noise) Version() string { return "noise" }

func (n noise) EmbedQueries(ctx context.Context, texts []string) ([][]float32, error) {
	return n.EmbedTools(ctx, texts)
}

func (n noise) EmbedTools(_ context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		vectors[i] = n.vectors[len(text)%len(n.vectors)]
	}
	return vectors, nil
}

// babbler makes words whose frequencies fall off as those of a language do.
type babbler struct{ *rand.Zipf }

func newBabbler() babbler { return babbler{rand.NewZipf(rand.New(rand.NewPCG(3, 4)), 1.1, 8, 8000)} }

func (b babbler) words(n int, separator string) string {
	words := make([]string, n)
	for i := range words {
		k := b.Uint64()
		words[i] = string([]byte{'t', byte('a' + k%26), byte('a' + k/26%26), byte('a' + k/676), 'o'})
	}
	return strings.Join(words, separator)
}

func (b babbler) tools(n int) []routing.Tool {
	tools := make([]routing.Tool, n)
	for i := range tools {
		schema := fmt.Sprintf(`{"properties":{"a":{"description":%q},"b":{"description":%q}}}`, b.words(20, " "), b.words(20, " "))
		tools[i] = routing.Tool{Name: b.words(3, "_"), Description: b.words(25, " "), Schema: schema, Size: 700}
	}
	return tools
}

func eachSize(b *testing.B, run func(*testing.B, fixture, babbler)) {
	for _, n := range []int{149, 1000, 1635, 10000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			text := newBabbler()
			b.ReportAllocs()
			run(b, newFixture(b, with(newNoise()), text.tools(n)), text)
		})
	}
}

// BenchmarkNextStep ranks a known conversation with a new tool result.
func BenchmarkNextStep(b *testing.B) {
	eachSize(b, func(b *testing.B, f fixture, text babbler) {
		conversation := []routing.Message{system(text.words(1000, " "))}
		for i := range 4 {
			conversation = append(conversation, reply(text.words(30, " ")), user(text.words(25, " ")), f.call(f.tools[i].Name), result(text.words(100, " ")))
		}
		f.rank(conversation...)
		last := &conversation[len(conversation)-1]
		for i, body := 0, last.Text; b.Loop(); i++ {
			last.Text = fmt.Sprint(i, body)
			f.Rank(b.Context(), conversation)
		}
	})
}

// BenchmarkNewRequest ranks an unseen user message, without the model's own time.
func BenchmarkNewRequest(b *testing.B) {
	eachSize(b, func(b *testing.B, f fixture, text babbler) {
		for b.Loop() {
			f.rank(user(text.words(12, " ") + ". " + text.words(12, " ")))
		}
	})
}

// BenchmarkEditedCatalog indexes a catalog that differs from the last in one tool.
func BenchmarkEditedCatalog(b *testing.B) {
	eachSize(b, func(b *testing.B, f fixture, text babbler) {
		for b.Loop() {
			f.tools[0].Description = text.words(25, " ")
			f.Catalog = f.router.Catalog(f.tools, nil)
		}
		held := 0
		for _, bytes := range f.Parts() {
			held += bytes
		}
		b.ReportMetric(float64(held)/1e6, "MB-held")
	})
}

func BenchmarkLongHistory(b *testing.B) {
	for _, megabytes := range []int{1, 10} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			text := newBabbler()
			f := newFixture(b, with(newNoise()), text.tools(149))
			var conversation []routing.Message
			for range 10 * megabytes {
				conversation = append(conversation, user(text.words(8000, " ")), f.call(f.tools[0].Name), result(text.words(8000, " ")))
			}
			for b.Loop() {
				f.rank(conversation...)
			}
		})
	}
}
