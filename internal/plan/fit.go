package plan

import (
	"context"
	"slices"

	"toolsift/internal/model"
)

const (
	// shrinkFactor divides the optional part of a tool list after a refusal that
	// does not say what would fit. Below leastOptionalBytes nothing of it is left.
	shrinkFactor       = 3
	leastOptionalBytes = 512
)

// Fit brings the next round within the budget, now that its hidden turns have this size.
func (p *Plan) Fit(ctx context.Context, hiddenBytes int) {
	p.step.lists.budget.hiddenBytes = hiddenBytes
	p.fit(ctx)
}

// Tighten lowers the budget to limits. It reports whether the next round is
// smaller for it. If not, the limits explain no refusal, and are not kept.
func (p *Plan) Tighten(ctx context.Context, limits model.Limits) bool {
	before, b := p.ListBytes(), &p.step.lists.budget
	known, count := b.Limits, p.Count()
	b.Limits = b.Tightened(limits)
	p.fit(ctx)
	// The search tool may outweigh the tools that it replaces.
	if p.ListBytes() < before || limits.MaxTools > 0 && p.Count() < count {
		return true
	}
	b.Limits = known
	p.step.lists.update()
	return false
}

// Shrink makes the next round smaller than one that was refused for its size. It
// reports false if only the required tools are left.
func (p *Plan) Shrink(ctx context.Context) bool {
	lists, before := &p.step.lists, p.ListBytes()
	if p.DropSurplus(ctx) {
		lists.budget.maxListBytes = before - 1
		return true
	}
	if lists.late != nil {
		p.layout.unload(len(p.rounds))
		lists.update()
	}
	lists.budget.maxListBytes = before - 1
	if required := lists.requiredBytes(); !p.tools.whole() && before > required {
		optional := (before - required) / shrinkFactor
		if optional < leastOptionalBytes {
			optional = 0
		}
		lists.budget.maxListBytes = required + optional
	}
	p.fit(ctx)
	return p.ListBytes() < before
}

// DropSurplus takes out of the next round the tools that nothing in the request
// points to, if that costs only tokens. It reports whether the round is smaller for it.
func (p *Plan) DropSurplus(ctx context.Context) bool {
	if !p.HasSurplus() {
		return false
	}
	before := p.ListBytes()
	p.step.lists.budget.RefusedList = before
	if p.AfterLastSearch() {
		p.fit(ctx)
	} else {
		p.filter(ctx)
	}
	return p.ListBytes() < before
}

// HasSurplus reports whether DropSurplus would find anything.
func (p *Plan) HasSurplus() bool {
	s := p.step
	switch {
	case p.AfterLastSearch():
		return !p.tools.equal(p.needed)
	case s.Spec.SignedReasoning && s.sent.whole():
		return false // The model's reasoning is bound to the whole list.
	}
	return p.chosenByPlanner() && p.tools.without(s.picked()).count > 0
}

// chosenByPlanner reports whether the next round is the first, and has in its tool list what the planner chose.
func (p *Plan) chosenByPlanner() bool {
	return len(p.rounds) == 0 && p.Layout() == nil && (p.choice.tools.exists() || p.Reason == Cheaper)
}

// AfterLastSearch reports whether the next round is the one that follows the last search.
func (p *Plan) AfterLastSearch() bool { return p.needed.exists() }

// ListBytes is the size of the tools that the model reads in the next round.
func (p *Plan) ListBytes() int { return p.bytesWith(p.tools) }

func (p *Plan) bytesWith(tools toolSet) int {
	lists := &p.step.lists
	if l := p.Layout(); l != nil {
		return l.openingBytes() + lists.definitionBytes(tools.without(l.opening))
	}
	return lists.bytes(tools)
}

// PromptBytes is the size of the next round's prompt. It is 0 if the prompt holds
// more than the text that toolsift can see.
func (p *Plan) PromptBytes() int {
	s := p.step
	if s.Session.Outline.Opaque || s.Session.History.Partial {
		return 0
	}
	return p.ListBytes() + s.lists.budget.textBytes()
}

// CouldShed reports whether the tools that the next round can do without may amount to this many tokens.
func (p *Plan) CouldShed(tokens int) bool {
	return float64(tokens) <= mostTokensPerByte*float64(p.ListBytes()-p.step.Catalog.FixedBytes)
}

// fit chooses the next round's tools again if they are past the budget.
func (p *Plan) fit(ctx context.Context) {
	lists := &p.step.lists
	lists.update()
	switch {
	case p.Reason == RoutingOff || p.Reason == ClientSearch || p.Reason == RoutingFault:
		// The client has ruled filtering out, or it does not work.
	case p.unfiltered && p.Reason != Small:
		if !lists.accepts(p.tools) {
			p.filter(ctx)
		}
	case p.Layout() != nil:
		p.fitLate(ctx)
	case p.AfterLastSearch():
		p.send(p.fitting())
	case p.tools.whole():
		if p.Reason == Small && !lists.allows(p.tools) || p.Reason != Small && !lists.fits(p.tools) {
			p.filter(ctx)
		}
	default:
		p.send(p.tools)
	}
}

// fitting returns the tools of the next round, with only as much surplus as now fits.
func (p *Plan) fitting() toolSet {
	if p.AfterLastSearch() {
		return p.withSurplus()
	}
	return p.tools
}

// withSurplus returns the needed tools and as many others as the upstream takes
// in one list, or the needed ones alone if that list does not fit.
func (p *Plan) withSurplus() toolSet {
	lists := &p.step.lists
	most := lists.none()
	for _, tool := range slices.Concat(p.priorities(), lists.all().list()) {
		if lists.count(most) < lists.budget.maxTools() {
			most.add(tool)
		}
	}
	if size := p.bytesWith(most); !lists.fits(most) || size > lists.room || !lists.budget.allowsSurplus(size) {
		return p.needed
	}
	return most
}

// filter chooses again, in the place of a list that does not fit.
func (p *Plan) filter(ctx context.Context) {
	s := p.step
	if p.Reason == NameTaken {
		s.lists.searchEnded = true
	}
	p.rank(ctx)
	byChoice := p.chosenByPlanner()
	opensLate := len(p.rounds) == 0 && p.Reason != Refused && opensLate(s.Request)
	p.unfiltered, p.layout = false, nil
	switch {
	case opensLate:
		p.startLate(ctx, true)
	case byChoice:
		p.start(p.planner.choose(s))
	case s.Spec.SignedReasoning && s.sent.exists() && !s.sent.whole():
		// Each change of the list costs this model its reasoning.
		p.Reason = CutToFit
		p.send(s.sent.with(s.required, p.found, s.confident()))
	default:
		p.Reason = CutToFit
		p.send(s.picked().with(p.found))
	}
}

// fitLate takes back what this round has loaded late, as far as the budget asks.
// If that is not enough, the conversation gives up its late tools.
func (p *Plan) fitLate(ctx context.Context) {
	tools := p.fitting()
	if tools.equal(p.tools) && p.accepted() && p.layout.visible().equal(tools) {
		return
	}
	if p.opens() {
		p.startLate(ctx, true)
	} else {
		p.layout.unload(len(p.rounds))
		p.send(tools)
	}
	if !p.accepted() {
		p.Reason, p.layout = CutToFit, nil
		p.send(tools)
	}
}

// accepted reports whether the upstream should take the next round, which has late tools.
func (p *Plan) accepted() bool {
	lists, searchTool := &p.step.lists, p.layout.Preamble.SearchTool
	if p.opens() && searchTool != nil && lists.budget.MaxDescription > 0 && len(searchTool.Description) > lists.budget.MaxDescription {
		return false
	}
	return lists.count(p.tools) <= lists.budget.maxTools() && p.ListBytes() <= lists.room
}

// opens reports whether the next round is the first of a conversation with late tools.
func (p *Plan) opens() bool {
	return p.layout != nil && len(p.rounds) == 0 && p.layout.openedAt.Equal(p.step.now)
}
