package routing

import (
	"cmp"
	"strings"
)

// minServerTools is how many names must open with one word for it to name a server.
const minServerTools = 4

// findServers returns for each entry its route, namespace or server, or "".
func findServers(entries []*entry) []string {
	// Some clients join a server and a tool with one underscore, as in "github_get_issue".
	// A shared first word is a server if it is no verb and a verb follows it somewhere.
	counts, hasVerb := map[string]int{}, map[string]bool{}
	for _, e := range entries {
		counts[e.prefix]++
		hasVerb[e.prefix] = hasVerb[e.prefix] || e.verbAfterPrefix
	}
	servers := make([]string, len(entries))
	for i, e := range entries {
		servers[i] = e.group
		if counts[e.prefix] >= minServerTools && hasVerb[e.prefix] {
			servers[i] = cmp.Or(e.group, e.prefix)
		}
	}
	return servers
}

// product names what an entry is part of: its server, or else the sentence with
// which its description and others open. It is empty if that is unknown.
func (c *index) product(e int) string { return cmp.Or(c.servers[e], c.entries[e].preamble) }

func (c *index) related(a, b int) bool { return c.product(a) != "" && c.product(a) == c.product(b) }

// strangers reports whether two entries are known to be parts of different products.
func (c *index) strangers(a, b int) bool {
	return c.product(a) != "" && c.product(b) != "" && c.product(a) != c.product(b)
}

// bareName returns a tool's name without its server.
func (c *index) bareName(tool int) string {
	name := c.entries[tool].name
	if i := strings.LastIndex(name, "__"); i >= 0 {
		return name[i+len("__"):]
	}
	return strings.TrimPrefix(name, c.servers[tool]+"_")
}
