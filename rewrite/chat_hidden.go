package rewrite

import (
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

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

// beforePrefix appends entries to a Chat history. That may end in an assistant
// message which the reply is to continue, and which is only valid at the end:
// Mistral's prefix (https://github.com/mistralai/client-python/blob/main/docs/models/assistantmessage.md)
// or Kimi's partial (https://platform.moonshot.ai/docs/api/partial).
// It moves there, unless the client's reply has already begun with it.
func (r *Request) beforePrefix(history string, entries []string, hidden []Answer) string {
	last := strconv.FormatInt(gjson.Get(history, "#").Int()-1, 10)
	message := gjson.Get(history, last)
	if !message.Get("prefix").Bool() && !message.Get("partial").Bool() {
		return extend(history, entries...)
	}
	spoke := slices.ContainsFunc(hidden, func(a Answer) bool { return a.Turn.said() != "" })
	if !spoke {
		entries = append(entries, message.Raw)
	}
	return extend(remove(history, last), entries...)
}
