package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"toolsift/internal/config"
	"toolsift/routing"
)

// The traffic's catalog has ten topics. Each has three subjects, with five
// similar tools for each subject.
const subjectTools, topicTools, catalogTools = 5, 15, 150

// ranked returns a ranking with the confident and the plausible tools, and some
// unlikely ones at random.
func ranked(random *rand.Rand, tools int, confident, plausible []int) routing.Ranking {
	var r routing.Ranking
	add := func(likelihood float32, tools []int) {
		for _, tool := range tools {
			if !slices.Contains(r.Picked, tool) {
				r.Picked = append(r.Picked, tool)
				r.Candidates = append(r.Candidates, routing.Candidate{Tool: tool, Likelihood: likelihood})
			}
		}
	}
	add(0.6, confident)
	r.Confident = len(r.Picked)
	add(0.15, plausible)
	add(0.025, random.Perm(tools)[:6])
	return r
}

// rankingFor returns the ranking of a message that needs a tool. The message
// names it, at times along with a lookalike; or only its subject; or nothing.
// It also mentions the tools in asides.
func rankingFor(random *rand.Rand, need int, asides ...int) routing.Ranking {
	first := need - need%subjectTools
	switch n := random.IntN(10); {
	case n < 4:
		return ranked(random, catalogTools, []int{need}, asides)
	case n < 6:
		return ranked(random, catalogTools, []int{need, first + (need+1)%subjectTools}, asides)
	case n < 9:
		return ranked(random, catalogTools, nil, append(asides, first, first+1, first+2, first+3, first+4))
	}
	return ranked(random, catalogTools, nil, asides)
}

// traffic plays one conversation.
type traffic = func(*simulation, *rand.Rand)

// helpDesk plays a conversation at a desk that has eight tools, and looks the
// customer up unasked. Its customers mention things that it never acts on.
func helpDesk(c *talk, random *rand.Rand, desk int) {
	tool := func(n int) int { return 75*desk + 9*n }
	c.turn(ranked(random, catalogTools, nil, nil), tool(0), 400)
	for range 2 + random.IntN(3) {
		need := tool(1 + random.IntN(7))
		c.turn(rankingFor(random, need, random.Perm(catalogTools)[:3]...), need, 400)
	}
}

// desks is two help desks with one catalog, which stamp their system prompts.
func desks(s *simulation, random *rand.Rand) {
	desk := random.IntN(2)
	role := []string{
		"You work at the front desk of a small firm. Greet each guest warmly, answer briefly, and never promise a refund. ",
		"Assist members by telephone. Verify who is calling before anything else, and confirm every change aloud. ",
	}[desk]
	helpDesk(s.open(strings.Repeat(role, 30)+fmt.Sprintf("Ticket %d.", random.Int())), random, desk)
}

// briefedDesk is one help desk whose system prompt is written anew for each customer.
func briefedDesk(s *simulation, random *rand.Rand) {
	brief := make([]byte, 1200)
	for i := range brief {
		brief[i] = "abcdefgh "[random.IntN(9)]
	}
	helpDesk(s.open(string(brief)), random, 0)
}

// converse plays turns that stay with one topic, and with the six tools of it that people use.
func converse(s *simulation, random *rand.Rand, turns, resultBytes int) {
	c, topic := s.open("Be brief."), random.IntN(catalogTools/topicTools)
	for range turns {
		need := topic*topicTools + random.IntN(6)*7%topicTools
		c.turn(rankingFor(random, need), need, resultBytes)
	}
}

// assistant is a general assistant whose tools return that many bytes.
func assistant(resultBytes int) traffic {
	return func(s *simulation, random *rand.Rand) { converse(s, random, 3+random.IntN(3), resultBytes) }
}

// oneShot is single questions about any tool.
func oneShot(s *simulation, random *rand.Rand) {
	need := random.IntN(catalogTools)
	s.open("Be brief.").turn(rankingFor(random, need), need, 200)
}

// mixed is the assistant, with a few long conversations that roam the catalog.
func mixed(s *simulation, random *rand.Rand) {
	if random.IntN(25) > 0 {
		converse(s, random, 2, 400)
		return
	}
	c := s.open("Be brief.")
	for range 12 {
		need := random.IntN(catalogTools)
		c.turn(rankingFor(random, need), need, 12_000)
	}
}

func (s *simulation) play(conversations int, pause time.Duration, play traffic) {
	random := rand.New(rand.NewPCG(1, uint64(s.conversations)))
	for range conversations {
		time.Sleep(pause)
		play(s, random)
	}
}

// The figures are exact, since the traffic is seeded and the ranker scripted.
// Each mechanism of the planner improves some of them. A change that trades one
// figure for another must say so here; run the test with -v to see them all.
func TestBillAndRecallUnderEachCache(t *testing.T) {
	const slack = 0.005
	const none, conversation, shared = config.NoCache, config.ConversationCache, config.SharedCache
	kinds := map[string]traffic{
		"desks": desks, "briefed desk": briefedDesk, "assistant": assistant(400), "long results": assistant(24_000),
		"one-shot": oneShot, "mixed": mixed,
	}
	for _, test := range []struct {
		traffic, cache string
		toolBytes      int
		bill, recall   float64
	}{
		{"desks", none, 700, 0.111, 0.986},
		{"desks", conversation, 700, 0.171, 0.983},
		{"desks", shared, 700, 0.281, 0.931},
		{"briefed desk", none, 700, 0.093, 0.995},
		{"assistant", none, 700, 0.092, 0.923},
		{"assistant", conversation, 700, 0.182, 0.918},
		{"assistant", shared, 700, 0.339, 0.917},
		{"long results", conversation, 700, 0.621, 0.927},
		{"long results", shared, 700, 0.918, 0.975},
		{"long results", shared, 200, 1.003, 1.000},
		{"one-shot", conversation, 700, 0.079, 0.900},
		{"one-shot", shared, 700, 0.491, 0.900},
		{"one-shot", shared, 200, 1.024, 0.995},
		{"mixed", conversation, 700, 0.515, 0.884},
		{"mixed", shared, 700, 0.916, 0.916},
	} {
		t.Run(fmt.Sprintf("%s, %s, %d", test.traffic, test.cache, test.toolBytes), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				s := newSimulation(t, catalogTools, test.toolBytes, provider{cache: test.cache, ttl: 5 * time.Minute})
				s.play(200, 5*time.Second, kinds[test.traffic])
				t.Logf("bill %.3f, recall %.3f", s.bill(), s.recall())
				if s.bill() > test.bill+slack || s.recall() < test.recall-slack {
					t.Errorf("want a bill of %.3f or less, and a recall of %.3f or more", test.bill, test.recall)
				}
			})
		})
	}
}
