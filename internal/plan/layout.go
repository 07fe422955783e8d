package plan

import (
	"maps"
	"slices"
	"time"

	"toolsift/internal/session"
	"toolsift/rewrite"
)

// Layout says where in its prompt a conversation with late tools has each of
// them. It only ever grows at its end, so that each upstream request extends the
// one before it.
type Layout struct {
	Preamble Preamble

	lists    *toolLists
	opening  toolSet
	openedAt time.Time
	// insertions is by step, and afterHidden by the hidden turns of this request.
	insertions, afterHidden map[int][]int
	// held tools were inserted where only the upstream has the history.
	held []int
	// step is the one that the request asks for. takesTools is set if tools can be inserted ahead of it.
	step       int
	takesTools bool
	// pending tools are owed to the first step that takes tools.
	pending []int
	// wanted tools are those that the step's ranking asks for, loaded or not.
	wanted []int
	// proven is set if the upstream is known to show insertions to the model.
	proven bool
	// undeferred is set if the upstream bills the deferred tools all the same.
	undeferred bool
	// namespaceFlips is that of rewrite.LateTools.
	namespaceFlips []int
	// broken is set if the prompt so far cannot be written again as it was.
	broken bool
}

// newLayout returns that of a conversation which opens with the step, and has no tools yet.
func newLayout(s *step) *Layout {
	step, place := s.Journal.Step()
	return &Layout{
		Preamble: currentPreamble(&s.lists), lists: &s.lists, opening: s.lists.none(), openedAt: s.now,
		insertions: map[int][]int{}, afterHidden: map[int][]int{}, step: place, takesTools: step.TakesTools,
	}
}

// resume puts the tools where the step's journal has them. A tool that the
// catalog no longer has is left out, whatever that does to the reasoning.
func (l *Layout) resume(s *step) {
	entry := s.Journal.Previous
	l.opening = s.lists.loaded(entry.Opening)
	l.openedAt, l.undeferred = entry.OpenedAt, entry.Undeferred
	l.namespaceFlips = entry.NamespaceFlips
	l.held = s.Catalog.WithKeys(entry.Held)
	l.broken = !entry.Opening.All && l.opening.count < len(entry.Opening.Keys)
	for _, insertion := range entry.Insertions {
		l.insertions[insertion.Step] = s.Catalog.WithKeys(insertion.Tools)
		l.broken = l.broken || len(l.insertions[insertion.Step]) < len(insertion.Tools)
	}
	if !s.Journal.Repeats {
		l.pending = s.Catalog.WithKeys(entry.Pending)
	}
	if entry.Preamble != l.Preamble.id && !entry.Opening.All {
		earlier, ok := earlierPreamble(entry.Preamble, s.Journal, s.Catalog)
		if ok {
			l.Preamble = earlier
		}
		l.broken = l.broken || !ok
	}
}

// inserted returns the tools that are loaded inside the client's history.
func (l *Layout) inserted() toolSet {
	return l.lists.none().with(l.held).with(slices.Collect(maps.Values(l.insertions))...)
}

// visible returns the tools that the model has at the end of the prompt.
func (l *Layout) visible() toolSet {
	return l.inserted().with(l.opening.list()).with(slices.Collect(maps.Values(l.afterHidden))...)
}

// load puts tools at the end of a prompt that has this many hidden turns, and
// returns those that are then visible.
func (l *Layout) load(tools []int, hiddenTurns int) toolSet {
	visible := l.visible()
	fresh := l.lists.none().with(tools).without(visible).list()
	switch {
	case len(fresh) == 0:
		return visible
	case hiddenTurns > 0:
		l.afterHidden[hiddenTurns-1] = append(l.afterHidden[hiddenTurns-1], fresh...)
	case l.takesTools:
		l.insertions[l.step] = append(l.insertions[l.step], fresh...)
	default:
		return visible
	}
	return visible.with(fresh)
}

// unload takes back the tools at the end of a prompt that has this many hidden turns.
func (l *Layout) unload(hiddenTurns int) {
	if hiddenTurns > 0 {
		delete(l.afterHidden, hiddenTurns-1)
	} else {
		delete(l.insertions, l.step)
	}
}

// openingBytes returns the size of the part of the tool list that the model reads.
func (l *Layout) openingBytes() int {
	size := l.lists.catalog.FixedBytes + l.lists.definitionBytes(l.opening)
	if l.Preamble.SearchTool != nil && !l.opening.whole() {
		size += l.Preamble.SearchTool.Bytes
	}
	return size
}

// IsLate reports whether a tool is missing from the opening.
func (l *Layout) IsLate(tool int) bool { return !l.opening.has(tool) }

// Tools returns the layout in terms of the client's tool list.
func (l *Layout) Tools() *rewrite.LateTools {
	c := l.lists.catalog
	listed := c.Listed()
	relist := func(byPlace map[int][]int) map[int][]int {
		relisted := make(map[int][]int, len(byPlace))
		for place, tools := range byPlace {
			for _, tool := range tools {
				relisted[place] = append(relisted[place], listed[tool])
			}
		}
		return relisted
	}
	return &rewrite.LateTools{
		Opening: c.Keep(l.opening.has, true), Insertions: relist(l.insertions), AfterHidden: relist(l.afterHidden), NamespaceFlips: l.namespaceFlips,
	}
}

// noteNamespaces notes whether the step's calls of late tools came with the
// namespace that some models make up for them.
func (l *Layout) noteNamespaces(calls []rewrite.Call) {
	for _, call := range calls {
		if call.FromText || call.Namespace != "" || !slices.ContainsFunc(l.lists.catalog.Positions(call.Name), l.IsLate) {
			continue
		}
		earlier, _ := slices.BinarySearch(l.namespaceFlips, l.step)
		l.namespaceFlips = l.namespaceFlips[:earlier:earlier]
		if wasBare := earlier%2 == 1; wasBare == call.CameWithNamespace {
			l.namespaceFlips = append(l.namespaceFlips, l.step)
		}
		return
	}
}

// entry returns the record for a later request that has the history, and so none
// of the hidden turns.
func (l *Layout) entry() session.Entry {
	keys := func(tools []int) []uint64 {
		if len(tools) == 0 {
			return nil
		}
		return l.lists.catalog.Keys(tools)
	}
	entry := session.Entry{
		Opening: l.lists.stored(l.opening), OpenedAt: l.openedAt, Preamble: l.Preamble.id, Undeferred: l.undeferred,
		NamespaceFlips: l.namespaceFlips, Held: keys(l.held), Pending: keys(l.lists.none().with(l.pending).without(l.inserted()).list()),
	}
	for _, step := range slices.Sorted(maps.Keys(l.insertions)) {
		entry.Insertions = append(entry.Insertions, session.Insertion{Step: step, Tools: keys(l.insertions[step])})
	}
	return entry
}

// storedEntry returns the record for a later request that continues the reply by
// its id. The upstream then holds every insertion, those of hidden turns too.
func (l *Layout) storedEntry() session.Entry {
	entry := l.entry()
	entry.Insertions, entry.Pending, entry.NamespaceFlips = nil, nil, nil
	entry.Held = l.lists.catalog.Keys(l.visible().without(l.opening).list())
	return entry
}
