package rewrite

import (
	"slices"

	"github.com/tidwall/gjson"
)

// chatCallTypes are the types of call that OpenAI defines.
var chatCallTypes = []string{"function", "custom"}

// wrapFunction gives a legacy function_call the shape of a tool call.
func wrapFunction(call string) string { return `{"function":` + call + `}` }

// isBlankFunction reports whether a call's function or custom object says nothing.
// Snowflake Cortex fills in every such object that a reply does not use.
func isBlankFunction(function gjson.Result) bool {
	return function.IsObject() && function.Get("name").Str+argumentsOf(function.Get("arguments"))+function.Get("input").Str == ""
}

// readChatCall reads a whole call, or a fragment of one.
func readChatCall(call gjson.Result) Call {
	if !call.IsObject() {
		return Call{wire: "{}"}
	}
	c := Call{wire: call.Raw}
	described := false
	for key, value := range call.ForEach {
		switch {
		case key.Str == "id":
			c.ID = value.Str
		case isBlankFunction(value) && call.Get("type").Str != key.Str:
		case key.Str == "function" && value.IsObject():
			c.Name, c.Arguments = value.Get("name").Str, argumentsOf(value.Get("arguments"))
			c.FreeText, described = false, true
		case key.Str == "custom" && value.IsObject():
			c.Name, c.Arguments = value.Get("name").Str, value.Get("input").Str
			c.FreeText, described = true, true
		}
	}
	if kind := call.Get("type").Str; !described && kind != "" && !slices.Contains(chatCallTypes, kind) {
		c.Unknown, c.Name, c.Arguments = true, kind, actionOf(call, "")
	}
	return c
}

// writeChatCall returns c's own JSON, with only what differs replaced.
func writeChatCall(c Call) string {
	if c.Unknown {
		return c.wire
	}
	kind, arguments := "function", "function.arguments"
	if c.FreeText {
		kind, arguments = "custom", "custom.input"
	}
	if !gjson.Get(c.wire, kind).IsObject() {
		c.wire = set(c.wire, kind, "{}")
	}
	call := setString(setString(c.wire, kind+".name", c.Name), arguments, c.Arguments)
	call = setString(call, "id", c.ID)
	// A vendor's own type stays, such as Kimi's builtin_function:
	// https://platform.moonshot.ai/docs/guide/use-web-search.
	if given := gjson.Get(call, "type").Str; given != "" && !slices.Contains(chatCallTypes, given) {
		return call
	}
	return setString(call, "type", kind)
}

// withChatCalls returns message, or a delta, with exactly these calls.
func (r *Request) withChatCalls(message string, calls []string) string {
	switch {
	case len(calls) == 0:
		return remove(message, "tool_calls", "function_call")
	case r.legacy():
		if hasElements(gjson.Get(message, "tool_calls")) {
			message = remove(message, "tool_calls")
		}
		return set(message, "function_call", gjson.Get(calls[0], "function").Raw)
	case gjson.Get(message, "function_call").IsObject():
		message = remove(message, "function_call")
	}
	return set(message, "tool_calls", array(calls))
}
