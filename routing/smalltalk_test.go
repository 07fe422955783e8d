package routing_test

import (
	"context"
	"strings"
	"testing"

	"toolsift/routing"
)

// vague is an embedder to which every text resembles every tool a little, as
// greetings do for real models. One request resembles one tool a little more.
type vague struct{}

func (vague) Version() string { return "vague" }

func (v vague) EmbedQueries(ctx context.Context, texts []string) ([][]float32, error) {
	return v.EmbedTools(ctx, texts)
}

func (vague) EmbedTools(_ context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		switch {
		case strings.Contains(text, "Hello"), strings.Contains(text, "Bonjour"):
			vectors[i] = []float32{0.6, 0.8, 0, 0, 0}
		case strings.Contains(text, "sprinklers"):
			vectors[i] = []float32{0.8, 0, 0.6, 0, 0}
		case strings.Contains(text, "lawn"):
			vectors[i] = []float32{0.02, 0, 0.3, 0.95, 0}
		case strings.Contains(text, "sonnet"):
			vectors[i] = []float32{0.1, 0, 0, 0.99, 0}
		case strings.Contains(text, "?"), strings.HasPrefix(text, "Good"), strings.HasPrefix(text, "Thank"):
			vectors[i] = []float32{0, 0, 0, 0, 1}
		default:
			vectors[i] = []float32{1, 0, 0, 0, 0}
		}
	}
	return vectors, nil
}

func TestAGreetingPicksNothing(t *testing.T) {
	for text, f := range map[string]fixture{"Bonjour": newFixture(t, with(vague{}), office()), "Hello": keywordsOnly(t), "你好": keywordsOnly(t)} {
		if r := f.rank(system("You track parcels."), user(text)); r.Evidence != routing.NoMatch || !r.SmallTalk || len(r.Picked) > 0 {
			t.Errorf("%s: %v, with %v", text, r.Evidence, f.names(r.Picked))
		}
		wantAll(t, f.picked(user("order a taxi"), reply("When?"), user(text)), "order_taxi")
	}
	keywordsOnly(t).wantFirst("order_taxi", user("Hello, a taxi please"))
}

func TestAToolThatClearlyLeadsIsPickedHoweverPoorlyItFits(t *testing.T) {
	f := newFixture(t, with(vague{}), office())
	f.wantFirst("water_plants", user("my lawn looks brown"))
	if r := f.rank(user("compose a sonnet")); r.Evidence != routing.NoMatch || r.SmallTalk {
		t.Errorf("with no tool in the lead, the evidence is %v", r.Evidence)
	}
}
