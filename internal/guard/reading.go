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
	json string
	mend Mend
}

// onlyReading returns what a scalar stands for, given what the schema wants, if
// there is exactly one such value.
func (m *mender) onlyReading(v *jsontree.Value, want *schema.Want) (reading, bool) {
	if !v.IsScalar() || v.Kind == jsontree.Null {
		return reading{}, false
	}
	var readings []reading
	for _, choice := range spelledLike(v.Text, want.Choices) {
		readings = append(readings, reading{choice, MendEnum})
	}
	wantsString := slices.Contains(want.Types, "string")
	switch {
	case v.Kind == jsontree.Number && wantsString && m.conversation.spellsOnlyAs(v.Text):
		readings = append(readings, reading{jsontree.Encode(v.Text), MendString})
	case v.Kind == jsontree.String && !wantsString:
		if r, ok := m.unquote(v.Text, want.Types); ok {
			readings = append(readings, r)
		}
		if want.StringItems && isOneItem(v.Text) {
			readings = append(readings, reading{"[" + m.text[v.Start:v.End] + "]", MendList})
		}
	}
	if len(readings) != 1 {
		return reading{}, false
	}
	return readings[0], true
}

// spelledLike returns the JSON of the distinct choices that read as text, but
// for case and quotes.
func spelledLike(text string, choices []any) []string {
	var found []string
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
			found = append(found, jsontree.Encode(choice))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// unquote reads a string's content as JSON, or as a Python literal, of one of the types.
func (m *mender) unquote(text string, types []string) (reading, bool) {
	r := reading{strings.TrimSpace(text), MendQuoted}
	if strings.EqualFold(r.json, "true") || strings.EqualFold(r.json, "false") {
		r.json = strings.ToLower(r.json)
	}
	inner, err := jsontree.Parse(r.json, m.maxDepth)
	if err != nil {
		converted, ok := fromPython(r.json, m.maxDepth)
		wanted := ok && (converted[0] == '[' && slices.Contains(types, "array") || converted[0] == '{' && slices.Contains(types, "object"))
		return reading{converted, MendPython}, wanted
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
