package rewrite

import (
	"github.com/tidwall/gjson"
)

// chat is the Chat Completions format, with its legacy form of functions.
type chat struct{}

// reasoningKeys are where providers put reasoning in a message.
var reasoningKeys = []string{"reasoning_content", "reasoning", "reasoning_details", "thinking_blocks"}

func (r *Request) legacy() bool { return r.listKey == "functions" }

func (chat) readRequest(r *Request, changes changeFilter) {
	r.MaxOutput = int(max(r.body.get("max_tokens").Int(), r.body.get("max_completion_tokens").Int()))
	r.readChoice(r.body.get("tool_choice"))
	r.readChoice(r.body.get("function_call"))
	for _, message := range r.body.get("messages").ForEach {
		m := readChatMessage(message)
		if m.Role == System || m.Role == User {
			changes.chatMessage(message)
		}
		r.Messages = append(r.Messages, m)
		r.Entries++
	}
}

func readChatMessage(message gjson.Result) Message {
	var role string
	var content gjson.Result
	var calls []Call
	for key, value := range message.ForEach {
		switch {
		case key.Str == "role":
			role = value.Str
		case key.Str == "content":
			content = value
		case key.Str == "tool_calls" && value.IsArray():
			for _, call := range value.ForEach {
				calls = append(calls, readChatCall(call))
			}
		case key.Str == "function_call" && value.IsObject() && !isBlankFunction(value):
			calls = append(calls, readChatCall(gjson.Parse(wrapFunction(value.Raw))))
		}
	}
	m := readContent(roleNamed(role), content)
	m.Calls = calls
	return m
}

func (chat) define(r *Request, d *Definition) string {
	if r.legacy() {
		return `{` + d.fields + `,"parameters":` + d.schema + `}`
	}
	return `{"type":"function","function":{` + d.fields + `,"parameters":` + d.schema + `}}`
}

// lacksUsage reports whether the reply will carry no usage unless Edit.AskUsage is set.
func (r *Request) lacksUsage() bool {
	return r.Protocol == Chat && r.Stream && !r.body.get("stream_options").Get("include_usage").Bool()
}

func (chat) writeRequest(r *Request, body *object, e Edit) {
	if e.AskUsage && r.lacksUsage() {
		options := "{}"
		if given := body.get("stream_options"); given.IsObject() {
			options = given.Raw
		}
		body.set("stream_options", set(options, "include_usage", "true"))
	}
	if len(e.Hidden) > 0 && body.get("n").Int() > 1 {
		body.set("n", "1")
	}
	if !body.get("messages").IsArray() {
		return
	}
	body.update("messages", func(list string) string {
		list = r.withHiddenTurns(list, e)
		list = e.withoutReasoning(list, func(message gjson.Result) string { return remove(message.Raw, reasoningKeys...) })
		if e.Instruction != "" {
			list = withSystemMessage(list, e.Instruction)
		}
		return list
	})
}

// withSystemMessage adds text to the opening system message, since some chat
// templates allow no second one. https://huggingface.co/Qwen/Qwen3.5-9B/blob/main/chat_template.jinja
func withSystemMessage(list, text string) string {
	if first := gjson.Get(list, "0"); roleNamed(first.Get("role").Str) == System {
		return set(list, "0.content", withText(first.Get("content"), text))
	}
	return prepend(list, `{"role":"system","content":`+quote(text)+`}`)
}
