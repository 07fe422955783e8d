package guard

import (
	"strings"

	"toolsift/internal/guard/schema/jsontree"
)

var pythonWords = strings.NewReplacer("True", "true", "False", "false", "None", "null")

// fromPython rewrites a list or a dict as Python prints it, with single quotes,
// True, False and None, as JSON. It refuses escapes that JSON lacks, and
// anything else that does not give exactly one JSON container.
func fromPython(text string, maxDepth int) (string, bool) {
	var b strings.Builder
	for rest := strings.TrimSpace(text); rest != ""; {
		quote := strings.IndexAny(rest, `'"`)
		if quote < 0 {
			b.WriteString(pythonWords.Replace(rest))
			break
		}
		b.WriteString(pythonWords.Replace(rest[:quote]))
		length, ok := writePythonString(&b, rest[quote:])
		if !ok {
			return "", false
		}
		rest = rest[quote+length:]
	}
	root, err := jsontree.Parse(b.String(), maxDepth)
	return b.String(), err == nil && !root.IsScalar()
}

// writePythonString writes the string that text starts with as JSON, and returns
// how long it was.
func writePythonString(b *strings.Builder, text string) (length int, ok bool) {
	b.WriteByte('"')
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == text[0]:
			b.WriteByte('"')
			return i + 1, true
		case text[i] == '"':
			b.WriteString(`\"`)
		case text[i] != '\\':
			b.WriteByte(text[i])
		case i+1 == len(text) || text[i+1] == '/':
			return 0, false // Python keeps the backslash of \/, and JSON drops it.
		case text[i+1] == '\'':
			b.WriteByte('\'')
			i++
		default:
			b.WriteString(text[i : i+2])
			i++
		}
	}
	return 0, false
}
