package schema_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/guard/schema"
	"toolsift/internal/guard/schema/jsontree"
	"toolsift/test/corpus"
)

// departures are the groups of the suite that are read otherwise on purpose,
// each named by the start of "file: group". docs/guard.md gives the reasons.
var departures = []departure{
	// A value that equals its default passes.
	{group: "default: the default keyword does not do anything if the property is missing"},
	// An empty list is an unset keyword.
	{group: "enum: empty enum"},
	// The keywords beside $ref apply in every draft.
	{group: "ref: ref overrides any sibling keywords"},
	{group: "ref: $ref prevents a sibling $id from changing the base uri"},
	// A reference to a metaschema admits any value, and $schema is not fetched.
	{group: "defs: validate definition against metaschema"},
	{group: "definitions: validate definition against metaschema"},
	{group: "ref: remote ref, containing refs itself"},
	{group: "vocabulary: schema that uses custom metaschema with with no validation vocabulary"},
	// A reference to another document admits any value.
	{group: "dynamicRef: strict-tree schema"},
	{group: "dynamicRef: tests for implementation dynamic anchor and reference link"},
	{group: "dynamicRef: $ref and $dynamicAnchor are independent of order"},
	{group: "dynamicRef: $ref to $dynamicRef finds detached $dynamicAnchor"},
	// A schema that overrides a dynamic anchor is not compiled.
	{group: "dynamicRef: ", notCompiled: true},
	{group: "unevaluatedItems: unevaluatedItems with $dynamicRef", notCompiled: true},
	{group: "unevaluatedProperties: unevaluatedProperties with $dynamicRef", notCompiled: true},
}

type departure struct {
	group       string
	notCompiled bool // The schema is refused. Otherwise it is compiled and gives another verdict.
}

// TestOfficialSuite runs https://github.com/json-schema-org/JSON-Schema-Test-Suite.
func TestOfficialSuite(t *testing.T) {
	t.Parallel()
	files := corpus.Files(t, "json-schema-suite/*/*.json")
	var agreed, differed int
	seen := map[int]bool{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, group := range gjson.ParseBytes(data).Array() {
			name := strings.TrimSuffix(filepath.Base(file), ".json") + ": " + group.Get("description").Str
			s, compileErr := schema.Compile(group.Get("schema").Raw)
			for _, test := range group.Get("tests").Array() {
				value, err := jsontree.Parse(test.Get("data").Raw, 512)
				if err != nil {
					t.Fatalf("%s: %v", name, err)
				}
				if compileErr == nil && (s.Check(t.Context(), value, schema.Options{}) == nil) == test.Get("valid").Bool() {
					agreed++
					continue
				}
				differed++
				i := slices.IndexFunc(departures, func(d departure) bool {
					return strings.HasPrefix(name, d.group) && d.notCompiled == (compileErr != nil)
				})
				seen[i] = true
				if i < 0 {
					t.Errorf("%s: %s: %s: want valid=%s (%v)", file, name, test.Get("description"), test.Get("valid"), compileErr)
				}
			}
		}
	}
	for i, d := range departures {
		if !seen[i] {
			t.Errorf("%q is no longer a departure", d.group)
		}
	}
	t.Logf("%d cases agree and %d differ", agreed, differed)
}
