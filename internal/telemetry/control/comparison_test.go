package control

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"toolsift/internal/state"
)

// traffic describes simulated conversations. Their costs and waits are log-normal,
// their lengths geometric, and their invalid calls come in bursts.
type traffic struct {
	conversations int
	share, sigma  float64
	// These multiply the routed group's costs and its chance of invalid calls.
	cost, faults float64
}

// play adds whole conversations to the sums, since step by step a simulation would take long.
func (tr traffic) play(random *rand.Rand, s *sums) {
	for i := range tr.conversations {
		m := Member{Control: float64(i) < tr.share*float64(tr.conversations), Share: tr.share}
		g, price, faults := &s.Control, 1.0, 0.1
		if !m.Control {
			g, price, faults = &s.Routed, tr.cost, faults*tr.faults
		}
		steps := 1 + int(3*random.ExpFloat64())
		c := conversation{Steps: steps, Timed: 1, Seconds: math.Exp(0.7 * random.NormFloat64())}
		c.Costs = map[string]cost{"USD": {Billed: price * float64(steps) * math.Exp(tr.sigma*random.NormFloat64())}}
		if random.Float64() < faults {
			c.InvalidCalls = 1 + int(random.ExpFloat64())
		}
		c.Corrections = count(random.Float64() < 0.04*float64(steps))
		g.add(c, m.weight(), 1)
	}
}

func (c *Comparison) figure(name Name) Figure {
	return c.Figures[slices.IndexFunc(c.Figures, func(f Figure) bool { return f.Name == name })]
}

// rates returns, for each figure, the share of the trials in which something holds.
func rates(trials int, holds func(Figure) bool, periods ...traffic) map[Name]float64 {
	random, shares := rand.New(rand.NewPCG(1, 2)), map[Name]float64{}
	for range trials {
		var s sums
		for _, period := range periods {
			period.play(random, &s)
		}
		for _, f := range s.compare().Figures {
			shares[f.Name] += float64(count(holds(f))) / float64(trials)
		}
	}
	return shares
}

func excludesZero(f Figure) bool { return f.Verdict == Lower || f.Verdict == Higher }

func TestWithNoRealDifferenceAboutOneIntervalInTwentyExcludesZero(t *testing.T) {
	for _, tr := range []traffic{{60, 0.5, 1, 1, 1}, {300, 0.1, 0.3, 1, 1}, {600, 0.05, 1.5, 1, 1}, {500, 0.2, 1.5, 1, 1}, {300, 0.9, 1, 1, 1}} {
		shares := rates(1000, excludesZero, tr)
		t.Logf("%+v: %.3v", tr, shares)
		for name, share := range shares {
			if share < 0.02 || share > 0.075 {
				t.Errorf("%+v: %.3f of the intervals of %s exclude zero", tr, share, name)
			}
		}
	}
}

func TestAPlantedDifferenceIsFoundAndItsIntervalHoldsIt(t *testing.T) {
	tr := traffic{conversations: 1000, share: 0.2, sigma: 1, cost: 0.5, faults: 3}
	found := rates(200, func(f Figure) bool { return f.Verdict == map[Name]Verdict{Cost: Lower, InvalidCalls: Higher}[f.Name] }, tr)
	held := rates(500, func(f Figure) bool { return f.Name == Cost && f.Saving.Low < 0.5 && 0.5 < f.Saving.High }, tr)
	if found[Cost] < 0.95 || found[InvalidCalls] < 0.95 || math.Abs(held[Cost]-0.95) > 0.03 {
		t.Errorf("found in %v of the trials, and the saving's interval held the truth in %.3f", found, held[Cost])
	}
}

func TestAChangeOfTheShareIsNotTakenForADifference(t *testing.T) {
	// Conversations cost three times as much in the period that has most of the control group.
	cheap, dear := traffic{400, 0.05, 0.1, 1, 1}, traffic{100, 0.5, 1.5, 1, 1}
	if share := rates(400, excludesZero, cheap, dear)[Cost]; share > 0.075 {
		t.Errorf("%.3f of the intervals exclude zero", share)
	}
}

func TestTheSavingAndTheDifferenceAgree(t *testing.T) {
	disagree := func(f Figure) bool {
		return f.Name == Cost && excludesZero(f) != (f.Saving.Low > 0 || f.Saving.High < 0)
	}
	if share := rates(500, disagree, traffic{100, 0.3, 2, 0.5, 1})[Cost]; share > 0 {
		t.Errorf("they disagree in %.3f of the trials", share)
	}
}

func TestTheRecallsIntervalAllowsForMissesThatComeTogether(t *testing.T) {
	const trials = 1000
	random, held := rand.New(rand.NewPCG(3, 4)), 0.0
	for range trials {
		var s sums
		for range 100 {
			called := 1 + random.IntN(8)
			s.Recall.Add(called*count(random.Float64() < 0.85), called, 1)
		}
		recall := s.Recall.Share()
		held += float64(count(recall.Low < 0.85 && 0.85 < recall.High))
	}
	if math.Abs(held/trials-0.95) > 0.025 {
		t.Errorf("it held the truth in %.3f of the trials", held/trials)
	}
}

// compared returns the comparison of n conversations in each group, of two steps that edit may change.
func compared(n int, edit func(conversation int, s *Step)) *Comparison {
	var tally Tally
	for range 2 {
		for i := range 2 * n {
			step := Step{Member: Member{strconv.Itoa(i), i%2 == 0, 0.3}, Cost: 0.01, Currency: "USD", FirstToken: 0.5}
			edit(i/2, &step)
			tally.Add(step)
		}
	}
	return tally.Comparison()
}

func TestWhatTheComparisonSays(t *testing.T) {
	for name, test := range map[string]struct {
		conversations int
		edit          func(int, *Step)
		want, not     []string
	}{
		"too few":      {29, func(int, *Step) {}, []string{"too few: 29 and 29", "Too few conversations"}, []string{"lower", "higher", "no clear", " to "}},
		"equal values": {30, func(int, *Step) {}, []string{"$0.0200 (", "2.00 (2.00 to 2.00)", "500.0 (", "saving: 0.0%"}, []string{"lower", "higher", "few", "as billed"}},
		"a free model": {30, func(_ int, s *Step) { s.Cost = 0 }, []string{"$0.00 ($0.00 to $0.00)"}, []string{"NaN", "few"}},
		"a share of 1": {40, func(_ int, s *Step) { s.Share, s.Control, s.Called = 1, true, 1 }, []string{"80 conversations with", "too few: 80 and 0", "160 of the 160"}, nil},
		"no usage": {40, func(i int, s *Step) { s.NoUsage, s.Cost = i < 5, float64(count(i >= 5)) },
			[]string{"$2.00 ($2.00 to $2.00)", "5 in the control group and 5 routed"}, nil},
		"a model without a price": {60, func(i int, s *Step) {
			if i%2 == 0 {
				s.Cost, s.Currency = 4000, ""
			}
		}, []string{"$0.0200 (", "8,000 (", "Cost, USD", "Cost, input tokens"}, nil},
		"a cold cache": {30, func(_ int, s *Step) {
			if s.Control {
				s.Cost, s.ColdCost = 0.04, 0.032
			}
		}, []string{"Measured saving: −25.0%", "as billed, the saving is 75.0%", "80.0% of the group's bill", "higher"}, nil},
		"misses": {30, func(i int, s *Step) {
			if s.Control {
				s.Called, s.WouldMiss, s.Cut = 2, []string{"rare", "common"}[count(i > 0):], i == 0
			}
		}, []string{"58 of the 120", "missed: common 60, rare 2", "in 2 requests"}, nil},
	} {
		c := compared(test.conversations, test.edit)
		if _, err := json.Marshal(c); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		text := c.Text(strings.Clone)
		for _, part := range slices.Concat(test.want, test.not) {
			if strings.Contains(strings.ReplaceAll(text, "Time to ", ""), part) != slices.Contains(test.want, part) {
				t.Errorf("%s: wrong about %q:\n%s", name, part, text)
			}
		}
	}
}

func TestAStudyCountsEachConversationOnceAndIsBounded(t *testing.T) {
	var tally Tally
	study, random := NewStudy(state.Memory()), rand.New(rand.NewPCG(5, 6))
	if study.Comparison() != nil || tally.Comparison() != nil {
		t.Error("there is a comparison of nothing")
	}
	for i := range 2000 {
		n := random.IntN(100)
		step := Step{Member: Member{strconv.Itoa(n), n < 40, 0.4}, Cost: 3, Called: 1, WouldMiss: []string{strconv.Itoa(i)}}
		study.Add(step)
		tally.Add(step)
	}
	c := study.Comparison()
	if !reflect.DeepEqual(c, tally.Comparison()) || c.Conversations != (Counts{40, 60}) || len(c.WouldMiss) != maxMissedTools {
		t.Errorf("the study has %+v, and %d tools", c.Conversations, len(c.WouldMiss))
	}
	steps, cost := c.figure(Steps), c.figure(Cost)
	if total := 40*steps.Control.Value + 60*steps.Routed.Value; math.Abs(total-2000) > 1e-6 || math.Abs(cost.Routed.Value-3*steps.Routed.Value) > 1e-6 {
		t.Errorf("%v steps in all, and a cost of %v", total, cost.Routed)
	}
}
