package splice

import (
	"bytes"
	"slices"
	"unicode"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/textcall"
)

// TextHold keeps the events of one choice from the first whose text could be
// markup, so that text which is no call goes on in the upstream's own events.
type TextHold struct {
	Scanner *textcall.Scanner // It is nil once the choice can have no call in its text.
	calls   *rewrite.TextCalls

	Events    []HeldEvent
	textBytes int
}

// HeldEvent is an event, and the text that it adds to the reply.
type HeldEvent struct {
	rewrite.Event
	Path string // of the text in the event's data; empty if it adds none
	// Bare is set if the event has only text, so that it can be cut, joined or dropped.
	Bare bool
	Text []byte
	// Once is the path of a member that only the first piece may have, if the event is cut.
	Once string
}

// NewTextHold returns the hold of one choice.
func NewTextHold(t *rewrite.TextCalls) *TextHold {
	return &TextHold{Scanner: textcall.NewScanner(t.Tools), calls: t}
}

// written returns the event with the text that it has now.
func (e HeldEvent) written() rewrite.Event {
	if e.Path == "" {
		return e.Event
	}
	return e.WithData(rawjson.SetString(e.Data, e.Path, string(e.Text)))
}

// Passes gives the scanner the next text, and reports whether its event can go
// on at once. If not, the caller must add the event.
func (h *TextHold) Passes(text string) bool {
	if h.Scanner == nil {
		return true
	}
	h.Scanner.Write(text)
	return len(h.Events) == 0 && h.Scanner.Held() == 0
}

// Add takes an event whose text did not pass, and releases all that is plain text by now.
func (h *TextHold) Add(out []rewrite.Event, e HeldEvent) []rewrite.Event {
	h.textBytes += len(e.Text)
	h.calls.Holding += len(e.Text)
	// Events weigh many times what they carry, so a long row of them is joined.
	if last := len(h.Events) - 1; last >= 0 && h.calls.Holding > MaxBacklogBytes && e.Bare && h.Events[last].Bare {
		h.Events[last].Text = append(h.Events[last].Text, e.Text...)
	} else {
		h.Events = append(h.Events, e)
		h.calls.Holding += len(e.Raw)
	}
	out = h.releaseText(out, h.textBytes-h.Scanner.Held())
	if limit := h.calls.HeldBytes; h.Scanner.Held() > limit || h.calls.Holding > MaxBacklogBytes+limit {
		return h.GiveUp(out)
	}
	return out
}

// releaseText releases the events that have the first n bytes of the held text.
func (h *TextHold) releaseText(out []rewrite.Event, n int) []rewrite.Event {
	for n > 0 {
		next := slices.IndexFunc(h.Events, func(e HeldEvent) bool { return len(e.Text) > 0 })
		if length := len(h.Events[next].Text); length <= n {
			out, n = h.release(out, next+1), n-length
			continue
		}
		if h.Events[next].Bare && !mayWait(h.Events[next].Text[:n]) {
			out = append(h.release(out, next), h.cutFirst(n))
		}
		break
	}
	return out
}

// mayWait reports whether text is only a little punctuation, as in the token " <".
// That is not worth cutting an event for.
func mayWait(text []byte) bool {
	const longest = 8
	return len(text) <= longest && !bytes.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

// cutFirst takes n bytes of text from the first event, and returns an event for them.
func (h *TextHold) cutFirst(n int) rewrite.Event {
	first := &h.Events[0]
	head := *first
	head.Text, first.Text = first.Text[:n], first.Text[n:]
	h.textBytes -= n
	if first.Once != "" {
		first.Event = first.WithData(rawjson.Remove(first.Data, first.Once))
	}
	h.calls.Holding += len(first.Raw) - len(head.Raw) - n
	return head.written()
}

// release passes on the first n events.
func (h *TextHold) release(out []rewrite.Event, n int) []rewrite.Event {
	for _, e := range h.Events[:n] {
		out = append(out, e.written())
		h.textBytes -= len(e.Text)
		h.calls.Holding -= len(e.Raw) + len(e.Text)
	}
	h.Events = h.Events[n:]
	return out
}

// Open holds an event that starts a text, which is not needed if all of that is markup.
func (h *TextHold) Open(out []rewrite.Event, e rewrite.Event) []rewrite.Event {
	if h.Scanner == nil {
		return append(out, e)
	}
	return h.Add(out, HeldEvent{Event: e})
}

// Follow keeps an event without text behind those that are held.
func (h *TextHold) Follow(out []rewrite.Event, e rewrite.Event) []rewrite.Event {
	if len(h.Events) == 0 {
		return append(out, e)
	}
	return h.Add(out, HeldEvent{Event: e})
}

// Flush releases all events, because something else follows their text.
func (h *TextHold) Flush(out []rewrite.Event) []rewrite.Event {
	if h.Scanner != nil {
		h.Scanner.Flush()
	}
	return h.release(out, len(h.Events))
}

// GiveUp is like flush, and lets all later text pass.
func (h *TextHold) GiveUp(out []rewrite.Event) []rewrite.Event {
	h.Scanner = nil
	return h.Flush(out)
}

// Take ends the choice. If its text ends in calls, it takes their markup out of
// the held events. The caller must then flush.
func (h *TextHold) Take(choice int) (markup string, calls []rewrite.Call) {
	if h.Scanner == nil {
		return "", nil
	}
	markup, calls = h.calls.Take(choice, h.Scanner)
	h.Scanner = nil
	if calls == nil {
		return "", nil
	}
	plain := h.textBytes - len(markup)
	var kept []HeldEvent
	for i, e := range h.Events {
		e.Text = e.Text[:min(plain, len(e.Text))]
		plain -= len(e.Text)
		// The first event may have more than its text, such as a role.
		if i == 0 || !e.Bare || len(e.Text) > 0 {
			kept = append(kept, e)
		}
	}
	h.Events = kept
	return markup, calls
}

// HasText reports whether any of the held events adds text.
func (h *TextHold) HasText() bool {
	return slices.ContainsFunc(h.Events, func(e HeldEvent) bool { return len(e.Text) > 0 })
}
