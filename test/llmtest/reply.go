package llmtest

import (
	"encoding/json"
	"fmt"
)

type object = map[string]any

const outputTokens = 20

// reply is a turn on its way to the client.
type reply struct {
	Behaviour
	Turn
	prompt                *prompt
	serial, input, cached int
}

func (r reply) body(route string) object {
	body := map[string]func() object{
		chat: r.chat, responses: r.responses, messages: r.messages, gemini: r.gemini, converse: r.converse, invoke: r.messages, ollama: r.ollama,
	}[route]()
	body["id"] = r.id("reply")
	if r.prompt.lost {
		body["input_transformations"] = []object{{"type": "reasoning", "action": "removed", "reason": "prefix_mismatch"}}
	}
	if r.OmitsUsage {
		delete(body, "usage")
	}
	return body
}

func (r reply) id(kind string) string { return fmt.Sprint(kind, "_", r.serial) }

func (r reply) chat() object {
	message := object{"role": "assistant", "content": r.Text}
	finish := "stop"
	if r.Tool != "" {
		finish = "tool_calls"
		message[finish] = []object{{"id": r.id("call"), "type": "function", "function": object{"name": r.Tool, "arguments": r.Arguments}}}
	}
	usage := object{"prompt_tokens": r.input, "completion_tokens": outputTokens}
	if r.ReportsCache {
		usage["prompt_tokens_details"] = object{"cached_tokens": r.cached}
	}
	choices := []object{{"index": 0, "message": message, "finish_reason": finish}}
	return object{"choices": choices, "usage": usage, "system_fingerprint": r.Fingerprint}
}

func (r reply) responses() object {
	var output []object
	if r.prompt.reasons {
		output = append(output, object{"type": "reasoning", "id": r.id("rs"), "summary": []object{}, "encrypted_content": sign(r.prompt.blocks)})
	}
	if r.Tool != "" {
		output = append(output, object{"type": "function_call", "id": r.id("fc"), "call_id": r.id("call"), "name": r.Tool, "arguments": r.Arguments})
	} else {
		output = append(output, object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": r.Text}}})
	}
	usage := object{"input_tokens": r.input, "output_tokens": outputTokens}
	if r.ReportsCache {
		usage["input_tokens_details"] = object{"cached_tokens": r.cached}
	}
	return object{"object": "response", "status": "completed", "output": output, "usage": usage}
}

func (r reply) messages() object {
	var content []object
	if r.prompt.reasons {
		content = append(content, object{"type": "thinking", "thinking": "Let me think.", "signature": sign(r.prompt.blocks)})
	}
	stop := "end_turn"
	if r.Tool != "" {
		stop = "tool_use"
		content = append(content, object{"type": stop, "id": r.id("toolu"), "name": r.Tool, "input": json.RawMessage(r.Arguments)})
	} else {
		content = append(content, object{"type": "text", "text": r.Text})
	}
	usage := object{"input_tokens": r.input, "output_tokens": outputTokens}
	if r.ReportsCache {
		usage["input_tokens"], usage["cache_read_input_tokens"] = r.input-r.cached, r.cached
	}
	return object{"type": "message", "role": "assistant", "content": content, "stop_reason": stop, "usage": usage}
}

func (r reply) gemini() object {
	part := object{"text": r.Text}
	if r.Tool != "" {
		part = object{"functionCall": object{"name": r.Tool, "args": json.RawMessage(r.Arguments)}}
	}
	candidates := []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}}
	return object{"candidates": candidates, "usageMetadata": object{"promptTokenCount": r.input, "candidatesTokenCount": outputTokens}}
}

func (r reply) converse() object {
	block, stop := object{"text": r.Text}, "end_turn"
	if r.Tool != "" {
		block, stop = object{"toolUse": object{"toolUseId": r.id("tooluse"), "name": r.Tool, "input": json.RawMessage(r.Arguments)}}, "tool_use"
	}
	output := object{"message": object{"role": "assistant", "content": []object{block}}}
	return object{"output": output, "stopReason": stop, "usage": object{"inputTokens": r.input, "outputTokens": outputTokens}}
}

func (r reply) ollama() object {
	message := object{"role": "assistant", "content": r.Text}
	if r.Tool != "" {
		message["tool_calls"] = []object{{"function": object{"name": r.Tool, "arguments": json.RawMessage(r.Arguments)}}}
	}
	return object{"message": message, "done": true, "prompt_eval_count": r.input, "eval_count": outputTokens}
}
