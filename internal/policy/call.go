package policy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"toolsift/internal/guard"
	"toolsift/internal/guard/schema/jsontree"
)

// Call is a tool call in no particular wire format.
type Call struct {
	Name      string
	Arguments string
	FreeText  bool // Arguments is text, in which every byte counts.
}

// Same reports whether other does what c does. Key order, spacing, escapes and the
// spelling of a number do not count; any difference in value does.
func (c Call) Same(other Call) bool {
	a, b := c.Arguments, other.Arguments
	if !c.FreeText {
		a, _ = canonical(a)
		b, _ = canonical(b)
	}
	return c.Name == other.Name && a == b
}

// canonical returns the one spelling of arguments. Free text, and JSON that
// parsers read in different ways, has no other than its own.
func canonical(arguments string) (text string, isJSON bool) {
	text, err := guard.Canonical(cmp.Or(arguments, "{}"))
	if err != nil || strings.ContainsRune(text, unicode.ReplacementChar) { // which any broken escape becomes
		return arguments, false
	}
	return text, true
}

const (
	indent = "  "
	// deepestLine bounds the indentation. A value that nests further is shown as JSON.
	deepestLine = 8
)

// showCalls returns lines for a person to read, from which readCalls gets the calls back:
//
//	transfer_money
//	  amount: 40
//	  payees:
//	    - Ann
func showCalls(calls []Call) string {
	var b strings.Builder
	for _, call := range calls {
		b.WriteString(showLabel(call.Name))
		if text, isJSON := canonical(call.Arguments); call.FreeText || !isJSON || text[0] != '{' {
			b.WriteString(": " + showText(call.Arguments) + "\n")
			continue
		}
		b.WriteString("\n")
		showMembers(&b, gjson.Parse(call.Arguments), 1)
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func showMembers(b *strings.Builder, container gjson.Result, depth int) {
	for key, value := range container.ForEach {
		b.WriteString(strings.Repeat(indent, depth))
		if container.IsArray() {
			b.WriteString("-")
		} else {
			b.WriteString(showLabel(key.Str) + ":")
		}
		switch {
		case value.Type == gjson.String:
			b.WriteString(" " + showText(value.Str) + "\n")
		case value.Type == gjson.JSON && depth < deepestLine && strings.TrimSpace(value.Raw[1:len(value.Raw)-1]) != "":
			b.WriteString("\n")
			showMembers(b, value, depth+1)
		default:
			var compact bytes.Buffer
			_ = json.Compact(&compact, []byte(value.Raw)) // It is a part of valid JSON.
			b.WriteString(" " + reveal(compact.String()) + "\n")
		}
	}
}

// showText quotes a text only if it could be taken for another value, or would not be seen whole.
func showText(text string) string {
	if text == "" || text[0] == '"' || strings.TrimSpace(text) != text || json.Valid([]byte(text)) || reveal(text) != text {
		return reveal(jsontree.Encode(text))
	}
	return text
}

func showLabel(name string) string {
	if strings.Contains(name, ":") || strings.HasPrefix(name, "-") {
		return reveal(jsontree.Encode(name))
	}
	return showText(name)
}

// reveal escapes the characters that a reader would not see, or that could end a
// code block or open a tag. In compact JSON all of them stand inside strings.
func reveal(line string) string {
	var b strings.Builder
	for _, r := range line {
		if unicode.IsPrint(r) && !strings.ContainsRune("`<\u2800", r) &&
			!unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

// readCalls is the reverse of showCalls. It makes something of any text, so only
// showing its calls again proves that they are the ones in the text.
func readCalls(text string) []Call {
	var calls []Call
	for lines := strings.Split(text, "\n"); len(lines) > 0; {
		name, value := cutLabel(lines[0])
		call := Call{Name: name}
		if value == "" {
			call.Arguments, lines = readMembers(lines[1:], 1)
		} else {
			call.Arguments, call.FreeText, lines = gjson.Parse(readValue(value)).Str, true, lines[1:]
		}
		calls = append(calls, call)
	}
	return calls
}

// readMembers returns the JSON of the lines that are indented to depth, and the lines after them.
func readMembers(lines []string, depth int) (container string, rest []string) {
	margin := strings.Repeat(indent, depth)
	isArray := len(lines) > 0 && strings.HasPrefix(lines[0], margin+"-")
	var members []string
	for depth <= deepestLine && len(lines) > 0 && strings.HasPrefix(lines[0], margin) {
		line := lines[0][len(margin):]
		key, value := "", strings.TrimPrefix(strings.TrimPrefix(line, "-"), " ")
		if !isArray {
			key, value = cutLabel(line)
			key = jsontree.Encode(key) + ":"
		}
		if lines = lines[1:]; value == "" {
			value, lines = readMembers(lines, depth+1)
		}
		members = append(members, key+readValue(value))
	}
	if isArray {
		return "[" + strings.Join(members, ",") + "]", lines
	}
	return "{" + strings.Join(members, ",") + "}", lines
}

// cutLabel returns the name that a line starts with, and the value after it.
func cutLabel(line string) (name, value string) {
	name, value, _ = strings.Cut(line, ":")
	if strings.HasPrefix(line, `"`) {
		quoted := gjson.Parse(line)
		name, value = quoted.Str, strings.TrimPrefix(line[len(quoted.Raw):], ":")
	}
	return name, strings.TrimPrefix(value, " ")
}

// readValue returns the JSON of a value as it is shown.
func readValue(shown string) string {
	if json.Valid([]byte(shown)) {
		return shown
	}
	return jsontree.Encode(shown)
}
