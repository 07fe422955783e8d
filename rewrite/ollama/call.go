package ollama

import (
	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// appendCalls reads the tool_calls of a message.
func appendCalls(calls []rewrite.Call, list gjson.Result) []rewrite.Call {
	for _, call := range list.Array() {
		c := rewrite.Call{ID: call.Get("id").Str, Slot: len(calls), Wire: "{}"}
		if function := call.Get("function"); function.IsObject() {
			c.Name, c.Arguments, c.Wire = function.Get("name").Str, usual.ArgumentsOf(function.Get("arguments")), call.Raw
		}
		calls = append(calls, c)
	}
	return calls
}

// writeCall returns c's own JSON, with only what differs replaced. Both Ollama
// and its clients refuse arguments that are no object.
func writeCall(c rewrite.Call) string {
	if !rawjson.IsObject(c.Arguments) {
		c.Arguments = "{}"
	}
	return rawjson.Set(rawjson.SetString(withID(c.Wire, "id", c), "function.name", c.Name), "function.arguments", c.Arguments)
}

// withID returns an object with the id of a call at key, if the call has one.
func withID(object, key string, c rewrite.Call) string {
	if c.ID == "" {
		return object
	}
	return rawjson.SetString(object, key, c.ID)
}

// withCalls returns message with exactly these calls.
func withCalls(message string, calls []rewrite.Call) string {
	if len(calls) == 0 {
		return rawjson.Remove(message, "tool_calls")
	}
	written := make([]string, len(calls))
	for i, call := range calls {
		written[i] = rawjson.SetInt(writeCall(call), "function.index", i)
	}
	return rawjson.Set(message, "tool_calls", rawjson.Array(written))
}

func (*codec) FixedID(_ rewrite.Call, token string) string { return rewrite.TokenID(token) }
