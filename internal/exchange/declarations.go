package exchange

import (
	"iter"

	"toolsift/internal/catalog"
	"toolsift/internal/thread"
	"toolsift/rewrite"
)

// declarations knows every tool that a request declares, in its tool list or
// inside its conversation. Nothing else decides whether a tool is declared.
type declarations struct {
	catalog *catalog.Catalog
	inline  map[toolName]catalog.Tool
	// incomplete is set if the upstream may hold declarations that toolsift has not seen.
	incomplete bool
}

type toolName struct{ namespace, name string }

func newDeclarations(c *catalog.Catalog, history thread.History) declarations {
	d := declarations{catalog: c, inline: make(map[toolName]catalog.Tool, len(history.Inline))}
	for _, tool := range history.Inline {
		d.inline[toolName{tool.Namespace, tool.Name}] = c.Describe(tool)
	}
	// The client's own search may have loaded tools in messages that only the upstream has.
	_, searches := c.Find("", "tool_search")
	d.incomplete = searches && history.Partial
	return d
}

func (d declarations) empty() bool { return len(d.catalog.Toolset().Tools)+len(d.inline) == 0 }

// all yields every declared tool, the forbidden ones too.
func (d declarations) all() iter.Seq[catalog.Tool] {
	return func(yield func(catalog.Tool) bool) {
		for _, listed := range d.catalog.Toolset().Tools {
			tool, _ := d.catalog.Find(listed.Namespace, listed.Name)
			if !yield(tool) {
				return
			}
		}
		for _, tool := range d.inline {
			if !yield(tool) {
				return
			}
		}
	}
}

// find returns the tool that is declared under exactly the name that a call has.
func (d declarations) find(call rewrite.Call) (catalog.Tool, bool) {
	if tool, ok := d.catalog.Find(call.Namespace, call.Name); ok {
		return tool, true
	}
	if tool, ok := d.inline[toolName{call.Namespace, call.Name}]; ok {
		return tool, true
	}
	if set, ok := d.catalog.Toolset().Families[call.Namespace]; ok {
		return d.catalog.Find("", set)
	}
	if d.incomplete {
		return d.undeclared(call), true
	}
	return catalog.Tool{}, false
}

// undeclared returns what the operator says of a tool that has only a name.
func (d declarations) undeclared(call rewrite.Call) catalog.Tool {
	return d.catalog.Describe(rewrite.Tool{Namespace: call.Namespace, Name: call.Name, Opaque: true})
}

// takesFindersName reports whether a tool inside the conversation has the name of
// toolsift's search tool, which avoids only the names in the tool list.
func (d declarations) takesFindersName() bool {
	if len(d.inline) == 0 {
		return false // Asking for the finder would build its index.
	}
	finder := d.catalog.Finder()
	if finder == nil {
		return false
	}
	_, taken := d.inline[toolName{name: finder.Name}]
	return taken
}
