// Package rawjson owns edits of JSON text that leave every other byte as it was.
package rawjson

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// maxDepth bounds the nesting of what an upstream sends, because gjson
// validates by recursion.
const maxDepth = 10_000

// Check returns why text is not exactly one well-formed JSON value, or nil.
func Check(text string) error {
	start := skipSpace(text, 0)
	value, _, err := scanValue(text, start, maxDepth)
	if end := skipSpace(text, start+len(value)); err == nil && end < len(text) {
		return unexpected(text, end)
	}
	return err
}

// IsObject reports whether text is exactly one well-formed JSON object.
func IsObject(text string) bool {
	text = strings.Trim(text, " \t\r\n")
	if !strings.HasPrefix(text, "{") || !strings.HasSuffix(text, "}") {
		return false
	}
	end, _, err := skipValue(text, 0, maxDepth)
	return err == nil && end == len(text) && gjson.Valid(text)
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	return string(gjson.AppendJSONString(make([]byte, 0, len(text)+16), text))
}

// Array returns the JSON array of values.
func Array(values []string) string {
	return "[" + strings.Join(values, ",") + "]"
}

// Extend adds values to the end of a JSON array.
func Extend(list string, values ...string) string {
	if len(values) == 0 {
		return list
	}
	open := strings.TrimSuffix(list, "]")
	if strings.TrimSpace(open) != "[" {
		open += ","
	}
	return open + strings.Join(values, ",") + "]"
}

// Prepend adds values to the start of a JSON array.
func Prepend(list string, values ...string) string {
	rest := strings.TrimPrefix(list, "[")
	if len(values) > 0 && strings.TrimSpace(rest) != "]" {
		rest = "," + rest
	}
	return "[" + strings.Join(values, ",") + rest
}

// MapArray replaces each element of a JSON array by what edit returns, and
// leaves it out if that is empty. If no element changes, no byte does.
func MapArray(list string, edit func(element gjson.Result) string) string {
	parsed := gjson.Parse(list)
	if !parsed.IsArray() {
		return list
	}
	var kept []string
	changed := false
	for _, element := range parsed.ForEach {
		edited := edit(element)
		changed = changed || edited != element.Raw
		if edited != "" {
			kept = append(kept, edited)
		}
	}
	if !changed {
		return list
	}
	return Array(kept)
}

// Without returns a JSON array less the elements that unwanted names.
func Without(list string, unwanted func(element string) bool) string {
	return MapArray(list, func(element gjson.Result) string {
		if unwanted(element.Raw) {
			return ""
		}
		return element.Raw
	})
}

// Elements is like value.Array, but has none for a value that is no array.
func Elements(value gjson.Result) []gjson.Result {
	if !value.IsArray() {
		return nil
	}
	return value.Array()
}

// HasElements reports whether list is an array that is not empty.
func HasElements(list gjson.Result) bool {
	return list.IsArray() && list.Raw[skipSpace(list.Raw, 1)] != ']'
}

// Set returns doc with the JSON value at path. A path that does not fit doc
// leaves it as it is.
func Set(doc, path, value string) string {
	edited, err := sjson.SetRaw(doc, path, value)
	if err != nil {
		return doc
	}
	return edited
}

// SetInt is like Set, and copies nothing if doc already holds n.
func SetInt(doc, path string, n int) string {
	number := strconv.Itoa(n)
	if gjson.Get(doc, path).Raw == number {
		return doc
	}
	return Set(doc, path, number)
}

// SetString is like Set, and leaves doc alone if it already holds text, however that is escaped.
func SetString(doc, path, text string) string {
	if current := gjson.Get(doc, path); current.Type == gjson.String && current.Str == text {
		return doc
	}
	return Set(doc, path, Quote(text))
}

// MapMembers returns doc with each member of object, which was found in doc, replaced by what
// edit makes of it. It copies doc once at most, and scans no value that edit returns.
func MapMembers(doc string, object gjson.Result, edit func(key, value string) string) string {
	if !object.IsObject() {
		return doc
	}
	var pieces Pieces
	copied := 0
	for key, value := range object.ForEach {
		if edited := edit(key.Str, value.Raw); edited != value.Raw {
			pieces, copied = append(pieces, doc[copied:value.Index], edited), value.Index+len(value.Raw)
		}
	}
	return append(pieces, doc[copied:]).String()
}

// Remove returns doc without the values at paths.
func Remove(doc string, paths ...string) string {
	for _, path := range paths {
		if edited, err := sjson.Delete(doc, path); err == nil {
			doc = edited
		}
	}
	return doc
}

// FirstOf returns the first of the paths that holds something other than null.
func FirstOf(value gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if found := value.Get(path); found.Type != gjson.Null {
			return found
		}
	}
	return gjson.Result{}
}

// WithoutNulls removes null members from the outer levels of value.
func WithoutNulls(value gjson.Result, levels int) string {
	if levels == 0 || value.Type != gjson.JSON {
		return value.Raw
	}
	if value.IsArray() {
		return MapArray(value.Raw, func(element gjson.Result) string { return WithoutNulls(element, levels-1) })
	}
	var members []string
	for key, member := range value.ForEach {
		if member.Type != gjson.Null {
			members = append(members, key.Raw+":"+WithoutNulls(member, levels-1))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// Replace returns doc with the value at path changed from old to edited. It
// copies nothing if they are the same.
func Replace(doc, path, old, edited string) string {
	if old == edited {
		return doc
	}
	return Set(doc, path, edited)
}
