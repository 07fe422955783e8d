package profile

import (
	"slices"
	"strings"

	"toolsift/routing"
)

// Key spells a namespace and name in one way, whatever their letter case and
// separators. Clients join the two as github__star, github_star or github-star.
func Key(namespace, name string) string {
	isSeparator := func(r rune) bool { return strings.ContainsRune("_-.:/ ", r) }
	return strings.Join(strings.FieldsFunc(strings.ToLower(namespace+"_"+name), isSeparator), "_")
}

// toolKeys lists the keys that a declared tool answers to, the most specific first.
func toolKeys(namespace, name string) []string {
	if namespace == "" {
		return []string{Key("", name)}
	}
	return []string{Key(namespace, name), Key("", name)}
}

// skillKeys lists the keys that an operator's name stands for. Clients put
// "mcp" before the name of an MCP server.
func skillKeys(namespace, name string) []string {
	key := Key(namespace, name)
	if namespace == "" && !strings.Contains(name, "__") && !strings.Contains(name, ".") {
		return []string{key}
	}
	return []string{key, "mcp_" + key}
}

// Names finds, in a list of tools, the one that a profile refers to.
type Names struct {
	tools  []routing.Tool
	byName map[string]int
	byKey  map[string]int
}

// NewNames indexes tools under the names that namesOf gives, which are a tool's own
// and then its aliases. Of two tools that answer to one name the first is found,
// unless it has that name only as an alias.
func NewNames(tools []routing.Tool, namesOf func(namespace, name string) []string) Names {
	n := Names{tools, make(map[string]int, len(tools)), make(map[string]int, len(tools))}
	index := func(i int, name string) {
		n.byName[name] = i
		for _, key := range toolKeys(tools[i].Namespace, name) {
			n.byKey[key] = i
		}
	}
	for i, tool := range slices.Backward(tools) {
		for _, alias := range namesOf(tool.Namespace, tool.Name)[1:] {
			index(i, alias)
		}
	}
	for i, tool := range slices.Backward(tools) {
		index(i, tool.Name)
	}
	return n
}

// Find returns the position of the tool that name means within a namespace,
// where that namespace's own tools come first.
func (n Names) Find(namespace, name string) (int, bool) {
	keys := skillKeys("", name)
	if namespace != "" {
		keys = append(skillKeys(namespace, name), keys...)
	} else if i, ok := n.byName[name]; ok {
		return i, true
	}
	for _, key := range keys {
		if i, ok := n.byKey[key]; ok {
			return i, true
		}
	}
	return 0, false
}

// resolveAll returns the declared names of those tools that exist.
func (n Names) resolveAll(namespace string, names []string) []string {
	var declared []string
	for _, name := range names {
		if i, ok := n.Find(namespace, name); ok {
			declared = append(declared, n.tools[i].Name)
		}
	}
	return declared
}

// respell returns hints that refer to tools by their declared names.
func (n Names) respell(namespace string, hints routing.Hints) routing.Hints {
	hints.Requires = n.resolveAll(namespace, hints.Requires)
	hints.Avoid = slices.Clone(hints.Avoid)
	for i, avoid := range hints.Avoid {
		hints.Avoid[i].Instead = ""
		if at, ok := n.Find(namespace, avoid.Instead); ok && avoid.Instead != "" {
			hints.Avoid[i].Instead = n.tools[at].Name
		}
	}
	return hints
}
