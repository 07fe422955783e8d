package exchange

import (
	"fmt"
	"slices"
	"strings"

	"toolsift/internal/catalog"
)

// managesOwnTools reports whether the client has a scheme of its own for loading
// tools late. A second search beside it would only confuse the model.
func (r *request) managesOwnTools() bool {
	// Codex has no tool list, and declares a few tools inside the conversation.
	onlyInline := len(r.catalog.Toolset().Tools) == 0 && len(r.history.Inline) > 0
	return r.wire.Defers || r.catalog.LoadsOnDemand() || onlyInline
}

// describeSearch tells the model what its search has found. unmatched are the
// names that it asked for and that no routed tool has.
func describeSearch(c *catalog.Catalog, found, unmatched []string) string {
	callable := slices.Clone(found)
	var unknown []string
	for _, name := range unmatched {
		name = strings.TrimSpace(name)
		// A forbidden tool must look like one that does not exist.
		if tool, ok := c.Resolve("", name); ok && !tool.Forbidden && tool.Position < 0 {
			callable = append(callable, catalog.QualifiedName(tool.Namespace, tool.Name))
		} else {
			unknown = append(unknown, fmt.Sprintf("%.100q", name))
		}
	}

	var sentences []string
	if len(unknown) > 0 {
		sentences = append(sentences, "These names are unknown here: "+strings.Join(unknown, ", ")+".")
	}
	if len(callable) > 0 {
		sentences = append(sentences, "These tools are now declared, and you can call them: "+strings.Join(callable, ", ")+".")
	} else {
		sentences = append(sentences, "No tool matches.")
	}
	if c.ClientSearch != "" && (len(unknown) > 0 || len(callable) == 0) {
		sentences = append(sentences, "The application loads further tools through "+c.ClientSearch+", so try that.")
	}
	return strings.Join(sentences, " ")
}
