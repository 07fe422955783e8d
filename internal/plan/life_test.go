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

func TestTheCachesLifeIsLearnt(t *testing.T) { synctest.Test(t, testLife) }

func testLife(t *testing.T) {
	settings := config.Default()
	settings.Embeddings.Enabled = false
	store, err := catalog.Open(settings, slog.New(slog.DiscardHandler), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	var tools []string
	for i := range 30 {
		tools = append(tools, fmt.Sprintf(`{"name":"get_item%c%c","description":"%s"}`, 'a'+i/6, 'a'+i%6, strings.Repeat(" .", 500)))
	}
	_, c, _, err := store.Read(rewrite.Messages, []byte(`{"tools":[`+strings.Join(tools, ",")+`]}`), nil)
	if err != nil {
		t.Fatal(err)
	}

	planner := New(settings)
	billed, direct := &provider{used: map[string]time.Time{}}, &provider{used: map[string]time.Time{}}
	// converse opens a conversation every 20 minutes. It returns the bill of the
	// later half over the direct one, and checks the ledger's estimate of that.
	converse := func(life time.Duration) float64 {
		billed.life, direct.life = life, life
		estimate := 0.0
		for i := range 200 {
			if i == 100 {
				billed.cost, direct.cost, estimate = 0, 0, 0
			}
			time.Sleep(20 * time.Minute)
			need := i / 2 * 7 % len(tools)
			text := fmt.Sprintf("%s, at %s", c.Name(need), time.Now())
			plan := planner.Plan(t.Context(), Request{Model: "m", Catalog: c, Messages: []rewrite.Message{{Role: rewrite.User, Text: text}}})
			direct.charge(plan, plan.all(), len(text))
			plan.Answered(billed.charge(plan, plan.tools, len(text)))
			estimate += plan.Done(rewrite.Message{}, []int{need}).Without.Cost
		}
		if math.Abs(estimate/direct.cost-1) > 0.1 {
			t.Errorf("with a life of %s, the direct bill of %.0f is estimated at %.0f", life, direct.cost, estimate)
		}
		return billed.cost / direct.cost
	}
	if bill := converse(30 * time.Minute); bill > 1.01 {
		t.Errorf("a cache that outlasts the pauses: the bill is %.2f of the direct one", bill)
	}
	if bill := converse(5 * time.Minute); bill > 0.4 {
		t.Errorf("a cache that no longer does: the bill is %.2f of the direct one", bill)
	}
}
