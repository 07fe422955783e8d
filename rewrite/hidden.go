package rewrite

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// withHiddenTurns returns the history, a JSON array, with the hidden turns appended.
func (r *Request) withHiddenTurns(history string, e Edit) string {
	if len(e.Hidden) == 0 {
		return history
	}
	// Some upstreams number their calls anew in each round.
	ids := idSet{}
	for _, m := range r.Messages {
		for _, call := range m.Calls {
			ids[call.ID] = true
		}
	}
	var entries []string
	for i, answer := range e.Hidden {
		turn := r.replay(answer, ids)
		switch r.Protocol {
		case Chat:
			entries = append(entries, r.chatEntries(turn)...)
		case Responses:
			entries = append(entries, r.responsesEntries(turn)...)
		case Messages:
			entries = append(entries, messagesEntries(turn)...)
		}
		entries = append(entries, r.insertionAfter(i, e)...)
	}
	if r.Protocol == Chat {
		return r.beforePrefix(history, entries, e.Hidden)
	}
	return extend(history, entries...)
}

// beforePrefix appends entries to a Chat history. That may end in an assistant
// message which the reply is to continue, and which is only valid at the end:
// Mistral's prefix (https://github.com/mistralai/client-python/blob/main/docs/models/assistantmessage.md)
// or Kimi's partial (https://platform.moonshot.ai/docs/api/partial).
// It moves there, unless the client's stream has already begun with it.
func (r *Request) beforePrefix(history string, entries []string, hidden []Answer) string {
	last := strconv.FormatInt(gjson.Get(history, "#").Int()-1, 10)
	message := gjson.Get(history, last)
	if !message.Get("prefix").Bool() && !message.Get("partial").Bool() {
		return extend(history, entries...)
	}
	spoke := slices.ContainsFunc(hidden, func(a Answer) bool { return a.Turn.Text != "" })
	if !r.Stream || !spoke {
		entries = append(entries, message.Raw)
	}
	return extend(remove(history, last), entries...)
}

// continueHiddenTurns sets the members of a Messages request that must change
// when hidden turns are appended to it. See
// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/types/beta/message_create_params.py.
func continueHiddenTurns(body *object, hidden []Answer) {
	if len(hidden) == 0 {
		return
	}
	// A token continues one paused turn, and that turn has now ended.
	body.update("resumption", func(resumption string) string { return remove(resumption, "token") })
	// Code that called a tool waits for the result in its container.
	container := hidden[len(hidden)-1].Turn.round.container
	if given := body.get("container"); container != "" && given.IsObject() {
		body.set("container", setString(given.Raw, "id", container))
	} else if container != "" {
		body.set("container", quote(container))
	}
}

// hiddenTurn is an Answer in a form that the upstream takes back.
type hiddenTurn struct {
	*Turn
	results []string // one for each call
	// remark is a message to the model with the results that have no place of their own.
	remark string
}

// replay leaves out the calls of unknown types, since nobody knows what would answer them.
func (r *Request) replay(a Answer, ids idSet) hiddenTurn {
	var calls []Call
	var results, remarks []string
	for i, call := range a.Turn.Calls {
		if call.Unknown || !strings.Contains(resultTemplate(call), "$text") {
			remarks = append(remarks, "Result of your call of "+call.Name+": "+a.Results[i])
		}
		if !call.Unknown {
			call.ID = ids.claim(call.ID)
			calls, results = append(calls, r.replayable(call)), append(results, a.Results[i])
		}
	}
	return hiddenTurn{a.Turn.withCalls(calls), results, strings.Join(remarks, "\n\n")}
}

// replayable returns a call as the history of a hidden round can hold it.
// Upstreams refuse arguments that do not parse and names that no tool could
// have, which are the very things that a hidden round corrects:
// https://github.com/vllm-project/vllm/issues/43995.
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

func userMessage(text string) string { return `{"role":"user","content":` + quote(text) + `}` }

// chatEntries returns the messages of a hidden turn.
func (r *Request) chatEntries(t hiddenTurn) []string {
	message := `{"role":"assistant","content":null}`
	if t.Text != "" || len(t.Calls) == 0 {
		message = setString(message, "content", t.Text)
	}
	// Providers refuse a call that is replayed without its reasoning or signature:
	// https://github.com/continuedev/continue/issues/11600.
	said := gjson.Get(t.parts[0], "message")
	if content := said.Get("content"); hasElements(content) {
		message = set(message, "content", content.Raw) // Mistral's thinking is a part of it.
	}
	for _, key := range append([]string{"extra_content"}, reasoningKeys...) {
		if value := said.Get(key); value.Type != gjson.Null {
			message = set(message, key, value.Raw)
		}
	}
	var calls, results []string
	for i, call := range t.Calls {
		calls = append(calls, remove(writeChatCall(call), "index"))
		sender := `"role":"tool","tool_call_id":` + quote(call.ID)
		if r.legacy() {
			sender = `"role":"function","name":` + quote(call.Name)
		}
		results = append(results, `{`+sender+`,"content":`+quote(t.results[i])+`}`)
	}
	if t.remark != "" {
		results = append(results, userMessage(t.remark))
	}
	return append([]string{r.withChatCalls(message, calls)}, results...)
}

// messagesEntries returns the messages of a hidden turn.
func messagesEntries(t hiddenTurn) []string {
	var results []string
	for i, call := range t.Calls {
		results = append(results, resultBlock(call, t.results[i]))
	}
	if t.remark != "" {
		results = append(results, textPart(t.remark))
	}
	answer := `{"role":"user","content":` + array(results) + `}`
	// The API sends blank text blocks, and refuses to take them back:
	// https://github.com/home-assistant/core/issues/175637.
	blocks := slices.DeleteFunc(t.blocks(), func(block string) bool {
		return gjson.Get(block, "type").Str == "text" && strings.TrimSpace(gjson.Get(block, "text").Str) == ""
	})
	if len(blocks) == 0 {
		return []string{answer}
	}
	return []string{`{"role":"assistant","content":` + array(blocks) + `}`, answer}
}

// responsesEntries returns the items of a hidden turn.
func (r *Request) responsesEntries(t hiddenTurn) []string {
	items := t.items()
	for i, item := range items {
		// Only the user can acknowledge a safety check, and the call does not run anyway.
		if hasElements(gjson.Get(item, "pending_safety_checks")) {
			items[i] = set(item, "pending_safety_checks", "[]")
		}
	}
	// Reasoning that was neither stored nor returned cannot be replayed
	// (https://github.com/vercel/ai/issues/7543), and without it the upstream refuses
	// the ids of the items that followed (https://github.com/laravel/ai/pull/1052).
	lost := func(item string) bool { return isReasoning(item) && gjson.Get(item, "encrypted_content").Str == "" }
	if !r.stored() && slices.ContainsFunc(items, lost) {
		items = slices.DeleteFunc(items, lost)
		for i, item := range items {
			if !isReasoning(item) && callIDKey(gjson.Get(item, "type").Str) != "id" {
				items[i] = remove(item, "id")
			}
		}
	}
	for i, call := range t.Calls {
		items = append(items, resultItem(call, t.results[i]))
	}
	if t.remark != "" {
		items = append(items, userMessage(t.remark))
	}
	return items
}
