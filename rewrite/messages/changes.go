package messages

import (
	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// mcpTool is the type of the entry that connects a remote MCP server. The upstream
// itself calls that server's tools, so toolsift knows them only by this name.
const mcpTool = "mcp_toolset"

// changeFilter knows where a request can change tools outside its tool list.
type changeFilter struct{ rewrite.ChangeFilter }

// members filters the top-level members that declare tools.
// https://platform.claude.com/docs/en/agents-and-tools/mcp-connector
func (f changeFilter) members(body *rawjson.Object) { f.Builtin(body, "mcp_servers", mcpTool) }

// message filters the blocks of a message of Messages.
func (f changeFilter) message(message gjson.Result) string {
	content := message.Get("content")
	switch kept := rawjson.MapArray(content.Raw, f.block); {
	case kept != "[]" || kept == content.Raw:
		return rawjson.Replace(message.Raw, "content", content.Raw, kept)
	case message.Get("output_config").IsObject():
		return rawjson.Remove(message.Raw, "content")
	}
	return ""
}

// block filters a content block of Messages.
// https://platform.claude.com/docs/en/build-with-claude/mid-conversation-system-messages
// https://platform.claude.com/docs/en/agents-and-tools/tool-use/tool-search-tool
func (f changeFilter) block(block gjson.Result) string {
	within := func(path string, filter func(gjson.Result) string) string {
		list := block.Get(path).Raw
		return rawjson.Replace(block.Raw, path, list, rawjson.MapArray(list, filter))
	}
	switch block.Get("type").Str {
	case "tool_result":
		kept := within("content", f.searchResult)
		if kept != block.Raw && !rawjson.HasElements(gjson.Get(kept, "content")) {
			return rawjson.SetString(kept, "content", "No matching tools are available.")
		}
		return kept
	case "tool_search_tool_result":
		return within("content.tool_references", f.searchResult)
	case "compaction":
		return within("tool_changes", f.directive)
	case "tool_reference":
		return f.searchResult(block)
	case "mcp_tool_listing":
		return f.Reference(block.Raw, rewrite.Mentioned, rewrite.Tool{Name: mcpTool})
	}
	return f.directive(block)
}

// searchResult filters a block that may be a reference to a tool that a search found.
func (f changeFilter) searchResult(block gjson.Result) string {
	if block.Get("type").Str != "tool_reference" {
		return block.Raw
	}
	return f.Reference(block.Raw, rewrite.Loaded, rewrite.Tool{Name: rawjson.FirstOf(block, "tool_name", "name").Str})
}

// directive filters a block that may be a tool_addition or a tool_removal.
func (f changeFilter) directive(block gjson.Result) string {
	var kind rewrite.ChangeKind
	switch block.Get("type").Str {
	case "tool_addition":
		kind = rewrite.Loaded
	case "tool_removal":
		kind = rewrite.Withdrawn
	default:
		return block.Raw
	}
	switch tool := block.Get("tool"); tool.Get("type").Str {
	case "tool_definition":
		if f.Definition(tool.Get("definition").Raw) == "" {
			return ""
		}
		return block.Raw
	case "mcp_tool_reference", "mcp_toolset_reference":
		return f.Reference(block.Raw, rewrite.Mentioned, rewrite.Tool{Name: mcpTool})
	default:
		return f.Reference(block.Raw, kind, rewrite.Tool{Name: rawjson.FirstOf(tool, "name", "tool_name").Str})
	}
}
