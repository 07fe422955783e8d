package responses

import (
	"cmp"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// mcpTool is the type of the entry that connects a remote MCP server. The upstream
// itself calls that server's tools, so toolsift knows them only by this name.
const mcpTool = "mcp"

// changeFilter knows where a request can change tools outside its tool list.
type changeFilter struct{ rewrite.ChangeFilter }

// item filters an input item of Responses.
// https://developers.openai.com/api/docs/guides/tools-tool-search
func (f changeFilter) item(item gjson.Result) string {
	switch kind := item.Get("type").Str; kind {
	case "additional_tools", "tool_search_output":
		list := item.Get("tools")
		if !rawjson.HasElements(list) {
			return item.Raw
		}
		kept := f.Definitions(list.Raw)
		// A search may have found nothing, but a declaration must declare something.
		if kept == "[]" && kind == "additional_tools" {
			return ""
		}
		return rawjson.Replace(item.Raw, "tools", list.Raw, kept)
	case "configuration_update":
		return f.configurationUpdate(item)
	case "mcp_list_tools":
		return f.Reference(item.Raw, rewrite.Mentioned, rewrite.Tool{Name: mcpTool})
	}
	return item.Raw
}

// configurationUpdate filters the item that adds, removes or replaces tools.
// https://github.com/openai/openai-python/blob/v3.76.1/src/openai/types/responses/tool_update_param.py
func (f changeFilter) configurationUpdate(item gjson.Result) string {
	update := item.Get("tools")
	kept := update.Raw
	if list := update.Get("replace"); list.IsArray() {
		f.WithdrawAll()
		kept = rawjson.Replace(kept, "replace", list.Raw, rawjson.MapArray(list.Raw, f.updateEntry))
	}
	removal := func(reference gjson.Result) string {
		return f.updateReference(reference.Raw, rewrite.Withdrawn, reference)
	}
	for _, step := range []struct {
		key    string
		filter func(gjson.Result) string
	}{{"remove", removal}, {"add", f.updateEntry}} {
		list := update.Get(step.key)
		if !rawjson.HasElements(list) {
			continue
		}
		if entries := rawjson.MapArray(list.Raw, step.filter); entries == "[]" {
			kept = rawjson.Remove(kept, step.key)
		} else {
			kept = rawjson.Replace(kept, step.key, list.Raw, entries)
		}
	}
	switch {
	case kept == update.Raw || rawjson.FirstOf(gjson.Parse(kept), "replace", "remove.0", "add.0").Exists():
		return rawjson.Replace(item.Raw, "tools", update.Raw, kept)
	case rawjson.FirstOf(item, "reasoning", "text").Exists():
		return rawjson.Remove(item.Raw, "tools")
	}
	return ""
}

// updateEntry filters an entry of a configuration update: a definition or a reference.
func (f changeFilter) updateEntry(entry gjson.Result) string {
	definition := entry.Get("definition")
	if !definition.IsObject() {
		return f.updateReference(entry.Raw, rewrite.Loaded, entry.Get("reference"))
	}
	kept := f.Definition(definition.Raw)
	if kept == "" {
		return ""
	}
	return rawjson.Replace(entry.Raw, "definition", definition.Raw, kept)
}

func (f changeFilter) updateReference(raw string, kind rewrite.ChangeKind, reference gjson.Result) string {
	name := reference.Get("name").Str
	switch toolType := reference.Get("type").Str; toolType {
	case "namespace":
		return f.Reference(raw, kind, rewrite.Tool{Namespace: name})
	case mcpTool:
		return f.Reference(raw, rewrite.Mentioned, rewrite.Tool{Name: mcpTool})
	default:
		return f.Reference(raw, kind, rewrite.Tool{Namespace: reference.Get("namespace").Str, Name: cmp.Or(name, toolType)})
	}
}
