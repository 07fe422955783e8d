package rewrite

// eventFilter stands between the upstream's stream and the splicer. Its methods
// append to out the events that the splicer gets now.
type eventFilter interface {
	read(out []event, e event) []event
	// flush releases what is held, as it arrived.
	flush(out []event) []event
}

// filteredEvents reads a stream through a filter.
type filteredEvents struct {
	source eventReader
	filter eventFilter
	ready  []event
	taken  int   // of ready
	err    error // of the source; it is returned once ready is empty
}

func (f *filteredEvents) next() (event, error) {
	for f.taken == len(f.ready) {
		if f.err != nil {
			return event{}, f.err
		}
		var e event
		e, f.err = f.source.next()
		f.ready, f.taken = f.ready[:0], 0
		if f.err != nil {
			f.ready = f.filter.flush(f.ready)
		} else {
			f.ready = f.filter.read(f.ready, e)
		}
	}
	f.taken++
	return f.ready[f.taken-1], nil
}
