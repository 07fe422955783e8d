package rewrite

// backlog keeps the events of held calls, so that those which need no change
// reach the client byte for byte. Events weigh many times what they carry, so
// a long backlog is given up, and the calls are written anew.
type backlog struct {
	events []event
	bytes  int
	spoilt bool
}

const longestBacklog = 1 << 20

func (b *backlog) add(e event) {
	if b.bytes += len(e.raw); b.bytes > longestBacklog {
		b.spoil()
	}
	if !b.spoilt {
		b.events = append(b.events, e)
	}
}

// spoil notes that the events cannot be passed on as they are.
func (b *backlog) spoil() { b.events, b.spoilt = nil, true }
