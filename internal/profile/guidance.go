package profile

import (
	"strings"

	"toolsift/routing"
)

// Guidance returns, for each tool, the text that tells a model when to use it, to
// be added to its description. That is empty if there is nothing to tell. It
// points only to tools in the list, so give it those that the caller may use.
func (s *Set) Guidance(tools []routing.Tool) []string {
	texts := make([]string, len(tools))
	if len(s.skills) == 0 {
		return texts
	}
	names := NewNames(tools, s.Names)
	for i, tool := range tools {
		texts[i] = guidance(names.respell(s.namespaceOf(tool), s.For(tool.Namespace, tool.Name).Hints))
	}
	return texts
}

func guidance(hints routing.Hints) string {
	var lines []string
	if len(hints.UseWhen) > 0 {
		lines = append(lines, "Use when:")
	}
	for _, when := range hints.UseWhen {
		lines = append(lines, "- "+when)
	}
	if len(hints.Avoid) > 0 {
		lines = append(lines, "Do not use when:")
	}
	for _, avoid := range hints.Avoid {
		line := "- " + avoid.When
		if avoid.Instead != "" {
			line += " (use " + avoid.Instead + " instead)"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
