package routing_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"toolsift/routing"
	"toolsift/routing/embed"
	"toolsift/routing/embed/embedtest"
)

// concepts is an embedder that knows two ideas, and counts its work.
type concepts struct {
	tools, queries atomic.Int32
	onTools        func(context.Context) error
	onQueries      func(context.Context) error
}

func (*concepts) Version() string { return "concepts" }

func (c *concepts) EmbedTools(ctx context.Context, texts []string) ([][]float32, error) {
	c.tools.Add(int32(len(texts)))
	return c.embed(ctx, texts, c.onTools)
}

func (c *concepts) EmbedQueries(ctx context.Context, texts []string) ([][]float32, error) {
	c.queries.Add(1)
	return c.embed(ctx, texts, c.onQueries)
}

func (*concepts) embed(ctx context.Context, texts []string, hook func(context.Context) error) ([][]float32, error) {
	if hook != nil {
		if err := hook(ctx); err != nil {
			return nil, err
		}
	}
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		switch {
		case strings.Contains(text, "погода"):
		case strings.Contains(text, "weather"), strings.Contains(text, "umbrella"):
			vectors[i] = []float32{0.96, 0, 0.28}
		case strings.Contains(text, "taxi"), strings.Contains(text, "cab"):
			vectors[i] = []float32{0, 0.96, 0.28}
		default:
			vectors[i] = []float32{0, 0, 1}
		}
	}
	return vectors, nil
}

func stall(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestEmbeddingsAddWhatKeywordsMiss(t *testing.T) {
	wantNone(t, keywordsOnly(t).picked(user("umbrella?")), "get_weather")
	f := newFixture(t, with(&concepts{}), office())
	f.wantFirst("get_weather", user("umbrella?"))
	if top := f.rank(user("umbrella?")).Candidates[0]; top.Keyword.Rank != 0 || top.Embedding.Rank != 1 || top.Embedding.Value < 0.99 {
		t.Errorf("the scores are %+v", top)
	}
}

func TestCascadeNeedsBothLayers(t *testing.T) {
	options := with(&concepts{})
	options.Cascade = &routing.Cascade{Candidates: 20, Top: 5, Threshold: 0.45}
	f := newFixture(t, options, office())
	if got := f.picked(user("taxi song")); !slices.Equal(got, []string{"order_taxi"}) {
		t.Errorf("picked %v", got)
	}
	if r := f.rank(user("umbrella song")); r.Evidence != routing.NoMatch {
		t.Errorf("picked %v", f.names(r.Picked))
	}
}

func TestAToolLoopEmbedsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		embedder := &concepts{}
		f := newFixture(t, with(embedder), office())
		conversation := []routing.Message{system("Be brief."), user("Check the weather today. Order a taxi home.")}
		for i := range 5 {
			f.rank(conversation...)
			synctest.Wait()
			conversation = append(conversation, f.call("get_weather"), result(fmt.Sprint("sunny ", i)))
		}
		if n := embedder.queries.Load(); n != 1 {
			t.Errorf("%d calls of the embedder", n)
		}
	})
}

func TestKeywordsServeUntilTheModelLoads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		attempts := 0
		router := routing.NewRouter(complete(routing.Options{
			Logger: slog.New(slog.NewTextHandler(&log, nil)),
			Open: func(context.Context) (routing.Embedder, error) {
				time.Sleep(time.Second)
				if attempts++; attempts < 3 {
					return nil, errors.New("offline")
				}
				return &concepts{}, nil
			},
		}))
		defer router.Close()
		f := fixture{router.Catalog(office(), nil), t, router, office()}
		if n := router.Pending(); n != 1+len(f.tools) {
			t.Errorf("%d pending at first", n)
		}
		f.wantFirst("order_taxi", user("a taxi"))

		router.Wait(t.Context())
		wantNone(t, f.picked(user("umbrella?")), "get_weather")

		time.Sleep(time.Hour)
		synctest.Wait()
		f.wantFirst("get_weather", user("umbrella?"))
		if router.Pending() != 0 || strings.Count(log.String(), "WARN") != 1 {
			t.Errorf("%d pending, after the log:\n%s", router.Pending(), &log)
		}
	})
}

func TestKeywordsServeWhileQueriesFail(t *testing.T) {
	for name, fault := range map[string]func(context.Context) error{
		"error": func(context.Context) error { return errors.New("down") },
		"panic": func(context.Context) error { panic("broken") },
		"stall": stall,
	} {
		synctest.Test(t, func(t *testing.T) {
			embedder := &concepts{onQueries: fault}
			f := newFixture(t, with(embedder), office())
			f.wantFirst("order_taxi", user("umbrella?"), user("a taxi"))
			synctest.Wait() // A call of the embedder can outlive the request that timed out on it.
			if n := embedder.queries.Load(); n != 1 {
				t.Errorf("%s: a failing embedder was called %d times", name, n)
			}
			embedder.onQueries = nil
			time.Sleep(time.Minute)
			f.wantFirst("get_weather", user("umbrella?"))
		})
	}
}

func TestARefusedTextCostsOnlyItsRequest(t *testing.T) {
	embedder := &concepts{}
	embedder.onQueries = func(context.Context) error {
		if embedder.queries.Load() == 1 {
			return routing.ErrRefused
		}
		return nil
	}
	f := newFixture(t, with(embedder), office())
	f.picked(user("something that the endpoint refuses"))
	if got := f.picked(user("do I need an umbrella")); embedder.queries.Load() != 2 {
		t.Errorf("the next request picked %v without the embedder", got)
	}
}

func TestAnEditedToolCostsOneTool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		embedder := &concepts{}
		f := newFixture(t, with(embedder), office())
		embedder.tools.Store(0)
		embedder.onTools = stall
		for i := range 100 {
			f.tools = office(tool("clock", fmt.Sprint("Tells the hour. Request ", i), routing.Hints{}))
			f.Catalog = f.router.Catalog(f.tools, nil)
			f.wantFirst("get_weather", user("umbrella?"))
			if i%25 == 0 {
				runtime.GC()
			}
		}
		synctest.Wait()
		runtime.GC()
		if texts, pending := embedder.tools.Load(), f.router.Pending(); texts > 2 || pending > 10 {
			t.Errorf("%d texts went to the embedder, and %d tools are pending", texts, pending)
		}
	})
}

func TestConcurrentUse(t *testing.T) {
	router := routing.NewRouter(with(&concepts{}))
	defer router.Close()
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() {
			tools := office(crowd(i, 100)...)
			f := fixture{router.Catalog(tools, nil), t, router, tools}
			for range 20 {
				f.wantFirst("order_taxi", user("order a taxi"))
				router.Pending()
			}
		})
	}
	group.Wait()
	router.Wait(t.Context())
}

func TestTheEnglishModelReadsMeaning(t *testing.T) {
	f := newFixture(t, with(embedtest.Open(t, embed.EnglishModel)), office())
	f.wantFirst("get_weather", user("Will it be cold and windy in Leeds?"))
	if got := f.picked(user("Will it rain tomorrow?")); len(got) > 7 {
		t.Errorf("a clear request gets %v", got)
	}
	f.wantFirst("find_recipe", user("What can I cook with eggs and leeks?"))
	if r := f.rank(user("Who was the first Roman emperor?")); r.Evidence != routing.NoMatch {
		t.Errorf("an unrelated request gives %v: %v", r.Evidence, f.names(r.Picked))
	}
	if r := f.rank(user("我的包裹到哪里了")); r.Evidence != routing.Unreadable {
		t.Errorf("Chinese gives %v: %v", r.Evidence, f.names(r.Picked))
	}
}

func TestTheMultilingualModelFindsEnglishToolsInChinese(t *testing.T) {
	plain := keywordsOnly(t)
	f := newFixture(t, with(embedtest.Open(t, embedtest.MultilingualModel)), office())
	for text, want := range map[string]string{
		"我的包裹到哪里了":   "track_parcel",
		"帮我叫一辆出租车":   "order_taxi",
		"给花园里的植物浇水":  "water_plants",
		"重启那台虚拟机":    "restart_server",
		"鸡蛋和番茄能做什么菜": "find_recipe",
	} {
		if r := plain.rank(user(text)); len(r.Candidates) > 0 {
			t.Errorf("keywords alone match %s, so it shows nothing", text)
		}
		f.wantFirst(want, user(text))
	}
}
