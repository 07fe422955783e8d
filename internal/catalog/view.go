package catalog

import (
	"maps"
	"slices"
	"sync"

	"toolsift/internal/catalog/adapt"
	"toolsift/rewrite"
)

// maxViews is how many dialects a catalog keeps its View for.
const maxViews = 4

// View is a request's tools as one dialect has them. It is immutable.
type View struct {
	dialect adapt.Dialect
	// forms has every declared tool, and changed counts those that are not as the client wrote them.
	forms   map[toolName]form
	changed int
	names   *adapt.Table
	// inHistory is set if a call, or a tool inside the conversation, may need a change.
	inHistory bool
}

type form struct {
	adapt.Form
	source *rewrite.Tool
}

// views keeps those of a catalog, the latest first. Upstreams with different dialects share a catalog.
type views struct {
	mu     sync.Mutex
	latest []*View
}

// View returns the catalog, and the tools that a conversation adds to it, in a dialect.
func (c *Catalog) View(dialect adapt.Dialect, inline []rewrite.Tool) *View {
	if dialect.IsZero() {
		return &View{}
	}
	v := c.listView(dialect)
	if len(inline) == 0 {
		return v
	}
	added := &View{dialect: dialect, forms: map[toolName]form{}}
	if added.add(inline); added.changed == 0 {
		return v
	}
	whole := &View{dialect: dialect, forms: maps.Clone(v.forms), changed: v.changed + added.changed, inHistory: true}
	maps.Copy(whole.forms, added.forms)
	whole.nameTools()
	return whole
}

func (c *Catalog) listView(dialect adapt.Dialect) *View {
	if len(c.declared) == 0 {
		return &View{dialect: dialect, forms: map[toolName]form{}}
	}
	c.views.mu.Lock()
	defer c.views.mu.Unlock()
	if i := slices.IndexFunc(c.views.latest, func(v *View) bool { return v.dialect.Equal(dialect) }); i >= 0 {
		return c.views.latest[i]
	}
	v := &View{dialect: dialect, forms: make(map[toolName]form, len(c.toolset.Tools))}
	v.add(c.toolset.Tools)
	v.nameTools()
	c.views.latest = append([]*View{v}, c.views.latest[:min(len(c.views.latest), maxViews-1)]...)
	return v
}

func (v *View) add(tools []rewrite.Tool) {
	for i := range tools {
		tool := &tools[i]
		if _, repeated := v.forms[toolName{tool.Namespace, tool.Name}]; repeated || tool.Withdrawn {
			continue
		}
		f := v.dialect.Adapt(tool.Declaration())
		v.forms[toolName{tool.Namespace, tool.Name}] = form{f, tool}
		if f.Made != 0 {
			v.changed++
		}
		v.inHistory = v.inHistory || f.Made.Has(adapt.Aliases)
	}
}

func (v *View) nameTools() {
	if v.inHistory {
		forms := make([]adapt.Form, 0, len(v.forms))
		for _, f := range v.forms {
			forms = append(forms, f.Form)
		}
		v.names = adapt.Names(forms)
	}
}

// Sized returns the catalog with the sizes that its tools have in a view, which is what a budget must count.
func (c *Catalog) Sized(v *View) *Catalog {
	if v.changed == 0 {
		return c
	}
	sized := *c
	sized.Tools = slices.Clone(c.Tools)
	for _, tool := range c.declared {
		f := v.forms[toolName{tool.Namespace, tool.Name}]
		switch growth := len(f.Description) + len(f.Schema) - len(tool.Description) - len(tool.Schema); {
		case f.source != tool.Tool || tool.Forbidden:
		case tool.Position < 0:
			sized.FixedBytes += growth
		default:
			sized.Tools[tool.Position].Size += growth
			sized.Bytes += growth
		}
	}
	sized.filterable = func() *Catalog { return c.filterable().Sized(v) }
	return &sized
}

// Made returns the changes that a tool has needed.
func (v *View) Made(namespace, name string) adapt.Changes {
	return v.forms[toolName{namespace, name}].Made
}

// Adapter returns what adapts a request with this history, or nil if nothing in it needs that.
// late is set if toolsift puts tools inside the conversation.
func (v *View) Adapter(history []rewrite.Message, late bool) rewrite.Adapter {
	a := adapter{v, v.inHistory || late && v.changed > 0 || v.dialect.RenamesCalls(history)}
	if !a.touchesHistory && v.changed == 0 && v.dialect.MaxDescription == 0 {
		return nil
	}
	return a
}

type adapter struct {
	*View
	touchesHistory bool
}

func (a adapter) TouchesHistory() bool { return a.touchesHistory }

func (a adapter) Declare(tool rewrite.Tool) (rewrite.Declaration, bool) {
	own := tool.Declaration()
	f, declared := a.forms[toolName{tool.Namespace, tool.Name}]
	switch limit := a.dialect.MaxDescription; {
	case !declared && a.names != nil:
		// It may be toolsift's search tool, whose description lists the names.
		indexed := own
		indexed.Description = a.names.ToAliases(own.Description)
		f.Form = a.dialect.Adapt(indexed)
	case f.Made == 0 && (limit == 0 || len(tool.Description) <= limit):
		return own, false
	case !declared || f.source.Declaration() != own:
		// toolsift has added to the description, or the name is declared twice.
		f.Form = a.dialect.Adapt(own)
	}
	f.Name = a.names.Alias(tool.Name)
	return f.Tool, f.Tool != own
}

// Rename returns a call under the name and the keys that the upstream knows.
func (v *View) Rename(call rewrite.Call) rewrite.Call {
	f, declared := v.find(call)
	alias := v.names.Alias(call.Name)
	if !declared && alias == call.Name {
		alias = v.dialect.AliasOfUndeclared(call.Name)
	}
	call = withName(call, alias)
	call.Arguments = f.Keys.AliasKeys(call.Arguments)
	return call
}

// Restore is the reverse of Rename.
func (v *View) Restore(call rewrite.Call) rewrite.Call {
	if !v.inHistory || call.Builtin || call.Unknown {
		return call
	}
	call = withName(call, v.Original(call.Name))
	if !call.FreeText {
		// A search for tools has their names as values.
		call.Arguments = v.names.ToOriginals(v.Keys(call).OriginalKeys(call.Arguments))
	}
	return call
}

// withName renames a call, and the namespace of its own name that a tool has if it was loaded late.
func withName(call rewrite.Call, name string) rewrite.Call {
	if call.Namespace == call.Name && call.Name != "" {
		call.Namespace = name
	}
	call.Name = name
	return call
}

func (v *View) find(call rewrite.Call) (form, bool) {
	f, ok := v.forms[toolName{call.Namespace, call.Name}]
	if !ok && call.Namespace == call.Name {
		f, ok = v.forms[toolName{name: call.Name}]
	}
	return f, ok
}

// Original returns the client's name for a tool.
func (v *View) Original(alias string) string { return v.names.Original(alias) }

// Keys returns the aliases of the parameters of a call's tool.
func (v *View) Keys(call rewrite.Call) *adapt.Table {
	f, _ := v.find(call)
	return f.Keys
}

// Names returns the aliases of the tools.
func (v *View) Names() *adapt.Table { return v.names }

// Changes reports whether any tool is not as the client wrote it.
func (v *View) Changes() bool { return v.changed > 0 }
