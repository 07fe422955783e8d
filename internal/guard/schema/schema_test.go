package schema_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"toolsift/internal/guard/schema"
	"toolsift/internal/guard/schema/jsontree"
)

// issues checks a value against a closed schema.
func issues(t testing.TB, source, value string) []schema.Issue {
	t.Helper()
	s, err := schema.Compile(source)
	if err != nil {
		t.Fatalf("%.200s: %v", source, err)
	}
	root, err := jsontree.Parse(value, 512)
	if err != nil {
		t.Fatalf("%.200s: %v", value, err)
	}
	return s.Check(t.Context(), root, schema.Options{Keys: schema.Closed})
}

// examples maps values to their issues, written as "kind:path".
type examples map[string]string

func expect(t *testing.T, source string, values examples) {
	t.Helper()
	for value, want := range values {
		var got []string
		for _, issue := range issues(t, source, value) {
			got = append(got, string(issue.Kind)+":"+strings.Trim(issue.Value.Path()+"."+issue.Key, "."))
			if issue.Predicate() == "" {
				t.Errorf("%s is not explained", got)
			}
		}
		if got := strings.Join(slices.Compact(got), " "); got != want {
			t.Errorf("%.300s\nwith %.100s: got %.200q, want %q", source, value, got, want)
		}
	}
}

func TestClosedObjects(t *testing.T) {
	expect(t, `{"properties":{"a":{"properties":{"b":{}}},"list":{"items":{"properties":{"c":{}}}}},"required":["d"]}`, examples{
		`{"a":{"b":{"free":1}},"list":[{"c":1}],"d":{"free":1}}`: "",
		`{"a":{"x":1},"list":[{},{"y":1}],"d":1,"z":1}`:          "invented:a.x invented:list[1].y invented:z",
	})
	expect(t, `{"$ref":"#/$defs/a","allOf":[{"properties":{"b":{},"o":{"properties":{"q":{}}}}},{"type":"object"}],
		"$defs":{"a":{"properties":{"a":{},"o":{"properties":{"p":{}}}}}}}`, examples{
		`{"a":1,"b":1,"o":{"p":1,"q":1}}`: "",
		`{"c":1,"o":{"r":1}}`:             "invented:c invented:o.r",
	})
	expect(t, `{"properties":{"next":{"$ref":"#"}}}`, examples{`{"next":{"next":{"x":1}}}`: "invented:next.next.x"})
	expect(t, `{"properties":{"a":{},"gone":false},"patternProperties":{"^x-(?!no)":{"properties":{"b":{}}}}}`, examples{
		`{"x-1":{"b":1}}`:                   "",
		`{"x-no":1,"x-1":{"c":1},"gone":1}`: "invented:x-no invented:x-1.c invented:gone",
	})
	expect(t, `{"additionalProperties":{"properties":{"a":{}}}}`, examples{`{"any":{"a":1,"b":1}}`: "invented:any.b"})
	expect(t, `{"properties":{"a":{}},"unevaluatedProperties":{"properties":{"b":{}}}}`, examples{`{"a":{"z":1},"any":{"z":1}}`: "invented:any.z"})
	expect(t, `{"allOf":[{"properties":{"a":{}}}],"unevaluatedProperties":false}`, examples{`{"a":1,"b":1}`: "invented:b"})
}

func TestFreeObjects(t *testing.T) {
	for _, free := range []string{
		`{}`, `true`, `{"type":"object"}`, `{"type":"object","properties":{}}`, `{"required":["x"]}`,
		`{"properties":{"a":{}},"additionalProperties":true}`,
		`{"properties":{"a":{}},"propertyNames":{"maxLength":1}}`,
		`{"allOf":[{"properties":{"a":{}}},{"additionalProperties":{"type":"object"}}]}`,
		`{"patternProperties":{"^a":{}}}`,
		`{"anyOf":[{"properties":{"a":{}}},{"type":"object"}]}`,
		`{"anyOf":[{"properties":{"x":{"properties":{"a":{}}}}},{"properties":{"x":{"type":"object"}}}]}`,
		`{"if":{"properties":{"a":{}}},"not":{"properties":{"a":{}},"required":["a"]}}`,
		`{"$ref":"http://json-schema.org/draft-07/schema#"}`,
	} {
		expect(t, `{"properties":{"v":`+free+`}}`, examples{`{"v":{"x":{"y":1}}}`: ""})
	}
}

func TestUnions(t *testing.T) {
	for _, keyword := range []string{"anyOf", "oneOf"} {
		pets := `{"properties":{"name":{}},"` + keyword + `":[
			{"properties":{"kind":{"const":"cat"},"lives":{"type":"integer"}},"required":["kind"]},
			{"properties":{"kind":{"const":"dog"},"bark":{"type":"boolean"}},"required":["kind","bark"]}]}`
		expect(t, pets, examples{
			`{"name":1,"kind":"cat","lives":9}`: "",
			`{"kind":"cat","bark":true}`:        "invented:bark",
			`{"kind":"dog","x":1}`:              "missing:bark invented:x",
			`{"kind":"dog","bark":1}`:           "type:bark",
			`{"kind":"bird","lives":1}`:         "enum:kind",
		})
		if got := issues(t, pets, `{"kind":"bird"}`)[0].Predicate(); !strings.Contains(got, `one of "cat", "dog"`) {
			t.Error(got)
		}
	}
	expect(t, `{"anyOf":[{"properties":{"a":{"type":"integer"}}},{"properties":{"b":{}}}]}`, examples{
		`{"a":1,"b":1}`: "", `{"a":"x"}`: "type:a", `{"c":1}`: "invented:c",
	})
	expect(t, `{"anyOf":[{"properties":{"a":{}},"additionalProperties":false},{"properties":{"b":{}},"additionalProperties":false}]}`,
		examples{`{"b":1}`: "", `{"a":1,"b":1}`: "rule:b", `{"b":1,"c":1}`: "invented:c"})
	expect(t, `{"properties":{"a":{},"b":{}},"oneOf":[{"required":["a"]},{"required":["b"]}]}`, examples{
		`{"a":1}`: "", `{"a":1,"b":1}`: "rule:", `{}`: "missing:a", `{"a":1,"c":1}`: "invented:c",
	})
	expect(t, `{"properties":{"o":{"anyOf":[{"type":"null"},{"type":"object","properties":{"a":{}}}]}}}`, examples{
		`{"o":null}`: "", `{"o":{"b":1}}`: "invented:o.b", `{"o":1}`: "type:o",
	})
}

// A tag must not rule out an alternative that a default or `nullable` lets the value take.
func TestTagsRespectDefaults(t *testing.T) {
	expect(t, `{"anyOf":[
		{"properties":{"op":{"enum":["a","b",null,1]}},"required":["x"]},
		{"properties":{"op":{"const":"c","default":"a"}},"required":["y"]},
		{"properties":{"op":{"$ref":"#/$defs/d","nullable":true}},"required":["z"]},
		{"properties":{"op":{"const":"e"}},"default":{"op":"b"}}],"$defs":{"d":{"const":1}}}`, examples{
		`{"op":"a","y":1}`: "", `{"op":null,"z":1}`: "", `{"op":1.0,"z":1}`: "", `{"op":"b"}`: "", `{"op":"c"}`: "missing:y",
	})
}

func TestConditions(t *testing.T) {
	expect(t, `{"properties":{"a":{}},"if":{"properties":{"mode":{"const":"x","default":"y"}}},
		"then":{"properties":{"x":{"properties":{"deep":{}}}},"required":["x"]},"else":{"properties":{"y":{}}}}`, examples{
		`{"a":1,"mode":"x","x":{"deep":1}}`: "",
		`{"a":1,"mode":"y","y":1}`:          "",
		`{"a":1,"mode":"x","y":1}`:          "missing:x invented:y",
		`{"mode":"x","x":{"z":1}}`:          "invented:x.z",
	})
	expect(t, `{"properties":{"a":{},"b":{}},"not":{"properties":{"a":{"const":1}},"required":["a"]}}`, examples{
		`{"a":2,"b":1}`: "", `{"a":1,"b":1}`: "rule:",
	})
	for _, keyword := range []string{"dependentSchemas", "dependencies"} {
		expect(t, `{"properties":{"card":{}},"`+keyword+`":{"card":{"properties":{"cvv":{}}}}}`, examples{
			`{"card":1,"cvv":1}`: "", `{"cvv":1}`: "invented:cvv",
		})
	}
	expect(t, `{"properties":{"a":{}},"dependentRequired":{"a":["b"]}}`, examples{`{"a":1,"b":1}`: "", `{"a":1}`: "missing:b"})
}

func TestDraftsAndDepartures(t *testing.T) {
	for _, c := range []struct{ property, good, bad, issue string }{
		{`{"type":"integer","default":"auto"}`, `"auto"`, `"none"`, "type:v"},
		{`{"type":"string","default":null}`, `null`, `1`, "type:v"},
		{`{"minimum":1,"default":0}`, `0.0`, `0.5`, "range:v"},
		{`{"properties":{"a":{}},"default":{"b":1}}`, `{"b":1}`, `{"b":2}`, "invented:v.b"},
		{`{"oneOf":[{"const":1,"default":2},{"const":2}]}`, `2`, `3`, "enum:v"},
		{`{"type":"array","enum":["a","b"]}`, `["b","a"]`, `["a","c"]`, "enum:v[1]"},
		{`{"type":"array","enum":[["a"]]}`, `["a"]`, `[]`, "enum:v"},
		{`{"type":"string","enum":["a"],"nullable":true}`, `null`, `"b"`, "enum:v"},
		{`{"type":"object","properties":{"nullable":{"type":"boolean"},"pattern":{},"title":{}}}`, `{"nullable":true,"pattern":1,"title":1}`, `null`, "type:v"},
		{`{"type":["integer","null"]}`, `null`, `1.5`, "type:v"},
		{`{"type":"ARRAY","items":{"type":"float"},"minItems":"1"}`, `[1.5]`, `[]`, "range:v"},
		{`{"type":"dict","properties":{"a":{"type":"any","required":true}}}`, `{"a":[]}`, `{}`, "missing:v.a"},
		{`{"type":"object","properties":[],"required":null,"enum":null,"description":1,"anyOf":[]}`, `{"a":1}`, `1`, "type:v"},
		{`{"required":["a","a"],"$id":"#/properties/v"}`, `{"a":1}`, `{}`, "missing:v.a"},
		{`{"minimum":0,"exclusiveMinimum":true}`, `1`, `0`, "range:v"},
		{`{"maximum":1,"exclusiveMaximum":false,"exclusiveMinimum":0}`, `1`, `0`, "range:v"},
		{`{"multipleOf":0.01}`, `19.99`, `0.001`, "range:v"},
		{`{"minLength":1,"maxLength":9223372036854775807}`, `"a"`, `""`, "range:v"},
		{`{"uniqueItems":true}`, `[1,"1"]`, `[1,1.0]`, "range:v"},
		{`{"type":"string","format":"email","contentEncoding":"base64"}`, `"!"`, `1`, "type:v"},
		{`{"pattern":"^(?!_).+$"}`, `"a"`, `"_a"`, "pattern:v"},
		{`{"pattern":"^(?=\\p{L})[\\u4e00-\\u9fa5\\-\\_]{1,2000}$"}`, `"北京-"`, `"a"`, "pattern:v"},
		{`{"type":"string","pattern":"*.txt"}`, `"a"`, `1`, "type:v"},
		{`{"items":[{"type":"string"}],"additionalItems":false}`, `["a"]`, `["a",1]`, "type:v[1]"},
		{`{"prefixItems":[{"type":"STRING"}],"items":{"type":"integer"}}`, `["a",1]`, `["a","b"]`, "type:v[1]"},
		{`{"contains":{"const":1},"maxContains":1}`, `[1,2]`, `[1,1]`, "rule:v"},
		{`{"propertyNames":{"enum":["a"]}}`, `{"a":1}`, `{"b":1}`, "rule:v.b"},
		{`{"$ref":"#/properties/v/components/id","components":{"id":{"type":"int"}}}`, `1`, `"a"`, "type:v"},
		{`{"$ref":"#leaf","definitions":{"a":{"$id":"#leaf","type":"integer"}}}`, `1`, `"a"`, "type:v"},
		{`{"$dynamicRef":"#leaf","$defs":{"a":{"$dynamicAnchor":"leaf","type":"integer"}}}`, `1`, `"a"`, "type:v"},
		{`{"anyOf":[{"$id":"T","type":"integer"},{"$id":"T","type":"integer"}]}`, `1`, `"a"`, "type:v"},
	} {
		for _, draft := range []string{
			"", "https://json-schema.org/draft/2020-12/schema", "http://json-schema.org/draft-07/schema#",
			"http://json-schema.org/draft-04/schema#", "https://example.invalid/dialect",
		} {
			expect(t, fmt.Sprintf(`{"$schema":%q,"properties":{"v":%s}}`, draft, c.property), examples{
				`{"v":` + c.good + `}`: "", `{"v":` + c.bad + `}`: c.issue,
			})
		}
	}
}

func TestUncompilable(t *testing.T) {
	for source, cause := range map[string]string{
		`{"multipleOf":1e999999999}`:                                                                            "too large",
		`{"$dynamicAnchor":"a","items":{"$id":"b","$dynamicAnchor":"a"}}`:                                       "dynamic anchor",
		`{"prefixItems":[` + strings.Repeat(`{},`, 5000) + `{}]}`:                                               "intricate",
		`{"$anchor":"a","items":[` + strings.Repeat(`{"$ref":"#a"},`, 5000) + `{}]}`:                            "intricate",
		`{"properties":{"` + strings.Repeat("k", 1<<20) + `":{"allOf":[` + strings.Repeat(`{},`, 50) + `{}]}}}`: "intricate",
		nest(120, `{"items":`, `[`+strings.Repeat(`{"type":1},`, 5000)+`{}]`, `}`):                              "intricate",
		`{"type":`: "not JSON",
		`{} {}`:    "other text",
		`[]`:       "expected object",
		strings.Repeat(`{"not":`, 200) + `{}` + strings.Repeat(`}`, 200): "nested",
		`{"allOf":[` + strings.Repeat(`{},`, 20_000) + `{}]}`:            "subschemas",
	} {
		if _, err := schema.Compile(source); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.60s: got %v, want %q", source, err, cause)
		}
	}
}

func TestReferencesNeverLeaveTheSchema(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("fetched") }))
	defer server.Close()
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.WriteFile("other.json", []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, url := range []string{server.URL, "file://" + filepath.ToSlash(dir) + "/other.json", "other.json"} {
		if s, err := schema.Compile(fmt.Sprintf(`{"$ref":%q}`, url)); err != nil || s.Skipped() == nil {
			t.Errorf("%s: %v", url, err)
		}
		expect(t, fmt.Sprintf(`{"$schema":%q,"required":["a"]}`, url), examples{`{}`: "missing:a"})
	}
}

// chain returns a schema of levels definitions, in each of which NEXT refers to
// the one after.
func chain(levels int, definition, last string) string {
	var b strings.Builder
	for i := range levels {
		next := fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)
		fmt.Fprintf(&b, `"d%d":%s,`, i, strings.ReplaceAll(definition, "NEXT", next))
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/d0","$defs":{%s"d%d":%s}}`, &b, levels, last)
}

func nest(depth int, before, inner, after string) string {
	return strings.Repeat(before, depth) + inner + strings.Repeat(after, depth)
}

// Expanded, each of these has at least a billion paths.
func TestSharedReferencesAreWalkedOnce(t *testing.T) {
	const leaf = `{"properties":{"n":{"type":"integer"}}}`
	expect(t, chain(30, `{"properties":{"a":NEXT,"b":NEXT}}`, leaf), examples{
		nest(30, `{"a":`, `{"n":1}`, `}`): "",
		nest(30, `{"b":`, `{"x":1}`, `}`): "invented:" + strings.Repeat("b.", 30) + "x",
	})
	for _, definition := range []string{
		`{"allOf":[NEXT,NEXT]}`, `{"anyOf":[NEXT,NEXT]}`, `{"if":NEXT,"then":NEXT,"else":NEXT}`,
		`{"allOf":[NEXT,NEXT],"unevaluatedProperties":false}`,
	} {
		expect(t, chain(70, definition, leaf), examples{`{"n":1}`: "", `{"n":"a"}`: "type:n", `{"x":1}`: "invented:x"})
	}
	expect(t, `{"anyOf":[
		{"properties":{"op":{"const":"and"},"of":{"$ref":"#"}}},
		{"properties":{"op":{"const":"or"},"of":{"$ref":"#"}}}]}`, examples{
		nest(500, `{"op":"or","of":`, `{"op":"and"}`, `}`):       "",
		nest(500, `{"op":"or","of":`, `{"op":"xor"}`, `}`):       "enum:" + strings.Repeat("of.", 500) + "op",
		nest(500, `{"op":"or","of":`, `{"op":"and","x":1}`, `}`): "invented:" + strings.Repeat("of.", 500) + "x",
	})
}

func TestCostlyChecksAreCutShort(t *testing.T) {
	t.Parallel()
	expect(t, `{"properties":{"v":{"pattern":"^(?=a)(a|aa|a?a)+\\1$"}}}`, examples{`{"v":"` + strings.Repeat("a", 80) + `!"}`: "limit:v"})
	expect(t, `{"properties":{"v":{"pattern":"`+strings.Repeat("[ab]{1000}", 9)+`c"}}}`, examples{`{"v":"` + strings.Repeat("a", 1<<15) + `"}`: "limit:v"})
	expect(t, `{"items":{"enum":[`+strings.Repeat("[0],", 5000)+`[0]]}}`, examples{`[` + strings.Repeat("[0],", 1000) + `[0]]`: "limit:"})
	expect(t, chain(200, `{"allOf":[NEXT]}`, `{"items":{"$ref":"#"}}`), examples{nest(500, "[", "", "]"): "limit:"})
}

func BenchmarkCompile(b *testing.B) {
	for _, size := range []int{5, 5000} {
		var properties []string
		for i := range size {
			properties = append(properties, fmt.Sprintf(`"p%d":{"type":"string","description":"A parameter."}`, i))
		}
		source := `{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`
		b.Run(fmt.Sprint(size, " properties"), func(b *testing.B) {
			for b.Loop() {
				if _, err := schema.Compile(source); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
