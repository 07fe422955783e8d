package plan

import (
	"slices"

	"github.com/zeebo/xxh3"

	"toolsift/internal/catalog"
	"toolsift/internal/session"
	"toolsift/rewrite"
)

// listing is how a conversation writes its tool list. Clients reorder their tools,
// and add or remove some that are not sent, and none of that may forfeit the cache.
type listing struct {
	id uint64
	// order has the places of the client's list as they are sent. It is nil for the client's own order.
	order []int
	// search stands in for current, the search tool that a new conversation would get.
	search, current *catalog.SearchTool
}

// Order returns the places of the client's tool list in the order in which the
// conversation has had them, or nil if that is the client's order.
func (p *Plan) Order() []int { return p.listing().order }

// listing returns the zero value for the client's own list, which is sent as it is.
func (p *Plan) listing() listing {
	s := p.step
	switch {
	case p.unfiltered || !s.ranked && p.layout == nil:
		return listing{search: s.lists.search}
	case p.listed.id != 0 && p.listed.current == s.lists.search:
		return p.listed
	}
	l := listing{search: s.lists.search, current: s.lists.search}
	orderID := s.Catalog.OrderID()
	if id := s.Session.Previous.Listing; id != 0 && id != listingID(orderID, l.search) {
		if earlier, ok := s.Session.Listing(id); ok {
			l.order, orderID = s.Catalog.OrderLike(earlier.Listed)
			if p.layout == nil && s.mayKeepIndex(earlier) {
				l.search = catalog.DefineSearchTool(earlier.FinderName, earlier.FinderDescription)
			}
		}
	}
	l.id = listingID(orderID, l.search)
	p.listed = l
	return l
}

func listingID(orderID uint64, search *catalog.SearchTool) uint64 {
	if search == nil {
		return orderID
	}
	return xxh3.HashStringSeed(search.Description, orderID)
}

// mayKeepIndex reports whether an earlier search tool can stand in for the step's own.
// Its index quotes the tools that it was written from. If those have changed, it may be
// another user's, unless the history has a call, whose id nobody else knows.
func (s *step) mayKeepIndex(earlier session.Preamble) bool {
	current, size := s.lists.search, len(earlier.FinderDescription)
	if current == nil || current.Name != earlier.FinderName {
		return false
	}
	if limit := s.lists.budget.MaxDescription; size > len(current.Description)*5/4 || limit > 0 && size > limit {
		return false
	}
	if len(s.Catalog.WithKeys(earlier.Tools)) < len(earlier.Tools) && s.Catalog.Restricted() {
		return false // It may name a tool that is now forbidden.
	}
	return earlier.Source == sourceOf(s.Catalog, earlier.Tools) ||
		slices.ContainsFunc(s.Session.History.Messages, func(m rewrite.Message) bool { return len(m.Calls) > 0 })
}

// saveListing lets the conversation's next step write its list as this one has.
func (p *Plan) saveListing() {
	l, s := p.listing(), p.step
	if l.id == 0 || l.id == s.Session.Previous.Listing {
		return
	}
	s.Session.SaveListing(l.id, func() session.Preamble {
		stored := Preamble{SearchTool: l.search}.stored(&s.lists)
		stored.Listed = s.Catalog.ListedKeys(l.order)
		if l.search != l.current {
			stored.Source = 0 // The index was written from other tools.
		}
		return stored
	})
}
