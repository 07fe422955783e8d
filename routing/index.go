package routing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"toolsift/routing/terms"
)

// maxGist is the most bytes that the index says about one tool, and a few to find the end of a word.
const maxGist = 96

// maxCaptioned is the size past which the index has names alone. Words for that
// many tools cost more on every request than the search that they might save.
const maxCaptioned = 8000

// labelBytes is the size of a label, which has room for eight Chinese characters.
const labelBytes = 24

// Index lists what exists, within a budget of tokens: names with a
// few words each where that fits, else names with their labels, else names alone,
// else groups with their sizes. A server's prefix is written once, as in "jira__{close,rank}". The same
// tools give the same bytes, in whatever order they come.
func (c *Catalog) Index(budgetTokens int) string {
	budget := BytesPerToken * budgetTokens
	bare := func(*entry) string { return "" }
	sections := c.sections(true)
	names := writeSections(sections, " ", ",", bare)
	// A whole name can be copied, which is worth a little room.
	if plain := writeSections(c.sections(false), " ", ",", bare); len(plain) <= min(budget, len(names)+len(names)/4) {
		sections, names = c.sections(false), plain
	}
	if len(names) > budget {
		return c.groupIndex(budget)
	}
	for _, size := range []int{80, 56} {
		if index := writeSections(sections, "\n", "\n", func(e *entry) string { return e.caption(size) }); len(index) <= min(budget, maxCaptioned) {
			return index
		}
	}
	if index := writeSections(sections, " ", ",", (*entry).label); len(index) <= budget {
		return index
	}
	return names
}

// LabelTokens returns what labels add to an index of names. A label is the start
// of a skill's summary in a language such as Chinese, of which a name says nothing.
func (c *Catalog) LabelTokens() int {
	bytes := 0
	for _, e := range c.tools() {
		bytes += len(e.label())
	}
	return (bytes + BytesPerToken - 1) / BytesPerToken
}

func (e *entry) label() string {
	if !e.labelled {
		return ""
	}
	return "(" + shorten(strings.Join(strings.Fields(e.gist), " "), labelBytes) + ")"
}

func isMostlyNonASCII(text string) bool { return 2*len(text) > 3*utf8.RuneCountInString(text) }

// section is tools whose names all open with prefix.
type section struct {
	prefix string
	tools  []*entry
}

// sections sorts the tools by name. If join is set, the neighbours that one server has share a section.
func (c *index) sections(join bool) []section {
	order := make([]int, len(c.sizes))
	for tool := range order {
		order[tool] = tool
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(strings.Compare(c.entries[a].name, c.entries[b].name), strings.Compare(c.entries[a].gist, c.entries[b].gist))
	})
	var sections []section
	server := ""
	for _, tool := range order {
		e := c.entries[tool]
		previous := server
		server = strings.TrimSuffix(e.name, c.bareName(tool))
		if !join || server == "" || server != previous {
			sections = append(sections, section{tools: []*entry{e}})
			continue
		}
		last := &sections[len(sections)-1]
		last.prefix, last.tools = commonWords(last.tools[0].name, e.name), append(last.tools, e)
	}
	return sections
}

// commonWords returns the whole words, with their separators, that open two names and are not all of either.
func commonWords(a, b string) string {
	n := 0
	for n < min(len(a), len(b))-1 && a[n] == b[n] {
		n++
	}
	return a[:strings.LastIndexAny(a[:n], "_-.")+1]
}

// writeSections puts between after each section but the last, and within between the tools of one.
func writeSections(sections []section, between, within string, caption func(*entry) string) string {
	written := make([]string, len(sections))
	for i, s := range sections {
		items := make([]string, len(s.tools))
		for j, e := range s.tools {
			items[j] = e.name[len(s.prefix):] + caption(e)
		}
		written[i] = strings.Join(items, within)
		if s.prefix != "" {
			written[i] = s.prefix + "{" + written[i] + "}"
		}
	}
	return strings.Join(written, between)
}

// caption returns what follows the tool's name in the index, in about size bytes.
// It is empty if the name has all of those words.
func (e *entry) caption(size int) string {
	gist, name := shorten(strings.Join(strings.Fields(e.gist), " "), size), terms.Of(e.name)
	if !slices.ContainsFunc(terms.Of(gist), func(term terms.Term) bool { return !slices.Contains(name, term) }) {
		return ""
	}
	return ": " + gist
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
