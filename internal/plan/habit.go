package plan

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	mostInHabit = 256
	// A tool that one conversation used is forgotten some seventy later.
	forgotten = 0.25
)

// habit is what the conversations under one system prompt tend to call.
type habit struct {
	id     uint64
	prompt uint64 // hash of the latest such prompt
	words  sketch

	called  map[int]float64 // by tool, the conversations that called it, fading
	claimed map[int]float64 // and those in which the ranker was confident of it
	// shared is the set that the working style last gave a conversation, and
	// that the provider has therefore cached.
	shared     set
	sharedSent time.Time

	coverage odds         // that a call is to a tool called before
	trust    [styles]odds // that a pick which is not in the style's set is called, over its likelihood
}

func newHabit(prompt uint64, words sketch) *habit {
	return &habit{id: rand.Uint64(), prompt: prompt, words: words, called: map[int]float64{}, claimed: map[int]float64{}}
}

func (h *habit) bytes() int {
	return 512 + 8*(len(h.words)+len(h.shared.words)) + 40*(len(h.called)+len(h.claimed))
}

// open counts a new conversation.
func (h *habit) open() {
	for _, counts := range []map[int]float64{h.called, h.claimed} {
		for tool := range counts {
			if counts[tool] *= fade; counts[tool] < forgotten {
				delete(counts, tool)
			}
		}
	}
}

func count(counts map[int]float64, tool int) {
	if _, known := counts[tool]; known || len(counts) < mostInHabit {
		counts[tool]++
	}
}

// tools returns those that were called, the most used first.
func (h *habit) tools() []int {
	return slices.SortedFunc(maps.Keys(h.called), func(a, b int) int {
		return cmp.Or(cmp.Compare(h.called[b], h.called[a]), a-b)
	})
}

// expected returns the tools that the ranker keeps asking for. Whether or not
// they are ever called, a set that lacks them would keep changing.
func (h *habit) expected() []int {
	var tools []int
	for tool, conversations := range h.claimed {
		if conversations > 1.2 {
			tools = append(tools, tool)
		}
	}
	return tools
}

// odds is a ratio of recent events to their opportunities.
type odds struct{ events, chances float64 }

// add keeps the given share of what was seen before.
func (o *odds) add(events, chances, keep float64) {
	o.events, o.chances = keep*o.events+events, keep*o.chances+chances
}

// ratio counts prior as if it had been seen over the given number of chances.
func (o odds) ratio(prior, chances float64) float64 {
	return (o.events + prior*chances) / (o.chances + chances)
}
