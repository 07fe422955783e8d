package adapt

import (
	"slices"
	"strings"

	"toolsift/internal/guard/schema"
)

const (
	numeric   = "-0123456789"
	subschema = "{tf"
)

// firstBytes says how the value of each keyword can begin in draft 2020-12.
var firstBytes = map[string]string{
	"minimum": numeric, "maximum": numeric, "exclusiveMinimum": numeric, "exclusiveMaximum": numeric, "multipleOf": numeric,
	"minLength": numeric, "maxLength": numeric, "minItems": numeric, "maxItems": numeric, "minProperties": numeric, "maxProperties": numeric,
	"description": `"`, "title": `"`, "pattern": `"`, "format": `"`, "uniqueItems": "tf",
	"required": "[", "enum": "[", "examples": "[", "anyOf": "[", "oneOf": "[", "allOf": "[", "prefixItems": "[",
	"properties": "{", "patternProperties": "{", "$defs": "{", "definitions": "{",
	"items": subschema, "additionalProperties": subschema, "not": subschema,
}

var (
	typeNames = strings.Fields(`"string" "number" "integer" "boolean" "object" "array" "null"`)
	// These lists must not be empty.
	filledLists = strings.Fields(`enum anyOf oneOf allOf prefixItems`)
)

// standardize respells or removes what draft 2020-12 does not allow in one schema.
func (w *walk) standardize(n *node) {
	for _, bounds := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		// Draft 4 writes the bound and a flag.
		if n.get(bounds[0]) == "true" && n.has(bounds[1]) && w.asks(Malformed) {
			n.set(bounds[0], n.get(bounds[1]))
			n.remove(bounds[1])
		}
	}
	for _, m := range n.members {
		first, known := firstBytes[m.key]
		isEmpty := slices.Contains(filledLists, m.key) && len(values(m.value)) == 0
		if known && (isEmpty || !strings.Contains(first, m.value[:1])) && w.asks(Malformed) {
			w.drop(n, m.key)
		}
	}
	if required := values(n.get("required")); len(distinct(required)) < len(required) && w.asks(Malformed) {
		n.set("required", array(distinct(required)))
	}

	types := values(n.get("type"))
	isOdd := func(kind string) bool { return !slices.Contains(typeNames, kind) }
	if !n.has("type") || len(types) > 0 && !slices.ContainsFunc(types, isOdd) && len(distinct(types)) == len(types) {
		return
	}
	w.asks(Malformed)
	for i, kind := range types {
		types[i] = quote(schema.TypeName(strings.Trim(kind, `"`)))
	}
	if len(types) > 0 && !slices.ContainsFunc(types, isOdd) {
		n.set("type", oneOrList(types))
		return
	}
	if w.drop(n, "type"); len(n.members) == 0 {
		*n, _ = parse(anyValue)
	}
}
