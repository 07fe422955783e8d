package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"toolsift/internal/guard/schema/jsontree"
)

var jsonTypes = []string{"null", "boolean", "integer", "number", "string", "array", "object"}

// dropMalformed removes the keywords for which the library would refuse the whole
// schema, and lists them under hiddenDropped.
func (d *dialect) dropMalformed(s object) {
	delete(s, hiddenDropped)
	var dropped []any
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if slices.Contains(tableKeywords, key) {
			d.replaceMalformed(key, s[key])
		}
		if !d.isWellFormed(key, s[key]) {
			d.skip(key, s[key])
			dropped = append(dropped, key)
			delete(s, key)
		}
	}
	if dropped != nil {
		s[hiddenDropped] = dropped
	}
}

// replaceMalformed makes each entry of a table that is not a schema admit any value.
func (d *dialect) replaceMalformed(keyword string, value any) {
	table, _ := value.(object)
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if entry := table[name]; !isSchema(entry) && (keyword != "dependencies" || !isListOf(entry, is[string])) {
			d.skip(name, entry)
			table[name] = object{hiddenRef: false}
		}
	}
}

func (d *dialect) skip(key string, value any) {
	if d.skipped == nil {
		d.skipped = fmt.Errorf("%.100q cannot be %.100s", strings.TrimPrefix(key, hiddenPrefix), jsontree.Encode(value))
	}
}

func (d *dialect) isWellFormed(key string, value any) bool {
	number, isNumber := value.(json.Number)
	isNegative := strings.HasPrefix(string(number), "-")
	switch key {
	case hiddenRef:
		ref, ok := value.(string)
		target := lookUp(d.doc, ref)
		return ok && (target == nil || isSchema(target))
	case "type":
		return isListOf(asList(value), func(t any) bool { name, _ := t.(string); return slices.Contains(jsonTypes, name) })
	case "enum":
		return is[[]any](value)
	case "required":
		return isListOf(value, is[string])
	case "dependentRequired":
		return is[object](value) && isListOf(elements(value), func(keys any) bool { return isListOf(keys, is[string]) })
	case "uniqueItems":
		return is[bool](value)
	case "multipleOf":
		return isNumber && !isNegative && jsontree.CanonicalNumber(string(number)) != "0"
	case "allOf", "anyOf", "oneOf", "prefixItems":
		return isListOf(value, isSchema)
	case "items":
		return isListOf(asList(value), isSchema)
	}
	switch {
	case slices.Contains(countKeywords, key):
		return isNumber && !isNegative && jsontree.IsInteger(string(number))
	case slices.Contains(numberKeywords, key):
		return isNumber
	case slices.Contains(schemaKeywords, key):
		return isSchema(value)
	case slices.Contains(tableKeywords, key):
		return is[object](value)
	}
	return true
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

func isSchema(value any) bool { return is[object](value) || is[bool](value) }

func isListOf(value any, isItem func(any) bool) bool {
	list, ok := value.([]any)
	return ok && !slices.ContainsFunc(list, func(item any) bool { return !isItem(item) })
}
