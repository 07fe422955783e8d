package schema

import "encoding/json"

// Types returns the types that any alternative of the schema names for a
// top-level property, by `type` or by its choices.
func (s *Schema) Types(key string) []string {
	var properties []*node
	for _, n := range reach([]*node{s.root}, (*node).inPlace) {
		if property := n.properties[key]; property != nil {
			properties = append(properties, property)
		}
	}
	want := expectation(properties...)
	for _, choice := range want.Choices {
		want.addTypes(typeOf(choice))
	}
	return want.Types
}

func typeOf(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case json.Number:
		return "number"
	case string:
		return "string"
	case []any:
		return "array"
	}
	return "object"
}
