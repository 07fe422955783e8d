package rewrite

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// plainBlocks are the block types that are neither a call nor a call's result. See
// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/types/beta/beta_content_block.py.
var plainBlocks = []string{"compaction", "container_upload", "fallback", "mcp_tool_listing", "redacted_thinking", "text", "thinking"}

// classifyBlock says who has to act on a content block. Built-in tools that the
// application runs, such as bash, are called by an ordinary tool_use.
func classifyBlock(block gjson.Result) partClass {
	kind := block.Get("type").Str
	switch {
	case kind == "tool_use":
		return declaredCall
	case kind == "server_tool_use" || kind == "mcp_tool_use":
		return hostedCall
	case slices.Contains(plainBlocks, kind) || strings.HasSuffix(kind, "tool_result"):
		return plainPart
	case looksLikeCall(block):
		return unknownCall
	}
	return unknownPart
}

// isCallBlock reports whether a content block is a call that the application may run.
func isCallBlock(block gjson.Result) bool { return classifyBlock(block).isCall() }

// readToolUse reads a block of which isCallBlock is true.
func readToolUse(block gjson.Result) Call {
	c := Call{ID: block.Get("id").Str, wire: block.Raw}
	if kind := block.Get("type").Str; kind != "tool_use" {
		c.Unknown, c.Name, c.Arguments = true, kind, actionOf(block, "")
		return c
	}
	c.Name, c.Namespace = block.Get("name").Str, block.Get("toolset_name").Str
	c.Arguments = block.Get("input").Raw
	return c
}

// writeToolUse returns c's block. That can hold only an object as its input.
func writeToolUse(c Call) string {
	if c.Unknown {
		return c.wire
	}
	if !isObject(c.Arguments) {
		c.Arguments = "{}"
	}
	return set(withName(setString(c.wire, "id", c.ID), "toolset_name", c), "input", c.Arguments)
}

// newToolUse returns a block for a call that arrived in none.
func newToolUse(c Call) string {
	c.wire = `{"type":"tool_use"}`
	return writeToolUse(c)
}

// resultBlock returns the block that answers c.
func resultBlock(c Call, result string) string {
	block := `{"type":"tool_result","tool_use_id":` + quote(c.ID) + `,"content":` + quote(result) + `}`
	if c.Namespace != "" {
		block = setString(block, "toolset_name", c.Namespace)
	}
	return block
}
