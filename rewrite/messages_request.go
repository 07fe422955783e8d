package rewrite

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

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
		switch block.Get("type").Str {
		case "tool_use":
			m.Calls = append(m.Calls, readToolUse(block))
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

func readToolUse(block gjson.Result) Call {
	return Call{
		ID: block.Get("id").Str, Name: block.Get("name").Str, Namespace: block.Get("toolset_name").Str,
		Arguments: block.Get("input").Raw, wire: block.Raw,
	}
}

// writeToolUse returns c's block. That can hold only an object as its input.
func writeToolUse(c Call) string {
	if !isObject(c.Arguments) {
		c.Arguments = "{}"
	}
	return set(withName(setString(c.wire, "id", c.ID), "toolset_name", c), "input", c.Arguments)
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
		for _, answer := range e.Hidden {
			list = extend(list, r.messagesAnswer(answer)...)
		}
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

func (messages) errorBody(e *Error) string {
	kind := "invalid_request_error"
	switch {
	case e.Status == http.StatusForbidden:
		kind = "permission_error"
	case e.Status == http.StatusRequestEntityTooLarge:
		kind = "request_too_large"
	case e.Status >= http.StatusInternalServerError:
		kind = "api_error"
	}
	detail := fmt.Sprintf(`{"type":%q,"code":%s,"message":%s}`, kind, quote(e.Code), quote(e.Message))
	return `{"type":"error","error":` + cmp.Or(e.upstream, detail) + `}`
}
