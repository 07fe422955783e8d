package llm

import (
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
)

// functions returns the definition of each tool, with its schema under the given key.
func functions(tools []rewrite.Tool, schemaKey string) []object {
	definitions := make([]object, len(tools))
	for i, tool := range tools {
		schema := tool.Schema
		if !gjson.Parse(schema).IsObject() {
			schema = `{"type":"object","properties":{}}`
		}
		definitions[i] = object{"name": tool.Name, "description": tool.Description, schemaKey: json.RawMessage(schema)}
		if tool.Declaration().Strict {
			definitions[i]["strict"] = true
		}
	}
	return definitions
}

func chatBody(p Prompt, _ []message) object {
	tools := functions(p.Tools, "parameters")
	for i, function := range tools {
		tools[i] = object{"type": "function", "function": function}
	}
	return object{"tools": tools, "messages": p.Messages}
}

func ollamaBody(p Prompt, messages []message) object {
	var history []object
	for _, m := range messages {
		entry := object{"role": roleNames[m.Role], "content": m.Text}
		var calls []object
		for _, call := range m.Calls {
			calls = append(calls, object{"function": object{"name": call.Name, "arguments": json.RawMessage(call.Arguments)}})
			entry["tool_calls"] = calls
		}
		if m.Role == rewrite.Result {
			entry["tool_name"] = m.answers.Name
		}
		history = append(history, entry)
	}
	body := chatBody(p, nil)
	body["messages"], body["stream"] = history, false
	if p.Window > 0 {
		body["options"] = object{"num_ctx": p.Window}
	}
	return body
}

func responsesBody(p Prompt, messages []message) object {
	tools := functions(p.Tools, "parameters")
	for _, tool := range tools {
		// Responses takes a function as strict unless it says otherwise.
		// https://developers.openai.com/api/docs/guides/migrate-to-responses
		tool["type"], tool["strict"] = "function", tool["strict"] != nil
	}
	var input []object
	for _, m := range messages {
		if m.Role == rewrite.Result {
			input = append(input, object{"type": "function_call_output", "call_id": m.answers.ID, "output": m.Text})
		} else if m.Text != "" {
			input = append(input, object{"type": "message", "role": roleNames[m.Role], "content": m.Text})
		}
		for _, call := range m.Calls {
			input = append(input, object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments})
		}
	}
	body := object{"tools": tools, "input": input, "store": false}
	if p.Reason {
		body["reasoning"], body["include"] = object{"effort": "medium"}, []string{"reasoning.encrypted_content"}
	}
	return body
}

// messagesBody marks the ends of the tools, the system prompt and the conversation
// for the cache, as an application that cares for its bill does.
func messagesBody(p Prompt, messages []message) object {
	system, turns := blockFormat{
		"assistant", "content",
		func(text string) object { return object{"type": "text", "text": text} },
		func(c rewrite.Call) object {
			return object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": json.RawMessage(c.Arguments)}
		},
		func(c rewrite.Call, text string) object {
			return object{"type": "tool_result", "tool_use_id": c.ID, "content": text}
		},
	}.write(messages)

	const maxTokens = 4096 // Messages has no default.
	body := object{"tools": withBreakpoint(functions(p.Tools, "input_schema")), "messages": turns, "max_tokens": maxTokens}
	if len(system) > 0 {
		body["system"] = withBreakpoint(system)
	}
	if len(turns) > 0 {
		withBreakpoint(turns[len(turns)-1]["content"].([]object))
	}
	if p.Reason {
		body["thinking"] = object{"type": "adaptive"}
	}
	return body
}

// withBreakpoint marks the last of some blocks, and returns them.
func withBreakpoint(blocks []object) []object {
	if len(blocks) > 0 {
		blocks[len(blocks)-1]["cache_control"] = object{"type": "ephemeral"}
	}
	return blocks
}

func invokeBody(p Prompt, messages []message) object {
	body := messagesBody(p, messages)
	body["anthropic_version"] = "bedrock-2023-05-31"
	return body
}

// converseBody has no cache point, which Bedrock refuses for a model that has no cache.
func converseBody(p Prompt, messages []message) object {
	text := func(text string) object { return object{"text": text} }
	system, turns := blockFormat{
		"assistant", "content", text,
		func(c rewrite.Call) object {
			return object{"toolUse": object{"toolUseId": c.ID, "name": c.Name, "input": json.RawMessage(c.Arguments)}}
		},
		func(c rewrite.Call, result string) object {
			return object{"toolResult": object{"toolUseId": c.ID, "content": []object{text(result)}}}
		},
	}.write(messages)

	tools := functions(p.Tools, "inputSchema")
	for i, tool := range tools {
		tool["description"], tool["inputSchema"] = cmp.Or(p.Tools[i].Description, p.Tools[i].Name), object{"json": tool["inputSchema"]}
		tools[i] = object{"toolSpec": tool}
	}
	body := object{"toolConfig": object{"tools": tools}, "messages": turns}
	if len(system) > 0 {
		body["system"] = system
	}
	return body
}

func geminiBody(p Prompt, messages []message) object {
	system, turns := blockFormat{
		"model", "parts",
		func(text string) object { return object{"text": text} },
		func(c rewrite.Call) object {
			// Gemini takes these words for the signature of a call that it has not made itself:
			// https://ai.google.dev/gemini-api/docs/thought-signatures.
			return object{"functionCall": object{"name": c.Name, "args": json.RawMessage(c.Arguments)}, "thoughtSignature": "skip_thought_signature_validator"}
		},
		func(c rewrite.Call, text string) object {
			return object{"functionResponse": object{"name": c.Name, "response": object{"output": text}}}
		},
	}.write(messages)

	tools := functions(p.Tools, "parametersJsonSchema")
	for _, tool := range tools {
		delete(tool, "strict")
	}
	body := object{"tools": []object{{"functionDeclarations": tools}}, "contents": turns}
	if len(system) > 0 {
		body["systemInstruction"] = object{"parts": system}
	}
	return body
}
