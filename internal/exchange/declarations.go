package exchange

import (
	"iter"

	"toolsift/internal/catalog"
	"toolsift/internal/glob"
	"toolsift/internal/session"
	"toolsift/rewrite"
)

// declarations knows every tool that a request declares, in its tool list or
// inside its conversation. Nothing else decides whether a tool is declared.
type declarations struct {
	catalog *catalog.Catalog
	inline  map[toolName]catalog.Tool
	// incomplete is set if the upstream may hold declarations that toolsift has not seen.
	incomplete bool
	// assumed are globs of the names that the operator says the application runs undeclared.
	assumed []string
}

type toolName struct{ namespace, name string }

func newDeclarations(c *catalog.Catalog, history session.History, assumed []string) declarations {
	d := declarations{catalog: c, inline: make(map[toolName]catalog.Tool, len(history.Inline)), assumed: assumed}
	for _, tool := range history.Inline {
		d.inline[toolName{tool.Namespace, tool.Name}] = c.Describe(tool)
	}
	// The client's own search may have loaded tools in messages that only the upstream
	// has. A request without any tools may get them from a stored prompt.
	_, searches := c.Find("", "tool_search")
	d.incomplete = searches && history.Partial || d.empty()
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
// The latest declaration holds, and one inside the conversation is later than the list.
func (d declarations) find(call rewrite.Call) (catalog.Tool, bool) {
	if call.Unknown {
		return catalog.Tool{}, false
	}
	if tool, ok := d.inline[toolName{call.Namespace, call.Name}]; ok {
		return tool, !tool.Withdrawn
	}
	if tool, ok := d.catalog.Find(call.Namespace, call.Name); ok {
		return tool, true
	}
	// OpenAI calls a tool that was loaded inside the conversation in a namespace of its own name.
	if call.Namespace == call.Name && call.Name != "" {
		if tool, ok := d.find(rewrite.Call{Name: call.Name}); ok {
			return tool, true
		}
	}
	if set, ok := d.catalog.Toolset().Families[call.Namespace]; ok {
		return d.catalog.Find("", set)
	}
	if d.incomplete {
		return d.undeclared(call), true
	}
	return catalog.Tool{}, false
}

// resolve returns the only declared tool that a call's misspelt name can mean.
func (d declarations) resolve(call rewrite.Call) (catalog.Tool, bool) {
	if call.Builtin || call.Unknown {
		return catalog.Tool{}, false
	}
	tool, ok := d.catalog.Resolve(call.Namespace, call.Name)
	if !ok {
		return catalog.Tool{}, false
	}
	return d.find(rewrite.Call{Namespace: tool.Namespace, Name: tool.Name})
}

// findAssumed is like find, but also knows the tools that the operator has named
// in place of the application.
func (d declarations) findAssumed(call rewrite.Call) (catalog.Tool, bool) {
	if tool, ok := d.find(call); ok {
		return tool, true
	}
	if _, misspelt := d.resolve(call); misspelt || call.Unknown || !glob.MatchTool(d.assumed, call.Namespace, call.Name) {
		return catalog.Tool{}, false
	}
	return d.undeclared(call), true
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
