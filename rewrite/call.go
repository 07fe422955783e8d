package rewrite

import (
	"crypto/rand"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Call is a model's call of a tool that the application runs.
type Call struct {
	ID        string
	Name      string
	Namespace string
	Arguments string
	FreeText  bool // Arguments is a custom tool's input, and need not be JSON
	// Builtin is set for a call in the provider's own format, such as a
	// shell_call. Name is then the Tool.Name of its declaration, and Arguments
	// is its action as a JSON object. Changes to either are ignored.
	Builtin bool
	// Unknown is set for something that looks like a call and has a type that
	// toolsift does not know. Name is then that type, and Arguments is the rest
	// of it. Changes to either are ignored.
	Unknown bool
	// FromText is set for a call that the model wrote as text.
	FromText bool
	// Broken is set if that text could not be read. Arguments is then all of it.
	Broken bool
	// Unverified is set if that text may be a copy of words that toolsift cannot
	// see, such as those in an image. The call must not be delivered.
	Unverified bool

	slot int    // its place among the turn's parts
	wire string // its JSON, as the upstream sent it
}

// partClass says what an output item or a content block is, and so who has to act on it.
type partClass int

const (
	plainPart       partClass = iota // text, reasoning, a result and the like
	unknownPart                      // of an unknown type, and unlike a call
	hostedCall                       // the upstream runs it
	declaredCall                     // of a tool that the application describes and runs
	builtinToolCall                  // of a provider's tool that the application runs
	unknownCall                      // of an unknown type, and like a call
)

// isCall reports whether the application may run a part of this class.
func (c partClass) isCall() bool { return c >= declaredCall }

// looksLikeCall guesses whether a part of an unknown type asks the application to act.
func looksLikeCall(part gjson.Result) bool {
	kind := part.Get("type").Str
	endsIn := func(suffix string) bool { return strings.HasSuffix(kind, suffix) }
	if slices.ContainsFunc([]string{"_output", "_result", "_response"}, endsIn) {
		return false
	}
	return slices.ContainsFunc([]string{"_call", "_use", "_request"}, endsIn) ||
		firstOf(part, "call_id", "arguments", "input", "action").Exists()
}

// actionOf returns what a call in a provider's own format asks for: its member
// at key, or else the call less its bookkeeping. SDKs add and drop nulls when
// they replay a call, so those are left out, and a call reads the same in a
// reply and in a later history.
func actionOf(call gjson.Result, key string) string {
	const depth = 3 // reaches the members of an action in a list
	if key == "" {
		bookkeeping := []string{"id", "call_id", "index", "status", "caller", "created_by", "agent", "pending_safety_checks"}
		return withoutNulls(gjson.Parse(remove(call.Raw, bookkeeping...)), depth)
	}
	action := call.Get(key)
	if !action.IsObject() {
		action = call.Get("{" + key + "}")
	}
	return withoutNulls(action, depth)
}

// withoutNulls removes null members from the outer levels of value.
func withoutNulls(value gjson.Result, levels int) string {
	if levels == 0 || value.Type != gjson.JSON {
		return value.Raw
	}
	if value.IsArray() {
		return mapArray(value.Raw, func(element gjson.Result) string { return withoutNulls(element, levels-1) })
	}
	var members []string
	for key, member := range value.ForEach {
		if member.Type != gjson.Null {
			members = append(members, key.Raw+":"+withoutNulls(member, levels-1))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// argumentsOf reads arguments that are a string, as they should be, or the
// value itself, as some builds of llama.cpp send them:
// https://github.com/ggml-org/llama.cpp/issues/20198.
func argumentsOf(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}

// withName returns the JSON of a call with c's name, and its namespace at key.
func withName(call, key string, c Call) string {
	if c.Namespace != gjson.Get(call, key).Str {
		call = remove(call, key)
		if c.Namespace != "" {
			call = setString(call, key, c.Namespace)
		}
	}
	return setString(call, "name", c.Name)
}

// idSet holds the call ids that are taken. Some upstreams give a call no id, or
// two calls the same one, and then results cannot be told apart:
// https://github.com/HKUDS/nanobot/issues/4473.
type idSet map[string]bool

// claim takes and returns id if it is free, and otherwise a new one.
func (taken idSet) claim(id string) string {
	// Kimi K2 needs ids of the form functions.name:N, so only N is replaced:
	// https://huggingface.co/moonshotai/Kimi-K2-Instruct/blob/main/docs/tool_call_guidance.md.
	stem, _, numbered := strings.Cut(id, ":")
	for n := len(taken); id == "" || taken[id]; n++ {
		if numbered {
			id = stem + ":" + strconv.Itoa(n)
		} else {
			id = newID()
		}
	}
	taken[id] = true
	return id
}

// newID returns nine alphanumerics, the only form that Mistral accepts as a
// call's id: https://github.com/anomalyco/opencode/issues/1680.
func newID() string { return rand.Text()[:9] }
