package rewrite

import (
	"slices"

	"github.com/tidwall/gjson"
)

// chat is the Chat Completions format, with its legacy form of functions.
type chat struct{}

// reasoningKeys are where providers put reasoning in a message.
var reasoningKeys = []string{"reasoning_content", "reasoning", "reasoning_details", "thinking_blocks"}

func (r *Request) legacy() bool { return r.listKey == "functions" }

func (chat) readRequest(r *Request) {
	r.MaxOutput = int(max(r.body.get("max_tokens").Int(), r.body.get("max_completion_tokens").Int()))
	r.readChoice(r.body.get("tool_choice"))
	r.readChoice(r.body.get("function_call"))
	if functions := r.body.get("functions"); !r.legacy() && hasElements(functions) {
		r.Inline = readToolset(functions.Raw, r.maxTools).Tools
	}
	if !r.HasTools() {
		return
	}
	for _, message := range r.body.get("messages").ForEach {
		r.Messages = append(r.Messages, readChatMessage(message))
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
		case key.Str == "function_call" && value.IsObject():
			calls = append(calls, readChatCall(gjson.Parse(wrapFunction(value.Raw))))
		}
	}
	m := readContent(roleNamed(role), content)
	m.Calls = calls
	return m
}

// wrapFunction gives a legacy function_call the shape of a tool call.
func wrapFunction(call string) string { return `{"function":` + call + `}` }

// readChatCall reads a whole call, or a fragment of one.
func readChatCall(call gjson.Result) Call {
	if !call.IsObject() {
		return Call{wire: "{}"}
	}
	c := Call{wire: call.Raw}
	for key, value := range call.ForEach {
		switch {
		case key.Str == "id":
			c.ID = value.Str
		case key.Str == "function" && value.IsObject():
			c.Name, c.Arguments, c.FreeText = value.Get("name").Str, argumentsOf(value.Get("arguments")), false
		case key.Str == "custom" && value.IsObject():
			c.Name, c.Arguments, c.FreeText = value.Get("name").Str, value.Get("input").Str, true
		}
	}
	return c
}

// writeChatCall returns c's own JSON, with only what differs replaced.
func writeChatCall(c Call) string {
	kind, arguments := "function", "function.arguments"
	if c.FreeText {
		kind, arguments = "custom", "custom.input"
	}
	if !gjson.Get(c.wire, kind).IsObject() {
		c.wire = set(c.wire, kind, "{}")
	}
	call := setString(setString(c.wire, kind+".name", c.Name), arguments, c.Arguments)
	return setString(setString(call, "id", c.ID), "type", kind)
}

// withChatCalls returns message, or a delta, with exactly these calls.
func (r *Request) withChatCalls(message string, calls []string) string {
	switch {
	case len(calls) == 0:
		return remove(message, "tool_calls", "function_call")
	case r.legacy():
		if hasElements(gjson.Get(message, "tool_calls")) {
			message = remove(message, "tool_calls")
		}
		return set(message, "function_call", gjson.Get(calls[0], "function").Raw)
	case gjson.Get(message, "function_call").IsObject():
		message = remove(message, "function_call")
	}
	return set(message, "tool_calls", array(calls))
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
	if slices.ContainsFunc(r.Inline, e.permits) {
		body.update("functions", func(list string) string { return permitted(list, e.permits) })
	} else if len(r.Inline) > 0 {
		body.remove("functions", "function_call")
	}
	if len(e.Hidden) > 0 && body.get("n").Int() > 1 {
		body.set("n", "1")
	}
	if !body.get("messages").IsArray() {
		return
	}
	body.update("messages", func(list string) string {
		for _, answer := range e.Hidden {
			list = extend(list, r.chatAnswer(answer)...)
		}
		list = e.withoutReasoning(list, func(message gjson.Result) string { return remove(message.Raw, reasoningKeys...) })
		if e.Instruction != "" {
			list = withSystemMessage(list, e.Instruction)
		}
		return list
	})
}

// withSystemMessage adds text to the opening system message, since some chat
// templates allow no second one.
func withSystemMessage(list, text string) string {
	if first := gjson.Get(list, "0"); roleNamed(first.Get("role").Str) == System {
		return set(list, "0.content", withText(first.Get("content"), text))
	}
	return prepend(list, `{"role":"system","content":`+quote(text)+`}`)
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

func (chat) errorBody(e *Error) string {
	return `{"error":` + openAIError(e) + `}`
}
