package plan

import (
	"slices"

	"toolsift/internal/plan/ledger"
	"toolsift/rewrite"
	"toolsift/routing"
)

// Probe returns the tools to load after a search that found these. If the upstream
// may be dropping insertions, they are enough for its usage to show that.
func (p *Plan) Probe(found []int) []int {
	l := p.Layout()
	if l == nil {
		return found
	}
	l.pending = found
	searchedInVain := len(found) > 0 && l.IsLate(found[0]) && p.tools.has(found[0])
	if l.proven && !searchedInVain {
		return found
	}
	tools := p.tools.with(found)
	for _, tool := range slices.Concat(p.step.likeliest(maxAdditions), p.step.lists.all().list()) {
		if p.step.lists.definitionBytes(tools.without(p.tools)) >= probeBytes {
			break
		}
		tools = tools.with([]int{tool})
	}
	return slices.Concat(found, tools.without(p.tools.with(found)).list())
}

// InsertionDropped reports whether the usage of the latest round lacks the tools
// that were inserted for it.
func (p *Plan) InsertionDropped() bool {
	if p.Layout() == nil || len(p.rounds) < 2 {
		return false
	}
	before, after := p.rounds[len(p.rounds)-2], p.rounds[len(p.rounds)-1]
	history := p.step.Session.Outline.Bytes
	inserted := after.Prefix.Bytes - before.Prefix.Bytes
	// Usage says nothing if it is too low to be true, or high enough to cover every tool.
	telling := float64(before.Usage.Input) >= leastTokensPerByte*float64(before.Prefix.Bytes+history) &&
		routing.BytesPerToken*before.Usage.Input < p.step.lists.bytes(p.step.lists.all())+history
	return telling && inserted >= probeBytes && float64(after.Usage.Input-before.Usage.Input) < leastTokensPerByte*float64(inserted)
}

// lateRound describes to the ledger a round that had the layout's tools.
func (p *Plan) lateRound(usage rewrite.Usage) ledger.Round {
	l, lists, outline := p.layout, &p.step.lists, p.step.Session.Outline
	round := ledger.Round{Usage: usage, InsertedBytes: lists.definitionBytes(p.tools.without(l.opening))}
	round.Prefix = ledger.Prefix{ID: lists.prefixID(l.opening), Bytes: l.openingBytes() + round.InsertedBytes}

	allBytes := l.openingBytes() + lists.definitionBytes(lists.all().without(l.opening))
	if outline.Opening && !outline.Opaque && len(p.rounds) == 0 {
		tokens := float64(round.Usage.Input)
		l.undeferred = tokens > mostTokensPerByte*float64(round.Prefix.Bytes+outline.Bytes) &&
			tokens > 2*leastTokensPerByte*float64(allBytes+outline.Bytes)
	}
	if l.undeferred {
		round.Prefix.Bytes, round.InsertedBytes = allBytes, 0
	}
	return round
}
