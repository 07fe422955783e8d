package rewrite

// backlog keeps the events of held calls, so that those which need no change
// reach the client byte for byte. Events weigh many times what they carry, so
// a long backlog is discarded, and the calls are then written anew.
type backlog struct {
	events    []event
	bytes     int
	discarded bool
}

const maxBacklogBytes = 1 << 20

func (b *backlog) add(e event) {
	b.bytes += len(e.raw)
	if b.bytes > maxBacklogBytes {
		b.discard()
	}
	if !b.discarded {
		b.events = append(b.events, e)
	}
}

// discard drops the events, because they cannot be passed on as they are.
func (b *backlog) discard() { b.events, b.discarded = nil, true }
