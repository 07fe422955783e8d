package rewrite

import (
	"github.com/tidwall/gjson"
)

// messages is Anthropic's Messages format.
type messages struct{}

func (messages) readRequest(r *Request) {
	r.MaxOutput = int(r.body.get("max_tokens").Int())
	r.readChoice(r.body.get("tool_choice"))
	if !r.HasTools() {
		return
	}
	if system := r.body.get("system"); system.Type != gjson.Null {
		r.Messages = append(r.Messages, readContent(System, system))
	}
	for _, message := range r.body.get("messages").ForEach {
		r.readBlocks(roleNamed(message.Get("role").Str), message.Get("content"))
		r.Entries++
	}
}

// readBlocks adds a message, after a Result for each tool result in it.
func (r *Request) readBlocks(role Role, content gjson.Result) {
	m, results := readContent(role, content), false
	for _, block := range elements(content) {
		if isCallBlock(block) {
			m.Calls = append(m.Calls, readToolUse(block))
		}
		switch block.Get("type").Str {
		case "tool_result":
			output := block.Get("content")
			r.Messages, results = append(r.Messages, readContent(Result, output)), true
			r.readReferences(output)
		case "tool_search_tool_result":
			r.readReferences(block.Get("content.tool_references"))
		case "tool_reference", "tool_addition", "tool_removal":
			r.Named = append(r.Named, firstOf(block, "tool_name", "tool.name", "tool.tool_name", "name").Str)
		}
	}
	if !results || m.Text != "" || m.Opaque {
		r.Messages = append(r.Messages, m)
	}
}

func (r *Request) readReferences(blocks gjson.Result) {
	for _, block := range elements(blocks) {
		if block.Get("type").Str == "tool_reference" {
			r.Named = append(r.Named, block.Get("tool_name").Str)
		}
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
	if !body.get("messages").IsArray() {
		return
	}
	body.update("messages", func(list string) string {
		list = r.withHiddenTurns(list, e.Hidden)
		return e.withoutReasoning(list, withoutThinking)
	})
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
