package routing_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"toolsift/routing"
	"toolsift/routing/internal/vector"
)

// serial returns a hook for an embedder that serves one call at a time, each for the given time.
func serial(each time.Duration) func(context.Context) error {
	turn := make(chan struct{}, 1)
	return func(ctx context.Context) error {
		select {
		case turn <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		defer func() { <-turn }()
		time.Sleep(each)
		return nil
	}
}

// burst ranks n different messages at once, and returns how many were degraded.
func (f fixture) burst(n int) int {
	var group sync.WaitGroup
	var degraded atomic.Int32
	for i := range n {
		group.Go(func() {
			if f.rank(user(fmt.Sprint("umbrella ", i))).Degraded != routing.NotDegraded {
				degraded.Add(1)
			}
		})
	}
	group.Wait()
	return int(degraded.Load())
}

func TestABurstIsEmbeddedInBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// One by one, these would take four times the router's patience.
		f := newFixture(t, with(&concepts{onQueries: serial(8 * time.Millisecond)}), office())
		if degraded := f.burst(1000); degraded > 0 {
			t.Errorf("%d requests were ranked by keywords", degraded)
		}
	})
}

func TestAnOverloadDoesNotTurnEmbeddingsOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, with(&concepts{onQueries: serial(300 * time.Millisecond)}), office())
		if degraded := f.burst(2000); degraded == 0 || degraded == 2000 {
			t.Errorf("%d requests count as degraded", degraded)
		}
		time.Sleep(3 * time.Second)
		f.wantFirst("get_weather", user("an umbrella, then?"))
	})
}

func TestEveryCatalogGetsItsVectors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		router := routing.NewRouter(with(&concepts{onTools: serial(time.Second)}))
		defer router.Close()
		var fixtures []fixture
		for i := range 150 {
			tools := office()
			for j := range tools {
				tools[j].Namespace = fmt.Sprint("caller", i)
			}
			fixtures = append(fixtures, fixture{router.Catalog(tools, nil), t, router, tools})
		}
		if got := fixtures[0].rank(user("umbrella?")).Degraded; got != routing.Indexing {
			t.Errorf("before its vectors, a ranking is %q", got)
		}
		router.Wait(t.Context())
		for _, f := range fixtures {
			f.wantFirst("get_weather", user("umbrella?"))
		}
		runtime.KeepAlive(fixtures)
	})
}

func TestDegradationNamesItsCause(t *testing.T) {
	down := func(context.Context) error { return errors.New("down") }
	unloadable := routing.Options{Open: func(ctx context.Context) (routing.Embedder, error) { return nil, down(ctx) }}
	for _, c := range []struct {
		options routing.Options
		text    string
		want    routing.Degradation
	}{
		{with(&concepts{}), "a taxi", routing.NotDegraded},
		{routing.Options{}, "a taxi", routing.NotDegraded},
		{with(&concepts{}), "Какая завтра погода?", routing.UnreadableText},
		{routing.Options{}, "Какая завтра погода?", routing.UnreadableText},
		{with(&concepts{onQueries: down}), "a taxi", routing.ModelFailed},
		{unloadable, "a taxi", routing.ModelFailed},
	} {
		if got := newFixture(t, c.options, office()).rank(user(c.text)).Degraded; got != c.want {
			t.Errorf("%s: %q, want %q", c.text, got, c.want)
		}
	}
}

// narrow is an embedder whose vectors all lie in a narrow cone. It knows the
// meaning of the calibration's probes, and otherwise only words.
type narrow struct {
	bagOfWords
	width float32
}

func (n narrow) EmbedQueries(ctx context.Context, texts []string) ([][]float32, error) {
	return n.EmbedTools(ctx, texts)
}

func (n narrow) EmbedTools(ctx context.Context, texts []string) ([][]float32, error) {
	probes, meanings := vector.Probes(), slices.Clone(texts)
	for i, text := range texts {
		if p := slices.Index(probes, text); p >= 0 {
			meanings[i] += strings.Repeat(" z"+strings.Repeat("q", 1+p/2), 2)
		}
	}
	vectors, err := n.bagOfWords.EmbedTools(ctx, meanings)
	for i, v := range vectors {
		vector.Scale(v, n.width)
		vectors[i] = vector.Unit(append(v, 1))
	}
	return vectors, err
}

func TestThresholdsHoldForAnyRangeOfCosines(t *testing.T) {
	// Unrelated texts have a cosine of about 0.01 and 0.9.
	for _, width := range []float32{10, 0.3} {
		f := newFixture(t, with(narrow{width: width}), office())
		if r := f.rank(user("Who was the first Roman emperor?")); r.Evidence != routing.NoMatch {
			t.Errorf("width %v: an unrelated request gives %v", width, r.Evidence)
		}
		if r := f.rank(user("order a taxi")); r.Evidence != routing.Clear {
			t.Errorf("width %v: a plain request gives %v", width, r.Evidence)
		}
	}
}
