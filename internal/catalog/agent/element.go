package agent

import (
	"iter"
	"slices"
	"strings"
)

const (
	longestTag = 256 // bytes, with its attributes
	// Each tag that is never closed costs one search to the end of the text, so
	// their number is bounded to keep the work linear.
	mostUnclosed = 16
)

// element is a span of text from an opening tag to its closing tag.
type element struct {
	name       string
	body       string
	start, end int
}

// elements yields the outermost elements of text, except those in code fences.
func elements(text string) iter.Seq[element] {
	return func(yield func(element) bool) {
		var unclosed []string
		isFenced := false
		for at := 0; len(unclosed) < mostUnclosed; {
			gap := strings.IndexByte(text[at:], '<')
			if gap < 0 {
				return
			}
			if strings.Count(text[at:at+gap], "```")%2 == 1 {
				isFenced = !isFenced
			}
			start := at + gap
			at = start + 1
			name, length := openingTag(text[start:])
			if name == "" || isFenced || slices.Contains(unclosed, name) {
				continue
			}
			// Inside a line, a tag of one word is a type's parameter or a part of a sentence.
			if !startsLine(text, start) && !strings.ContainsAny(name, "-_") {
				continue
			}
			body, rest, isClosed := strings.Cut(text[start+length:], "</"+name+">")
			if !isClosed {
				unclosed = append(unclosed, name)
				continue
			}
			at = len(text) - len(rest)
			if !yield(element{name: name, body: body, start: start, end: at}) {
				return
			}
		}
	}
}

// openingTag returns the name and the length of the opening tag that text
// starts with. The name is empty if there is none.
func openingTag(text string) (name string, length int) {
	text = text[:min(len(text), longestTag)]
	nameEnd := 1
	for nameEnd < len(text) && isNameByte(text[nameEnd]) {
		nameEnd++
	}
	if nameEnd == 1 {
		return "", 0
	}
	attributes, _, isTag := strings.Cut(text[nameEnd:], ">")
	if !isTag || strings.HasSuffix(attributes, "/") || attributes != "" && attributes[0] != ' ' {
		return "", 0
	}
	return text[1:nameEnd], nameEnd + len(attributes) + 1
}

func isNameByte(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '_' || b == '-'
}

// startsLine reports whether only indentation or another tag precedes position at on its line.
func startsLine(text string, at int) bool {
	before := strings.TrimRight(text[:at], " \t")
	return before == "" || strings.HasSuffix(before, "\n") || strings.HasSuffix(before, ">")
}
