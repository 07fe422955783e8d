package textcall

import (
	"slices"
	"strings"
)

// family is one kind of markup. read starts after the opener.
type family struct {
	opener string
	read   func(*reader) bool
}

var families = []family{
	{"<tool_call>", readToolCallTag},
	{"<function=", readBareFunctionTag},
	{"<｜tool▁calls▁begin｜>", readDeepSeek},
	{"<|tool_calls_section_begin|>", readKimi},
	{"[TOOL_CALLS]", readMistral},
	{"<|python_tag|>", readLlama},
	{"<|start|>assistant", readHarmony},
	{"<|channel|>", readHarmony},

	// DeepSeek V3.2 and V4, and the same without its special token:
	// https://github.com/sgl-project/sglang/blob/main/python/sglang/srt/function_call/deepseekv32_detector.py.
	{"<｜DSML｜function_calls>", invocations("｜DSML｜", "</｜DSML｜function_calls>")},
	{"<｜DSML｜tool_calls>", invocations("｜DSML｜", "</｜DSML｜tool_calls>")},
	{"<function_calls>", invocations("", "</function_calls>")},
	// The same, with the outer tag lost.
	{"<｜DSML｜invoke", bareInvocation("｜DSML｜")},
	{"<invoke", bareInvocation("")},
	{"<|open|>tools<|sep|>", readKimiSections},
	{miniMaxToken + "<tool_call>", readMiniMaxCalls},
	// MiniMax M2: https://github.com/vllm-project/vllm/blob/main/vllm/tool_parsers/minimax_m2_tool_parser.py.
	{"<minimax:tool_call>", invocations("", "</minimax:tool_call>")},
	// Gemma 4: https://ai.google.dev/gemma/docs/core/prompt-formatting-gemma4.
	{"<|tool_call>", gemmaCall(`<|"|>`, "<tool_call|>")},
	// FunctionGemma: https://github.com/vllm-project/vllm/blob/main/vllm/tool_parsers/functiongemma_tool_parser.py.
	{"<start_function_call>", gemmaCall("<escape>", "<end_function_call>")},
	// Granite 3.0: https://github.com/vllm-project/vllm/blob/main/vllm/tool_parsers/granite_tool_parser.py.
	{"<|tool_call|>", readJSONCalls},
	// Granite 20B: https://github.com/vllm-project/vllm/blob/main/vllm/tool_parsers/granite_20b_fc_tool_parser.py.
	{"<function_call>", readJSONCalls},
	// Llama 4: https://github.com/vllm-project/vllm/blob/main/vllm/tool_parsers/llama4_pythonic_tool_parser.py.
	{"<|python_start|>", pythonList("<|python_end|>")},
	// LFM2: https://github.com/sgl-project/sglang/blob/main/python/sglang/srt/function_call/lfm2_detector.py.
	{"<|tool_call_start|>", pythonList("<|tool_call_end|>")},
}

// endTokens end a model's turn. A server that shows special tokens leaves them after the calls.
var endTokens = []string{
	"<|im_end|>", "<|eom_id|>", "<|eot_id|>", "<|eom|>", "<|eot|>", "</s>", "<｜end▁of▁sentence｜>",
	"<|end_of_text|>", "<|observation|>", "<|tool_response>", "<start_function_response>",
	"<|close|>message<|sep|>", "<|end_of_msg|>", "[e~[",
}

// mayOpen reports whether text starts with an opener, or could once it is longer.
func mayOpen(text string) bool {
	return slices.ContainsFunc(families, func(f family) bool {
		length := min(len(text), len(f.opener))
		return text[:length] == f.opener[:length]
	})
}

// readToolCallTag reads the families that share <tool_call>. Hermes, Qwen and
// Granite 4 put a JSON object in it, and Granite 3.1 a list of them:
// https://github.com/vllm-project/vllm/blob/main/vllm/tool_parsers/hermes_tool_parser.py.
func readToolCallTag(r *reader) bool {
	if r.sees("{") || r.sees("[") {
		return readJSONCalls(r) && r.close("</tool_call>")
	}
	if r.sees("<invoke") {
		return invocations("", "</tool_call>")(r)
	}
	if !r.sees("<function=") {
		return readGLM(r)
	}
	for r.accept("<function=") {
		if !readFunctionTag(r) {
			return false
		}
	}
	return r.close("</tool_call>")
}

// readBareFunctionTag allows for Qwen3-Coder, which may leave out <tool_call> and still close it.
func readBareFunctionTag(r *reader) bool {
	if !readFunctionTag(r) {
		return false
	}
	r.accept("</tool_call>")
	return true
}

// readFunctionTag reads what follows "<function=". Llama 3.1 puts JSON in the tag
// (https://github.com/meta-llama/llama-models/blob/main/models/llama3_1/prompt_format.md),
// and Qwen3-Coder a tag for each parameter, with the value on lines of its own:
// https://github.com/vllm-project/vllm/blob/main/vllm/tool_parsers/qwen3coder_tool_parser.py.
func readFunctionTag(r *reader) bool {
	call := writtenCall{name: r.toolName()}
	if !r.accept(">") {
		return false
	}
	if r.sees("{") {
		return r.addWithJSON(call.name) && r.close("</function>")
	}
	for r.accept("<parameter=") {
		key, ok := r.key(">")
		if !ok {
			return false
		}
		value, ok := r.value("<parameter=", "</parameter>")
		if !ok {
			return false
		}
		value = strings.TrimSuffix(strings.TrimPrefix(value, "\n"), "\n")
		call.parameters = append(call.parameters, parameter{key: key, text: value})
	}
	return r.accept("</function>") && r.add(call)
}

// readGLM reads a name, and then pairs of <arg_key> and <arg_value>:
// https://github.com/vllm-project/vllm/blob/main/vllm/tool_parsers/glm4_moe_tool_parser.py.
func readGLM(r *reader) bool {
	call := writtenCall{name: r.toolName()}
	for r.accept("<arg_key>") {
		r.hasParameter = true
		key, ok := r.key("</arg_key>")
		if !ok || !r.accept("<arg_value>") {
			return false
		}
		value, ok := r.value("<arg_key>", "</arg_value>")
		if !ok {
			return false
		}
		call.parameters = append(call.parameters, parameter{key: key, text: value})
	}
	// One word between the tags could be a placeholder in an explanation.
	return r.accept("</tool_call>") && (len(call.parameters) > 0 || r.tools.Declares(call.name)) && r.add(call)
}

// value reads a parameter's text and its closing tag. If the text holds the tag
// that opens a parameter, a closing tag may be missing, and so it is refused.
func (r *reader) value(opener, closer string) (text string, ok bool) {
	text, ok = r.until(closer)
	return text, ok && !strings.Contains(text, opener)
}

// invocations returns the reader of a row of <invoke name="…"> tags, whose
// tag names start with prefix.
func invocations(prefix, closer string) func(*reader) bool {
	return func(r *reader) bool {
		for r.accept("<" + prefix + "invoke") {
			if !readInvocation(r, prefix) {
				return false
			}
		}
		return r.close(closer)
	}
}

// bareInvocation returns the reader of one such tag, after which the outer tag may still be closed.
func bareInvocation(prefix string) func(*reader) bool {
	return func(r *reader) bool {
		if !readInvocation(r, prefix) {
			return false
		}
		r.accept("</"+prefix+"function_calls>", "</"+prefix+"tool_calls>", "</minimax:tool_call>", "</tool_call>")
		return true
	}
}

func readInvocation(r *reader, prefix string) bool {
	name, ok := r.attribute("name")
	r.begin(name)
	if !ok || !r.accept(">") {
		return false
	}
	end := "</" + prefix + "invoke>"
	if r.sees("{") {
		return r.addWithJSON(name) && r.accept(end)
	}
	call := writtenCall{name: name}
	for opener := "<" + prefix + "parameter"; r.accept(opener); {
		var p parameter
		if p.key, ok = r.attribute("name"); !ok {
			return false
		}
		if r.accept(`string="true"`) {
			p.form = stringForm
		} else if r.accept(`string="false"`) {
			p.form = jsonForm
		}
		if !r.accept(">") {
			return false
		}
		if p.text, ok = r.value(opener+" name=", "</"+prefix+"parameter>"); !ok {
			return false
		}
		call.parameters = append(call.parameters, p)
	}
	return r.accept(end) && r.add(call)
}

// readDeepSeek reads "name<sep>{…}" of V3.1, and "function<sep>name" with fenced JSON of V3 and R1:
// https://github.com/vllm-project/vllm/blob/main/vllm/tool_parsers/deepseekv31_tool_parser.py,
// https://github.com/vllm-project/vllm/blob/main/vllm/tool_parsers/deepseekv3_tool_parser.py.
func readDeepSeek(r *reader) bool {
	for r.accept("<｜tool▁call▁begin｜>") {
		name := r.toolName()
		if !r.accept("<｜tool▁sep｜>") {
			return false
		}
		if name == "function" && !r.sees("{") {
			name = r.toolName()
		}
		fenced := r.accept("```json")
		if !r.addWithJSON(name) || fenced && !r.accept("```") || !r.accept("<｜tool▁call▁end｜>") {
			return false
		}
	}
	return r.close("<｜tool▁calls▁end｜>")
}

// readKimi reads calls whose name is inside an id, as in functions.put:0:
// https://github.com/vllm-project/vllm/blob/main/vllm/tool_parsers/kimi_k2_tool_parser.py.
func readKimi(r *reader) bool {
	for r.accept("<|tool_call_begin|>") {
		name := strings.TrimPrefix(r.name(), "functions.")
		if stem, numbered := strings.CutSuffix(strings.TrimRight(name, "0123456789"), ":"); numbered {
			name = stem
		}
		r.begin(name)
		if !r.accept("<|tool_call_argument_begin|>") || !r.addWithJSON(name) || !r.accept("<|tool_call_end|>") {
			return false
		}
	}
	return r.close("<|tool_calls_section_end|>")
}

// readMistral reads a JSON list of calls or, since version 11 of the tokenizer, one name and its arguments:
// https://github.com/vllm-project/vllm/blob/main/vllm/tool_parsers/mistral_tool_parser.py.
func readMistral(r *reader) bool {
	if r.sees("[") || r.sees("{") {
		return readJSONCalls(r)
	}
	name := r.toolName()
	if r.accept("[CALL_ID]") {
		r.name()
	}
	r.accept("[ARGS]")
	return r.addWithJSON(name)
}

// readLlama reads JSON calls that are separated by semicolons, or a Python list of calls:
// https://github.com/sgl-project/sglang/blob/main/python/sglang/srt/function_call/llama32_detector.py.
// Anything else after the tag is code for an interpreter.
func readLlama(r *reader) bool {
	if !r.sees("{") {
		return readBarePythonList(r)
	}
	for r.sees("{") {
		if !readJSONCalls(r) {
			return false
		}
		r.accept(";")
	}
	return true
}

// readHarmony reads a message of gpt-oss that is addressed to a function. The
// recipient may come before or after the channel:
// https://github.com/sgl-project/sglang/blob/main/python/sglang/srt/function_call/gpt_oss_detector.py.
func readHarmony(r *reader) bool {
	name := ""
	for !r.accept("<|message|>") {
		if name == "" && r.accept("to=functions.") {
			name = r.toolName()
		} else if !r.accept("<|channel|>", "commentary", "analysis", "<|constrain|>", "json", "code") {
			return false
		}
	}
	return name != "" && r.addWithJSON(name) && r.close("<|call|>")
}
