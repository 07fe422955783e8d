package rewrite

import (
	"cmp"

	"github.com/tidwall/gjson"
)

// A request can define, load and withdraw tools outside its tool list. This
// file knows every such form. Reading a request and enforcing policy on it walk
// the same code, so that neither can see a tool that the other does not.

// changeKind says what a request does with a tool outside its tool list.
type changeKind int

const (
	defined      changeKind = iota // The change carries the tool's definition.
	loaded                         // The change makes a tool available by its name.
	withdrawn                      // The change takes a tool away by its name.
	withdrawnAll                   // The change takes every tool away, and names none.
	mentioned                      // The change needs the tool declared, and leaves it as it is.
)

// toolChange is one such step. A change to a whole namespace has no tool name.
type toolChange struct {
	kind changeKind
	tool Tool
}

// The upstream itself calls the tools of a remote MCP server, so toolsift knows
// them only by the type of the entry that connects the server.
const (
	responsesMCP = "mcp"
	messagesMCP  = "mcp_toolset"
)

// changeFilter passes each change in a piece of a request to keep, in order.
// Its methods return the piece without the changes that keep refuses, or
// nothing if the piece has no meaning without them.
type changeFilter struct {
	keep     func(toolChange) bool
	maxTools int // No list is read further than this.
}

// definitions filters an array of tool definitions.
func (f changeFilter) definitions(list string) string {
	return permitted(list, f.maxTools, func(tool Tool) bool { return f.keep(toolChange{defined, tool}) })
}

// definition filters one tool definition, which may be a namespace.
func (f changeFilter) definition(raw string) string {
	list := f.definitions("[" + raw + "]")
	return list[1 : len(list)-1]
}

// reference returns raw, which holds one change, if that change is kept.
func (f changeFilter) reference(raw string, kind changeKind, tool Tool) string {
	if f.keep(toolChange{kind, tool}) {
		return raw
	}
	return ""
}

// members filters the top-level members of a request that declare tools.
func (f changeFilter) members(r *Request, body *object) {
	filter := func(key string, edit func(value gjson.Result) string) (emptied bool) {
		value := body.get(key)
		if !value.IsObject() && !hasElements(value) {
			return false
		}
		kept := edit(value)
		if kept == "" || kept == "[]" {
			body.remove(key)
			return true
		}
		body.set(key, kept)
		return false
	}
	builtin := func(name string) func(gjson.Result) string {
		return func(value gjson.Result) string {
			return f.reference(value.Raw, defined, Tool{Name: name, Definition: value.Raw, Fixed: true, Opaque: true})
		}
	}
	switch r.Protocol {
	case Chat:
		filter("web_search_options", builtin("web_search"))
		if !r.legacy() && filter("functions", func(list gjson.Result) string { return f.definitions(list.Raw) }) {
			body.remove("function_call")
		}
	case Messages:
		// https://platform.claude.com/docs/en/agents-and-tools/mcp-connector
		filter("mcp_servers", builtin(messagesMCP))
	case Responses:
	}
}

// entry filters one message or item of a history.
func (f changeFilter) entry(p Protocol, entry gjson.Result) string {
	switch p {
	case Chat:
		return f.chatMessage(entry)
	case Messages:
		return f.message(entry)
	}
	return f.item(entry)
}

// chatMessage filters Kimi's system message with tools, which has no content.
// https://github.com/cookie-agent/cookie-agent/blob/main/docs/site/specs/deferred-tools.md
func (f changeFilter) chatMessage(message gjson.Result) string {
	list := message.Get("tools")
	if !hasElements(list) {
		return message.Raw
	}
	switch kept := f.definitions(list.Raw); {
	case kept != "[]":
		return replace(message.Raw, "tools", list.Raw, kept)
	case message.Get("content").Type == gjson.Null:
		return ""
	}
	return remove(message.Raw, "tools")
}

// item filters an input item of Responses.
// https://developers.openai.com/api/docs/guides/tools-tool-search
func (f changeFilter) item(item gjson.Result) string {
	switch kind := item.Get("type").Str; kind {
	case "additional_tools", "tool_search_output":
		list := item.Get("tools")
		if !hasElements(list) {
			return item.Raw
		}
		kept := f.definitions(list.Raw)
		// A search may have found nothing, but a declaration must declare something.
		if kept == "[]" && kind == "additional_tools" {
			return ""
		}
		return replace(item.Raw, "tools", list.Raw, kept)
	case "configuration_update":
		return f.configurationUpdate(item)
	case "mcp_list_tools":
		return f.reference(item.Raw, mentioned, Tool{Name: responsesMCP})
	}
	return item.Raw
}

// configurationUpdate filters the item that adds, removes or replaces tools.
// https://github.com/openai/openai-python/blob/v3.76.1/src/openai/types/responses/tool_update_param.py
func (f changeFilter) configurationUpdate(item gjson.Result) string {
	update := item.Get("tools")
	kept := update.Raw
	if list := update.Get("replace"); list.IsArray() {
		f.keep(toolChange{kind: withdrawnAll})
		kept = replace(kept, "replace", list.Raw, mapArray(list.Raw, f.updateEntry))
	}
	removal := func(reference gjson.Result) string { return f.updateReference(reference.Raw, withdrawn, reference) }
	for _, step := range []struct {
		key    string
		filter func(gjson.Result) string
	}{{"remove", removal}, {"add", f.updateEntry}} {
		list := update.Get(step.key)
		if !hasElements(list) {
			continue
		}
		if entries := mapArray(list.Raw, step.filter); entries == "[]" {
			kept = remove(kept, step.key)
		} else {
			kept = replace(kept, step.key, list.Raw, entries)
		}
	}
	switch {
	case kept == update.Raw || firstOf(gjson.Parse(kept), "replace", "remove.0", "add.0").Exists():
		return replace(item.Raw, "tools", update.Raw, kept)
	case firstOf(item, "reasoning", "text").Exists():
		return remove(item.Raw, "tools")
	}
	return ""
}

// updateEntry filters an entry of a configuration update: a definition or a reference.
func (f changeFilter) updateEntry(entry gjson.Result) string {
	definition := entry.Get("definition")
	if !definition.IsObject() {
		return f.updateReference(entry.Raw, loaded, entry.Get("reference"))
	}
	kept := f.definition(definition.Raw)
	if kept == "" {
		return ""
	}
	return replace(entry.Raw, "definition", definition.Raw, kept)
}

func (f changeFilter) updateReference(raw string, kind changeKind, reference gjson.Result) string {
	name := reference.Get("name").Str
	switch toolType := reference.Get("type").Str; toolType {
	case "namespace":
		return f.reference(raw, kind, Tool{Namespace: name})
	case responsesMCP:
		return f.reference(raw, mentioned, Tool{Name: responsesMCP})
	default:
		return f.reference(raw, kind, Tool{Namespace: reference.Get("namespace").Str, Name: cmp.Or(name, toolType)})
	}
}

// message filters the blocks of a message of Messages.
func (f changeFilter) message(message gjson.Result) string {
	content := message.Get("content")
	switch kept := mapArray(content.Raw, f.block); {
	case kept != "[]" || kept == content.Raw:
		return replace(message.Raw, "content", content.Raw, kept)
	case message.Get("output_config").IsObject():
		return remove(message.Raw, "content")
	}
	return ""
}

// block filters a content block of Messages.
// https://platform.claude.com/docs/en/build-with-claude/mid-conversation-system-messages
// https://platform.claude.com/docs/en/agents-and-tools/tool-use/tool-search-tool
func (f changeFilter) block(block gjson.Result) string {
	within := func(path string, filter func(gjson.Result) string) string {
		list := block.Get(path).Raw
		return replace(block.Raw, path, list, mapArray(list, filter))
	}
	switch block.Get("type").Str {
	case "tool_result":
		kept := within("content", f.searchResult)
		if kept != block.Raw && !hasElements(gjson.Get(kept, "content")) {
			return setString(kept, "content", "No matching tools are available.")
		}
		return kept
	case "tool_search_tool_result":
		return within("content.tool_references", f.searchResult)
	case "compaction":
		return within("tool_changes", f.directive)
	case "tool_reference":
		return f.searchResult(block)
	case "mcp_tool_listing":
		return f.reference(block.Raw, mentioned, Tool{Name: messagesMCP})
	}
	return f.directive(block)
}

// searchResult filters a block that may be a reference to a tool that a search found.
func (f changeFilter) searchResult(block gjson.Result) string {
	if block.Get("type").Str != "tool_reference" {
		return block.Raw
	}
	return f.reference(block.Raw, loaded, Tool{Name: firstOf(block, "tool_name", "name").Str})
}

// directive filters a block that may be a tool_addition or a tool_removal.
func (f changeFilter) directive(block gjson.Result) string {
	var kind changeKind
	switch block.Get("type").Str {
	case "tool_addition":
		kind = loaded
	case "tool_removal":
		kind = withdrawn
	default:
		return block.Raw
	}
	switch tool := block.Get("tool"); tool.Get("type").Str {
	case "tool_definition":
		if f.definition(tool.Get("definition").Raw) == "" {
			return ""
		}
		return block.Raw
	case "mcp_tool_reference", "mcp_toolset_reference":
		return f.reference(block.Raw, mentioned, Tool{Name: messagesMCP})
	default:
		return f.reference(block.Raw, kind, Tool{Name: firstOf(tool, "name", "tool_name").Str})
	}
}

// replace returns doc with the value at path changed from old to edited. It
// copies nothing if they are the same.
func replace(doc, path, old, edited string) string {
	if old == edited {
		return doc
	}
	return set(doc, path, edited)
}
