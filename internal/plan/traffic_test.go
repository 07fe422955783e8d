package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"toolsift/internal/model"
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

// figures is the most that a kind of traffic may cost under a cache, and the
// least recall that it may have.
type figures struct {
	traffic, cache string
	toolBytes      int
	bill, recall   float64
}

const noCache, conversationCache, sharedCache = model.NoCache, model.ConversationCache, model.SharedCache

// pin plays the traffic of each row. The figures are exact, since the traffic is
// seeded and the ranker scripted. Each mechanism of the planner improves some of
// them. A change that trades one figure for another must say so in the rows; run
// the test with -v to see them all.
func pin(t *testing.T, late bool, rows []figures) {
	const slack = 0.005
	kinds := map[string]traffic{
		"desks": desks, "briefed desk": briefedDesk, "assistant": assistant(400), "long results": assistant(24_000),
		"one-shot": oneShot, "mixed": mixed,
	}
	for _, want := range rows {
		t.Run(fmt.Sprintf("%s, %s, %d", want.traffic, want.cache, want.toolBytes), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				s := newSimulation(t, catalogTools, want.toolBytes, provider{cache: want.cache, ttl: 5 * time.Minute})
				s.late = late
				s.play(200, 5*time.Second, kinds[want.traffic])
				t.Logf("bill %.3f, recall %.3f", s.bill(), s.recall())
				if s.bill() > want.bill+slack || s.recall() < want.recall-slack {
					t.Errorf("want a bill of %.3f or less, and a recall of %.3f or more", want.bill, want.recall)
				}
			})
		})
	}
}

func TestSubsetsUnderEachCache(t *testing.T) {
	pin(t, false, []figures{
		{"desks", noCache, 700, 0.111, 0.993},
		{"desks", conversationCache, 700, 0.170, 0.986},
		{"desks", sharedCache, 700, 0.251, 0.969},
		{"briefed desk", noCache, 700, 0.093, 0.997},
		{"assistant", noCache, 700, 0.092, 0.923},
		{"assistant", conversationCache, 700, 0.182, 0.912},
		{"assistant", sharedCache, 700, 0.360, 0.919},
		{"long results", conversationCache, 700, 0.622, 0.927},
		{"long results", sharedCache, 700, 0.942, 0.976},
		{"long results", sharedCache, 200, 1.003, 1.000},
		{"one-shot", conversationCache, 700, 0.080, 0.900},
		{"one-shot", sharedCache, 700, 0.513, 0.900},
		{"one-shot", sharedCache, 200, 1.021, 0.995},
		{"mixed", conversationCache, 700, 0.504, 0.872},
		{"mixed", sharedCache, 700, 0.943, 0.906},
	})
}

func TestLateToolsUnderEachCache(t *testing.T) {
	pin(t, true, []figures{
		{"desks", noCache, 700, 0.141, 0.974},
		{"desks", conversationCache, 700, 0.168, 0.974},
		{"desks", sharedCache, 700, 0.314, 0.979},
		{"briefed desk", noCache, 700, 0.120, 0.971},
		{"assistant", noCache, 700, 0.096, 0.933},
		{"assistant", conversationCache, 700, 0.109, 0.952},
		{"assistant", sharedCache, 700, 0.215, 0.959},
		{"long results", conversationCache, 700, 0.479, 0.952},
		{"long results", sharedCache, 700, 0.704, 0.959},
		{"long results", sharedCache, 200, 0.952, 0.969},
		{"one-shot", conversationCache, 700, 0.071, 0.900},
		{"one-shot", sharedCache, 700, 0.333, 0.900},
		{"one-shot", sharedCache, 200, 1.012, 0.990},
		{"mixed", conversationCache, 700, 0.231, 0.890},
		{"mixed", sharedCache, 700, 0.504, 0.886},
	})
}

func TestLateToolsAreTriedAgainAfterALoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t, catalogTools, 200, provider{cache: sharedCache, ttl: 5 * time.Minute})
		s.late = true
		s.play(100, time.Second, oneShot)
		s.play(300, time.Second, assistant(400))
		s.resetFigures()
		s.play(50, time.Second, assistant(400))
		if s.bill() > 0.9 {
			t.Errorf("longer conversations gain from late tools, but the bill is %.2f", s.bill())
		}
	})
}
