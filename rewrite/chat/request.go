package chat

import (
	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// reasoningKeys are where providers put reasoning in a message.
var reasoningKeys = []string{"reasoning_content", "reasoning", "reasoning_details", "thinking_blocks"}

func (r *codec) legacy() bool { return r.listKey == "functions" }

func (protocol) ReadRequest(r *rewrite.RequestReader) rewrite.Codec {
	c := &codec{Request: r.Request, listKey: "tools"}
	if !rawjson.HasElements(r.Body.Get("tools")) {
		c.listKey = "functions"
	}
	usual.ReadRequest(r, c.listKey)
	usual.ReadChoice(r.Request, r.Body.Get("function_call"))
	r.MaxOutput = int(max(r.Body.Get("max_tokens").Int(), r.Body.Get("max_completion_tokens").Int()))
	r.Structured = usual.IsJSONFormat(r.Body.Get("response_format"))
	changeFilter{r.Changes()}.members(r.Body, c.legacy())
	rewrite.ReadHistory(r, readEntry, func(m rewrite.Message) { r.Messages = append(r.Messages, m) })
	return c
}

func readEntry(message gjson.Result, changes rewrite.ChangeFilter) rewrite.Message {
	m := readMessage(message)
	if m.Role == rewrite.System || m.Role == rewrite.User {
		changeFilter{changes}.message(message)
	}
	return m
}

func (r *codec) MarksCache() bool { return usual.MarksCache(r.Body) }

func readMessage(message gjson.Result) rewrite.Message {
	var role string
	var content gjson.Result
	var calls []rewrite.Call
	for key, value := range message.ForEach {
		switch {
		case key.Str == "role":
			role = value.Str
		case key.Str == "content":
			content = value
		case key.Str == "tool_calls" && value.IsArray():
			for _, call := range value.ForEach {
				calls = append(calls, readCall(call))
			}
		case key.Str == "function_call" && value.IsObject() && !isBlankFunction(value):
			calls = append(calls, readCall(gjson.Parse(wrapFunction(value.Raw))))
		}
	}
	m := usual.ReadContent(usual.RoleNamed(role), content)
	m.Calls = calls
	return m
}

func (r *codec) define(d *rewrite.Definition) string {
	if r.legacy() {
		return `{` + d.Fields + `,"parameters":` + d.Schema + `}`
	}
	return `{"type":"function","function":{` + d.Fields + `,"parameters":` + d.Schema + `}}`
}

// usageKey is the member by which a stream is asked for usage.
const usageKey = "stream_options"

func (r *codec) WriteRequest(e rewrite.Edit) rewrite.Outgoing {
	body := r.Body.Clone()
	if usual.WriteTools(r.Request, body, r.listKey, e, r.define) && r.legacy() {
		body.Remove("function_call")
	}
	usual.NarrowChoice(r.Request, body, e)
	asksUsage := e.AskUsage && r.Stream && askUsage(body)
	if len(e.Hidden) > 0 && e.Hidden[0].Turn.Round != nil && body.Get("n").Int() > 1 {
		body.Set("n", "1")
	}
	if body.IsArray("messages") && (e.EditsHistory() || e.Instruction != "") {
		body.Update("messages", func(list string) string { return r.editHistory(list, e) })
	}
	if filter, needed := r.ForbiddenFilter(e); needed {
		changes := changeFilter{filter}
		changes.members(body, r.legacy())
		body.MapArray("messages", changes.message)
	}
	if r.hasTools(r.Body) && !r.hasTools(body) {
		usual.RemoveChoice(body)
	}
	usual.Adapt(body, "messages", e)
	out := r.Outgoing(body)
	if asksUsage {
		out.UsageKey = usageKey
	}
	return out
}

// askUsage makes a stream carry usage. It reports false if the client has done that itself.
func askUsage(body *rawjson.Object) bool {
	given, options := body.Get(usageKey), "{}"
	if given.Get("include_usage").Bool() {
		return false
	}
	if given.IsObject() {
		options = given.Raw
	}
	body.Set(usageKey, rawjson.Set(options, "include_usage", "true"))
	return true
}

func (r *codec) editHistory(list string, e rewrite.Edit) string {
	if len(e.Hidden) > 0 {
		list = beforePrefix(list, usual.HiddenEntries(r.HiddenTurns(e.Hidden, nil), e, r.hiddenEntries, nil), e.Hidden)
	}
	list = e.WithoutReasoning(list, func(message gjson.Result) string { return rawjson.Remove(message.Raw, reasoningKeys...) })
	if e.Instruction != "" {
		list = withSystemMessage(list, e.Instruction)
	}
	return list
}

// hasTools reports whether body leaves its tool choice anything to choose. The legacy
// functions beside a tool list are inline too, but have a choice of their own.
func (r *codec) hasTools(body *rawjson.Object) bool {
	return rawjson.HasElements(body.Get(r.listKey)) || len(r.Inline) > 0 && body.Get("messages").Get("#(tools)").Exists()
}

// withSystemMessage adds text to the opening system message, since some chat
// templates allow no second one. https://huggingface.co/Qwen/Qwen3.5-9B/blob/main/chat_template.jinja
func withSystemMessage(list, text string) string {
	if first := gjson.Get(list, "0"); usual.RoleNamed(first.Get("role").Str) == rewrite.System {
		return rawjson.Set(list, "0.content", usual.WithText(first.Get("content"), text))
	}
	return rawjson.Prepend(list, `{"role":"system","content":`+rawjson.Quote(text)+`}`)
}
