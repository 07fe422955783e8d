package responses

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

var _ rewrite.Flattener = (*codec)(nil)

// flattening is the work on one request.
type flattening struct {
	*codec
	names flatNames
	tools []rewrite.Tool
	// about has the descriptions of the namespaces.
	about map[string]string
}

// Flatten lists every tool as a function, wherever it was declared, and makes the history and the tool choice agree.
func (r *codec) Flatten(written *rewrite.Request) rewrite.Outgoing {
	f := flattening{codec: r, tools: written.FlatTools(), about: map[string]string{}}
	// All the client's tools are named, so that no name depends on which were sent.
	f.names = newFlatNames(slices.Concat(r.Toolset.Tools, r.Inline, f.tools))
	body := written.Body.Clone()
	f.noteNamespaces(body.Get("tools"))
	body.MapArray("input", f.item)
	body.Update("tool_choice", f.choice)
	usual.ReplaceTools(body, f.definitions())
	out := r.Outgoing(body)
	out.Restore = f.names.restore
	return out
}

func (f flattening) noteNamespaces(list gjson.Result) {
	for _, entry := range rawjson.Elements(list) {
		if entry.Get("type").Str == "namespace" {
			f.about[entry.Get("name").Str] = entry.Get("description").Str
		}
	}
}

// definitions gives the description of a namespace to the first of its members.
func (f flattening) definitions() []string {
	var definitions []string
	for _, tool := range f.tools {
		definition, description := tool.Definition, tool.Description
		if gjson.Get(definition, "type").Str == "namespace" {
			continue // It has no members.
		}
		name := f.names.of(tool.Namespace, tool.Name)
		if schema := f.StandInSchema(tool); schema != "" {
			description = standInDescription(tool)
			definition = define(rewrite.Define(name, description, schema))
		}
		if tool.Namespace != "" {
			definition = rawjson.SetString(definition, "name", name)
		}
		if about := f.about[tool.Namespace]; about != "" {
			definition = rawjson.SetString(definition, "description", rewrite.Paragraphs(description, "About all tools of "+tool.Namespace+": "+about))
			delete(f.about, tool.Namespace)
		}
		definitions = append(definitions, definition)
	}
	return definitions
}

// item returns an item of the history as every server takes it, or nothing if it only declares tools.
func (f flattening) item(item gjson.Result) string {
	name := func() string { return f.names.of(item.Get("namespace").Str, item.Get("name").Str) }
	// An item's id is left out where its type changes, since the two must agree.
	call := rewrite.Call{ID: item.Get("call_id").Str, Wire: `{"type":"function_call"}`}
	isHosted := func() bool { return call.ID == "" || item.Get("execution").Str == "server" }
	switch item.Get("type").Str {
	case "function_call":
		return usual.WithName(item.Raw, "namespace", rewrite.Call{Name: name()})
	case "custom_tool_call":
		call.Name, call.Arguments = name(), `{"input":`+rawjson.Quote(item.Get("input").Str)+`}`
		return writeCallItem(call)
	case "custom_tool_call_output":
		return `{"type":"function_call_output","call_id":` + rawjson.Quote(call.ID) + `,"output":` + cmp.Or(item.Get("output").Raw, `""`) + `}`
	case "tool_search_call":
		if isHosted() {
			return ""
		}
		call.Name, call.Arguments = searchTool, cmp.Or(usual.ArgumentsOf(item.Get("arguments")), "{}")
		return writeCallItem(call)
	case "tool_search_output":
		f.noteNamespaces(item.Get("tools"))
		if isHosted() {
			return ""
		}
		return resultItem(call, rewrite.LoadedText(f.namesIn(item.Get("tools"))...))
	case "additional_tools":
		f.noteNamespaces(item.Get("tools"))
		return ""
	case "configuration_update":
		if !rawjson.FirstOf(item, "reasoning", "text").Exists() {
			return ""
		}
		return rawjson.Remove(item.Raw, "tools")
	}
	return item.Raw
}

// namesIn returns the flat names of a list of definitions.
func (f flattening) namesIn(list gjson.Result) []string {
	var names []string
	for _, tool := range rewrite.ReadToolset(cmp.Or(list.Raw, "[]"), len(list.Raw)).Tools {
		names = append(names, f.names.of(tool.Namespace, tool.Name))
	}
	return names
}

// choice returns a tool choice that names only functions.
func (f flattening) choice(raw string) string {
	choice := gjson.Parse(raw)
	if !choice.IsObject() {
		return raw
	}
	if choice.Get("type").Str == "allowed_tools" {
		list := choice.Get("tools").Raw
		return rawjson.Replace(raw, "tools", list, rawjson.MapArray(list, func(entry gjson.Result) string {
			return strings.Join(f.chosen(entry), ",")
		}))
	}
	chosen := f.chosen(choice)
	if len(chosen) == 1 {
		return chosen[0]
	}
	return `{"type":"allowed_tools","mode":"required","tools":` + rawjson.Array(chosen) + `}`
}

// chosen returns the functions that one entry of a tool choice means. It may name a whole
// namespace, or a member without its namespace.
func (f flattening) chosen(entry gjson.Result) []string {
	kind, namespace, name := entry.Get("type").Str, entry.Get("namespace").Str, rewrite.ReadTool(entry).Name
	means := func(tool rewrite.Tool) bool { return tool.Name == name && tool.Namespace == namespace }
	switch members := entry.Get("tools"); {
	case kind == "namespace":
		listed := map[string]bool{}
		for _, member := range rawjson.Elements(members) {
			listed[member.Get("name").Str] = true
		}
		means = func(tool rewrite.Tool) bool { return tool.Namespace == name && (len(listed) == 0 || listed[tool.Name]) }
	case kind != "function" && kind != "custom" && kind != searchTool, kind == "function" && namespace == "" && f.names.isPlain(name):
		return []string{entry.Raw}
	case namespace == "" && !f.names.isPlain(name):
		means = func(tool rewrite.Tool) bool { return tool.Name == name }
	}
	var functions []string
	for _, tool := range f.tools {
		if means(tool) {
			functions = append(functions, `{"type":"function","name":`+rawjson.Quote(f.names.of(tool.Namespace, tool.Name))+`}`)
		}
	}
	if functions == nil {
		return []string{entry.Raw}
	}
	return functions
}
