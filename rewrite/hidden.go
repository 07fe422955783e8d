package rewrite

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// replayable returns a call as the history of a hidden round can hold it.
// Upstreams refuse arguments that do not parse and names that no tool could
// have, which are the very things that a hidden round corrects.
func (r *Request) replayable(c Call) Call {
	if !c.FreeText && !isObject(c.Arguments) {
		c.Arguments = "{}"
	}
	const longest = 64
	legal := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, c.Name[:min(len(c.Name), longest)])
	named := func(t Tool) bool { return t.Name == c.Name }
	if c.Name == "" || legal != c.Name && !slices.ContainsFunc(r.Toolset.Tools, named) && !slices.ContainsFunc(r.Inline, named) {
		c.Name = cmp.Or(legal, "unnamed")
	}
	return c
}

// chatAnswer returns the messages of a hidden turn.
func (r *Request) chatAnswer(a Answer) []string {
	message := `{"role":"assistant","content":null}`
	if a.Turn.Text != "" {
		message = setString(message, "content", a.Turn.Text)
	}
	// Providers refuse a call that is replayed without its reasoning or signature.
	said := gjson.Get(a.Turn.parts[0], "message")
	for _, key := range append([]string{"extra_content"}, reasoningKeys...) {
		if value := said.Get(key); value.Type != gjson.Null {
			message = set(message, key, value.Raw)
		}
	}
	var calls, results []string
	for i, call := range a.Turn.Calls {
		call = r.replayable(call)
		calls = append(calls, remove(writeChatCall(call), "index"))
		sender := `"role":"tool","tool_call_id":` + quote(call.ID)
		if r.legacy() {
			sender = `"role":"function","name":` + quote(call.Name)
		}
		results = append(results, `{`+sender+`,"content":`+quote(a.Results[i])+`}`)
	}
	return append([]string{r.withChatCalls(message, calls)}, results...)
}

// messagesAnswer returns the two messages of a hidden turn.
func (r *Request) messagesAnswer(a Answer) []string {
	blocks := slices.Clone(a.Turn.parts)
	var results []string
	for i, call := range a.Turn.Calls {
		blocks[call.slot] = writeToolUse(r.replayable(call))
		result := `{"type":"tool_result","tool_use_id":` + quote(call.ID) + `,"content":` + quote(a.Results[i]) + `}`
		if call.Namespace != "" {
			result = setString(result, "toolset_name", call.Namespace)
		}
		results = append(results, result)
	}
	// The API sends blank text blocks, and refuses to take them back.
	blocks = slices.DeleteFunc(blocks, func(block string) bool {
		return gjson.Get(block, "type").Str == "text" && strings.TrimSpace(gjson.Get(block, "text").Str) == ""
	})
	return []string{`{"role":"assistant","content":` + array(blocks) + `}`, `{"role":"user","content":` + array(results) + `}`}
}

// responsesAnswer returns the items of a hidden turn.
func (r *Request) responsesAnswer(a Answer) []string {
	items := slices.Clone(a.Turn.parts)
	for i, call := range a.Turn.Calls {
		items[call.slot] = writeCallItem(r.replayable(call))
		items = append(items, resultItem(call, a.Results[i]))
	}
	// Reasoning that was neither stored nor returned cannot be replayed, and
	// without it the upstream refuses the ids of the items that followed.
	lost := func(item string) bool { return isReasoning(item) && gjson.Get(item, "encrypted_content").Str == "" }
	if !r.stored() && slices.ContainsFunc(items, lost) {
		items = slices.DeleteFunc(items, lost)
		for i, item := range items {
			if !isReasoning(item) {
				items[i] = remove(item, "id")
			}
		}
	}
	return items
}

// Retractions returns the paths, relative to the request's own, whose deletion
// takes out of a Shared history what t put there and the client did not get.
// With all set, the client got nothing of t.
func (r *Request) Retractions(t *Turn, all bool) []string {
	conversation := r.body.get("conversation")
	id := conversation.Str + conversation.Get("id").Str
	var paths []string
	dropped := t.dropped()
	for slot, item := range t.parts {
		if itemID := gjson.Get(item, "id").Str; itemID != "" && (all || dropped[slot]) {
			paths = append(paths, "conversations/"+url.PathEscape(id)+"/items/"+url.PathEscape(itemID))
		}
	}
	return paths
}

// withHiddenTurns returns the history, a JSON array, with the hidden turns appended.
func (r *Request) withHiddenTurns(history string, hidden []Answer) string {
	for _, answer := range hidden {
		switch r.Protocol {
		case Chat:
			history = extend(history, r.chatAnswer(answer)...)
		case Responses:
			history = extend(history, r.responsesAnswer(answer)...)
		case Messages:
			history = extend(history, r.messagesAnswer(answer)...)
		}
	}
	return history
}
