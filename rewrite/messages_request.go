package rewrite

import (
	"github.com/tidwall/gjson"
)

// messages is Anthropic's Messages format.
type messages struct{}

func (messages) readRequest(r *Request, changes changeFilter) {
	r.MaxOutput = int(r.body.get("max_tokens").Int())
	r.readChoice(r.body.get("tool_choice"))
	// https://github.com/anthropics/anthropic-sdk-python/blob/v2.25.0/src/anthropic/types/beta/beta_message_thread_param.py
	r.Previous = r.body.get("thread").Get("previous_message_id").Str
	if system := r.body.get("system"); system.Type != gjson.Null {
		r.Messages, r.Instructions = []Message{readContent(System, system)}, 1
	}
	steps := stepReader{request: r}
	for _, message := range r.body.get("messages").ForEach {
		role := roleNamed(message.Get("role").Str)
		steps.next(role == Assistant)
		r.readBlocks(role, message.Get("content"), changes, &steps)
		r.Entries++
	}
	steps.end()
}

// readBlocks adds a message, after a Result for each tool result in it.
func (r *Request) readBlocks(role Role, content gjson.Result, changes changeFilter, steps *stepReader) {
	m := readContent(role, content)
	hasResults := false
	for _, block := range elements(content) {
		switch kind := block.Get("type").Str; {
		case kind == "text":
		case kind == "thinking" || kind == "redacted_thinking":
			steps.noteReasoning(block)
		case isCallBlock(block):
			call := readToolUse(block)
			m.Calls = append(m.Calls, call)
			steps.noteCall(call.ID)
		case kind == "tool_result":
			output := block.Get("content")
			r.Messages = append(r.Messages, readContent(Result, output))
			hasResults = true
			if output.IsArray() {
				changes.block(block)
			}
		default:
			changes.block(block)
		}
	}
	if !hasResults || m.Text != "" || m.Opaque {
		r.Messages = append(r.Messages, m)
	}
}

func isThinking(block string) bool {
	kind := gjson.Get(block, "type").Str
	return kind == "thinking" || kind == "redacted_thinking"
}

func (messages) define(_ *Request, d *Definition) string {
	return `{` + d.fields + `,"input_schema":` + d.schema + `}`
}

func (messages) writeRequest(r *Request, body *object, e Edit) {
	if e.Instruction != "" {
		body.set("system", withText(body.get("system"), e.Instruction))
	}
	if e.Previous != "" && e.Previous != r.Previous {
		body.update("thread", func(thread string) string { return setString(thread, "previous_message_id", e.Previous) })
	}
	if !body.get("messages").IsArray() {
		return
	}
	continueHiddenTurns(body, e.Hidden)
	body.update("messages", func(list string) string {
		list = r.withHiddenTurns(list, e)
		return withStoredCalls(e.withoutReasoning(list, withoutThinking), e)
	})
}

// withStoredCalls opens the messages that continue a thread with what makes
// them agree with the reply that the upstream has stored.
func withStoredCalls(list string, e Edit) string {
	var results, calls []string
	for _, call := range e.CallsWithoutResult {
		results = append(results, `{"type":"tool_result","tool_use_id":`+quote(call.ID)+`,"content":`+quote(notRun)+`}`)
	}
	for _, id := range e.ResultsWithoutCall {
		calls = append(calls, `{"type":"tool_use","id":`+quote(id)+`,"name":`+quote(standInName)+`,"input":{}}`)
	}
	if len(calls) > 0 {
		list = prepend(list, `{"role":"assistant","content":`+array(calls)+`}`)
	}
	if len(results) == 0 {
		return list
	}
	// All the results of a turn must open the one message that follows it.
	first := gjson.Get(list, "0")
	if first.Get("role").Str != "user" {
		return prepend(list, `{"role":"user","content":`+array(results)+`}`)
	}
	content := first.Get("content")
	if content.IsArray() {
		return set(list, "0.content", prepend(content.Raw, results...))
	}
	return set(list, "0.content", array(append(results, textPart(content.Str))))
}

// withoutThinking returns nothing for a message that holds nothing else.
func withoutThinking(message gjson.Result) string {
	content := message.Get("content").Raw
	kept := without(content, isThinking)
	switch kept {
	case content:
		return message.Raw
	case "[]":
		return ""
	}
	return set(message.Raw, "content", kept)
}
