package responses

import (
	"cmp"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// A function stands in for a custom tool, whose text is its one argument, and for the
// client's search, which has a schema and no name.

const (
	searchTool  = "tool_search"
	inputSchema = `{"type":"object","properties":{"input":{"type":"string"}},"required":["input"],"additionalProperties":false}`
	aboutInput  = "Here this tool is a function. Pass the whole of its raw text as the string `input`."
)

var _ rewrite.StandInReader = (*codec)(nil)

func isCustom(tool rewrite.Tool) bool { return gjson.Get(tool.Definition, "type").Str == "custom" }

func (*codec) StandInSchema(tool rewrite.Tool) string {
	switch gjson.Get(tool.Definition, "type").Str {
	case "custom":
		return inputSchema
	case searchTool:
		return cmp.Or(tool.Schema, `{"type":"object","properties":{"query":{"type":"string"}}}`)
	}
	return ""
}

// standInDescription has the grammar of a custom tool too, which the upstream no longer enforces.
func standInDescription(tool rewrite.Tool) string {
	if !isCustom(tool) {
		return cmp.Or(tool.Description, "Search for more tools.")
	}
	description := rewrite.Paragraphs(tool.Description, aboutInput)
	if format := gjson.Get(tool.Definition, "format"); format.Get("definition").Str != "" {
		description += " It must match this " + format.Get("syntax").Str + " grammar:\n" + format.Get("definition").Str
	}
	return description
}

func (*codec) ReadStandIn(tool rewrite.Tool, call rewrite.Call) rewrite.Call {
	if isCustom(tool) {
		return asCustomCall(call)
	}
	item := rawjson.SetString(rawjson.Remove(call.Wire, "name", "namespace"), "type", "tool_search_call")
	call.Wire = rawjson.Set(rawjson.SetString(item, "execution", "client"), "arguments", call.Arguments)
	call.Builtin, call.Flattened = true, false
	return call
}

// isOnlyInput reports whether arguments satisfy inputSchema.
func isOnlyInput(arguments string) bool {
	return rawjson.IsObject(arguments) && gjson.Get(arguments, "input").Type == gjson.String && gjson.Get(arguments, "@keys.#").Int() == 1
}

func asCustomCall(call rewrite.Call) rewrite.Call {
	call.Wire = rawjson.SetString(rawjson.Remove(call.Wire, "arguments"), "type", "custom_tool_call")
	call.Arguments, call.FreeText, call.Flattened = gjson.Get(call.Arguments, "input").Str, true, false
	return call
}
