package rewrite

import (
	"bytes"
	"errors"
	"io"
)

// Framing cuts a stream into events, and joins events into a stream. It holds no
// state, and can be compared.
type Framing interface {
	// IsStream reports whether a successful reply with this content type is a stream.
	// asked says that the request was for one.
	IsStream(contentType string, asked bool) bool
	// Events returns a function that reads the next event. After the last one that returns
	// io.EOF, and ErrEventTooLong for one that has more than limit bytes.
	Events(stream io.Reader, limit int) func() (Event, error)
	// Frame returns an event as a stream carries it.
	Frame(name, data string) string
	// KeepAlive returns a frame that every client skips, or "" if there is none.
	KeepAlive() string
}

// ErrEventTooLong says that an event is past the limit of Framing.Events.
var ErrEventTooLong = errors.New("event too long")

// Event is one event of a stream. One without data, such as a comment, is only passed on.
type Event struct {
	Name, Data string
	Raw        string  // its frame, as it arrived
	Framing    Framing // of that frame
}

// NewEvent returns an event as if it had arrived in a stream.
func NewEvent(f Framing, name, data string) Event { return Event{name, data, f.Frame(name, data), f} }

// With returns the event's frame around other data.
func (e Event) With(data string) string {
	if data == e.Data {
		return e.Raw
	}
	return e.Framing.Frame(e.Name, data)
}

// WithData returns the event as if it had arrived with other data.
func (e Event) WithData(data string) Event { return Event{e.Name, data, e.With(data), e.Framing} }

// Peek returns the first event of a stream that has data, and the stream from its
// start. It reads at most limit bytes to find that event.
func Peek(f Framing, stream io.Reader, limit int) (Event, io.Reader, error) {
	var read bytes.Buffer
	next := f.Events(io.TeeReader(io.LimitReader(stream, int64(limit)), &read), limit)
	for {
		if e, err := next(); err != nil || e.Data != "" {
			return e, io.MultiReader(&read, stream), err
		}
	}
}
