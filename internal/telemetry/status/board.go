// Package status owns the status page, and the running figures that it shows.
// The page is rendered on the server, has no script and loads nothing else.
package status

import (
	"time"

	"toolsift/internal/state"
	"toolsift/internal/telemetry"
)

// Board sums requests in the state store, and serves the page. The sums survive a
// restart, and replicas that share a store share them. It is safe for concurrent use.
type Board struct {
	// OpenShaped, if set, counts the open conversations that have late tools.
	OpenShaped func() int
	// Unmatched, if set, names the restrictions that match none of the tools in use.
	Unmatched func() []string

	shadow bool
	table  *state.Table[history]
}

// New returns the Board that a store holds. In shadow mode it tells what enforcing
// would do, and its sums are kept apart from those of enforcing.
func New(shadow bool, store *state.Store) *Board {
	return &Board{shadow: shadow, table: state.NewTable(store, state.Schema[history]{
		Name: "status", Version: 1, MaxAge: 400 * 24 * time.Hour, MaxBytes: 16 << 20, Size: (*history).bytes, Batched: true,
	})}
}

func (b *Board) key() string {
	if b.shadow {
		return "shadow"
	}
	return "enforce"
}

// Record adds a request that has just ended. It keeps no string of r.
func (b *Board) Record(r *telemetry.Request) {
	if r.Reason == "" {
		return // The request had no tools.
	}
	c := newChange(r, time.Now())
	b.table.Update("", b.key(), func(h *history) { h.apply(c) })
}

// snapshot returns a copy of the sums as they are now.
func (b *Board) snapshot() (h history) {
	b.table.View("", b.key(), func(stored *history) { h = stored.clone() })
	return h
}
