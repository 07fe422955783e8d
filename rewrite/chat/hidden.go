package chat

import (
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// hiddenEntries returns the messages of a hidden turn.
func (r *codec) hiddenEntries(t rewrite.HiddenTurn) []string {
	message := `{"role":"assistant","content":null}`
	if t.Text != "" || len(t.Calls) == 0 {
		message = rawjson.SetString(message, "content", t.Text)
	}
	// Providers refuse a call that is replayed without its reasoning or signature:
	// https://github.com/continuedev/continue/issues/11600.
	said := gjson.Get(t.Parts[0], "message")
	if content := said.Get("content"); rawjson.HasElements(content) {
		message = rawjson.Set(message, "content", content.Raw) // Mistral's thinking is a part of it.
	}
	for _, key := range append([]string{"extra_content"}, reasoningKeys...) {
		if value := said.Get(key); value.Type != gjson.Null {
			message = rawjson.Set(message, key, value.Raw)
		}
	}
	var calls, results []string
	for i, call := range t.Calls {
		calls = append(calls, rawjson.Remove(writeCall(call), "index"))
		sender := `"role":"tool","tool_call_id":` + rawjson.Quote(call.ID)
		if r.legacy() {
			sender = `"role":"function","name":` + rawjson.Quote(call.Name)
		}
		results = append(results, `{`+sender+`,"content":`+rawjson.Quote(t.Results[i])+`}`)
	}
	if t.Remark != "" {
		results = append(results, usual.UserMessage(t.Remark))
	}
	return append([]string{r.withCalls(message, calls)}, results...)
}

// beforePrefix appends entries to a Chat history. That may end in an assistant
// message which the reply is to continue, and which is only valid at the end:
// Mistral's prefix (https://github.com/mistralai/client-python/blob/main/docs/models/assistantmessage.md)
// or Kimi's partial (https://platform.moonshot.ai/docs/api/partial).
// It moves there, unless the client's reply has already begun with it.
func beforePrefix(history string, entries []string, hidden []rewrite.Answer) string {
	last := strconv.FormatInt(gjson.Get(history, "#").Int()-1, 10)
	message := gjson.Get(history, last)
	if !message.Get("prefix").Bool() && !message.Get("partial").Bool() {
		return rawjson.Extend(history, entries...)
	}
	spoke := slices.ContainsFunc(hidden, func(a rewrite.Answer) bool { return a.Turn.Said() != "" })
	if !spoke {
		entries = append(entries, message.Raw)
	}
	return rawjson.Extend(rawjson.Remove(history, last), entries...)
}
