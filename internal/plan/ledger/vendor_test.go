package ledger

import (
	"math"
	"testing"
	"time"

	"toolsift/internal/model"
	"toolsift/rewrite"
)

func TestAPrefixIsCachedAsItsVendorSays(t *testing.T) {
	for _, test := range []struct {
		model        string
		tokens, long int
		pause        time.Duration
		want         bool
	}{
		{"claude-opus-5-6", 600, 0, time.Minute, true},
		{"claude-sonnet-4-6", 600, 0, time.Minute, false},
		{"claude-opus-5-6", 2000, 0, 20 * time.Minute, false},
		{"claude-opus-5-6", 2000, 2000, 50 * time.Minute, true},
		{"gpt-5.5", 2000, 0, 20 * time.Minute, false},
		{"gpt-5.6", 2000, 0, 20 * time.Minute, true},
		{"gpt-5.6", 2000, 0, 40 * time.Minute, false},
		{"gpt-6.3-astra", 2000, 2000, 11 * time.Hour, true},
	} {
		var c Cache
		sent := time.Now()
		step := Step{Now: sent, Spec: model.Lookup(test.model, nil), Opening: true}
		c.Learn(step, Round{Usage: rewrite.Usage{Input: test.tokens, CacheWrite: test.tokens, CacheWriteHour: test.long, ReportsCache: true}})
		step.Now = sent.Add(test.pause)
		if got := c.Input(step, 4*test.tokens, false, sent).Across > 0; got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}

func TestAMissOutranksTheStatedLifetime(t *testing.T) {
	var c Cache
	step := Step{Now: time.Now(), Spec: model.Lookup("gpt-5.6", nil), Opening: true}
	miss := Round{Prefix: Prefix{1, 40_000}, Usage: rewrite.Usage{Input: 10_000, ReportsCache: true}}
	for range 2 {
		c.Learn(step, miss)
		c.Record(1, step.Now)
		step.Now = step.Now.Add(20 * time.Minute)
	}
	if c.Warm(c.LastRequest, step.Now) {
		t.Error("a prefix is still believed to last 20 minutes")
	}
}

func TestARoundIsBilledAtItsTier(t *testing.T) {
	for _, test := range []struct {
		model   string
		usage   rewrite.Usage
		dollars float64
	}{
		{"claude-haiku-5-5", rewrite.Usage{Input: 100_000, Output: 1000}, 0.0105},
		{"claude-haiku-5-5", rewrite.Usage{Input: 200_000, CacheRead: 100_000, Output: 1000}, 0.0575},
		{"gpt-5.4", rewrite.Usage{Input: 300_000, Output: 1000}, 1.5225},
		{"gpt-5.4-mini", rewrite.Usage{Input: 300_000}, 0.225},
		{"gpt-6.3-astra", rewrite.Usage{Input: 2000, CacheWrite: 2000, CacheWriteHour: 1000}, 0.03},
	} {
		step, c := Step{Spec: model.Lookup(test.model, nil)}, Cache{Reported: true}
		if got := step.Spec.Price.Of(c.Bill(step, []Round{{Usage: test.usage}}, Input{}).With.Cost); math.Abs(got-test.dollars) > 1e-9 {
			t.Errorf("%+v: got $%v", test, got)
		}
	}
}

func TestTheEstimateCrossesATier(t *testing.T) {
	step, c := Step{Spec: model.Lookup("claude-haiku-5-5", nil), HistoryBytes: 360_000}, Cache{}
	rounds := []Round{{Usage: rewrite.Usage{Input: 90_000}}}
	// The whole tool list would have added 20,000 tokens.
	if got := c.Estimate(step, rounds, 80_000, Input{Written: 440_000}).Cost; math.Abs(got-5*110_000) > 1 {
		t.Errorf("got %v", got)
	}
}
