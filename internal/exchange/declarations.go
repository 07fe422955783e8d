package exchange

import (
	"iter"
	"slices"
	"sync"

	"toolsift/internal/catalog"
	"toolsift/internal/catalog/agent"
	"toolsift/internal/guard"
	"toolsift/internal/session"
	"toolsift/internal/text/glob"
	"toolsift/rewrite"
)

// declarations knows every tool that a request declares, in its tool list or
// inside its conversation. Nothing else decides whether a tool is declared.
type declarations struct {
	catalog *catalog.Catalog
	session *session.Session
	inline  map[toolName]catalog.Tool
	// assumed are globs of the names that the operator says the application runs undeclared.
	assumed []string
	// echoed is set if the tool list is the one that a stored response repeats, and
	// filtered if toolsift may have sent that list in place of the client's.
	echoed, filtered bool
	// index is built at the first misspelt name.
	index func() ([]rewrite.Tool, *guard.Names)
}

type toolName struct{ namespace, name string }

func newDeclarations(r *request, assumed []string) declarations {
	d := declarations{
		catalog: r.catalog, session: r.session, assumed: assumed,
		inline: make(map[toolName]catalog.Tool, len(r.history.Inline)),
	}
	for _, tool := range r.history.Inline {
		d.inline[toolName{tool.Namespace, tool.Name}] = r.catalog.Describe(tool)
	}
	d.index = sync.OnceValues(d.newIndex)
	return d
}

// newIndex returns every declared tool once, and an index of their names.
func (d declarations) newIndex() ([]rewrite.Tool, *guard.Names) {
	var tools []rewrite.Tool
	var names []string
	seen := map[toolName]bool{}
	for tool := range d.all() {
		if name := (toolName{tool.Namespace, tool.Name}); !seen[name] {
			seen[name] = true
			tools = append(tools, *tool.Tool)
			names = append(names, catalog.QualifiedName(tool.Namespace, tool.Name))
		}
	}
	return tools, guard.NewNames(names)
}

// incomplete reports whether the upstream may hold declarations that toolsift has
// not seen.
func (d declarations) incomplete() bool {
	if d.empty() {
		return true // A stored prompt can give the model tools.
	}
	// The client's own search may have loaded tools in messages that only the upstream has.
	searches := d.catalog.Toolset().ClientSearches
	// No record is kept of a reply that was refused, so the lack of one must not excuse a fetched call.
	return searches && d.session.History.Partial || d.filtered || !d.echoed && d.session.MayHaveUnseenTools()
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
	return catalog.Tool{}, false
}

// resolve returns the only declared tool that a call's misspelt name can mean.
func (d declarations) resolve(call rewrite.Call) (catalog.Tool, bool) {
	if call.Builtin || call.Unknown {
		return catalog.Tool{}, false
	}
	if call.Namespace == call.Name {
		call.Namespace = "" // It is the namespace of a tool that was loaded late.
	}
	if len(d.inline) == 0 {
		if tool, ok := d.catalog.Resolve(call.Namespace, call.Name); ok {
			return tool, true
		}
	}
	tools, names := d.index()
	called := catalog.QualifiedName(call.Namespace, call.Name)
	i, ok := names.Resolve(called)
	if !ok {
		i, ok = agent.WithServer(tools, guard.BareName(called))
	}
	if !ok {
		return catalog.Tool{}, false
	}
	return d.find(rewrite.Call{Namespace: tools[i].Namespace, Name: tools[i].Name})
}

// findAssumed is like find, but also knows the tools that the application is
// assumed to run without a declaration that toolsift can see.
func (d declarations) findAssumed(call rewrite.Call) (catalog.Tool, bool) {
	if tool, ok := d.find(call); ok {
		return tool, true
	}
	if call.Unknown || !d.assumes(call) {
		return catalog.Tool{}, false
	}
	return d.undeclared(call), true
}

// assumes reports whether an undeclared name is taken for a tool of its own.
func (d declarations) assumes(call rewrite.Call) bool {
	if _, misspelt := d.resolve(call); !misspelt {
		return d.incomplete() || glob.MatchTool(d.assumed, call.Namespace, call.Name)
	}
	// To mend the name of a tool that exists would turn its call into another tool's.
	return slices.Contains(d.assumed, call.Name) || d.incomplete() && guard.BareName(call.Name) == call.Name
}

// undeclared returns what the operator says of a tool that has only a name.
func (d declarations) undeclared(call rewrite.Call) catalog.Tool {
	return d.catalog.Describe(rewrite.Tool{Namespace: call.Namespace, Name: call.Name, Opaque: true})
}

// takesSearchToolName reports whether a tool inside the conversation has the name of
// toolsift's search tool, which avoids only the names in the tool list.
func (d declarations) takesSearchToolName() bool {
	if len(d.inline) == 0 {
		return false // Asking for the search tool would build its index.
	}
	searchTool := d.catalog.SearchTool()
	if searchTool == nil {
		return false
	}
	_, taken := d.inline[toolName{name: searchTool.Name}]
	return taken
}
