package routing

import (
	"cmp"
	"context"
	"slices"
)

const maxConfident = 3

// selection is a list of tools without repeats, closed under Hints.Requires.
type selection struct {
	catalog *index
	tools   []int
	reasons []reason // It has an element for each tool.
	bytes   int
}

func (s *selection) add(tool int, why reason) {
	if s.has(tool) {
		return
	}
	s.reasons[tool] = why
	s.tools = append(s.tools, tool)
	s.bytes += s.catalog.sizes[tool]
	for _, helper := range s.catalog.locate(s.catalog.entries[tool].requires) {
		s.add(helper, required)
	}
}

func (s *selection) has(tool int) bool { return s.reasons[tool].picked() }

// affords reports whether the token budget has room for a tool. It has room for any first one.
func (s *selection) affords(tool int) bool {
	return len(s.tools) == 0 || s.bytes+s.catalog.sizes[tool] <= BytesPerToken*s.catalog.router.options.TokenBudget
}

// startPick returns a selection that holds the steps of the matched workflows,
// and the tools that the user names or the last results ask for.
func (d *decision) startPick() selection {
	s := selection{catalog: d.catalog, tools: make([]int, 0, maxPick), reasons: d.reasons}
	for _, w := range d.Workflows {
		for _, tool := range d.catalog.steps[w] {
			s.add(tool, step)
		}
	}
	for _, tool := range d.latest.named {
		if s.affords(tool) {
			s.add(tool, named)
		}
	}
	for _, tool := range d.mentioned {
		s.add(tool, mentioned)
	}
	return s
}

// pick chooses among the candidates, by the fused likelihood.
func (d *decision) pick() {
	if d.Evidence == NoMatch {
		return
	}
	options := &d.catalog.router.options
	s := d.startPick()
	for _, c := range d.Candidates[:min(len(d.Candidates), maxConfident, cmp.Or(options.TopK, maxConfident))] {
		if !s.affords(c.Tool) || !d.latest.matches() || c.Likelihood < confident {
			break
		}
		s.add(c.Tool, asked)
	}
	if len(s.tools) > 0 && !d.widen {
		d.Evidence = Clear
	}
	d.pickDeclared(&s)
	d.Confident = len(s.tools)
	switch {
	case d.Evidence == Unreadable:
		d.fill(&s)
	case options.TopK > 0:
		d.pickTop(&s, options.TopK)
	default:
		d.pickAdaptive(&s)
	}
	d.Picked = s.tools
}

// pickDeclared takes the tools whose declared keywords the user has written, the
// likeliest first, as far as the operator's limits allow.
func (d *decision) pickDeclared(s *selection) {
	topK := d.catalog.router.options.TopK
	byLikelihood := func(a, b int) int { return cmp.Compare(d.likelihood[b], d.likelihood[a]) }
	for _, tool := range slices.SortedStableFunc(slices.Values(d.latest.declared), byLikelihood) {
		if s.reasons[tool] != superseded && s.affords(tool) && (topK == 0 || len(s.tools) < topK) {
			s.add(tool, declared)
		}
	}
}

func (d *decision) pickTop(s *selection, k int) {
	if d.latest.correction {
		k *= 2
	}
	for i, c := range d.Candidates {
		if i < k {
			s.add(c.Tool, ranked)
		} else if !s.has(c.Tool) {
			s.reasons[c.Tool] = outranked
		}
	}
}

// pickAdaptive takes each candidate that is likely enough to pay for its size,
// until the tools picked and those already called fill the catalog's allowance.
func (d *decision) pickAdaptive(s *selection) {
	if len(d.Candidates) == 0 {
		return
	}
	c := d.catalog
	least, most, worth, allowance := minPick, maxPick, worthSending, c.allowance
	if d.widen {
		least, most, worth, allowance = 3*least, most+most/2, worth/2, 2*allowance
	}
	// The more has been learnt, the fewer tools are needed for the same recall.
	worth *= d.bestUnaided * (1 + d.experience*experiencedWorth)
	allowance -= int(float32(allowance) * d.experience * experiencedSaving)
	if median := len(c.sizes) / 2; d.Evidence == Clear && median < len(d.Candidates) {
		worth = max(worth, standOut*d.Candidates[median].Likelihood)
	}
	count, used := len(s.tools), s.bytes
	for tool, called := range d.called {
		if called && !s.has(tool) {
			count++
			used += c.sizes[tool]
		}
	}
	for i, candidate := range d.Candidates {
		tool := candidate.Tool
		guaranteed := i < least || candidate.Likelihood >= likely
		switch {
		case s.has(tool):
		case !guaranteed && candidate.Likelihood < worth:
		case !s.affords(tool):
			s.reasons[tool] = overBudget
		case d.called[tool]:
			s.add(tool, ranked)
		case !guaranteed && (count >= most || used+c.sizes[tool] > allowance):
			s.reasons[tool] = outranked
		default:
			why := ranked
			if candidate.Likelihood < min(worth, likely) {
				why = minimum
			}
			s.add(tool, why)
			count++
			used += c.sizes[tool]
		}
	}
}

// fill spends the whole token budget, on the candidates and then on any tools.
func (d *decision) fill(s *selection) {
	c := d.catalog
	offer := func(tool int, why reason) {
		switch {
		case s.has(tool), s.reasons[tool] == superseded:
		case !s.affords(tool):
			s.reasons[tool] = overBudget
		default:
			s.add(tool, why)
		}
	}
	for _, candidate := range d.Candidates {
		offer(candidate.Tool, ranked)
	}
	for tool := range c.sizes {
		offer(tool, filler)
	}
}

// pickCascade takes, of the best candidates by keywords, those closest in meaning
// to the latest user message. Without a vector it takes the first of them.
func (d *decision) pickCascade(ctx context.Context, vectors *space, cascade *Cascade) {
	if d.Evidence == Unreadable || d.Evidence == NoMatch {
		d.pick()
		return
	}
	c := d.catalog
	nominated := d.Candidates[:min(len(d.Candidates), cascade.Candidates)]
	if vectors != nil {
		d.latest = c.newMatcher(vectors).request(ctx, d.text)
		d.Degraded = d.latest.degraded
	}
	embedded := d.latest.cosine.values != nil
	if embedded {
		for i, candidate := range d.Candidates {
			d.Candidates[i] = d.candidate(candidate.Tool)
		}
		slices.SortStableFunc(nominated, func(a, b Candidate) int { return cmp.Compare(b.Embedding.Value, a.Embedding.Value) })
	}
	s := d.startPick()
	for i, candidate := range nominated {
		switch {
		case s.has(candidate.Tool):
		case embedded && float64(candidate.Embedding.Value) < cascade.Threshold:
			s.reasons[candidate.Tool] = dissimilar
		case i >= cascade.Top:
			s.reasons[candidate.Tool] = outranked
		default:
			s.add(candidate.Tool, ranked)
		}
	}
	d.Picked, d.Confident = s.tools, min(len(s.tools), 1)
	if len(s.tools) == 0 && !d.hasContext {
		d.Evidence = NoMatch
	}
}
