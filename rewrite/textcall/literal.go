package textcall

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// literal rewrites as JSON a value in Python's notation or in Gemma's. Gemma's
// has bare keys, and its strings stand between two tokens, without escapes.
type literal struct {
	*reader
	quote string // It is Gemma's token, and empty for Python.
	json  []byte
}

// gemmaCall returns the reader of "call:name{key:value}".
func gemmaCall(quote, closer string) func(*reader) bool {
	return func(r *reader) bool {
		if !r.accept("call:") {
			return false
		}
		name := r.toolName()
		l := literal{reader: r, quote: quote}
		return r.sees("{") && l.readValue(0) && r.add(writtenCall{name: name, json: string(l.json)}) && r.close(closer)
	}
}

// pythonList returns the reader of "[name(key=value), …]" and the token after it.
func pythonList(closer string) func(*reader) bool {
	return func(r *reader) bool {
		return r.accept("[") && r.list("]", func() bool { return readPythonCall(r, r.toolName()) }) && r.close(closer)
	}
}

// readBarePythonList reads such a list where no token marks it as calls, as Llama 3.2 writes it:
// https://github.com/vllm-project/vllm/blob/main/vllm/tool_parsers/pythonic_tool_parser.py.
// Only the names of declared tools tell it from prose.
func readBarePythonList(r *reader) bool {
	return r.accept("[") && r.list("]", func() bool {
		name := r.name()
		return r.sees("(") && r.tools.Declares(name) && readPythonCall(r, name)
	})
}

func readPythonCall(r *reader, name string) bool {
	l := literal{reader: r}
	readArgument := func() bool {
		l.json = gjson.AppendJSONString(l.json, r.name())
		return l.readMemberValue("=", 1)
	}
	return r.accept("(") && l.readItems("{}", ")", readArgument) && r.add(writtenCall{name: name, json: string(l.json)})
}

func (l *literal) readValue(depth int) bool {
	switch {
	case depth > maxDepth:
		return false
	case l.accept("["):
		return l.readItems("[]", "]", func() bool { return l.readValue(depth + 1) })
	case l.accept("{"):
		return l.readItems("{}", "}", func() bool { return l.readKey() && l.readMemberValue(":", depth+1) })
	case l.seesString():
		return l.readString()
	}
	word := l.word(`,)]}[{<"`)
	if constant, ok := pythonConstants[word]; ok {
		word = constant
	}
	l.json = append(l.json, word...)
	return gjson.Valid(word)
}

// readItems reads items up to closer, and writes them between the two brackets.
func (l *literal) readItems(brackets, closer string, readItem func() bool) bool {
	l.json = append(l.json, brackets[0])
	start := len(l.json)
	ok := l.list(closer, func() bool {
		if len(l.json) > start {
			l.json = append(l.json, ',')
		}
		return readItem()
	})
	l.json = append(l.json, brackets[1])
	return ok
}

func (l *literal) readKey() bool {
	if l.seesString() {
		return l.readString()
	}
	key := l.word(`:,{}<"`)
	l.json = gjson.AppendJSONString(l.json, key)
	return l.quote != "" && key != ""
}

func (l *literal) readMemberValue(separator string, depth int) bool {
	l.json = append(l.json, ':')
	return l.accept(separator) && l.readValue(depth)
}

func (l *literal) seesString() bool {
	if l.quote != "" {
		return l.sees(l.quote)
	}
	return l.sees(`"`) || l.sees("'")
}

func (l *literal) readString() bool {
	var text string
	var ok bool
	if l.quote != "" {
		l.accept(l.quote)
		text, ok = l.until(l.quote)
	} else {
		text, ok = l.pythonString()
	}
	l.json = gjson.AppendJSONString(l.json, text)
	return ok
}

// pythonString reads the string at whose opening quote the reader stands.
func (r *reader) pythonString() (text string, ok bool) {
	quote, start := r.text[r.at], r.at+1
	for r.at++; r.at < len(r.text); r.at++ {
		switch r.text[r.at] {
		case '\\':
			r.at++
		case quote:
			r.at++
			return unescapePython(r.text[start : r.at-1])
		}
	}
	r.at, r.reachedEnd = len(r.text), true
	return "", false
}

// unescapePython follows https://docs.python.org/3/reference/lexical_analysis.html#escape-sequences.
// It refuses the rare escapes that Go lacks.
func unescapePython(text string) (string, bool) {
	var b strings.Builder
	for {
		plain, escape, found := strings.Cut(text, `\`)
		b.WriteString(plain)
		switch {
		case !found:
			return b.String(), true
		case escape[0] == '\'' || escape[0] == '"':
			b.WriteByte(escape[0])
			text = escape[1:]
		case strings.IndexByte("\\abfnrtvxuUN01234567\n", escape[0]) < 0:
			b.WriteByte('\\')
			text = escape
		default:
			char, _, rest, err := strconv.UnquoteChar(text[len(plain):], 0)
			if err != nil {
				return "", false
			}
			b.WriteRune(char)
			text = rest
		}
	}
}
