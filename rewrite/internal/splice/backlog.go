// Package splice owns what a codec holds back from a stream: the events of calls, the
// fragments of their arguments, and text that may be a call.
package splice

import (
	"toolsift/rewrite"
)

// Backlog keeps the events of held calls, so that those which need no change
// reach the client byte for byte. Events weigh many times what they carry, so
// a long backlog is discarded, and the calls are then written anew.
type Backlog struct {
	Events    []rewrite.Event
	bytes     int
	Discarded bool
}

// MaxBacklogBytes bounds the events that are kept.
const MaxBacklogBytes = 1 << 20

// Add keeps e, if there is room for it.
func (b *Backlog) Add(e rewrite.Event) {
	b.bytes += len(e.Raw)
	if b.bytes > MaxBacklogBytes {
		b.Discard()
	}
	if !b.Discarded {
		b.Events = append(b.Events, e)
	}
}

// Discard drops the events, because they cannot be passed on as they are.
func (b *Backlog) Discard() { b.Events, b.Discarded = nil, true }
