package schema

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"toolsift/internal/guard/schema/jsontree"
)

// otherKeywords are those that are in none of the lists by which a schema is normalized.
var otherKeywords = strings.Fields(`$id id $anchor $ref $dynamicRef $dynamicAnchor $recursiveRef type enum const pattern
	patternProperties required dependentRequired uniqueItems nullable default example`)

// CheckKeywords refuses a schema of a tool's arguments that has a key which would
// restrict nothing. JSON Schema ignores such a key, and its author rarely meant that.
func CheckKeywords(source string) error {
	doc, err := decode(source)
	if err != nil {
		return err
	}
	const maxDepth = 512
	if _, err := jsontree.Parse(source, maxDepth); err != nil {
		return err // Of a key that is repeated, only one would count.
	}
	root, _ := doc.(object)
	for _, key := range slices.Sorted(maps.Keys(root)) {
		if key == "pattern" || slices.Contains(numberKeywords, key) && !strings.HasSuffix(key, "Properties") {
			return fmt.Errorf(`%q does not apply to the arguments as a whole; put it under "properties" and a parameter's name`, key)
		}
	}
	return checkKeywords(doc, "#")
}

func checkKeywords(doc any, at string) (err error) {
	if list, ok := doc.([]any); ok {
		for i, sub := range list {
			err = cmp.Or(err, checkKeywords(sub, at+"/"+strconv.Itoa(i)))
		}
		return err
	}
	s, _ := doc.(object)
	for _, key := range slices.Sorted(maps.Keys(s)) {
		table, isObject := s[key].(object)
		switch {
		case slices.Contains(schemaKeywords, key):
			err = cmp.Or(err, checkKeywords(s[key], at+"/"+key))
		case slices.Contains(tableKeywords, key) || key == "patternProperties":
			for _, name := range slices.Sorted(maps.Keys(table)) {
				err = cmp.Or(err, checkKeywords(table[name], at+"/"+key+"/"+name))
			}
		case s[key] == nil && slices.Contains(numberKeywords, key):
			return cmp.Or(err, fmt.Errorf("at %.200s: %q is null, so it would restrict nothing; give it a number, or remove it", at, key))
		case strings.HasPrefix(key, "x-"), slices.Contains(numberKeywords, key), slices.Contains(otherKeywords, key) && (key != "id" || !isObject):
		case slices.Contains(ignoredKeywords, key) && !isObject: // With an object, it is meant as a parameter's name.
		default:
			return cmp.Or(err, fmt.Errorf(`at %.200s: %.100q is not a keyword of JSON Schema, so it would restrict nothing; `+
				`write, for example, {"properties": {"amount": {"maximum": 5000}}}`, at, key))
		}
	}
	return err
}
