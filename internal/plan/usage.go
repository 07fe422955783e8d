package plan

import (
	"maps"
	"slices"
	"time"

	"toolsift/internal/catalog"
	"toolsift/internal/plan/ledger"
	"toolsift/internal/session"
)

// usage is what a group of conversations tends to call. It knows a tool by its catalog.Key.
type usage struct {
	// Conversations holds those that called a tool, the latest last.
	Conversations []conversationUsage
	// Shared holds the sets that the workingSet strategy gave its latest
	// conversations, and that the provider has therefore cached.
	Shared []sharedSet

	// Coverage is the share of calls that went to a tool called before.
	Coverage ledger.Rate
	// Novelty and Trust are how often picks were called, over how often the
	// ranker expected it. Novelty counts the picks that were never called before,
	// and Trust those that a strategy's set lacked. Strays is Novelty for the steps
	// that turn away from those tools in the middle of a conversation.
	Novelty, Strays ledger.Rate
	Trust           [strategies]ledger.Rate
}

// conversationUsage is what one conversation used.
type conversationUsage struct {
	ID     uint64
	Called []uint64
	// Confident holds the tools that the ranker was confident of, called or not.
	Confident []uint64
	// Unforeseen holds those of Called that the ranker thought unlikely.
	Unforeseen []uint64
}

type sharedSet struct {
	Tools  session.ToolSet
	Prefix uint64
	At     time.Time
}

func (u *usage) bytes() int {
	total := 256
	for _, c := range u.Conversations {
		total += 64 + 8*(cap(c.Called)+cap(c.Confident)+cap(c.Unforeseen))
	}
	for _, s := range u.Shared {
		total += 64 + 8*len(s.Tools.Keys)
	}
	return total
}

// note adds a step's calls, and the tools that it was confident of, to what its conversation has used.
func (u *usage) note(s *step, called, confident []int) {
	id := s.Session.Conversation.ID
	at := slices.IndexFunc(u.Conversations, func(c conversationUsage) bool { return c.ID == id })
	if at < 0 && len(called) == 0 {
		return // Small talk must not make an application forget its tools.
	}
	if at < 0 {
		kept := u.Conversations[max(len(u.Conversations)-maxConversations+1, 0):]
		at = len(kept)
		u.Conversations = append(slices.Clip(kept), conversationUsage{ID: id})
	}
	c := &u.Conversations[at]
	c.Called = union(c.Called, s.Catalog.Keys(called))
	c.Confident = union(c.Confident, s.Catalog.Keys(confident))
	foreseen := func(tool int) bool { return slices.Contains(s.required, tool) || s.likelihood(tool) > unlikely }
	c.Unforeseen = union(c.Unforeseen, s.Catalog.Keys(slices.DeleteFunc(slices.Clone(called), foreseen)))
}

// union returns list with the keys of more that it lacks, up to maxToolsUsed. It leaves list unchanged.
func union(list, more []uint64) []uint64 {
	for _, key := range more {
		if len(list) < maxToolsUsed && !slices.Contains(list, key) {
			list = append(slices.Clip(list), key)
		}
	}
	return list
}

// called returns the tools that the remembered conversations called.
func (u *usage) called(c *catalog.Catalog) toolSet {
	keys := make([]uint64, 0, 4*len(u.Conversations))
	for _, conversation := range u.Conversations {
		keys = append(keys, conversation.Called...)
	}
	return emptySet(len(c.Tools)).with(c.WithKeys(keys))
}

// routine returns the tools that most of the remembered conversations called,
// each with the share of them that did.
func (u *usage) routine() map[uint64]float64 {
	shares := map[uint64]float64{}
	total := float64(len(u.Conversations) + 1) // This counts one conversation that needed nothing.
	for _, c := range u.Conversations {
		for _, tool := range c.Called {
			shares[tool] += 1 / total
		}
	}
	maps.DeleteFunc(shares, func(_ uint64, share float64) bool { return share <= routineShare })
	return shares
}

// forecast returns, by tool, the chance that a conversation will call it, and the
// chance that it will call it or be confident of it: the shares of similar
// conversations that did. relevance says how much this one points at a tool now.
func (u *usage) forecast(relevance map[uint64]float64) (called, wanted map[uint64]float64) {
	called, wanted = map[uint64]float64{}, map[uint64]float64{}
	total := 1.0 // This counts one similar conversation that needed nothing.
	for _, c := range u.Conversations {
		similarity := 0.0
		for _, tool := range c.Called {
			similarity += relevance[tool]
		}
		if similarity == 0 {
			continue
		}
		similarity = min(similarity, 1)
		total += similarity
		for _, tool := range c.Called {
			called[tool] += similarity
			wanted[tool] += similarity
		}
		for _, tool := range c.Confident {
			if !slices.Contains(c.Called, tool) {
				wanted[tool] += similarity
			}
		}
	}
	for _, chances := range []map[uint64]float64{called, wanted} {
		for tool := range chances {
			chances[tool] /= total
		}
	}
	return called, wanted
}

// lastShared returns when a conversation was last given a prefix, or the zero time.
func (u *usage) lastShared(prefix uint64) time.Time {
	for _, s := range u.Shared {
		if s.Prefix == prefix {
			return s.At
		}
	}
	return time.Time{}
}

// share offers a set to later conversations.
func (u *usage) share(set sharedSet) {
	if before := u.lastShared(set.Prefix); before.After(set.At) {
		set.At = before // A slow request ends after later ones, and must not turn the clock back.
	}
	u.Shared = slices.DeleteFunc(u.Shared, func(s sharedSet) bool { return s.Prefix == set.Prefix })
	u.Shared = append(u.Shared[max(len(u.Shared)-maxSharedSets+1, 0):], set)
}
