package chat

import (
	"slices"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// callTypes are the types of call that OpenAI defines.
var callTypes = []string{"function", "custom"}

// wrapFunction gives a legacy function_call the shape of a tool call.
func wrapFunction(call string) string { return `{"function":` + call + `}` }

// isBlankFunction reports whether a call's function or custom object says nothing.
// Snowflake Cortex fills in every such object that a reply does not use.
func isBlankFunction(function gjson.Result) bool {
	return function.IsObject() && function.Get("name").Str+usual.ArgumentsOf(function.Get("arguments"))+function.Get("input").Str == ""
}

// readCall reads a whole call, or a fragment of one.
func readCall(call gjson.Result) rewrite.Call {
	if !call.IsObject() {
		return rewrite.Call{Wire: "{}"}
	}
	c := rewrite.Call{Wire: call.Raw}
	described := false
	for key, value := range call.ForEach {
		switch {
		case key.Str == "id":
			c.ID = value.Str
		case isBlankFunction(value) && call.Get("type").Str != key.Str:
		case key.Str == "function" && value.IsObject():
			c.Name, c.Arguments = value.Get("name").Str, usual.ArgumentsOf(value.Get("arguments"))
			c.FreeText, described = false, true
		case key.Str == "custom" && value.IsObject():
			c.Name, c.Arguments = value.Get("name").Str, value.Get("input").Str
			c.FreeText, described = true, true
		}
	}
	if kind := call.Get("type").Str; !described && kind != "" && !slices.Contains(callTypes, kind) {
		c.Unknown, c.Name, c.Arguments = true, kind, usual.ActionOf(call, "")
	}
	return c
}

// writeCall returns c's own JSON, with only what differs replaced.
func writeCall(c rewrite.Call) string {
	if c.Unknown {
		return c.Wire
	}
	kind, arguments := "function", "function.arguments"
	if c.FreeText {
		kind, arguments = "custom", "custom.input"
	}
	if !gjson.Get(c.Wire, kind).IsObject() {
		c.Wire = rawjson.Set(c.Wire, kind, "{}")
	}
	call := rawjson.SetString(rawjson.SetString(c.Wire, kind+".name", c.Name), arguments, c.Arguments)
	call = rawjson.SetString(call, "id", c.ID)
	// A vendor's own type stays, such as Kimi's builtin_function:
	// https://platform.moonshot.ai/docs/guide/use-web-search.
	if given := gjson.Get(call, "type").Str; given != "" && !slices.Contains(callTypes, given) {
		return call
	}
	return rawjson.SetString(call, "type", kind)
}

// withCalls returns message, or a delta, with exactly these calls.
func (r *codec) withCalls(message string, calls []string) string {
	switch {
	case len(calls) == 0:
		return rawjson.Remove(message, "tool_calls", "function_call")
	case r.legacy():
		if rawjson.HasElements(gjson.Get(message, "tool_calls")) {
			message = rawjson.Remove(message, "tool_calls")
		}
		return rawjson.Set(message, "function_call", gjson.Get(calls[0], "function").Raw)
	case gjson.Get(message, "function_call").IsObject():
		message = rawjson.Remove(message, "function_call")
	}
	return rawjson.Set(message, "tool_calls", rawjson.Array(calls))
}

// FixedID is as long as rewrite.NewID, for the same reason.
func (*codec) FixedID(c rewrite.Call, token string) string {
	if usual.MustKeepID(c) {
		return c.ID
	}
	return token[:len(rewrite.NewID())]
}
