package plan

import (
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"toolsift/internal/config"
	"toolsift/internal/state"
	"toolsift/rewrite"
)

// The catalog has one tool for each verb and noun. The nouns of one topic tend
// to come up in the same conversation, but share no word.
var (
	verbs  = strings.Fields("create delete export approve archive")
	topics = [][]string{
		{"invoice", "payroll", "mortgage"}, {"playlist", "podcast", "orchestra"}, {"recipe", "bakery", "vineyard"},
		{"passport", "vehicle", "shipment"}, {"lecture", "manuscript", "museum"}, {"telescope", "satellite", "glacier"},
		{"patient", "vaccine", "ambulance"}, {"tournament", "carnival", "stadium"}, {"warehouse", "greenhouse", "aquarium"},
		{"lighthouse", "submarine", "harbour"},
	}
)

// toolsOfSize returns the catalog's 150 tools, each of about that many bytes.
func toolsOfSize(bytes int) []string {
	var tools []string
	for _, topic := range topics {
		for _, noun := range topic {
			for _, verb := range verbs {
				tools = append(tools, fmt.Sprintf(`{"name":"%s_%s","description":"%[1]s one %[2]s.%[3]s"}`, verb, noun, strings.Repeat(" .", bytes/2-32)))
			}
		}
	}
	return tools
}

func pick[T any](random *rand.Rand, list []T) T { return list[random.IntN(len(list))] }

// ask returns a user's words for a tool. They name it, or only its noun, or neither.
func ask(random *rand.Rand, verb, noun string) string {
	switch n := random.IntN(10); {
	case n < 6:
		return fmt.Sprintf("Please %s the %s.", verb, noun)
	case n < 9:
		return fmt.Sprintf("Could you deal with my %s?", noun)
	}
	return "Yes, and the other thing too."
}

// deskTraffic is two help desks with one catalog. Each has eight tools of its
// own, looks the customer up unasked, and stamps its system prompt. Its
// customers mention things that the desk never acts on.
func deskTraffic(s *simulation, random *rand.Rand) {
	desk := random.IntN(2)
	role := []string{
		"You work at the front desk of a small firm. Greet each guest warmly, answer briefly, and never promise a refund. ",
		"Assist members by telephone. Verify who is calling before anything else, and confirm every change aloud. ",
	}[desk]
	c := s.open(strings.Repeat(role, 30) + fmt.Sprintf("Ticket %d.", random.Int()))
	nounOf := func(n int) string { return topics[n%4+5*desk][n%3] }
	c.turn(fmt.Sprintf("Hello, I am customer %d.", random.Int()), 400, "export_"+nounOf(0))
	for range 2 + random.IntN(3) {
		n := 1 + random.IntN(7)
		text := ask(random, verbs[n%5], nounOf(n)) + " I was held up at the " + pick(random, pick(random, topics)) + "."
		c.turn(text, 400, verbs[n%5]+"_"+nounOf(n))
	}
}

// assistantTraffic is a general assistant. A conversation stays with one topic,
// and with the few tools of it that people use.
func assistantTraffic(resultBytes int) func(*simulation, *rand.Rand) {
	return func(s *simulation, random *rand.Rand) {
		c, topic := s.open("Be brief."), pick(random, topics)
		for range 3 + random.IntN(3) {
			n := random.IntN(6)
			verb, noun := verbs[n%5], topic[n%3]
			c.turn(ask(random, verb, noun), resultBytes, verb+"_"+noun)
		}
	}
}

// oneShotTraffic is single questions about any tool.
func oneShotTraffic(s *simulation, random *rand.Rand) {
	verb, noun := pick(random, verbs), pick(random, pick(random, topics))
	s.open("Be brief.").turn(ask(random, verb, noun)+fmt.Sprintf(" It is number %d.", random.Int()), 200, verb+"_"+noun)
}

func (s *simulation) play(conversations int, pause time.Duration, traffic func(*simulation, *rand.Rand)) {
	random := rand.New(rand.NewPCG(1, uint64(s.conversations)))
	for range conversations {
		time.Sleep(pause)
		traffic(s, random)
	}
}

// Each bound leaves a little room for changes to the ranker. Run the test with
// -v to see the figures, and tighten a bound that the planner has outgrown.
func TestBillAndRecallUnderEachCache(t *testing.T) {
	traffic := map[string]func(*simulation, *rand.Rand){
		"desks": deskTraffic, "assistant": assistantTraffic(400), "long results": assistantTraffic(24_000), "one-shot": oneShotTraffic,
	}
	const none, conversation, shared = config.NoCache, config.ConversationCache, config.SharedCache
	for _, test := range []struct {
		traffic, cache     string
		toolBytes          int
		maxBill, minRecall float64
	}{
		{"desks", none, 700, 0.18, 0.96},
		{"desks", conversation, 700, 0.26, 0.96},
		{"desks", shared, 700, 0.44, 0.97},
		{"assistant", none, 700, 0.21, 0.92},
		{"assistant", conversation, 700, 0.45, 0.91},
		{"assistant", shared, 700, 0.80, 0.91},
		{"long results", conversation, 700, 0.78, 0.92},
		{"long results", shared, 700, 1.07, 0.97},
		{"long results", shared, 200, 1.07, 0.97},
		{"one-shot", conversation, 700, 0.18, 0.88},
		{"one-shot", shared, 700, 1.05, 0.88},
		{"one-shot", shared, 200, 0.99, 0.90},
	} {
		t.Run(fmt.Sprintf("%s, %s, %d", test.traffic, test.cache, test.toolBytes), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				s := newSimulation(t, toolsOfSize(test.toolBytes), provider{cache: test.cache, ttl: 5 * time.Minute})
				s.play(150, 5*time.Second, traffic[test.traffic])
				t.Logf("bill %.3f, recall %.3f, estimate %.3f", s.bill(), s.recall(), s.estimate())
				if s.bill() > test.maxBill || s.recall() < test.minRecall {
					t.Errorf("want a bill of at most %.3f, and a recall of at least %.3f", test.maxBill, test.minRecall)
				}
			})
		})
	}
}

// singleRequests is questions that name their tool, each in one request. Two
// in a row want the same tool.
func singleRequests(s *simulation, _ *rand.Rand) {
	need := s.catalog.Name(s.conversations / 2 * 7 % len(s.catalog.Tools))
	c := s.open("")
	c.add(rewrite.Message{Role: rewrite.User, Text: fmt.Sprintf("%s, at %s", need, time.Now())})
	c.answer(c.plan(), need)
}

func TestTheCachesTTLIsLearnt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pause = 20 * time.Minute
		s := newSimulation(t, toolsOfSize(1000)[:30], provider{cache: config.SharedCache})
		for _, phase := range []struct {
			ttl     time.Duration
			maxBill float64
		}{{30 * time.Minute, 1.01}, {5 * time.Minute, 0.4}} {
			s.billed.ttl, s.direct.ttl = phase.ttl, phase.ttl
			s.play(100, pause, singleRequests)
			s.resetFigures()
			s.play(100, pause, singleRequests)
			if s.bill() > phase.maxBill || math.Abs(s.estimate()-1) > 0.1 {
				t.Errorf("with a TTL of %s, the bill is %.2f of the direct one, and that is estimated at %.2f", phase.ttl, s.bill(), s.estimate())
			}
		}
	})
}

func TestTheLedgerOwnsTheChangeToEveryTool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t, toolsOfSize(1000)[:30], provider{cache: config.SharedCache, ttl: 5 * time.Minute})
		s.play(60, time.Minute, singleRequests)
		if math.Abs(s.estimate()-1) > 0.02 {
			t.Errorf("the direct bill is estimated at %.2f of itself", s.estimate())
		}
		s.resetFigures()
		s.play(10, time.Minute, singleRequests)
		if s.bill() != 1 {
			t.Errorf("the planner has not come to send every tool: the bill is %.2f", s.bill())
		}
	})
}

func TestASlowRequestDoesNotTurnTheClockBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t, toolsOfSize(2000), provider{cache: config.SharedCache, ttl: 5 * time.Minute})
		slow := s.open("")
		slow.add(rewrite.Message{Role: rewrite.User, Text: "Export the invoice."})
		plan := slow.plan()
		s.play(8, time.Minute, singleRequests)
		slow.answer(plan, "export_invoice")

		s.resetFigures()
		s.play(1, time.Second, singleRequests)
		if math.Abs(s.estimate()-1) > 0.1 {
			t.Errorf("the direct bill is estimated at %.2f of itself", s.estimate())
		}
	})
}

func TestACacheThatIsNotReportedIsUsedAndCounted(t *testing.T) {
	for cache, maxBill := range map[string]float64{config.ConversationCache: 0.82, config.SharedCache: 1.05} {
		synctest.Test(t, func(t *testing.T) {
			s := newSimulation(t, toolsOfSize(700), provider{cache: cache, ttl: 5 * time.Minute, silent: true})
			s.play(60, 5*time.Second, assistantTraffic(24_000))
			if with := s.with / s.billed.cost; s.bill() > maxBill || math.Abs(with-1) > 0.1 || math.Abs(s.estimate()-1) > 0.1 {
				t.Errorf("%s: the bill is %.2f; the ledger has %.2f of that, and %.2f of the direct one", cache, s.bill(), with, s.estimate())
			}
		})
	}
}

// Every stored field must come back, or the planner would choose otherwise.
func TestRestartsChangeNothing(t *testing.T) {
	var bills [2]float64
	for restarts := range 2 {
		synctest.Test(t, func(t *testing.T) {
			s := newSimulation(t, toolsOfSize(700), provider{cache: config.SharedCache, ttl: 5 * time.Minute})
			folder, store := t.TempDir(), state.Memory()
			defer func() { store.Close() }()
			requests := 0
			s.beforeRequest = func() {
				requests++
				if restarts == 0 || requests%45 != 1 {
					return
				}
				store.Close()
				var err error
				if store, err = state.Open(folder, slog.New(slog.DiscardHandler)); err != nil {
					t.Fatal(err)
				}
				s.start(store)
			}
			s.play(20, 5*time.Second, deskTraffic)
			s.play(20, 5*time.Second, assistantTraffic(400))
			bills[restarts] = s.bill()
		})
	}
	if bills[0] != bills[1] {
		t.Errorf("the bill is %f in one process, and %f with restarts", bills[0], bills[1])
	}
}
