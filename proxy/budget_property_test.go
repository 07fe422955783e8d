package proxy_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/internal/model"
)

func TestWhatFitsIsServedAndNoRefusedSizeIsSentAgain(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			drawSizedTraffic(newScene(t, dialects[int(seed)%len(dialects)], random.IntN(2) == 0), random)
		})
	}
}

// drawSizedTraffic sends random conversations to an upstream with random limits.
func drawSizedTraffic(s *scene, random *rand.Rand) {
	tools := toolbox()[:5+random.IntN(56)]
	if random.IntN(3) == 0 {
		tools = append(fillers(100), toolbox()...)
	}
	s.declare(tools...)
	n := s.narrowTo(400 + random.IntN(4000))
	if random.IntN(2) == 0 {
		n.refusal = func(int) turn { return failing(400, "Input is too long for requested model.") }
	}
	if random.IntN(2) == 0 {
		n.maxTools = 4 + random.IntN(40)
	}
	rule := []model.Rule{{}, cheapCache, {Cache: new(model.ConversationCache)}, {SignedReasoning: new(true)}}[random.IntN(4)]
	if random.IntN(4) == 0 {
		rule.ContextWindow = &n.window
	}
	s.describeModel(rule)
	folder, required := s.TempDir(), tools[random.IntN(len(tools))]
	s.configure(func(c *config.Config) { c.State, c.Routing.Pinned = folder, []string{required.name} })

	// These are the least sizes that were refused in a request which was then served.
	refusedTokens, refusedTools := math.MaxInt, math.MaxInt
	for range 14 {
		switch random.IntN(10) {
		case 0:
			folder, refusedTokens, refusedTools = s.TempDir(), math.MaxInt, math.MaxInt
			fallthrough
		case 1:
			if s.rig != nil {
				s.expect(s.rig.stop() == nil, "the proxy did not stop")
			}
			s.restart()
		case 2, 3, 4:
			s.history = nil
		}
		var script []turn
		for range random.IntN(3) {
			script = append(script, turn{calls: []call{searchFor(tools[random.IntN(len(tools))].name)}})
		}
		s.script(append(script, turn{text: "Done."})...)
		s.add("user", tools[random.IntN(len(tools))].description+strings.Repeat(" Thanks.", random.IntN(n.window/4)))
		// The hidden turns, and the members that toolsift adds, belong to the least that can be sent.
		request := s.request()
		least := (len(request)-len(gjson.Get(request, "tools").Raw)+len(s.define(required)))/4 + 20 + 150*len(script)

		before := len(n.seen())
		served := s.send().text == "Done." && s.latest().has(required.name)
		s.expect(served || least > n.window, "%d tokens fit a window of %d, and were not served: %v", least, n.window, n.seen()[before:])
		if !served {
			s.expect(strings.Contains(s.last.body, "too long") || strings.Contains(s.last.body, "context length"), "the client did not get the overflow")
			s.history = nil
			continue
		}
		for _, try := range n.seen()[before:] {
			// The upstream counts JSON's keys and quotes too, which toolsift only estimates.
			s.expect(try.tokens-try.tokens/20 < refusedTokens && try.tools < refusedTools, "%+v followed a refusal of %d tokens or %d tools", try, refusedTokens, refusedTools)
			if try.tooLong {
				refusedTokens = min(refusedTokens, try.tokens)
			}
			if try.tooMany {
				refusedTools = min(refusedTools, try.tools)
			}
		}
	}
}
