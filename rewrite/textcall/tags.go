package textcall

import (
	"html"
	"strings"

	"github.com/tidwall/gjson"
)

// readKimiSections reads the calls of Kimi K3, whose tags are made of three tokens:
// https://github.com/sgl-project/sglang/blob/main/python/sglang/srt/function_call/kimik3_detector.py.
func readKimiSections(r *reader) bool {
	for r.accept("<|open|>call") {
		name, ok := r.attribute("tool")
		call := writtenCall{name: html.UnescapeString(name)}
		r.begin(call.name)
		r.attribute("index")
		if !ok || !r.accept("<|sep|>") || !readKimiArguments(r, &call) || !r.accept("<|close|>call<|sep|>") || !r.add(call) {
			return false
		}
	}
	return r.close("<|close|>tools<|sep|>")
}

// readKimiArguments reads a tag for each argument, or one for all of them as JSON.
func readKimiArguments(r *reader, call *writtenCall) (ok bool) {
	if r.accept("<|open|>json") {
		r.attribute("type")
		if !r.accept("<|sep|>") {
			return false
		}
		call.json, ok = r.until("<|close|>json<|sep|>")
		return ok
	}
	for r.accept("<|open|>argument") {
		key, ok := r.attribute("key")
		p := parameter{key: html.UnescapeString(key)}
		if kind, typed := r.attribute("type"); kind == "string" {
			p.form = stringForm
		} else if typed {
			p.form = jsonForm
		}
		if !ok || !r.accept("<|sep|>") {
			return false
		}
		if p.text, ok = r.value("<|open|>", "<|close|>argument<|sep|>"); !ok {
			return false
		}
		call.parameters = append(call.parameters, p)
	}
	return true
}

// miniMaxToken stands before each tag of MiniMax M3.
const miniMaxToken = "]<]minimax[>["

// readMiniMaxCalls reads <invoke> tags in which each parameter is a tag of its own name.
func readMiniMaxCalls(r *reader) bool {
	for r.accept(miniMaxToken + "<invoke") {
		name, ok := r.attribute("name")
		r.begin(name)
		if !ok || !r.accept(">") {
			return false
		}
		parameters, ok := readMiniMaxElements(r, "invoke", 0)
		if !ok || !r.add(writtenCall{name: name, parameters: parameters}) {
			return false
		}
	}
	return r.close(miniMaxToken + "</tool_call>")
}

// readMiniMaxElements reads the tags inside parent, and the tag that closes it.
func readMiniMaxElements(r *reader, parent string, depth int) (elements []parameter, ok bool) {
	// Each level writes out all that it holds, so few are allowed.
	const deepest = 16
	for !r.accept(miniMaxToken + "</" + parent + ">") {
		if depth > deepest || !r.accept(miniMaxToken+"<") {
			return nil, false
		}
		var p parameter
		if p.key, ok = r.key(">"); !ok || strings.HasPrefix(p.key, "/") {
			return nil, false
		}
		if p.text, ok = r.until(miniMaxToken); !ok {
			return nil, false
		}
		if !r.accept("</" + p.key + ">") {
			if strings.Trim(p.text, space) != "" {
				return nil, false
			}
			r.at = strings.LastIndex(r.text[:r.at], miniMaxToken)
			children, ok := readMiniMaxElements(r, p.key, depth+1)
			if !ok {
				return nil, false
			}
			p.text, p.form = nestedJSON(children), jsonForm
		}
		elements = append(elements, p)
	}
	return elements, true
}

// nestedJSON returns a list of <item> tags, or an object of other tags. The markup does
// not give the types of their values, which therefore stay strings for the guard to mend.
func nestedJSON(elements []parameter) string {
	isList := true
	for _, p := range elements {
		isList = isList && p.key == "item"
	}
	members := make([]string, len(elements))
	for i, p := range elements {
		members[i] = p.text
		if p.form != jsonForm {
			members[i] = string(gjson.AppendJSONString(nil, p.text))
		}
		if !isList {
			members[i] = string(gjson.AppendJSONString(nil, p.key)) + ":" + members[i]
		}
	}
	if isList {
		return "[" + strings.Join(members, ",") + "]"
	}
	return "{" + strings.Join(members, ",") + "}"
}
