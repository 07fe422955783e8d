package rewrite

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// replyDepth bounds the nesting of what an upstream sends, because gjson
// validates by recursion.
const replyDepth = 10_000

// isObject reports whether text is exactly one well-formed JSON object.
func isObject(text string) bool {
	text = strings.Trim(text, " \t\r\n")
	if !strings.HasPrefix(text, "{") || !strings.HasSuffix(text, "}") {
		return false
	}
	end, _, err := skipValue(text, 0, replyDepth)
	return err == nil && end == len(text) && gjson.Valid(text)
}

func quote(text string) string {
	return string(gjson.AppendJSONString(make([]byte, 0, len(text)+16), text))
}

func array(values []string) string {
	return "[" + strings.Join(values, ",") + "]"
}

// extend adds values to the end of a JSON array.
func extend(list string, values ...string) string {
	if len(values) == 0 {
		return list
	}
	open := strings.TrimSuffix(list, "]")
	if strings.TrimSpace(open) != "[" {
		open += ","
	}
	return open + strings.Join(values, ",") + "]"
}

// prepend adds values to the start of a JSON array.
func prepend(list string, values ...string) string {
	rest := strings.TrimPrefix(list, "[")
	if len(values) > 0 && strings.TrimSpace(rest) != "]" {
		rest = "," + rest
	}
	return "[" + strings.Join(values, ",") + rest
}

// mapArray replaces each element of a JSON array by what edit returns, and
// leaves it out if that is empty. If no element changes, no byte does.
func mapArray(list string, edit func(element gjson.Result) string) string {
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
	return array(kept)
}

// without returns a JSON array less the elements that unwanted names.
func without(list string, unwanted func(element string) bool) string {
	return mapArray(list, func(element gjson.Result) string {
		if unwanted(element.Raw) {
			return ""
		}
		return element.Raw
	})
}

// elements is like value.Array, but has none for a value that is no array.
func elements(value gjson.Result) []gjson.Result {
	if !value.IsArray() {
		return nil
	}
	return value.Array()
}

func hasElements(list gjson.Result) bool {
	return list.IsArray() && list.Raw[skipSpace(list.Raw, 1)] != ']'
}

// set returns doc with the JSON value at path. A path that does not fit doc
// leaves it as it is.
func set(doc, path, value string) string {
	edited, err := sjson.SetRaw(doc, path, value)
	if err != nil {
		return doc
	}
	return edited
}

func setInt(doc, path string, n int) string {
	number := strconv.Itoa(n)
	if gjson.Get(doc, path).Raw == number {
		return doc
	}
	return set(doc, path, number)
}

// setString leaves doc alone if it already holds text, however that is escaped.
func setString(doc, path, text string) string {
	if current := gjson.Get(doc, path); current.Type == gjson.String && current.Str == text {
		return doc
	}
	return set(doc, path, quote(text))
}

func remove(doc string, paths ...string) string {
	for _, path := range paths {
		if edited, err := sjson.Delete(doc, path); err == nil {
			doc = edited
		}
	}
	return doc
}

// firstOf returns the first of the paths that holds something other than null.
func firstOf(value gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if found := value.Get(path); found.Type != gjson.Null {
			return found
		}
	}
	return gjson.Result{}
}
