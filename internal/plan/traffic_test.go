package plan

import (
	"fmt"
	"log/slog"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"toolsift/internal/catalog"
	"toolsift/internal/catalog/catalogtest"
	"toolsift/internal/config"
	"toolsift/rewrite"
)

// provider bills a token for four bytes, and keeps a prefix for life after its last use.
type provider struct {
	life time.Duration
	used map[string]time.Time
	cost float64
}

func (p *provider) charge(plan *Plan, tools set, history int) rewrite.Usage {
	usage := rewrite.Usage{Input: (plan.size(tools) + history) / 4, ReportsCache: true}
	prefix := fmt.Sprint(tools.words)
	if tokens := plan.size(tools) / 4; time.Since(p.used[prefix]) < p.life && tokens >= lowestFloor {
		usage.CacheRead = tokens
	}
	p.used[prefix] = time.Now()
	p.cost += plan.cost(usage)
	return usage
}

// traffic is an application with 30 tools, in the time of a synctest bubble.
type traffic struct {
	t              *testing.T
	planner        *Planner
	catalog        *catalog.Catalog
	billed, direct provider
}

func newTraffic(t *testing.T) *traffic {
	settings := config.Default()
	settings.Embeddings.Enabled = false
	store := catalogtest.Open(t, settings, slog.New(slog.DiscardHandler))
	var tools []string
	for i := range 30 {
		tools = append(tools, fmt.Sprintf(`{"name":"get_item%c%c","description":"%s"}`, 'a'+i/6, 'a'+i%6, strings.Repeat(" .", 500)))
	}
	toolset, err := rewrite.ReadTools("[" + strings.Join(tools, ",") + "]")
	if err != nil {
		t.Fatal(err)
	}
	return &traffic{t, New(settings), store.Of(toolset, nil), provider{used: map[string]time.Time{}}, provider{used: map[string]time.Time{}}}
}

// converse opens n conversations, each after a pause. It returns their bill, and
// the ledger's estimate of the direct one, both as shares of the direct one.
func (a *traffic) converse(n int, pause, life time.Duration) (bill, estimate float64) {
	a.billed.life, a.billed.cost, a.direct.life, a.direct.cost = life, 0, life, 0
	for i := range n {
		time.Sleep(pause)
		need := i / 2 * 7 % len(a.catalog.Tools)
		text := fmt.Sprintf("%s, at %s", a.catalog.Name(need), time.Now())
		plan := a.planner.Plan(a.t.Context(), Request{Model: "m", Catalog: a.catalog, Messages: []rewrite.Message{{Role: rewrite.User, Text: text}}})
		a.direct.charge(plan, plan.all(), len(text))
		plan.Answered(a.billed.charge(plan, plan.tools, len(text)))
		estimate += plan.Done(rewrite.Message{}, []int{need}).Without.Cost
	}
	return a.billed.cost / a.direct.cost, estimate / a.direct.cost
}

func TestTheCachesLifeIsLearnt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pause = 20 * time.Minute
		a := newTraffic(t)
		for _, phase := range []struct {
			life time.Duration
			most float64
		}{{30 * time.Minute, 1.01}, {5 * time.Minute, 0.4}} {
			a.converse(100, pause, phase.life)
			if bill, estimate := a.converse(100, pause, phase.life); bill > phase.most || math.Abs(estimate-1) > 0.1 {
				t.Errorf("with a life of %s, the bill is %.2f of the direct one, and that is estimated at %.2f", phase.life, bill, estimate)
			}
		}
	})
}

func TestTheLedgerOwnsTheChangeToEveryTool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newTraffic(t)
		_, estimate := a.converse(60, time.Minute, 5*time.Minute)
		if later, _ := a.converse(10, time.Minute, 5*time.Minute); later != 1 {
			t.Fatalf("the planner has not come to send every tool: the bill is %.2f", later)
		}
		if math.Abs(estimate-1) > 0.02 {
			t.Errorf("the direct bill is estimated at %.2f of itself", estimate)
		}
	})
}
