package catalog

import (
	"slices"

	"toolsift/internal/guard"
	"toolsift/rewrite"
)

// Find returns the tool that has exactly this name. It may be forbidden.
func (c *Catalog) Find(namespace, name string) (Tool, bool) {
	i, ok := c.byName[toolName{namespace, name}]
	if !ok {
		return Tool{}, false
	}
	return c.declared[i], true
}

// Resolve returns the only tool that a misspelt name can mean. It may be forbidden.
func (c *Catalog) Resolve(namespace, name string) (Tool, bool) {
	if i, ok := c.names().Resolve(QualifiedName(namespace, name)); ok {
		return c.declared[i], true
	}
	if named := c.Named(name); len(named) == 1 && namespace == "" {
		return named[0], true
	}
	return Tool{}, false
}

// Nearest returns the permitted tools whose names resemble name.
func (c *Catalog) Nearest(name string) []Tool {
	var tools []Tool
	for _, near := range c.names().Nearest(name) {
		if i, ok := c.names().Resolve(near); ok && !c.declared[i].Forbidden {
			tools = append(tools, c.declared[i])
		}
	}
	return tools
}

// Named returns the tools that a bare name can stand for: the one outside any
// namespace, or else those of that name, or in the namespace of that name.
func (c *Catalog) Named(name string) []Tool {
	if tool, ok := c.Find("", name); ok {
		return []Tool{tool}
	}
	var tools []Tool
	for _, tool := range c.declared {
		if tool.Namespace != "" && (tool.Name == name || tool.Namespace == name || QualifiedName(tool.Namespace, tool.Name) == name) {
			tools = append(tools, tool)
		}
	}
	return tools
}

// Positions returns where the tools of a bare name are among Tools.
func (c *Catalog) Positions(name string) []int {
	var positions []int
	for _, tool := range c.Named(name) {
		positions = append(positions, tool.Position)
	}
	return slices.DeleteFunc(positions, func(position int) bool { return position < 0 })
}

// Inline returns the tools that a conversation adds to the catalog's, given all
// its declarations and withdrawals in order. They may be forbidden.
func (c *Catalog) Inline(changes []rewrite.Tool) []Tool {
	var tools []Tool
	seen := map[toolName]bool{}
	for _, change := range slices.Backward(changes) {
		name := toolName{change.Namespace, change.Name}
		_, isListed := c.byName[name]
		if !seen[name] && !isListed && !change.Withdrawn {
			tools = append(tools, c.Describe(change))
		}
		seen[name] = true
	}
	return tools
}

func (c *Catalog) newNames() *guard.Names {
	names := make([]string, len(c.declared))
	for i, tool := range c.declared {
		names[i] = QualifiedName(tool.Namespace, tool.Name)
	}
	return guard.NewNames(names)
}
