package policy

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	// hidingMarkup matches what chat clients render as nothing, or fold away.
	hidingMarkup = regexp.MustCompile(`<!--|-->|</?(?:details|script|style|template|think|thinking)\b`)
	codeFence    = regexp.MustCompile("^ {0,3}(`{3,}|~{3,})")
	codeSpan     = regexp.MustCompile("`[^`]*`")
)

// CloseMarkup returns what must follow a model's text for a question after it to
// be visible. It is empty unless the text leaves markup open that would hide it.
func CloseMarkup(text string) string {
	// A client may or may not treat tags inside code as text, so both readings count.
	prose, openFence := withoutCode(text)
	open := openMarkup(text)
	for tag, n := range openMarkup(prose) {
		open[tag] = max(open[tag], n)
	}
	if len(open) == 0 {
		return ""
	}
	var closers strings.Builder
	if openFence != "" {
		closers.WriteString(openFence + "\n\n")
	}
	// A comment sorts first. It must be closed first, or it would hold the other closers.
	for _, tag := range slices.Sorted(maps.Keys(open)) {
		closer := "</" + tag[1:] + ">"
		if tag == "<!--" {
			closer = "-->"
		}
		closers.WriteString(strings.Repeat(closer, open[tag]))
	}
	return closers.String() + "\n\n"
}

// openMarkup counts the hiding tags that text opens and does not close.
func openMarkup(text string) map[string]int {
	open := map[string]int{}
	for _, mark := range hidingMarkup.FindAllString(strings.ToLower(text), -1) {
		tag := strings.Replace(strings.Replace(mark, "</", "<", 1), "-->", "<!--", 1)
		switch {
		case tag == mark:
			open[tag]++
		case open[tag] > 1:
			open[tag]--
		default:
			delete(open, tag)
		}
	}
	return open
}

// withoutCode returns Markdown without its code blocks and spans, and the fence
// of a block that it leaves open.
func withoutCode(text string) (prose, openFence string) {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		fence := strings.TrimSpace(codeFence.FindString(line))
		switch {
		case openFence == "" && fence == "":
			kept.WriteString(codeSpan.ReplaceAllString(line, " "))
		case openFence == "":
			openFence = fence
		case strings.HasPrefix(fence, openFence) && strings.TrimSpace(line) == fence:
			openFence = ""
		}
	}
	return kept.String(), openFence
}
