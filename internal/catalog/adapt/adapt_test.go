package adapt

import (
	"strings"
	"testing"
)

func withValue(schema string) string { return `{"type":"object","properties":{"v":` + schema + `}}` }

func TestEachChange(t *testing.T) {
	for name, c := range map[string]struct {
		changes      Changes
		schema, want string
		note         string
	}{
		"items":       {ArrayItems, withValue(`{"type":"array"}`), withValue(`{"type":"array","items":{}}`), ""},
		"no schema":   {RootObject, "", emptyObject, ""},
		"large bound": {LargeBounds, withValue(`{"items":{"maxLength":2000,"minLength":1}}`), withValue(`{"items":{"minLength":1}}`), "- v[]: maxLength 2000"},
		"escape":      {GrammarPatterns, withValue(`{"type":"string","pattern":"^AS\\d+$"}`), withValue(`{"type":"string"}`), `- v: pattern ^AS\d+$`},
		"lookahead":   {ExoticPatterns, withValue(`{"type":"string","pattern":"^(?!x)"}`), withValue(`{"type":"string"}`), "(?!x)"},
		"const":       {Choices, withValue(`{"const":"a"}`), withValue(`{"enum":["a"],"type":"string"}`), ""},
		"draft 4":     {Malformed, withValue(`{"type":"float","minimum":0,"exclusiveMinimum":true}`), withValue(`{"type":"number","exclusiveMinimum":0}`), ""},
		"number enum": {OpenAPI, withValue(`{"type":"integer","enum":[1,2]}`), withValue(`{"type":"integer"}`), "- v: enum [1,2]"},
		"typed union": {Typed, withValue(`{"type":"string","anyOf":[{"minLength":1}]}`), withValue(`{"anyOf":[{"minLength":1,"type":"string"}]}`), ""},
		"cycle": {
			References, `{"$defs":{"N":{"type":"object","properties":{"next":{"$ref":"#/$defs/N"}}}},"properties":{"v":{"$ref":"#/$defs/N"}}}`,
			`{"properties":{"v":{"type":"object","properties":{"next":{"type":"object"}}}}}`, "- v.next: another N",
		},
		"root union": {
			UntypedRootUnion, `{"type":"object","properties":{"a":{},"b":{}},"anyOf":[{"required":["a"]},{"required":["b"]}]}`,
			`{"type":"object","properties":{"a":{},"b":{}}}`, "- either a\n- or b",
		},
		"a keyword's name as a parameter's": {Bare, `{"properties":{"pattern":{"pattern":"x"}}}`, `{"properties":{"pattern":{}}}`, "- pattern: pattern x"},
	} {
		form := Dialect{Changes: c.changes}.Adapt(Tool{Name: "t", Description: "Does it.", Schema: c.schema})
		if form.Schema != c.want || form.Made != c.changes || !strings.Contains(form.Description, c.note) || c.note == "" && form.Description != "Does it." {
			t.Errorf("%s: made %q: %s, described as %q", name, form.Made.Describe(), form.Schema, form.Description)
		}
	}
}

func TestAToolThatNeedsNothingIsUntouched(t *testing.T) {
	tool := Tool{Name: "get-it_2", Description: "Gets it.", Schema: `{ "type": "object", "properties": {"a.b": {"type": "string", "maxLength": 1999,
		"pattern": "^([a-z]|x\\.y){1,20}$", "default": {"$ref": "#", "const": 1}}}, "additionalProperties": false }`}
	for _, backend := range Backends {
		if form := (Dialect{Changes: backend.Changes | backend.Reported, MaxDescription: backend.MaxDescription}).Adapt(tool); form.Made != 0 || form.Tool != tool {
			t.Errorf("%s needs %s: %v", backend.Name, form.Made.Describe(), form.Tool)
		}
	}
}

func TestALongDescriptionMovesIntoTheSchema(t *testing.T) {
	form := Dialect{MaxDescription: 30}.Adapt(Tool{Description: strings.Repeat("été ", 20) + "Never on Sundays."})
	if len([]rune(form.Description)) > 30 || strings.Count(form.Description+form.Schema, "été") != 20 || !strings.Contains(form.Schema, "Sundays") {
		t.Errorf("%q and %s", form.Description, form.Schema)
	}
}

func TestReferencesGrowASchemaOnlySoFar(t *testing.T) {
	var defs []string
	for c := 'A'; c < 'Z'; c++ {
		ref := `{"$ref":"#/$defs/` + string(c+1) + `"}`
		defs = append(defs, `"`+string(c)+`":{"properties":{"a":`+ref+`,"b":`+ref+`,"c":`+ref+`}}`)
	}
	schema := `{"$ref":"#/$defs/A","$defs":{` + strings.Join(defs, ",") + `}}`
	if got := (Dialect{Changes: References}).Adapt(Tool{Schema: schema}).Schema; len(got) > 10*len(schema) || strings.Contains(got, "$ref") {
		t.Errorf("%d bytes became %d: %.200s", len(schema), len(got), got)
	}
}

func TestBackendsAreKnownByTheirOwnHostsOnly(t *testing.T) {
	for host, want := range map[string]string{"api.x.ai": "xAI", "EU.api.openai.com": "OpenAI", "notapi.x.ai": "", "localhost": ""} {
		if got := Recognise("", host).Name; got != want {
			t.Errorf("%s is %q, want %q", host, got, want)
		}
	}
}
