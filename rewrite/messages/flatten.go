package messages

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

var _ rewrite.Flattener = (*codec)(nil)

// Flatten lists the tools that have been loaded, and says in text where that happened.
// Their calls are ordinary ones, so a reply needs no change.
func (r *codec) Flatten(written *rewrite.Request) rewrite.Outgoing {
	body := written.Body.Clone()
	var definitions []string
	for _, tool := range written.FlatTools() {
		definitions = append(definitions, tool.Definition)
	}
	usual.ReplaceTools(body, definitions)
	body.MapArray("messages", flatMessage)
	return r.Outgoing(body)
}

func flatMessage(message gjson.Result) string {
	if !strings.Contains(message.Raw, "tool_") {
		return message.Raw
	}
	content := message.Get("content").Raw
	flat := rawjson.Replace(message.Raw, "content", content, rawjson.MapArray(content, flatBlock))
	// Many chat templates take a system message only at the start, and this one holds no instruction.
	if flat != message.Raw && message.Get("role").Str == "system" && !message.Get(`content.#(type=="text")`).Exists() {
		return rawjson.SetString(flat, "role", "user")
	}
	return flat
}

func flatBlock(block gjson.Result) string {
	var text string
	switch kind := block.Get("type").Str; {
	case kind == "tool_result":
		content := block.Get("content").Raw
		return rawjson.Replace(block.Raw, "content", content, rawjson.MapArray(content, flatBlock))
	case kind == "tool_reference":
		text = rewrite.LoadedText(referredName(block))
	case kind == "tool_addition":
		text = rewrite.LoadedText(referredName(block.Get("tool")))
	case kind == "tool_removal":
		text = "You can no longer call: " + referredName(block.Get("tool")) + "."
	case kind == "server_tool_use" && strings.HasPrefix(block.Get("name").Str, "tool_search"):
		text = "I searched for tools."
	case kind == "tool_search_tool_result":
		var names []string
		for _, reference := range rawjson.Elements(block.Get("content.tool_references")) {
			names = append(names, referredName(reference))
		}
		text = rewrite.LoadedText(names...)
	default:
		return block.Raw
	}
	// Servers join the blocks of a message with nothing between them.
	part := usual.TextPart("\n" + text + "\n")
	if breakpoint := block.Get("cache_control"); breakpoint.IsObject() {
		return rawjson.Set(part, "cache_control", breakpoint.Raw)
	}
	return part
}

// referredName returns the name of the tool, or of the set of tools, that an object refers to or defines.
func referredName(tool gjson.Result) string {
	return cmp.Or(rawjson.FirstOf(tool, "tool_name", "name", "definition.name", "server_name").Str, tool.Get("type").Str)
}
