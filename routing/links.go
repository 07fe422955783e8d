package routing

import (
	"cmp"
	"fmt"
	"slices"

	"toolsift/routing/internal/prerequisite"
)

const (
	linkSeeds        = 8 // This many of the likeliest tools bring their prerequisites and companions.
	maxPrerequisites = 3
	maxConsumers     = 8
)

// cause says why a tool is likelier than the conversation's words make it.
type cause struct {
	kind      causeKind
	tool      int
	parameter string
	gain      float32
}

type causeKind uint8

const (
	yieldsInput causeKind = iota
	takesOutput
	fallsBack
	calledWith
	calledAfter
	calledForSimilar
)

func (c cause) describe(name func(tool int) string) string {
	other := name(c.tool)
	switch c.kind {
	case yieldsInput:
		if c.parameter == "" {
			return "the description of " + other + " asks for it first"
		}
		return fmt.Sprintf("yields the %s for %s", c.parameter, other)
	case takesOutput:
		return "takes what " + other + " yielded"
	case fallsBack:
		return "a general tool beside " + other
	case calledWith:
		return "often called with " + other
	case calledAfter:
		return "often called after " + other
	default:
		return "called for similar requests"
	}
}

// raise makes a tool likelier, and remembers the cause that did most for it.
// No cause makes a tool count as clearly asked for.
func (d *decision) raise(tool int, gain float32, why cause) {
	gain = min(gain, maxRaised-d.likelihood[tool])
	if d.called[tool] || gain <= 0 {
		return
	}
	d.likelihood[tool] += gain
	d.credit(tool, gain, why)
}

func (d *decision) credit(tool int, gain float32, why cause) {
	if d.causes == nil {
		d.causes = map[int]cause{}
	}
	if gain > d.causes[tool].gain {
		why.gain = gain
		d.causes[tool] = why
	}
}

// addPrerequisites raises the tools that yield what the likeliest ones take, and
// those that take what the last calls yielded.
func (d *decision) addPrerequisites(m matcher) {
	for _, seed := range best(d.likelihood[:len(d.called)], linkSeeds) {
		if d.called[seed.position()] {
			continue
		}
		for _, link := range m.prerequisites(seed.position()) {
			why := cause{kind: yieldsInput, tool: seed.position(), parameter: link.Parameter}
			d.raise(link.Tool, prerequisiteWeight*link.Strength*seed.value(), why)
		}
	}
	for age, tool := range d.lastCalled {
		consumers := m.consumers(tool)
		for _, link := range consumers {
			d.raise(link.Tool, consumerWeight*link.Strength/float32(len(consumers)*(age+1)), cause{kind: takesOutput, tool: tool})
		}
	}
}

// prerequisites returns the tools that yield what one takes.
func (m matcher) prerequisites(tool int) []prerequisite.Link {
	return m.cached(prerequisiteMatch, uint64(tool), func() *match {
		return &match{links: m.strongest(tool, m.graph.Before(tool), maxPrerequisites)}
	}).links
}

// consumers returns the tools that take what one yields.
func (m matcher) consumers(tool int) []prerequisite.Link {
	return m.cached(consumerMatch, uint64(tool), func() *match {
		return &match{links: m.strongest(tool, m.graph.After(tool), maxConsumers)}
	}).links
}

// strongest returns the n best links of a tool, one for each other tool. Many
// products have a "user id", so a link counts only as far as the two tools are
// known to belong together, resemble each other, or have no rival.
func (m matcher) strongest(tool int, links []prerequisite.Link, n int) []prerequisite.Link {
	if len(links) == 0 {
		return nil
	}
	resemblance := make([]float32, len(m.entries))
	copy(resemblance, m.siblings(tool).share)
	for i, link := range links {
		switch {
		case m.related(tool, link.Tool):
		case m.strangers(tool, link.Tool):
			links[i].Strength = 0
		case link.Parameter != "":
			overAverage := resemblance[link.Tool] * float32(len(m.entries))
			links[i].Strength *= min(1, max(strangerShare*overAverage, 1/float32(len(links))))
		}
	}
	slices.SortStableFunc(links, func(a, b prerequisite.Link) int {
		return cmp.Or(cmp.Compare(b.Strength, a.Strength), cmp.Compare(resemblance[b.Tool], resemblance[a.Tool]))
	})
	var kept []prerequisite.Link
	for _, link := range links {
		if len(kept) < n && link.Strength > 0 && !slices.ContainsFunc(kept, func(k prerequisite.Link) bool { return k.Tool == link.Tool }) {
			kept = append(kept, link)
		}
	}
	return kept
}
