package textcall

import (
	"strings"

	"github.com/tidwall/gjson"
)

// object reads what should be a JSON object. It only matches quotes and
// brackets, so that a malformed call is still a call, and can be mended or
// repaired. A tag outside a string ends an object that lacks a closing bracket.
func (r *reader) object() (text string, closed, ok bool) {
	if !r.sees("{") {
		return "", false, false
	}
	start, depth, inString := r.at, 0, false
	for ; r.at < len(r.text); r.at++ {
		switch c := r.text[r.at]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			r.at++
		case inString:
		case c == '<':
			return r.text[start:r.at], false, true
		case c == '{' || c == '[':
			if depth++; depth > maxDepth {
				return "", false, false
			}
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				r.at++
				return r.text[start:r.at], true, true
			}
		}
	}
	r.at, r.reachedEnd = len(r.text), true
	return "", false, false
}

// addWithJSON reads the arguments of a call whose name has been read.
func (r *reader) addWithJSON(name string) bool {
	arguments, _, ok := r.object()
	return ok && r.add(writtenCall{name: name, json: arguments})
}

// readJSONCalls reads an object such as {"name":"put","arguments":{…}}, or a list of them.
func readJSONCalls(r *reader) bool {
	if r.accept("[") {
		return r.list("]", func() bool { return readJSONCall(r) })
	}
	return readJSONCall(r)
}

func readJSONCall(r *reader) bool {
	object, closed, ok := r.object()
	if !ok {
		return false
	}
	if !closed {
		// Nothing says where the bracket is missing, so the model has to be asked.
		return r.add(writtenCall{name: gjson.Get(object, "name").Str, json: object})
	}
	var call writtenCall
	hasArguments := false
	rest := object // It will lack the arguments, which alone may be malformed.
	for key, value := range gjson.Parse(object).ForEach {
		switch {
		case key.Str == "id" || key.Str == "type":
		case key.Str == "name" && call.name == "":
			call.name = value.Str
		case (key.Str == "arguments" || key.Str == "parameters") && !hasArguments:
			call.json, hasArguments = value.String(), true
			if value.IsObject() {
				rest = strings.Replace(object, value.Raw, "{}", 1)
			}
		default:
			return false
		}
	}
	return gjson.Valid(rest) && r.add(call)
}

// readBareJSON reads calls that are JSON objects with nothing to mark them, as
// Qwen2.5-Coder writes them. Only their keys and the names of declared tools tell
// them from an answer, which is known for one as early as can be.
func readBareJSON(r *reader) bool {
	for r.sees("{") {
		start := r.at
		r.at++
		if r.accept(`"name"`) {
			if name, ok := r.quotedAfter(":"); !ok || !r.tools.Declares(name) {
				return false
			}
		} else if !r.accept(`"arguments"`, `"parameters"`) && (!r.accept(`"type"`) || !r.accept(":") || !r.accept(`"function"`)) {
			return false
		}
		r.at = start
		if !readJSONCall(r) {
			return false
		}
		if call := r.calls[len(r.calls)-1]; call.json == "" || !r.tools.Declares(call.name) {
			return false
		}
		r.accept("</tool_call>")
	}
	return len(r.calls) > 0
}
