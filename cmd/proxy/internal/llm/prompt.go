package llm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
)

// Prompt is a request before it has a protocol.
type Prompt struct {
	// Messages are in the shape of Chat Completions. For another protocol they may
	// hold only text, calls and results.
	Messages []json.RawMessage
	// Tools are plain functions.
	Tools []rewrite.Tool
	// Reason turns the model's reasoning on, where the protocol has a common way to.
	Reason bool
}

type object = map[string]any

// Request writes a prompt in the client's protocol.
func (c *Client) Request(p Prompt) (*rewrite.Request, error) {
	for _, tool := range p.Tools {
		if tool.Opaque || tool.Namespace != "" {
			return nil, fmt.Errorf("the tool %q is built in, takes free text or has a namespace; only plain functions can be sent", tool.Name)
		}
	}
	body, err := dialects[c.Protocol].body(p)
	if err != nil {
		return nil, fmt.Errorf("%w, which cannot be sent on %s; use --protocol chat", err, c.Protocol)
	}
	body["model"] = c.Model
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return c.Endpoint().ReadRequest(encoded, rewrite.Limits{Depth: c.limits.JSONDepth, Tools: c.limits.Tools}, nil)
}

// function returns a tool's definition, with its schema under the given key.
func function(tool rewrite.Tool, schemaKey string) object {
	schema := tool.Schema
	if !gjson.Parse(schema).IsObject() {
		schema = `{"type":"object","properties":{}}`
	}
	definition := object{"name": tool.Name, "description": tool.Description, schemaKey: json.RawMessage(schema)}
	if gjson.Get(tool.Definition, "strict").Bool() || gjson.Get(tool.Definition, "function.strict").Bool() {
		definition["strict"] = true
	}
	return definition
}

func chatBody(p Prompt) (object, error) {
	var tools []object
	for _, tool := range p.Tools {
		tools = append(tools, object{"type": "function", "function": function(tool, "parameters")})
	}
	return object{"tools": tools, "messages": p.Messages}, nil
}

func responsesBody(p Prompt) (object, error) {
	var tools, input []object
	for _, tool := range p.Tools {
		definition := function(tool, "parameters")
		// Responses takes a function as strict unless it says otherwise.
		// https://developers.openai.com/api/docs/guides/migrate-to-responses
		definition["type"], definition["strict"] = "function", definition["strict"] != nil
		tools = append(tools, definition)
	}
	for _, raw := range p.Messages {
		m, err := readMessage(raw)
		if err != nil {
			return nil, err
		}
		if m.role == "tool" {
			input = append(input, object{"type": "function_call_output", "call_id": m.answers, "output": m.text})
		} else if m.text != "" {
			input = append(input, object{"type": "message", "role": m.role, "content": m.text})
		}
		for _, call := range m.calls {
			input = append(input, object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments})
		}
	}
	body := object{"tools": tools, "input": input, "store": false}
	if p.Reason {
		body["reasoning"], body["include"] = object{"effort": "medium"}, []string{"reasoning.encrypted_content"}
	}
	return body, nil
}

// messagesBody marks the ends of the tools, the system prompt and the conversation
// for the cache, as an application that cares for its bill does.
func messagesBody(p Prompt) (object, error) {
	type turn struct {
		Role    string   `json:"role"`
		Content []object `json:"content"`
	}
	var tools, system []object
	var turns []turn
	for _, tool := range p.Tools {
		tools = append(tools, function(tool, "input_schema"))
	}
	for _, raw := range p.Messages {
		m, err := readMessage(raw)
		if err != nil {
			return nil, err
		}
		role := "user"
		if m.role == "assistant" {
			role = m.role
		}
		switch blocks, last := m.blocks(), len(turns)-1; {
		case len(blocks) == 0:
		case m.role == "system", m.role == "developer":
			system = append(system, blocks...)
		case last >= 0 && turns[last].Role == role:
			turns[last].Content = append(turns[last].Content, blocks...)
		default:
			turns = append(turns, turn{role, blocks})
		}
	}

	const maxTokens = 4096 // Messages has no default.
	body := object{"tools": withBreakpoint(tools), "messages": turns, "max_tokens": maxTokens}
	if len(system) > 0 {
		body["system"] = withBreakpoint(system)
	}
	if len(turns) > 0 {
		withBreakpoint(turns[len(turns)-1].Content)
	}
	if p.Reason {
		body["thinking"] = object{"type": "adaptive"}
	}
	return body, nil
}

// withBreakpoint marks the last of some blocks, and returns them.
func withBreakpoint(blocks []object) []object {
	if len(blocks) > 0 {
		blocks[len(blocks)-1]["cache_control"] = object{"type": "ephemeral"}
	}
	return blocks
}

// message is what every protocol can say of a Chat message.
type message struct {
	role, text string
	calls      []rewrite.Call
	answers    string // It is the id of the call that a tool's message is the result of.
}

func readMessage(raw json.RawMessage) (message, error) {
	chat := gjson.ParseBytes(raw)
	m := message{role: chat.Get("role").Str, text: chat.Get("content").Str, answers: chat.Get("tool_call_id").Str}
	if m.role == "function" || chat.Get("function_call").IsObject() {
		return message{}, errors.New("a message has the legacy form of a function call")
	}
	if content := chat.Get("content"); content.IsArray() {
		var texts []string
		for _, part := range content.Array() {
			if kind := part.Get("type").Str; kind != "text" {
				return message{}, fmt.Errorf("a message has a part of type %q", kind)
			}
			texts = append(texts, part.Get("text").Str)
		}
		m.text = strings.Join(texts, "\n")
	}
	for _, call := range chat.Get("tool_calls").Array() {
		arguments := cmp.Or(call.Get("function.arguments").String(), "{}")
		m.calls = append(m.calls, rewrite.Call{ID: call.Get("id").Str, Name: call.Get("function.name").Str, Arguments: arguments})
	}
	return m, nil
}

// blocks returns the message as content of Messages.
func (m message) blocks() []object {
	var blocks []object
	if m.role == "tool" {
		blocks = append(blocks, object{"type": "tool_result", "tool_use_id": m.answers, "content": m.text})
	} else if strings.TrimSpace(m.text) != "" {
		blocks = append(blocks, object{"type": "text", "text": m.text})
	}
	for _, call := range m.calls {
		blocks = append(blocks, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": json.RawMessage(call.Arguments)})
	}
	return blocks
}
