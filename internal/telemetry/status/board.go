// Package status owns the status page with its running figures, and the page that
// explains a request. They are rendered on the server, have no script and load nothing else.
package status

import (
	"sync/atomic"
	"time"

	"toolsift/internal/state"
	"toolsift/internal/telemetry"
	"toolsift/internal/telemetry/control"
	"toolsift/internal/telemetry/recent"
)

// Board sums requests in the state store, and serves the page. The sums survive a
// restart, and replicas that share a store share them. It is safe for concurrent use.
type Board struct {
	// OpenShaped, if set, counts the open conversations that have late tools.
	OpenShaped func() int
	// Unmatched, if set, names the restrictions that match none of the tools in use.
	Unmatched func() []string
	// Comparison, if set, compares the control group with the routed conversations.
	Comparison func() *control.Comparison
	// Reloads, if set, says what the config file and the skills have that is not in force.
	Reloads func() telemetry.Reloads

	shadow atomic.Bool // It says which mode's sums are shown.
	table  *state.Table[history]
	recent *recent.Log
}

// New returns the Board that a store holds. In shadow mode it tells what enforcing
// would do, and its sums are kept apart from those of enforcing.
func New(shadow bool, store *state.Store) *Board {
	b := &Board{recent: recent.NewLog(recentBytes), table: state.NewTable(store, state.Schema[history]{
		Name: "status", Version: 1, MaxAge: 400 * 24 * time.Hour, MaxBytes: 16 << 20, Size: (*history).bytes, Batched: true,
	})}
	b.SetShadow(shadow)
	return b
}

// SetShadow chooses the mode whose sums are shown.
func (b *Board) SetShadow(shadow bool) { b.shadow.Store(shadow) }

func modeName(shadow bool) string {
	if shadow {
		return "shadow"
	}
	return "enforce"
}

// Record adds a request that has just ended. It keeps no string of r.
func (b *Board) Record(r *telemetry.Request) {
	b.recent.Add(r)
	if r.Reason == "" {
		return // The request had no tools.
	}
	c := newChange(r, time.Now())
	b.table.Update("", modeName(r.Shadow), func(h *history) { h.apply(c) })
}

// snapshot returns a copy of a mode's sums as they are now.
func (b *Board) snapshot(shadow bool) (h history) {
	b.table.View("", modeName(shadow), func(stored *history) { h = stored.clone() })
	return h
}
