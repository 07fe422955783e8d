package guard

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"toolsift/internal/guard/schema"
	"toolsift/internal/guard/schema/jsontree"
)

// reading is something that a value of the wrong type may stand for.
type reading struct {
	json    string
	mend    Mend
	isGuess bool
}

// onlyReading returns what a scalar stands for, given what the schema wants, if
// there is exactly one such value.
func (m *mender) onlyReading(v *jsontree.Value, want *schema.Want) (reading, bool) {
	if !v.IsScalar() || v.Kind == jsontree.Null {
		return reading{}, false
	}
	readings := spelledLike(v.Text, want.Choices)
	wantsString := slices.Contains(want.Types, "string")
	switch {
	case v.Kind == jsontree.Number && wantsString && m.conversation.spellsOnlyAs(v.Text):
		readings = append(readings, reading{json: jsontree.Encode(v.Text), mend: MendString})
	case v.Kind == jsontree.String && !wantsString:
		if r, ok := m.unquote(v.Text, want.Types); ok {
			readings = append(readings, r)
		}
		if want.StringItems && isOneItem(v.Text) {
			readings = append(readings, reading{json: "[" + m.text[v.Start:v.End] + "]", mend: MendList, isGuess: isQuantifier(v.Text)})
		}
	}
	if len(readings) != 1 {
		return reading{}, false
	}
	return readings[0], true
}

// spelledLike returns the distinct choices that read as text, but for case and quotes.
func spelledLike(text string, choices []any) []reading {
	var found []reading
	for _, choice := range choices {
		var spelling string
		switch choice := choice.(type) {
		case string:
			spelling = choice
		case json.Number:
			spelling = string(choice)
		case bool:
			spelling = strconv.FormatBool(choice)
		default:
			continue
		}
		if strings.EqualFold(spelling, text) {
			found = append(found, reading{json: jsontree.Encode(choice), mend: MendEnum, isGuess: !meansSame(text, spelling)})
		}
	}
	slices.SortFunc(found, func(a, b reading) int { return strings.Compare(a.json, b.json) })
	return slices.Compact(found)
}

// unquote reads a string's content as JSON, or as a Python literal, of one of the types.
func (m *mender) unquote(text string, types []string) (reading, bool) {
	r := reading{json: strings.TrimSpace(text), mend: MendQuoted}
	if strings.EqualFold(r.json, "true") || strings.EqualFold(r.json, "false") {
		r.json = strings.ToLower(r.json)
	}
	inner, err := jsontree.Parse(r.json, m.maxDepth)
	if err != nil {
		converted, ok := fromPython(r.json, m.maxDepth)
		wanted := ok && (converted[0] == '[' && slices.Contains(types, "array") || converted[0] == '{' && slices.Contains(types, "object"))
		return reading{json: converted, mend: MendPython}, wanted
	}
	if inner.Kind != jsontree.Null && slices.Contains(types, inner.Kind.String()) {
		return r, true
	}
	if inner.Kind == jsontree.Number && slices.Contains(types, "integer") {
		// JSON Schema takes 250.0 for an integer, but Go's and Rust's decoders do not.
		r.json = jsontree.CanonicalNumber(r.json)
		return r, true
	}
	return reading{}, false
}

// isOneItem reports whether a string can be neither several items of a list nor
// a way to say that there are none. A space may part items, as in "ls -l".
func isOneItem(text string) bool {
	const separators = `,;|+&[](){}'"，；、｜`
	meansNone := slices.Contains([]string{"", "null", "none", "nil", "undefined", "n/a"}, strings.ToLower(text))
	return !meansNone && !strings.ContainsAny(text, separators) && !strings.ContainsFunc(text, unicode.IsSpace)
}

// isQuantifier reports whether a string may say how many items are meant, and not be one.
func isQuantifier(text string) bool {
	return slices.Contains(strings.Fields("* all any every everything empty nothing true false 全部 所有 无 空"), strings.ToLower(text))
}
