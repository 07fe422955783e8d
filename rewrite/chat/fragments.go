package chat

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/splice"
)

// streamedCalls assembles the calls of one streamed choice from their fragments.
type streamedCalls struct {
	calls []*streamedCall
	// irregular is set if a fragment was not as OpenAI would have sent it. SDKs
	// would misread the stream, so the calls must be written anew.
	irregular bool
}

// streamedCall is a call whose fragments are still arriving.
type streamedCall struct {
	rewrite.Call
	index     gjson.Result
	arguments splice.Arguments
	// continuations hold the later pieces of a call of an unknown type, by path.
	continuations map[string]*strings.Builder
}

// add takes one entry of a delta's tool_calls, and returns the number of bytes that it freed.
func (c *streamedCalls) add(fragment gjson.Result) (freed int) {
	piece, index := readCall(fragment), fragment.Get("index")
	at := c.continued(piece, index)
	var regular bool
	switch {
	case at < 0 && piece.ID+piece.Name+piece.Arguments == "":
		// Qwen ends its calls with an empty fragment: https://github.com/QuantumNous/new-api/issues/3326.
		c.irregular = true
		return 0
	case at < 0:
		at = len(c.calls)
		c.calls = append(c.calls, &streamedCall{Call: piece, index: index})
		regular = piece.ID != "" && piece.Name != "" && fragment.Get("type").Str != ""
	case c.calls[at].Unknown:
		c.calls[at].continueUnknown(fragment)
		regular = true
	default:
		c.calls[at].merge(piece, fragment)
		// A client that keeps the latest of each would be misled by empty ones too.
		regular = rawjson.FirstOf(fragment, "id", "function.name", "custom.name").Type == gjson.Null && fragment.Get("type").Raw != `""`
	}
	call := c.calls[at]
	if !call.Unknown {
		freed = call.arguments.Add(piece.Arguments, call.FreeText)
		regular = regular && fragment.Get("function.arguments").Str+fragment.Get("custom.input").Str == piece.Arguments
	}
	inPlace := index.Type == gjson.Number && int(index.Int()) == at
	c.irregular = c.irregular || !regular || !inPlace
	return freed
}

// continued returns the position of the call that piece continues, or -1 if
// it starts one. Gemini omits the index (https://github.com/open-webui/computer/issues/224),
// Ollama gives every call index 0 (https://github.com/NousResearch/hermes-agent/pull/3468),
// vLLM has omitted the id (https://github.com/vllm-project/vllm/issues/18412), and
// others repeat the id and the name in every fragment.
func (c *streamedCalls) continued(piece rewrite.Call, index gjson.Result) int {
	for at, call := range slices.Backward(c.calls) {
		if index.Type == gjson.Number && call.index.Type == gjson.Number && index.Num != call.index.Num {
			continue
		}
		otherID := piece.ID != "" && call.ID != "" && piece.ID != call.ID
		switch {
		case call.Unknown || piece.Unknown:
			if otherID || piece.Name != "" && piece.Name != call.Name || piece.Unknown && !call.Unknown {
				return -1
			}
		case piece.Name == "" || call.Name == "":
		case otherID:
			if slices.ContainsFunc(c.calls[:at], func(earlier *streamedCall) bool { return earlier.ID == piece.ID }) {
				continue
			}
			return -1
		case call.endsBefore(piece):
			return -1
		}
		return at
	}
	return -1
}

// endsBefore reports whether piece, which has a name and no other id, starts a
// call of its own. That is so if c is complete and piece does not restate it.
func (c *streamedCall) endsBefore(piece rewrite.Call) bool {
	arguments := c.arguments.Current()
	if piece.Name == c.Name {
		sameID := piece.ID != "" && piece.ID == c.ID
		restates := sameID && (arguments == "{}" || arguments == piece.Arguments)
		if restates || !strings.HasPrefix(piece.Arguments, "{") {
			return false
		}
	}
	return rawjson.IsObject(arguments)
}

// merge takes all but the arguments from a later fragment.
func (c *streamedCall) merge(piece rewrite.Call, fragment gjson.Result) {
	c.ID = cmp.Or(c.ID, piece.ID)
	c.FreeText = c.FreeText || piece.FreeText
	if piece.Name != c.Name {
		c.Name += piece.Name
	}
	for key, value := range fragment.ForEach {
		known := slices.Contains([]string{"index", "id", "type", "function", "custom"}, key.Str)
		if !known && value.Type != gjson.Null {
			c.Wire = rawjson.Set(c.Wire, gjson.Escape(key.Str), value.Raw)
		}
	}
}

// continueUnknown takes a later fragment of a call of an unknown type as SDKs
// do: it continues the strings of the call's nested objects.
func (c *streamedCall) continueUnknown(fragment gjson.Result) {
	if c.continuations == nil {
		c.continuations = map[string]*strings.Builder{}
	}
	for key, object := range fragment.ForEach {
		if !object.IsObject() || slices.Contains(callTypes, key.Str) {
			continue
		}
		for member, value := range object.ForEach {
			path := gjson.Escape(key.Str) + "." + gjson.Escape(member.Str)
			if value.Type == gjson.String {
				c.continuations[path] = cmp.Or(c.continuations[path], &strings.Builder{})
				c.continuations[path].WriteString(value.Str)
			} else if value.Type != gjson.Null {
				c.Wire = rawjson.Set(c.Wire, path, value.Raw)
			}
		}
	}
}

// whole returns the call as if it had not been streamed.
func (c *streamedCall) whole() rewrite.Call {
	call := c.Call
	if !c.Unknown {
		call.Arguments = c.arguments.Value()
		return call
	}
	for _, path := range slices.Sorted(maps.Keys(c.continuations)) {
		call.Wire = rawjson.SetString(call.Wire, path, gjson.Get(call.Wire, path).Str+c.continuations[path].String())
	}
	return readCall(gjson.Parse(call.Wire))
}

// sign adds Gemini's signature to the latest call. It arrives in a delta of its
// own: https://github.com/open-webui/computer/issues/224.
func (c *streamedCalls) sign(extraContent string) {
	latest := c.calls[len(c.calls)-1]
	latest.Wire = rawjson.Set(latest.Wire, "extra_content", extraContent)
	c.irregular = true
}

// whole returns the calls as if they had not been streamed.
func (c *streamedCalls) whole() []rewrite.Call {
	var calls []rewrite.Call
	for _, call := range c.calls {
		calls = append(calls, call.whole())
	}
	return calls
}

// joinTo reports whether a client that joins the fragments gets these calls. A
// legacy function call has no id, index or type to be irregular in.
func (c *streamedCalls) joinTo(calls []rewrite.Call, legacy bool) bool {
	return (legacy || !c.irregular) && slices.EqualFunc(c.calls, calls, func(streamed *streamedCall, call rewrite.Call) bool {
		return call.Unknown || (legacy || streamed.ID == call.ID) && streamed.arguments.JoinTo(call.Arguments)
	})
}
