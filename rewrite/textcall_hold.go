package rewrite

import (
	"bytes"
	"slices"
	"unicode"

	"toolsift/rewrite/textcall"
)

// textHold keeps the events of one choice from the first whose text could be
// markup, so that text which is no call goes on in the upstream's own events.
type textHold struct {
	scanner *textcall.Scanner // It is nil once the choice can have no call in its text.
	calls   *textCalls

	events    []heldEvent
	textBytes int
}

// heldEvent is an event, and the text that it adds to the reply.
type heldEvent struct {
	event
	path string // of the text in the event's data; empty if it adds none
	// bare is set if the event has only text, so that it can be cut, joined or dropped.
	bare bool
	text []byte
}

func (t *textCalls) newHold() *textHold {
	return &textHold{scanner: textcall.NewScanner(t.tools), calls: t}
}

// written returns the event with the text that it has now.
func (e heldEvent) written() event {
	if e.path == "" {
		return e.event
	}
	return e.withData(setString(e.data, e.path, string(e.text)))
}

// passes gives the scanner the next text, and reports whether its event can go
// on at once. If not, the caller must add the event.
func (h *textHold) passes(text string) bool {
	if h.scanner == nil {
		return true
	}
	h.scanner.Write(text)
	return len(h.events) == 0 && h.scanner.Held() == 0
}

// add takes an event whose text did not pass, and releases all that is plain text by now.
func (h *textHold) add(out []event, e heldEvent) []event {
	h.textBytes += len(e.text)
	h.calls.holding += len(e.text)
	// Events weigh many times what they carry, so a long row of them is joined.
	if last := len(h.events) - 1; last >= 0 && h.calls.holding > maxBacklogBytes && e.bare && h.events[last].bare {
		h.events[last].text = append(h.events[last].text, e.text...)
	} else {
		h.events = append(h.events, e)
		h.calls.holding += len(e.raw)
	}
	out = h.releaseText(out, h.textBytes-h.scanner.Held())
	if limit := h.calls.heldBytes; h.scanner.Held() > limit || h.calls.holding > maxBacklogBytes+limit {
		return h.giveUp(out)
	}
	return out
}

// releaseText releases the events that have the first n bytes of the held text.
func (h *textHold) releaseText(out []event, n int) []event {
	for n > 0 {
		next := slices.IndexFunc(h.events, func(e heldEvent) bool { return len(e.text) > 0 })
		if length := len(h.events[next].text); length <= n {
			out, n = h.release(out, next+1), n-length
			continue
		}
		if h.events[next].bare && !mayWait(h.events[next].text[:n]) {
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
func (h *textHold) cutFirst(n int) event {
	first := &h.events[0]
	head := *first
	head.text, first.text = first.text[:n], first.text[n:]
	h.textBytes -= n
	// SDKs join the roles of Chat's deltas, so only one of the two may have it.
	first.event = first.withData(remove(first.data, chatDelta+".role"))
	h.calls.holding += len(first.raw) - len(head.raw) - n
	return head.written()
}

// release passes on the first n events.
func (h *textHold) release(out []event, n int) []event {
	for _, e := range h.events[:n] {
		out = append(out, e.written())
		h.textBytes -= len(e.text)
		h.calls.holding -= len(e.raw) + len(e.text)
	}
	h.events = h.events[n:]
	return out
}

// open holds an event that starts a text, which is not needed if all of that is markup.
func (h *textHold) open(out []event, e event) []event {
	if h.scanner == nil {
		return append(out, e)
	}
	return h.add(out, heldEvent{event: e})
}

// follow keeps an event without text behind those that are held.
func (h *textHold) follow(out []event, e event) []event {
	if len(h.events) == 0 {
		return append(out, e)
	}
	return h.add(out, heldEvent{event: e})
}

// flush releases all events, because something else follows their text.
func (h *textHold) flush(out []event) []event {
	if h.scanner != nil {
		h.scanner.Flush()
	}
	return h.release(out, len(h.events))
}

// giveUp is like flush, and lets all later text pass.
func (h *textHold) giveUp(out []event) []event {
	h.scanner = nil
	return h.flush(out)
}

// take ends the choice. If its text ends in calls, it takes their markup out of
// the held events. The caller must then flush.
func (h *textHold) take(choice int) (markup string, calls []Call) {
	if h.scanner == nil {
		return "", nil
	}
	markup, calls = h.calls.take(choice, h.scanner)
	h.scanner = nil
	if calls == nil {
		return "", nil
	}
	plain := h.textBytes - len(markup)
	var kept []heldEvent
	for i, e := range h.events {
		e.text = e.text[:min(plain, len(e.text))]
		plain -= len(e.text)
		// The first event may have Chat's role.
		if i == 0 || !e.bare || len(e.text) > 0 {
			kept = append(kept, e)
		}
	}
	h.events = kept
	return markup, calls
}

// hasText reports whether any of the held events adds text.
func (h *textHold) hasText() bool {
	return slices.ContainsFunc(h.events, func(e heldEvent) bool { return len(e.text) > 0 })
}
