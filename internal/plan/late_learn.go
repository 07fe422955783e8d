package plan

import (
	"slices"

	"toolsift/internal/plan/ledger"
	"toolsift/internal/session"
	"toolsift/routing"
)

// learnLate counts a step with late tools, and returns its modelled input.
func (l *learner) learnLate(record *session.Tools) ledger.Input {
	s, app, layout := l.step, l.app, l.layout
	continues := s.Journal.Found && !s.Journal.Previous.Closed
	app.countStep(!continues, l.described.HistoryBytes)
	app.ShowsInsertions = app.ShowsInsertions || slices.ContainsFunc(l.called, func(tool int) bool { return layout.IsLate(tool) && l.last.has(tool) })

	prefix := s.lists.prefixID(layout.opening)
	shared := app.usageFor(s).lastShared(prefix)
	for _, u := range l.touchUsage(record) {
		l.countCalls(u, layout.wanted)
		if s.sharesCatalog() {
			u.share(sharedSet{s.lists.stored(layout.opening), prefix, s.now})
		}
	}

	// What the cache does not hold of the tools is what this step inserted.
	written := s.lists.definitionBytes(s.lists.none().with(layout.insertions[layout.step]))
	cached := layout.openingBytes() + s.lists.definitionBytes(l.first.without(layout.opening)) - written
	input := app.Cache.Input(l.described, cached, continues, shared)
	input.Written += float64(written)
	return input
}

// countLateLoss adds a step's bill to the application's loss. A conversation that
// opens with every tool shows nothing new, so it only lets the loss fade.
func (l *learner) countLateLoss(bill ledger.Bill) {
	switch {
	case !l.layout.opening.whole():
		loss := -bill.Saved()
		if !l.step.Journal.Found {
			loss += unavoidableMisses * missBytes / routing.BytesPerToken
		}
		l.app.LateLoss = max(l.app.LateLoss+loss, 0)
	case !l.step.Journal.Found:
		l.app.LateLoss *= lossMemory
	}
}
