package schema_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"toolsift/internal/guard/schema"
	"toolsift/internal/guard/schema/jsontree"
)

// keywords are the parts of a random schema. @ stands for a subschema.
var keywords = []string{
	`"type":"object"`, `"type":["integer","string"]`, `"type":["array","null"]`, `"const":1`, `"enum":["a",[],2]`,
	`"minimum":1`, `"maxLength":1`, `"pattern":"^a"`, `"required":["a"]`, `"minProperties":2`, `"uniqueItems":true`,
	`"properties":{"a":@,"b":@}`, `"properties":{"c":{"$ref":"#"}}`, `"patternProperties":{"[bc]":@}`,
	`"additionalProperties":@`, `"unevaluatedProperties":@`, `"propertyNames":@`,
	`"dependentSchemas":{"b":@}`, `"dependentRequired":{"a":["c"]}`,
	`"items":@`, `"prefixItems":[@]`, `"contains":@`, `"unevaluatedItems":@`,
	`"allOf":[@,@]`, `"anyOf":[@,@]`, `"oneOf":[@,@]`, `"not":@`, `"if":@,"then":@,"else":@`,
	`"oneOf":[{"properties":{"a":{"const":1},"b":@}},{"properties":{"a":{"enum":["a",1.5,null]}}},@]`,
	`"anyOf":[{"properties":{"a":{"const":"a"}},"not":@},{"allOf":[{"properties":{"a":{"const":2}}},@]}]`,
}

func pick(r *rand.Rand, options ...string) string { return options[r.IntN(len(options))] }

// fill replaces each @ in template with what next returns.
func fill(template string, next func() string) string {
	parts := strings.Split(template, "@")
	for i := range len(parts) - 1 {
		parts[i] += next()
	}
	return strings.Join(parts, "")
}

func randomSchema(r *rand.Rand, depth int) string {
	if depth == 0 || r.IntN(8) == 0 {
		return pick(r, "true", "false", "{}", `{"type":"integer"}`, `{"const":"a"}`)
	}
	var chosen []string
	for range 2 + r.IntN(2) {
		chosen = append(chosen, pick(r, keywords...))
	}
	template := "{" + strings.Join(chosen, ",") + "}"
	return fill(template, func() string { return randomSchema(r, depth-1) })
}

func randomValue(r *rand.Rand, depth int) string {
	if depth == 0 || r.IntN(4) == 0 {
		return pick(r, "0", "1", "2", "1.5", `"a"`, `"bb"`, "null", "true", "[]", "{}")
	}
	template := pick(r, `[@]`, `[@,@]`, `{"a":@}`, `{"b":@}`, `{"a":@,"b":@}`, `{"a":@,"c":@,"d":@}`)
	return fill(template, func() string { return randomValue(r, depth-1) })
}

// Left open, a schema must mean just what the library makes of it as a whole.
// Closing it must never let more through.
func TestAgreesWithTheLibrary(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(2, 3))
	verdicts := map[bool]int{}
	for range 250 {
		source := randomSchema(r, 3)
		reference := jsonschema.MustCompileString("mem://test/schema.json", source)
		s, err := schema.Compile(source)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		for range 30 {
			value := randomValue(r, 3)
			root, _ := jsontree.Parse(value, 8)
			want := reference.Validate(root.Plain()) == nil
			open := s.Check(t.Context(), root, schema.Options{})
			closed := s.Check(t.Context(), root, schema.Options{Keys: schema.Closed})
			if want != (open == nil) || !want && closed == nil {
				t.Fatalf("%s\nwith %s: the library says %t; %d issues open, %d closed", source, value, want, len(open), len(closed))
			}
			verdicts[want]++
		}
	}
	if verdicts[true] < 1000 || verdicts[false] < 1000 {
		t.Errorf("the sample is lopsided: %v", verdicts)
	}
}

func FuzzCompile(f *testing.F) {
	r := rand.New(rand.NewPCG(4, 5))
	for range 20 {
		f.Add(randomSchema(r, 2), randomValue(r, 3))
	}
	f.Add(`{"id":"a#b","type":["INT",null],"nullable":true,"default":[],"minItems":"1","pattern":"(?!a)","required":true}`, `"a"`)
	f.Fuzz(func(t *testing.T, source, value string) {
		s, err := schema.Compile(source)
		root, syntax := jsontree.Parse(value, 64)
		if err != nil || syntax != nil {
			return
		}
		s.Defaults(t.Context(), root)
		for _, issue := range s.Check(t.Context(), root, schema.Options{Keys: schema.Closed}) {
			if text := issue.Predicate(); text == "" || len(text) > 4<<10 {
				t.Errorf("%s at %q is explained in %d bytes", issue.Kind, issue.Value.Path(), len(text))
			}
		}
	})
}
