package rewrite

import "slices"

// toolKey is the name under which a tool is called.
type toolKey struct{ namespace, name string }

func (t *Tool) key() toolKey { return toolKey{t.Namespace, t.Name} }

// inlineReader follows the tool changes of a request while it is read, and
// fills in its Inline and Named.
type inlineReader struct {
	request *Request
	// latest has the last declaration of each tool, and order has the tools as
	// they were first declared. Both are built at the first change, since most
	// requests have none.
	latest map[toolKey]Tool
	order  []toolKey
	// work counts the tools that changes have touched or searched.
	work int
}

// workPerTool bounds a request's changes as a multiple of the limit on tools.
// One short change can touch every tool, so the size of the body is no bound.
const workPerTool = 16

// overLimit reports whether the request has more tools or changes than it may.
func (d *inlineReader) overLimit() bool {
	limit := d.request.maxTools
	return max(len(d.order), len(d.request.Toolset.Tools)) > limit || d.work/workPerTool > limit
}

// note records a change. It keeps them all.
func (d *inlineReader) note(change toolChange) bool {
	if d.overLimit() {
		return true
	}
	r := d.request
	if d.latest == nil {
		d.latest = make(map[toolKey]Tool, len(r.Toolset.Tools))
		for _, tool := range r.Toolset.Tools {
			d.remember(tool)
		}
	}
	d.work++
	r.changes = append(r.changes, change)
	switch {
	case change.kind == Defined:
		d.declare(change.tool)
		r.Defers = r.Defers || change.tool.defers()
		r.Named = append(r.Named, change.tool.urlSources()...)
	case change.kind == Mentioned:
	case change.tool.Name == "":
		d.noteSeveral(change)
	default:
		r.Named = append(r.Named, change.tool.Name)
		d.refer(change.tool.key(), change.kind == Withdrawn)
	}
	return true
}

// noteSeveral records a change to a namespace, or to every tool.
func (d *inlineReader) noteSeveral(change toolChange) {
	d.work += len(d.order)
	for _, key := range d.order {
		switch {
		case change.kind == withdrawnAll:
			d.refer(key, true)
		case key.namespace == change.tool.Namespace && key.namespace != "":
			d.request.Named = append(d.request.Named, key.name)
			d.refer(key, change.kind == Withdrawn)
		}
	}
}

// refer withdraws a tool, or makes it available again as it was last defined.
func (d *inlineReader) refer(key toolKey, withdraw bool) {
	tool, known := d.latest[key]
	// The part of the conversation that only the upstream holds may have defined
	// or withdrawn the tool.
	continues := d.request.Previous != "" || d.request.UpstreamHistory
	if !continues && (!known || tool.Withdrawn == withdraw) {
		return
	}
	if !known {
		tool = Tool{Namespace: key.namespace, Name: key.name, Opaque: true}
	}
	tool.Withdrawn = withdraw
	d.declare(tool)
}

func (d *inlineReader) declare(tool Tool) {
	d.request.Inline = append(d.request.Inline, tool)
	d.remember(tool)
}

func (d *inlineReader) remember(tool Tool) {
	if _, known := d.latest[tool.key()]; !known {
		d.order = append(d.order, tool.key())
	}
	d.latest[tool.key()] = tool
}

// ForbiddenFilter returns the filter that takes out the changes to tools that e
// forbids. It reports false if the request has none.
func (r *Request) ForbiddenFilter(e Edit) (ChangeFilter, bool) {
	if e.Forbidden == nil || len(r.changes) == 0 {
		return ChangeFilter{}, false
	}
	// A namespace that has lost all its members is no longer declared.
	usable := map[string]bool{}
	for _, tool := range slices.Concat(r.Toolset.Tools, r.Inline) {
		if tool.Namespace != "" && !usable[tool.Namespace] {
			usable[tool.Namespace] = e.Permits(tool)
		}
	}
	keep := func(change toolChange) bool {
		if change.tool.Name != "" {
			return e.Permits(change.tool)
		}
		isUsable, declared := usable[change.tool.Namespace]
		return isUsable || !declared
	}
	refused := func(change toolChange) bool { return !keep(change) }
	return ChangeFilter{keep, r.maxTools}, slices.ContainsFunc(r.changes, refused)
}
