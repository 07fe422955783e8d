package plan

import "slices"

// largeCatalog is the size from which sending every tool costs more than another hidden round.
const largeCatalog = 48_000

// EndSearch sends, after the last search, as many tools as the upstream takes in
// one list. If they do not fit the budget, it sends only the needed ones.
//
// If mayPostpone is set and the catalog is large, the model first gets to try the
// tools that it has. EndSearch then reports false, and EndPostponedSearch must
// precede any round after the next.
func (p *Plan) EndSearch(needed []int, mayPostpone bool) (ended bool) {
	p.postponed = mayPostpone && p.step.Catalog.Bytes > largeCatalog
	if p.postponed {
		return false
	}
	p.step.lists.searchEnded = true
	p.found = slices.Concat(needed, p.tools.list())
	p.needed = p.tools.with(needed)
	p.send(p.withSurplus())
	return true
}

// EndPostponedSearch does what EndSearch has postponed, if anything.
func (p *Plan) EndPostponedSearch() {
	if p.postponed {
		p.EndSearch(nil, false)
	}
}
