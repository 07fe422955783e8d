package plan

import (
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"toolsift/internal/model"
	"toolsift/internal/state"
	"toolsift/routing"
)

// singleRequests is questions that name their tool, each in one request. Two
// in a row want the same tool.
func singleRequests(s *simulation, _ *rand.Rand) {
	need := s.conversations / 2 * 7 % len(s.catalog.Tools)
	c := s.open("")
	c.say(ranked(rand.New(rand.NewPCG(uint64(need), 0)), len(s.catalog.Tools), []int{need}, nil))
	c.call(c.plan(), need)
}

func TestTheCachesTTLIsLearnt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pause = 20 * time.Minute
		s := newSimulation(t, 30, 1000, provider{cache: model.SharedCache})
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
		s := newSimulation(t, 30, 1000, provider{cache: model.SharedCache, ttl: 5 * time.Minute})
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
		s := newSimulation(t, 150, 2000, provider{cache: model.SharedCache, ttl: 5 * time.Minute})
		slow := s.open("")
		slow.say(routing.Ranking{Picked: []int{0}, Confident: 1})
		plan := slow.plan()
		s.play(2, 3*time.Minute, singleRequests)
		slow.call(plan, 0)

		s.resetFigures()
		s.play(1, time.Second, singleRequests)
		if s.bill() == 1 || math.Abs(s.estimate()-1) > 0.1 {
			t.Errorf("the bill is %.2f of the direct one, and that is estimated at %.2f of itself", s.bill(), s.estimate())
		}
	})
}

func TestACacheThatIsNotReportedIsUsedAndCounted(t *testing.T) {
	for cache, maxBill := range map[string]float64{model.ConversationCache: 0.82, model.SharedCache: 1.05} {
		synctest.Test(t, func(t *testing.T) {
			s := newSimulation(t, 150, 700, provider{cache: cache, ttl: 5 * time.Minute, silent: true})
			s.play(60, 5*time.Second, assistant(24_000))
			if with := s.with / s.billed.cost; s.bill() > maxBill || math.Abs(with-1) > 0.1 || math.Abs(s.estimate()-1) > 0.1 {
				t.Errorf("%s: the bill is %.2f; the ledger has %.2f of that, and %.2f of the direct one", cache, s.bill(), with, s.estimate())
			}
		})
	}
}

func TestAConversationIsResumedAfterWeeks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSimulation(t, catalogTools, 700, provider{cache: model.SharedCache, ttl: 5 * time.Minute})
		folder := t.TempDir()
		store := openStore(t, folder)
		s.start(store)
		c := s.open("Be brief.")
		c.turn(routing.Ranking{Picked: []int{1, 2, 3}, Confident: 3}, 1, 400)
		store.Close()

		time.Sleep(6 * 7 * 24 * time.Hour)
		store = openStore(t, folder)
		defer store.Close()
		s.start(store)
		c.say(routing.Ranking{})
		if p := c.plan(); p.Reason != Kept || !slices.Equal(p.Subset(), []int{1, 2, 3}) {
			t.Errorf("got the tools %v, as %s", p.Subset(), p.Reason)
		}
	})
}

func openStore(t *testing.T, folder string) *state.Store {
	store, err := state.Open(folder, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return store
}

// Every stored field must come back, or the planner would choose otherwise.
func TestRestartsChangeNothing(t *testing.T) {
	var bills [2]float64
	for restarts := range 2 {
		synctest.Test(t, func(t *testing.T) {
			s := newSimulation(t, 150, 700, provider{cache: model.SharedCache, ttl: 5 * time.Minute})
			folder, store := t.TempDir(), state.Memory()
			defer func() { store.Close() }()
			requests := 0
			s.beforeRequest = func() {
				requests++
				if restarts == 0 || requests%45 != 1 {
					return
				}
				store.Close()
				store = openStore(t, folder)
				s.start(store)
			}
			s.play(20, 5*time.Second, desks)
			s.play(20, 5*time.Second, assistant(400))
			bills[restarts] = s.bill()
		})
	}
	if bills[0] != bills[1] {
		t.Errorf("the bill is %f in one process, and %f with restarts", bills[0], bills[1])
	}
}
