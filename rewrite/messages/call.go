package messages

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// plainBlocks are the block types that are neither a call nor a call's result. See
// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/types/beta/beta_content_block.py.
var plainBlocks = []string{"compaction", "container_upload", "fallback", "mcp_tool_listing", "redacted_thinking", "text", "thinking"}

// classifyBlock says who has to act on a content block. Built-in tools that the
// application runs, such as bash, are called by an ordinary tool_use.
func classifyBlock(block gjson.Result) usual.PartClass {
	kind := block.Get("type").Str
	switch {
	case kind == "tool_use":
		return usual.DeclaredCall
	case kind == "server_tool_use" || kind == "mcp_tool_use":
		return usual.HostedCall
	case slices.Contains(plainBlocks, kind) || strings.HasSuffix(kind, "tool_result"):
		return usual.PlainPart
	case usual.LooksLikeCall(block):
		return usual.UnknownCall
	}
	return usual.UnknownPart
}

// isCallBlock reports whether a content block is a call that the application may run.
func isCallBlock(block gjson.Result) bool { return classifyBlock(block).IsCall() }

// readToolUse reads a block of which isCallBlock is true.
func readToolUse(block gjson.Result) rewrite.Call {
	c := rewrite.Call{ID: block.Get("id").Str, Wire: block.Raw}
	if kind := block.Get("type").Str; kind != "tool_use" {
		c.Unknown, c.Name, c.Arguments = true, kind, usual.ActionOf(block, "")
		return c
	}
	c.Name, c.Namespace = block.Get("name").Str, block.Get("toolset_name").Str
	c.Arguments = block.Get("input").Raw
	return c
}

// writeToolUse returns c's block. That can hold only an object as its input.
func writeToolUse(c rewrite.Call) string {
	if c.Unknown {
		return c.Wire
	}
	if !rawjson.IsObject(c.Arguments) {
		c.Arguments = "{}"
	}
	block := rawjson.SetString(rawjson.SetString(c.Wire, "type", "tool_use"), "id", c.ID)
	return rawjson.Set(usual.WithName(block, "toolset_name", c), "input", c.Arguments)
}

// resultBlock returns the block that answers c.
func resultBlock(c rewrite.Call, result string) string {
	block := `{"type":"tool_result","tool_use_id":` + rawjson.Quote(c.ID) + `,"content":` + rawjson.Quote(result) + `}`
	if c.Namespace != "" {
		block = rawjson.SetString(block, "toolset_name", c.Namespace)
	}
	return block
}

func (*codec) FixedID(c rewrite.Call, token string) string {
	if usual.MustKeepID(c) {
		return c.ID
	}
	return rewrite.TokenID(token)
}
