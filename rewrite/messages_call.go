package rewrite

import (
	"github.com/tidwall/gjson"
)

func readToolUse(block gjson.Result) Call {
	return Call{
		ID: block.Get("id").Str, Name: block.Get("name").Str, Namespace: block.Get("toolset_name").Str,
		Arguments: block.Get("input").Raw, wire: block.Raw,
	}
}

// writeToolUse returns c's block. That can hold only an object as its input.
func writeToolUse(c Call) string {
	if !isObject(c.Arguments) {
		c.Arguments = "{}"
	}
	return set(withName(setString(c.wire, "id", c.ID), "toolset_name", c), "input", c.Arguments)
}

// isCallBlock reports whether a content block is a call that the application runs.
func isCallBlock(block gjson.Result) bool { return block.Get("type").Str == "tool_use" }
