package control

import (
	"fmt"
	"time"

	"toolsift/internal/state"
)

// Study sums steps in the state store, within fixed bounds. The sums survive a restart,
// and replicas that share a store share them. It is safe for concurrent use.
type Study struct {
	conversations *state.Table[conversation]
	sums          *state.Table[sums]
}

// NewStudy returns the Study that a store holds.
func NewStudy(store *state.Store) *Study {
	const day = 24 * time.Hour
	return &Study{
		conversations: state.NewTable(store, state.Schema[conversation]{
			Name: "group_members", Version: 1, MaxAge: 60 * day, MaxBytes: 8 << 20,
			Size: func(c *conversation) int { return 384 + 64*len(c.Costs) },
		}),
		sums: state.NewTable(store, state.Schema[sums]{
			Name: "group_sums", Version: 1, MaxAge: 400 * day, MaxBytes: 4 << 20, Batched: true,
			Size: func(s *sums) int { return 2048 + 256*len(s.WouldMiss) },
		}),
	}
}

// Add counts a step, and keeps it. A conversation that the store has forgotten counts anew.
func (s *Study) Add(step Step) {
	var before conversation
	s.conversations.Update("", fmt.Sprint(step.Member), func(c *conversation) { before, *c = *c, c.with(step) })
	s.sums.Update("", "", func(s *sums) { s.add(step, before) })
}

// Comparison compares the groups as they are now. It is nil if both are empty.
func (s *Study) Comparison() (c *Comparison) {
	s.sums.View("", "", func(s *sums) { c = s.compare() })
	return c
}

// Tally is like a Study for a run of steps that ends, such as a trace. It forgets
// no conversation. Its zero value is empty, and it belongs to one goroutine.
type Tally struct {
	conversations map[Member]conversation
	sums          sums
}

// Add counts a step.
func (t *Tally) Add(step Step) {
	if t.conversations == nil {
		t.conversations = map[Member]conversation{}
	}
	before := t.conversations[step.Member]
	t.conversations[step.Member] = before.with(step)
	t.sums.add(step, before)
}

// Comparison compares the groups. It is nil if both are empty.
func (t *Tally) Comparison() *Comparison { return t.sums.compare() }
