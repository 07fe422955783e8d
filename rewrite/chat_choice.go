package rewrite

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// chatChoice gathers the deltas of one choice of one streamed round.
type chatChoice struct {
	text      strings.Builder
	reasoning map[string]*strings.Builder // by key
	details   []*reasoningDetail          // nil unless the upstream sent the key
	extra     string                      // extra_content that belongs to no call
	calls     []*chatCall
	hasRole   bool
	finish    string
	ending    string // the chunk that held its finish reason
	finished  bool   // the client has that already
	follows   bool   // the client's last text is an earlier round's
}

// chatCall is a call whose fragments are still arriving.
type chatCall struct {
	Call
	index     gjson.Result
	arguments strings.Builder
}

// reasoningDetail is one entry of OpenRouter's reasoning_details, which is
// streamed in pieces and must be replayed whole.
type reasoningDetail struct {
	fields string
	key    string // of its text
	text   strings.Builder
}

// addFragment reports whether the fragment was as OpenAI would have sent it.
// If not, SDKs would misread it.
func (c *chatChoice) addFragment(fragment gjson.Result) (regular bool) {
	piece, index := readChatCall(fragment), fragment.Get("index")
	regular = index.Type == gjson.Number && fragment.Get("function.arguments").Str+fragment.Get("custom.input").Str == piece.Arguments
	if unknown := c.unknownAt(index); unknown != nil && (piece.Unknown || piece.Name == "") && (piece.ID == "" || piece.ID == unknown.ID) {
		unknown.Call = readChatCall(gjson.Parse(joinFragments(unknown.wire, fragment)))
		return piece.Unknown || piece.Arguments == ""
	}
	if piece.Unknown {
		c.calls = append(c.calls, &chatCall{Call: piece, index: index})
		return index.Type == gjson.Number && int(index.Int()) == len(c.calls)-1
	}
	at := c.continued(piece, index)
	switch {
	case at < 0 && piece.ID+piece.Name+piece.Arguments == "": // Qwen ends with one
		return false
	case at < 0:
		at = len(c.calls)
		c.calls = append(c.calls, &chatCall{Call: piece, index: index})
		regular = regular && piece.ID != "" && piece.Name != "" && fragment.Get("type").Str != ""
	default:
		c.calls[at].merge(piece, fragment)
		regular = regular && piece.ID == "" && piece.Name == ""
	}
	c.calls[at].arguments.WriteString(piece.Arguments)
	return regular && int(index.Int()) == at
}

// continued returns the position of the call that piece continues, or -1 if
// it starts one. Upstreams variously omit the index, reuse it, omit the id,
// and repeat the id and the name.
func (c *chatChoice) continued(piece Call, index gjson.Result) int {
	for at, call := range slices.Backward(c.calls) {
		if index.Type == gjson.Number && call.index.Type == gjson.Number && index.Num != call.index.Num {
			continue
		}
		switch {
		case call.Unknown:
			return -1
		case piece.Name == "" || call.Name == "" || piece.ID != "" && piece.ID == call.ID:
			return at
		case piece.ID != "" && call.ID != "":
			if !slices.ContainsFunc(c.calls[:at], func(earlier *chatCall) bool { return earlier.ID == piece.ID }) {
				return -1
			}
		case (piece.Name != call.Name || strings.HasPrefix(piece.Arguments, "{")) && isObject(call.arguments.String()):
			return -1
		default:
			return at
		}
	}
	return -1
}

// unknownAt returns the latest call, if it has this index and an unknown type.
func (c *chatChoice) unknownAt(index gjson.Result) *chatCall {
	if len(c.calls) == 0 {
		return nil
	}
	latest := c.calls[len(c.calls)-1]
	if !latest.Unknown || latest.index.Raw != index.Raw {
		return nil
	}
	return latest
}

// joinFragments adds a fragment to a call of an unknown type as SDKs do: the
// strings of its nested objects are continued.
func joinFragments(call string, fragment gjson.Result) string {
	for key, object := range fragment.ForEach {
		if !object.IsObject() {
			continue
		}
		for member, value := range object.ForEach {
			path := gjson.Escape(key.Str) + "." + gjson.Escape(member.Str)
			if value.Type == gjson.String {
				call = setString(call, path, gjson.Get(call, path).Str+value.Str)
			} else if value.Type != gjson.Null {
				call = set(call, path, value.Raw)
			}
		}
	}
	return call
}

// merge takes all but the arguments from a later fragment.
func (c *chatCall) merge(piece Call, fragment gjson.Result) {
	c.ID, c.FreeText = cmp.Or(c.ID, piece.ID), c.FreeText || piece.FreeText
	if piece.Name != c.Name {
		c.Name += piece.Name
	}
	for key, value := range fragment.ForEach {
		known := slices.Contains([]string{"index", "id", "type", "function", "custom"}, key.Str)
		if !known && value.Type != gjson.Null {
			c.wire = set(c.wire, gjson.Escape(key.Str), value.Raw)
		}
	}
}

var detailKeys = map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}

// addDetails merges pieces of reasoning_details into those that they continue.
func (c *chatChoice) addDetails(r *Reply, pieces gjson.Result) {
	if c.details == nil {
		c.details = []*reasoningDetail{}
	}
	for _, piece := range elements(pieces) {
		kind := piece.Get("type").Str
		key := detailKeys[kind]
		last := len(c.details) - 1
		if key == "" || last < 0 || c.details[last].key != key || gjson.Get(c.details[last].fields, "index").Raw != piece.Get("index").Raw {
			c.details, last = append(c.details, &reasoningDetail{fields: piece.Raw, key: key}), last+1
		} else if signature := piece.Get("signature"); signature.Str != "" {
			c.details[last].fields = set(c.details[last].fields, "signature", signature.Raw)
		}
		if key != "" {
			r.remember(&c.details[last].text, piece.Get(key).Str)
		}
	}
}

// turn returns the choice as if it had not been streamed.
func (c *chatChoice) turn(index int) *Turn {
	said := "{}"
	for _, key := range reasoningKeys {
		if text := c.reasoning[key]; text != nil {
			said = setString(said, key, text.String())
		}
	}
	if c.details != nil {
		details := make([]string, len(c.details))
		for i, detail := range c.details {
			if details[i] = detail.fields; detail.key != "" {
				details[i] = setString(detail.fields, detail.key, detail.text.String())
			}
		}
		said = set(said, "reasoning_details", array(details))
	}
	if c.extra != "" {
		said = set(said, "extra_content", c.extra)
	}
	message := Message{Text: c.text.String()}
	for _, call := range c.calls {
		if !call.Unknown {
			call.Arguments = call.arguments.String()
		}
		message.Calls = append(message.Calls, call.Call)
	}
	return chatTurn(index, message, c.finish, `{"message":`+said+`,"finish_reason":`+quote(c.finish)+`}`)
}
