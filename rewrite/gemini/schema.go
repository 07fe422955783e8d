package gemini

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite/internal/rawjson"
)

// deepestSchema bounds the conversion, in which each level scans all that it holds. Google's own limit is 32.
const deepestSchema = 64

// typeNames are JSON Schema's, in the order of Google's numbers for them.
var typeNames = []string{"", "string", "number", "integer", "boolean", "array", "object", "null"}

// keywords gives JSON Schema's name for each keyword that Google may spell otherwise.
var keywords = map[string]string{
	"ref": "$ref", "defs": "$defs", "any_of": "anyOf", "additional_properties": "additionalProperties", "property_ordering": "propertyOrdering",
	"min_items": "minItems", "max_items": "maxItems", "min_length": "minLength", "max_length": "maxLength",
	"min_properties": "minProperties", "max_properties": "maxProperties",
}

// conversion reads a function's parameters, which are in Google's subset of OpenAPI, as JSON
// Schema. The guard itself knows nullable, and counts in quotes.
// https://cloud.google.com/vertex-ai/docs/reference/rest/v1/Schema
type conversion struct {
	// departs is set if Google would not take the result as parameters.
	departs bool
}

func (c *conversion) schema(schema gjson.Result, depth int) string {
	if !schema.IsObject() || depth > deepestSchema {
		return schema.Raw
	}
	sub := func(value gjson.Result) string { return c.schema(value, depth+1) }
	kind := typeName(schema.Get("type"))
	return mapMembers(schema, func(name string, value gjson.Result) (string, string) {
		c.departs = c.departs || name == "ref" || name == "defs"
		if keyword, ok := keywords[name]; ok {
			name = keyword
		}
		switch {
		case name == "type" && kind != "":
			return name, rawjson.Quote(kind)
		case name == "$ref" && strings.HasPrefix(value.Str, "#/defs/"):
			return name, rawjson.Quote("#/$" + value.Str[len("#/"):])
		case name == "items", name == "additionalProperties":
			return name, sub(value)
		case name == "anyOf":
			return name, rawjson.MapArray(value.Raw, sub)
		case (name == "properties" || name == "$defs") && value.IsObject():
			return name, mapMembers(value, func(name string, value gjson.Result) (string, string) { return name, sub(value) })
		case name == "enum" && (kind == "integer" || kind == "number" || kind == "boolean"):
			return name, rawjson.MapArray(value.Raw, c.unquote)
		case (name == "maxItems" || name == "maxLength" || name == "maxProperties") && value.String() == "0":
			return name, "" // Protobuf cannot tell that from no bound.
		}
		return name, value.Raw
	})
}

// unquote returns a number or a boolean of an enum, which Google takes only as strings.
func (c *conversion) unquote(choice gjson.Result) string {
	if meant := gjson.Parse(choice.Str); meant.Type != gjson.JSON && gjson.Valid(choice.Str) {
		c.departs = true
		return meant.Raw
	}
	return choice.Raw
}

// typeName returns "" for a type that is not one of Google's.
func typeName(kind gjson.Result) string {
	if n := kind.Int(); kind.Type == gjson.Number && 0 < n && n < int64(len(typeNames)) {
		return typeNames[n]
	}
	if name := strings.ToLower(kind.Str); slices.Contains(typeNames, name) {
		return name
	}
	return ""
}

// mapMembers replaces each member of an object by what edit returns, and leaves it out
// if that has no value. If no member changes, no byte does.
func mapMembers(o gjson.Result, edit func(name string, value gjson.Result) (string, string)) string {
	var members []string
	changed := false
	for name, value := range o.ForEach {
		newName, newValue := edit(name.Str, value)
		changed = changed || newName != name.Str || newValue != value.Raw
		if newValue != "" {
			members = append(members, rawjson.Quote(newName)+":"+newValue)
		}
	}
	if !changed {
		return o.Raw
	}
	return "{" + strings.Join(members, ",") + "}"
}
