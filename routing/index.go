package routing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"toolsift/routing/terms"
)

// maxGist is the most bytes that the index says about one tool, and a few to find the end of a word.
const maxGist = 96

// Index lists what exists, within a budget of four bytes a token: names with a
// few words each where that fits, else names alone, else groups with their
// sizes. The same tools give the same bytes, in whatever order they come.
func (c *Catalog) Index(budgetTokens int) string {
	budget := 4 * budgetTokens
	tools := slices.SortedFunc(slices.Values(c.tools()), func(a, b *entry) int {
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.gist, b.gist))
	})
	names := make([]string, len(tools))
	for i, e := range tools {
		names[i] = e.name
	}
	bare := strings.Join(names, " ")
	if len(bare) > budget {
		return c.groupIndex(budget)
	}
	for _, size := range []int{80, 56} {
		lines := slices.Clone(names)
		for i, e := range tools {
			if gist := shorten(strings.Join(strings.Fields(e.gist), " "), size); gist != "" {
				lines[i] += ": " + gist
			}
		}
		if index := strings.Join(lines, "\n"); len(index) <= budget {
			return index
		}
	}
	return bare
}

// shorten cuts text to size bytes, at a space if one is near.
func shorten(text string, size int) string {
	head := terms.Head(text, size)
	if space := strings.LastIndexByte(head, ' '); len(head) < len(text) && text[len(head)] != ' ' && space > size/2 {
		head = head[:space]
	}
	return strings.TrimRightFunc(head, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(".,;:。，；", r) })
}

// groupIndex lists the largest groups that fit in budget bytes.
func (c *index) groupIndex(budget int) string {
	sizes := map[string]int{}
	for _, group := range c.groups() {
		sizes[group]++
	}
	delete(sizes, "")
	const heading, ending = "Groups (tools in each):", " and %d more tools"
	room := budget - len(heading) - len(fmt.Sprintf(ending, len(c.sizes)))
	var items []string
	rest := len(c.sizes)
	for _, group := range slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(sizes[b]-sizes[a], strings.Compare(a, b)) }) {
		item := " " + group
		if sizes[group] > 1 {
			item += fmt.Sprintf("(%d)", sizes[group])
		}
		if len(item) <= room {
			items = append(items, item)
			room -= len(item)
			rest -= sizes[group]
		}
	}
	if len(items) == 0 {
		return ""
	}
	slices.Sort(items)
	if rest > 0 {
		items = append(items, fmt.Sprintf(ending, rest))
	}
	return heading + strings.Join(items, "")
}

// groups names a group for each tool: its route, namespace or server, or else
// the first word of its name that is a subject and not a verb.
func (c *index) groups() []string {
	groups := make([]string, len(c.sizes))
	for i, e := range c.tools() {
		groups[i] = c.servers[i]
		for _, word := range terms.Words(e.name) {
			if groups[i] == "" && !hasVerb(word) && len(terms.Of(word)) > 0 {
				groups[i] = strings.ToLower(word)
			}
		}
	}
	return groups
}
