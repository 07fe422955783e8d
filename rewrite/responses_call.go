package rewrite

import (
	"github.com/tidwall/gjson"
)

// isCallItem reports whether an item is a call that the application runs.
func isCallItem(item gjson.Result) bool {
	kind := item.Get("type").Str
	return kind == "function_call" || kind == "custom_tool_call"
}

func readCallItem(item gjson.Result) Call {
	c := Call{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Namespace: item.Get("namespace").Str, wire: item.Raw}
	c.FreeText = item.Get("type").Str == "custom_tool_call"
	c.Arguments = argumentsOf(item.Get(c.argumentsKey()))
	return c
}

func (c Call) argumentsKey() string {
	if c.FreeText {
		return "input"
	}
	return "arguments"
}

// writeCallItem returns c's own item, with only what differs replaced.
func writeCallItem(c Call) string {
	return setString(withName(setString(c.wire, "call_id", c.ID), "namespace", c), c.argumentsKey(), c.Arguments)
}

func resultItem(c Call, result string) string {
	kind := "function_call_output"
	if c.FreeText {
		kind = "custom_tool_call_output"
	}
	return `{"type":"` + kind + `","call_id":` + quote(c.ID) + `,"output":` + quote(result) + `}`
}
