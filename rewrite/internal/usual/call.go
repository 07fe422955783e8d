package usual

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// PartClass says what an output item or a content block is, and so who has to act on it.
type PartClass int

// The classes of parts.
const (
	PlainPart       PartClass = iota // text, reasoning, a result and the like
	UnknownPart                      // of an unknown type, and unlike a call
	HostedCall                       // the upstream runs it
	DeclaredCall                     // of a tool that the application describes and runs
	BuiltinToolCall                  // of a provider's tool that the application runs
	UnknownCall                      // of an unknown type, and like a call
)

// IsCall reports whether the application may run a part of this class.
func (c PartClass) IsCall() bool { return c >= DeclaredCall }

// LooksLikeCall guesses whether a part of an unknown type asks the application to act.
func LooksLikeCall(part gjson.Result) bool {
	kind := part.Get("type").Str
	endsIn := func(suffix string) bool { return strings.HasSuffix(kind, suffix) }
	if slices.ContainsFunc([]string{"_output", "_result", "_response"}, endsIn) {
		return false
	}
	return slices.ContainsFunc([]string{"_call", "_use", "_request"}, endsIn) ||
		rawjson.FirstOf(part, "call_id", "arguments", "input", "action").Exists()
}

// ActionOf returns what a call in a provider's own format asks for: its member
// at key, or else the call less its bookkeeping. SDKs add and drop nulls when
// they replay a call, so those are left out, and a call reads the same in a
// reply and in a later history.
func ActionOf(call gjson.Result, key string) string {
	const depth = 3 // reaches the members of an action in a list
	if key == "" {
		bookkeeping := []string{"id", "call_id", "index", "status", "caller", "created_by", "agent", "pending_safety_checks"}
		return rawjson.WithoutNulls(gjson.Parse(rawjson.Remove(call.Raw, bookkeeping...)), depth)
	}
	action := call.Get(key)
	if !action.IsObject() {
		action = call.Get("{" + key + "}")
	}
	return rawjson.WithoutNulls(action, depth)
}

// ArgumentsOf reads arguments that are a string, as they should be, or the
// value itself, as some builds of llama.cpp send them:
// https://github.com/ggml-org/llama.cpp/issues/20198.
func ArgumentsOf(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}

// WithName returns the JSON of a call with c's name, and its namespace at key.
func WithName(call, key string, c rewrite.Call) string {
	if c.Namespace != gjson.Get(call, key).Str {
		call = rawjson.Remove(call, key)
		if c.Namespace != "" {
			call = rawjson.SetString(call, key, c.Namespace)
		}
	}
	return rawjson.SetString(call, "name", c.Name)
}

// AddPart appends a content block or an output item, and reads it if it is a call.
func AddPart(t *rewrite.Turn, part gjson.Result, class PartClass, readCall func(gjson.Result) rewrite.Call) {
	t.Parts = append(t.Parts, part.Raw)
	switch {
	case class.IsCall():
		call := readCall(part)
		call.Slot = len(t.Parts) - 1
		t.Calls = append(t.Calls, call)
	case class == HostedCall:
		// The token limit holds for each step between hosted calls, and not for
		// their sum. So only the upstream's word tells whether output was cut.
		t.RanHostedTool, t.CallsComplete = true, t.CallsComplete || !t.Cut
	}
}

// MustKeepID reports whether the upstream needs to find more in a call's id than the call.
func MustKeepID(c rewrite.Call) bool {
	caller := gjson.Get(c.Wire, "caller.type").Str
	return strings.Contains(c.ID, ":") || // Kimi's id is the tool's name and the call's number.
		strings.Contains(c.ID, "__thought__") || // LiteLLM keeps Gemini's signature there.
		caller != "" && caller != "direct" // Code that runs upstream waits for this id.
}
