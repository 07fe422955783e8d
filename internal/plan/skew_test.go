package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"toolsift/rewrite"
	"toolsift/routing"
)

// common is five requests that make up all of the traffic.
func common(s *simulation, random *rand.Rand) {
	need := random.IntN(5) * topicTools
	s.open("Be brief.").turn(ranked(random, catalogTools, []int{need}, nil), need, 400)
}

// rare is any other request. It is answered in words, so nothing is learnt of it.
func rare(s *simulation, random *rand.Rand) {
	need := 5*topicTools + random.IntN(catalogTools-5*topicTools)
	c := s.open("Be brief.")
	c.say(rankingFor(random, need))
	p := c.plan()
	s.needed++
	if !p.InNextRound(need) {
		s.missed++
	}
	c.answer(p)
}

func (c *talk) answer(p *Plan) {
	c.reply(p, rewrite.Message{Role: rewrite.Assistant, Text: "So it is."})
}

// underEachCache runs a test under every cache, with late tools and without.
func underEachCache(t *testing.T, test func(t *testing.T, fresh func() *simulation)) {
	for _, cache := range []string{noCache, conversationCache, sharedCache} {
		for _, late := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, late %t", cache, late), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					test(t, func() *simulation {
						s := newSimulation(t, catalogTools, 700, provider{cache: cache, ttl: 5 * time.Minute})
						s.late = late
						return s
					})
				})
			})
		}
	}
}

func TestCommonTrafficHidesNoRareRequest(t *testing.T) {
	underEachCache(t, func(t *testing.T, fresh func() *simulation) {
		var recall [2]float64
		for i, commonFirst := range []int{0, 75} {
			s := fresh()
			s.play(commonFirst, time.Second, common)
			s.resetFigures()
			random := rand.New(rand.NewPCG(2, 0))
			for range 60 {
				rare(s, random)
			}
			recall[i] = s.recall()
		}
		if recall[0] < 0.8 || recall[1] < recall[0]-0.03 {
			t.Errorf("recall is %.2f on the first day, and %.2f after common traffic", recall[0], recall[1])
		}
	})
}

func TestEachCorrectionWidensTheList(t *testing.T) {
	underEachCache(t, func(t *testing.T, fresh func() *simulation) {
		s := fresh()
		s.play(75, time.Second, common)
		ranking := routing.Ranking{Picked: []int{0}, Confident: 1, Candidates: []routing.Candidate{{Tool: 0, Likelihood: 0.9}}}
		for tool := 100; tool < 130; tool++ {
			ranking.Candidates = append(ranking.Candidates, routing.Candidate{Tool: tool, Likelihood: 0.001})
		}
		c := s.open("Be brief.")
		var before toolSet
		for range 4 {
			c.say(ranking)
			p := c.plan()
			if before.exists() && (p.tools.count <= before.count || !p.tools.hasAll(ranking.Picked)) {
				t.Errorf("a correction changed %v to %v", before.list(), p.tools.list())
			}
			before = p.tools
			c.answer(p)
			ranking.Picked, ranking.Correction = []int{0, 100, 101}, true
		}
	})
}

func TestAToolThatSurprisesAgainAndAgainIsAlwaysSent(t *testing.T) {
	const unasked = 149
	underEachCache(t, func(t *testing.T, fresh func() *simulation) {
		s := fresh()
		// Every conversation has another subject, and a third of them need one tool besides.
		play := func(s *simulation, random *rand.Rand) {
			c, need := s.open("Be brief."), s.conversations
			c.turn(ranked(random, unasked, []int{need}, nil), need, 400)
			if need%3 == 0 {
				c.turn(routing.Ranking{Picked: []int{need}}, unasked, 400)
			}
		}
		s.play(30, time.Second, play)
		s.resetFigures()
		s.play(30, time.Second, play)
		if s.missed > 0 || s.bill() > 0.6 {
			t.Errorf("%d misses, for a bill of %.2f", s.missed, s.bill())
		}
	})
}

func TestASurpriseThatNeverRecursIsNotCarried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t, catalogTools, 700, provider{cache: noCache})
		s.play(60, time.Second, func(s *simulation, _ *rand.Rand) {
			s.open("Be brief.").turn(routing.Ranking{Picked: []int{0}}, s.conversations, 400)
		})
		c := s.open("Be brief.")
		c.say(routing.Ranking{Picked: []int{0}})
		if got := c.plan().Subset(); !slices.Equal(got, []int{0}) {
			t.Errorf("got the tools %v", got)
		}
	})
}

func TestAFirstMessageWithFaintEvidenceGetsItsBestPicks(t *testing.T) {
	underEachCache(t, func(t *testing.T, fresh func() *simulation) {
		s := fresh()
		s.play(20, time.Second, rare)
		var faint routing.Ranking
		for tool := range 10 {
			faint.Picked = append(faint.Picked, tool)
			faint.Candidates = append(faint.Candidates, routing.Candidate{Tool: tool, Likelihood: 0.005})
		}
		c := s.open("Be brief.")
		c.say(faint)
		if p := c.plan(); !p.InNextRound(0) {
			t.Errorf("got the tools %v", p.tools.list())
		}
	})
}
