// Package textcall reads the tool calls that open models write as text, when
// their server has no parser for the markup or its parser fails. It owns the
// markup of each model family, and knows nothing of wire formats or validation.
//
// Markup counts only where it ends the text, outside a code fence. The package also
// tells whether a call may have been copied from another text.
package textcall

import (
	"slices"
	"strings"
)

// Tools is what the readers need to know of the declared tools.
type Tools struct {
	// Declares reports whether a name is a tool's. It is asked only about markup
	// that could also be prose.
	Declares func(name string) bool
	// Types returns the JSON Schema types that a tool names for a parameter.
	Types func(name, key string) []string
	// AnswersInJSON is set if the request asks for JSON, so that a bare object is its answer.
	AnswersInJSON bool
}

// Call is a call that was written as text.
type Call struct {
	Name string
	// Arguments should be a JSON object. If the model wrote JSON, they are as
	// it wrote them, and may be malformed.
	Arguments string
	// Broken is set if the markup names a tool and cannot be read further.
	// Arguments is then the markup.
	Broken bool

	markup string // It is the stretch of text that holds the call.
}

// Scanner reads the text of one reply, piece by piece, and holds the end of it
// for as long as that could be calls. Its result does not depend on where the
// text was cut, and its work is linear in the text's length.
type Scanner struct {
	tools *Tools
	fence fence
	// spoke is set once the reply has more than white space, and partSpoke once
	// the text since the last Flush has. Until then white space is held, so that
	// calls leave no blank text behind.
	spoke, partSpoke bool

	held    strings.Builder
	scanned int // The fence has seen this much of held.
	retryAt int // The markup is read again once held is this long.
}

// NewScanner returns a Scanner at the start of a reply.
func NewScanner(tools *Tools) *Scanner { return &Scanner{tools: tools} }

// Write takes the next piece of text.
func (s *Scanner) Write(text string) {
	if s.held.Len() > 0 {
		s.held.WriteString(text)
		if s.held.Len() < s.retryAt {
			return
		}
		text = s.held.String()
	}
	start, _ := s.scan(text, false)
	if start > 0 || s.held.Len() == 0 {
		s.held.Reset()
		s.held.WriteString(text[start:])
	}
	// Markup is read from its start each time, so long markup is read less often.
	s.retryAt = s.held.Len() + s.held.Len()/8
}

// Held returns the length of the end of the text that could still be calls.
// All before it is plain text.
func (s *Scanner) Held() int { return s.held.Len() }

// Spoke reports whether the reply has any words that are not held.
func (s *Scanner) Spoke() bool { return s.spoke }

// Flush takes what is held for plain text, because something else follows it.
func (s *Scanner) Flush() {
	s.pass(s.held.String()[s.scanned:])
	s.held.Reset()
	s.scanned, s.partSpoke = 0, false
}

// End returns the calls with which the text ends, if any, and their markup.
// The Scanner must not be written to again.
func (s *Scanner) End() (markup string, calls []Call) {
	text := s.held.String()
	start, written := s.scan(text, true)
	if len(written) == 0 {
		return "", nil
	}
	for _, call := range written {
		calls = append(calls, call.typed(s.tools))
	}
	return text[start:], calls
}

// scan returns where the part of text that has to be held starts. If the text
// is complete, it also returns the calls in that part.
func (s *Scanner) scan(text string, complete bool) (start int, calls []writtenCall) {
	at := s.scanned
	for at < len(text) {
		length := plainLength(text[at:], !s.spoke)
		if length == 0 && !s.fence.isOpen() && (!s.spoke || mayOpen(text[at:])) {
			r := reader{text: text[at:], tools: s.tools, opensReply: !s.spoke}
			read := r.readAll()
			if read || r.reachedEnd && !complete {
				calls = r.calls
				break
			}
			if r.brokeInCall() || r.reachedEnd && !complete {
				// Only the end of the text tells a call with a wrong tag from prose about one.
				if !complete {
					break
				}
				if markup := strings.TrimRight(r.text, space); endsInTag(markup) {
					calls = []writtenCall{{name: r.begun, json: markup, markup: markup, broken: true}}
					break
				}
				r.at = len(r.text)
			}
			// Whatever is quoted inside broken markup is no call, so it is skipped.
			length = r.at
		}
		length = max(length, 1)
		s.pass(text[at : at+length])
		at += length
	}
	if s.partSpoke {
		start = at
	}
	s.scanned = at - start
	return start, calls
}

// pass notes text that is not markup.
func (s *Scanner) pass(text string) {
	s.fence.write(text)
	if !s.partSpoke && strings.TrimLeft(text, space) != "" {
		s.spoke, s.partSpoke = true, true
	}
}

// endsInTag reports whether text ends in a tag of call markup, and not in one of other markup.
func endsInTag(text string) bool {
	tag := text[max(strings.LastIndexByte(text, '<'), 0):]
	names := func(word string) bool { return strings.Contains(tag, word) }
	return strings.HasSuffix(tag, ">") && slices.ContainsFunc([]string{"call", "function", "invoke", "param", "arg", "|", "｜"}, names)
}

// plainLength returns the length of text up to the first byte with which markup can start.
func plainLength(text string, opensReply bool) int {
	if rest := strings.TrimLeft(text, space); opensReply && strings.HasPrefix(rest, "{") {
		return len(text) - len(rest)
	}
	for i := range len(text) {
		if text[i] == '<' || text[i] == '[' || text[i] == ']' {
			return i
		}
	}
	return len(text)
}
