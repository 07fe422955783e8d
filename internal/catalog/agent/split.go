package agent

import (
	"slices"
	"strings"

	"toolsift/rewrite"
	"toolsift/routing/terms"
)

// What the words of a tag's name say about the text inside it.
var (
	// Only an application writes a tag of several words with one of these.
	applicationWords = strings.Fields("caveat hook ide instructions reminder reminders system workspace")
	// These describe the setting of a request, but a user's XML may have them too.
	settingWords = strings.Fields(`additional available context editor env environment guidelines instructions
		memories memory metadata notes preferences project reminder reminders rules session skills system workspace`)
	// After "user", these mark the user's own words.
	requestWords = strings.Fields("input message prompt query question request task")
	// These name something that the user brought along.
	pastedWords = strings.Fields(`code content data document email error errors input log logs message output
		pasted query question request task text trace`)
)

// split returns the pieces of a message that are the user's own, and those that
// are wrapping. If there is no wrapping, the first result has no meaning.
func split(m rewrite.Message) (own, wrapping []string) {
	if !strings.Contains(m.Text, "</") {
		return nil, nil
	}
	parts := partsOf(m)
	s := splitter{
		hasPlainPart: slices.ContainsFunc(parts, func(part string) bool { return part != "" && part[0] != '<' }),
		hasLabel:     slices.ContainsFunc(parts, hasLabel),
	}
	for _, part := range parts {
		s.addPart(part)
	}
	return s.own, s.wrapping
}

func partsOf(m rewrite.Message) []string {
	parts := make([]string, 0, len(m.Breaks)+1)
	start := 0
	for _, end := range m.Breaks {
		parts = append(parts, strings.TrimSpace(m.Text[start:end]))
		start = end
	}
	return append(parts, strings.TrimSpace(m.Text[start:]))
}

// splitter sorts the text of one message.
type splitter struct {
	own, wrapping []string
	// hasLabel is set if the application labels the user's words with a tag.
	hasLabel bool
	// hasPlainPart is set if some part of the message does not open with a tag.
	hasPlainPart bool
}

func (s *splitter) addPart(part string) {
	sorted := 0
	for e := range elements(part) {
		if isLabel(e) || !s.isWrapping(e, part) {
			continue
		}
		if before := strings.TrimSpace(part[sorted:e.start]); isHeading(before) {
			s.wrapping = append(s.wrapping, before)
		} else {
			s.addOwn(before)
		}
		s.wrapping = append(s.wrapping, e.body)
		sorted = e.end
	}
	s.addOwn(strings.TrimSpace(part[sorted:]))
}

func (s *splitter) addOwn(text string) {
	if text != "" {
		s.own = append(s.own, text)
	}
}

// isWrapping reports whether an application wrote an element of part. In doubt
// it did not: to miss the user's words is worse than to hear a reminder.
func (s *splitter) isWrapping(e element, part string) bool {
	name := wordsOf(e.name)
	isCompound := len(name) > 1
	if isCompound && hasAny(name, applicationWords) {
		return true
	}
	if s.isIntroduced(e, part) {
		return false
	}
	if s.hasLabel {
		return true
	}
	isProse := !strings.HasPrefix(strings.TrimSpace(e.body), "<")
	if hasAny(name, settingWords) {
		return isCompound || isProse
	}
	// A person types one text. A tagged part beside that text was added by a program.
	isWholePart := e.start == 0 && e.end == len(part)
	return isWholePart && s.hasPlainPart && isCompound && isProse && !hasAny(name, pastedWords)
}

// isLabel reports whether an element has a name like user_query.
func isLabel(e element) bool {
	if !strings.HasPrefix(e.name, "user") {
		return false
	}
	name := wordsOf(e.name)
	return len(name) == 2 && name[0] == "user" && slices.Contains(requestWords, name[1])
}

func hasLabel(part string) bool {
	if !strings.Contains(part, "<user") {
		return false
	}
	for e := range elements(part) {
		if isLabel(e) {
			return true
		}
	}
	return false
}

// isIntroduced reports whether the user's words lead up to an element with a colon.
func (s *splitter) isIntroduced(e element, part string) bool {
	before := strings.TrimSpace(part[:e.start])
	if before == "" && len(s.own) > 0 {
		before = s.own[len(s.own)-1]
	}
	return strings.HasSuffix(before, ":") || strings.HasSuffix(before, "：")
}

// isHeading reports whether text is one Markdown heading, such as Codex puts above a project's notes.
func isHeading(text string) bool {
	return strings.HasPrefix(text, "# ") && !strings.Contains(text, "\n")
}

func wordsOf(name string) []string {
	words := terms.Words(name)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

func hasAny(words, wanted []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}
