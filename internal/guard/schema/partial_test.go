package schema_test

import (
	"strings"
	"testing"

	"toolsift/internal/guard/schema"
	"toolsift/internal/guard/schema/jsontree"
)

func TestABrokenPartCostsOnlyItself(t *testing.T) {
	for _, broken := range []string{
		`{"$ref":"#/$defs/gone"}`, `{"$ref":"#gone"}`, `{"$ref":"https://example.com/a.json"}`, `{"$ref":"a b%.json"}`, `{"$ref":7}`,
		`{"$ref":"#/required"}`, `{"$ref":"#/$defs/loop"}`, `{"type":"datetime"}`, `{"minimum":"low"}`, `{"maxLength":-1}`, `{"multipleOf":0}`,
		`{"enum":"a"}`, `{"required":[1]}`, `{"items":"string"}`, `{"anyOf":{}}`, `{"properties":{"a":"string"}}`, `{"properties":"a"}`,
		`{"pattern":"*.txt"}`, `{"patternProperties":{"*":{}},"additionalProperties":false}`,
	} {
		// Each of these might admit v, if the broken part were known.
		for _, use := range []string{
			`@`, `{"not":@}`, `{"not":{"not":@}}`, `{"oneOf":[@,{"type":"object"}]}`, `{"if":@,"then":false}`, `{"if":@,"else":false}`,
		} {
			source := `{"required":["k"],"properties":{"k":{"type":"string"},"v":` + strings.Replace(use, "@", broken, 1) + `},
				"$defs":{"loop":{"allOf":[{"$ref":"#/$defs/loop"}]}}}`
			s, err := schema.Compile(source)
			if err != nil || s.Skipped() == nil {
				t.Fatalf("%s must compile, and name what it skips: %v", source, err)
			}
			for arguments, want := range map[string]int{`{"k":"a","v":{"a":1}}`: 0, `{"k":1,"v":{"a":1}}`: 1, `{"x":1}`: 2} {
				if issues := closedIssues(t, s, arguments); len(issues) != want {
					t.Errorf("%s with %s: got %+v, want %d", source, arguments, issues, want)
				}
			}
		}
	}
}

func TestAMissingPartMayDeclareAnyKey(t *testing.T) {
	s, err := schema.Compile(`{"allOf":[{"$ref":"#/$defs/gone"}],"properties":{"k":{"type":"string"}},"unevaluatedProperties":false}`)
	if err != nil {
		t.Fatal(err)
	}
	if issues := closedIssues(t, s, `{"k":1,"x":1}`); len(issues) != 1 || issues[0].Kind != schema.Type {
		t.Errorf("got %+v", issues)
	}
}

func closedIssues(t *testing.T, s *schema.Schema, arguments string) []schema.Issue {
	root, err := jsontree.Parse(arguments, 8)
	if err != nil {
		t.Fatal(err)
	}
	return s.Check(t.Context(), root, schema.Options{Keys: schema.Closed})
}
