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

// related reports whether two entries belong to one product: they have the same
// server, or open their descriptions with the same text.
func (c *Catalog) related(a, b int) bool {
	if c.servers[a] != "" {
		return c.servers[a] == c.servers[b]
	}
	return c.entries[a].preamble != "" && c.entries[a].preamble == c.entries[b].preamble
}

// bareName returns a tool's name without its server.
func (c *Catalog) bareName(tool int) string {
	name := c.entries[tool].name
	if i := strings.LastIndex(name, "__"); i >= 0 {
		return name[i+len("__"):]
	}
	return strings.TrimPrefix(name, c.servers[tool]+"_")
}
