package plan

import (
	"math/rand/v2"
	"slices"
	"time"
)

const (
	mostVisits = 64 // conversations that a habit remembers
	mostUsed   = 64 // tools that it remembers of each
	mostShared = 16
)

// habit is what the conversations under one system prompt tend to call.
type habit struct {
	id     uint64
	prompt uint64 // hash of the latest such prompt
	words  sketch

	visits []visit // the latest last
	// shared holds the sets that the working style gave its latest
	// conversations, and that the provider has therefore cached.
	shared recent

	coverage odds // that a call is to a tool called before
	// How often picks were called, over how often the ranker expected it:
	novelty odds         // those that were never called before
	trust   [styles]odds // those that a style's set lacked
}

// visit is what one conversation used.
type visit struct {
	id      uint64
	called  []int
	claimed []int // the ranker was confident of these, called or not
}

func newHabit(prompt uint64, words sketch) *habit {
	return &habit{id: rand.Uint64(), prompt: prompt, words: words}
}

func (h *habit) bytes() int {
	total := 512 + 8*len(h.words) + h.shared.bytes()
	for _, v := range h.visits {
		total += 64 + 8*(cap(v.called)+cap(v.claimed))
	}
	return total
}

// note adds to what a conversation has used.
func (h *habit) note(id uint64, called, claimed []int) {
	at := slices.IndexFunc(h.visits, func(v visit) bool { return v.id == id })
	if at < 0 && len(called) == 0 {
		return // small talk must not make an application forget its tools
	}
	if at < 0 {
		h.visits = append(h.visits[max(len(h.visits)-mostVisits+1, 0):], visit{id: id})
		at = len(h.visits) - 1
	}
	add := func(list, tools []int) []int {
		for _, tool := range tools {
			if len(list) < mostUsed && !slices.Contains(list, tool) {
				list = append(list, tool)
			}
		}
		return list
	}
	v := &h.visits[at]
	v.called, v.claimed = add(v.called, called), add(v.claimed, claimed)
}

// called returns none with the tools that the remembered conversations called.
func (h *habit) called(none set) set {
	lists := make([][]int, len(h.visits))
	for i, v := range h.visits {
		lists[i] = v.called
	}
	return none.with(lists...)
}

// forecast returns, by tool, the chance that a conversation will come to need
// it: the share of similar conversations that did. relevance says how much
// this one points at a tool now.
func (h *habit) forecast(relevance map[int]float64) map[int]float64 {
	chances := map[int]float64{}
	total := 1.0 // as if one similar conversation had needed nothing
	for _, v := range h.visits {
		similarity := 0.0
		for _, tool := range v.called {
			similarity += relevance[tool]
		}
		similarity = min(similarity, 1)
		if total += similarity; similarity == 0 {
			continue
		}
		for _, tool := range v.called {
			chances[tool] += similarity
		}
		for _, tool := range v.claimed {
			if !slices.Contains(v.called, tool) {
				chances[tool] += similarity
			}
		}
	}
	for tool := range chances {
		chances[tool] /= total
	}
	return chances
}

// recent is the sets that were sent last, the latest last.
type recent []sending

type sending struct {
	tools set
	at    time.Time
}

func (r recent) bytes() int {
	total := 0
	for _, s := range r {
		total += 64 + 8*len(s.tools.words)
	}
	return total
}

// since returns when exactly these tools were sent, or the zero time.
func (r recent) since(tools set) time.Time {
	if at := slices.IndexFunc(r, func(s sending) bool { return s.tools.equal(tools) }); at >= 0 {
		return r[at].at
	}
	return time.Time{}
}

func (r recent) with(tools set, now time.Time) recent {
	r = slices.DeleteFunc(r, func(s sending) bool { return s.tools.equal(tools) })
	return append(r[max(len(r)-mostShared+1, 0):], sending{tools, now})
}

// odds is a ratio of recent events to their opportunities.
type odds struct{ events, chances float64 }

// add keeps the given share of what was seen before.
func (o *odds) add(events, chances, keep float64) {
	o.events, o.chances = keep*o.events+events, keep*o.chances+chances
}

func (o *odds) observe(happened bool, keep float64) {
	if happened {
		o.add(1, 1, keep)
	} else {
		o.add(0, 1, keep)
	}
}

// ratio counts prior as if it had been seen over the given number of chances.
func (o odds) ratio(prior, chances float64) float64 {
	return (o.events + prior*chances) / (o.chances + chances)
}
