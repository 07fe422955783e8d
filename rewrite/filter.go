package rewrite

// EventFilter stands between the upstream's stream and the splicer. Its methods
// append to out the events that the splicer gets now.
type EventFilter interface {
	// Read takes the next event.
	Read(out []Event, e Event) []Event
	// Flush releases what is held, as it arrived.
	Flush(out []Event) []Event
}

// filteredEvents reads a stream through a filter.
type filteredEvents struct {
	source func() (Event, error)
	filter EventFilter
	ready  []Event
	taken  int   // of ready
	err    error // of the source; it is returned once ready is empty
}

func (f *filteredEvents) next() (Event, error) {
	for f.taken == len(f.ready) {
		if f.err != nil {
			return Event{}, f.err
		}
		var e Event
		e, f.err = f.source()
		f.ready, f.taken = f.ready[:0], 0
		if f.err != nil {
			f.ready = f.filter.Flush(f.ready)
		} else {
			f.ready = f.filter.Read(f.ready, e)
		}
	}
	f.taken++
	return f.ready[f.taken-1], nil
}
