package schema

import (
	"slices"
	"testing"
)

func TestTypes(t *testing.T) {
	s, err := Compile(`{
		"$defs": {"count": {"type": "integer"}},
		"properties": {
			"referred": {"$ref": "#/$defs/count"},
			"optional": {"anyOf": [{"type": "array"}, {"type": "null"}]},
			"chosen": {"enum": [1, "auto", true]},
			"free": {}
		},
		"oneOf": [{"properties": {"branched": {"type": "object"}}}, {"properties": {"branched": {"type": "boolean"}}}]
	}`)
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string][]string{
		"referred": {"integer"}, "optional": {"array", "null"}, "chosen": {"boolean", "number", "string"},
		"branched": {"boolean", "object"}, "free": nil, "unlisted": nil,
	} {
		if got := slices.Sorted(slices.Values(s.Types(key))); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", key, got, want)
		}
	}
}
