package adapt

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/guard/schema"
	"toolsift/internal/guard/schema/jsontree"
	"toolsift/test/corpus"
)

// backendDialects has each backend's changes, and the last resorts.
func backendDialects() []Changes {
	all := []Changes{portable, portable | Bare, portable | OpenAPI | Typed | ObjectProperties}
	for _, b := range Backends {
		all = append(all, (b.Changes|b.Reported)&^names)
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) some(most int, one func() string) string {
	list := make([]string, 1+g.IntN(most))
	for i := range list {
		list[i] = one()
	}
	return strings.Join(list, ",")
}

var (
	generatedKeys = []string{`"a"`, `"b"`, `"n[c]"`, `"n_c_"`}
	scalars       = []string{`"a"`, `"AS1"`, `""`, `0`, `1`, `2.5`, `true`, `null`}
	plainKeywords = []string{
		`"type":"string"`, `"type":"object"`, `"type":"array"`, `"type":["integer","null"]`, `"type":["array","object"]`, `"type":"Dict"`, `"type":"any"`,
		`"pattern":"^AS\\d+$"`, `"pattern":"^(?!a)"`, `"minLength":2000`, `"maxLength":2000`, `"minItems":2500`, `"const":"a"`, `"const":1`,
		`"enum":[1,"a",null]`, `"minimum":0,"exclusiveMinimum":true`, `"exclusiveMaximum":2`, `"required":["a"]`, `"required":["n[c]"]`,
		`"additionalProperties":false`, `"unevaluatedProperties":false`, `"nullable":true`, `"description":null`, `"maxContains":1`,
		`"propertyNames":{"maxLength":4}`, `"dependentRequired":{"a":["n[c]"]}`,
	}
)

// object joins members, of which the first of each name is kept.
func object(members string) string {
	var n node
	for key, value := range gjson.Parse("{" + members + "}").ForEach {
		if !n.has(key.Str) {
			n.set(key.Str, value.Raw)
		}
	}
	return n.String()
}

// schema returns a random schema. It has references only inside a value, where they cannot loop.
func (g generator) schema(depth int, inValue bool) string {
	same, inner := func() string { return g.schema(depth-1, inValue) }, func() string { return g.schema(depth-1, true) }
	if inValue && g.IntN(12) == 0 {
		return g.pick("true", "false", "{}")
	}
	return object(g.some(3, func() string {
		switch roll := g.IntN(16); {
		case inValue && roll == 15:
			return `"$ref":` + g.pick(`"#"`, `"#/$defs/D"`, `"#/$defs/D"`, `"#/properties/c"`)
		case depth == 0 || roll > 8:
			return g.pick(plainKeywords...)
		case roll < 3:
			return `"properties":` + object(g.some(3, func() string { return g.pick(generatedKeys...) + ":" + inner() }))
		case roll < 5:
			return g.pick(`"anyOf"`, `"oneOf"`, `"allOf"`) + ":[" + g.some(3, same) + "]"
		case roll == 5:
			return g.pick(`"not":`, `"if":`, `"then":`, `"else":`) + same()
		case roll == 6:
			return g.pick(`"items":`, `"contains":`, `"additionalProperties":`) + inner()
		case roll == 7:
			return g.pick(`"items"`, `"prefixItems"`) + ":[" + inner() + "]"
		}
		return `"patternProperties":{"^n":` + inner() + `}`
	}))
}

func (g generator) value(depth int) string {
	switch roll := g.IntN(5); {
	case depth == 0 || roll > 1:
		return g.pick(scalars...)
	case roll == 0:
		return "[" + g.some(2, func() string { return g.value(depth - 1) }) + "]"
	}
	return g.arguments(depth - 1)
}

func (g generator) arguments(depth int) string {
	return object(g.some(3, func() string { return g.pick(generatedKeys...) + ":" + g.value(depth) }))
}

// example returns a value that is likely to fit a real schema.
func (g generator) example(root, s gjson.Result, depth int) string {
	anyOf := func(list gjson.Result) gjson.Result { return list.Array()[g.IntN(len(list.Array()))] }
	switch kind := s.Get("type"); {
	case depth > 6:
		return "null"
	case s.Get("$ref").Exists():
		return g.example(root, root.Get(strings.ReplaceAll(strings.TrimPrefix(s.Get("$ref").Str, "#/"), "/", ".")), depth+1)
	case s.Get("const").Exists():
		return s.Get("const").Raw
	case s.Get("enum.0").Exists():
		return anyOf(s.Get("enum")).Raw
	case s.Get("properties").IsObject():
		var members []string
		for key, property := range s.Get("properties").ForEach {
			if g.IntN(2) == 0 || strings.Contains(s.Get("required").Raw, key.Raw) {
				members = append(members, key.Raw+":"+g.example(root, property, depth+1))
			}
		}
		return "{" + strings.Join(members, ",") + "}"
	case s.Get("[anyOf,oneOf,allOf].0.0").Exists():
		return g.example(root, anyOf(s.Get("[anyOf,oneOf,allOf].0")), depth+1)
	case kind.Str == "array":
		return "[" + g.example(root, s.Get("items"), depth+1) + "]"
	case kind.Str == "integer" || kind.Str == "number":
		return fmt.Sprint(1 + s.Get("minimum").Int())
	case kind.Str == "boolean":
		return "true"
	case kind.Str == "object":
		return "{}"
	}
	return g.pick(`"AS1"`, `"a=b"`)
}

func accepts(t *testing.T, s *schema.Schema, arguments string) bool {
	value, err := jsontree.Parse(arguments, 64)
	if err != nil {
		t.Fatalf("%s: %v", arguments, err)
	}
	return len(s.Check(t.Context(), value, schema.Options{})) == 0
}

// checkLoosened requires every form of a schema to accept the calls that the
// schema does, and returns how many calls it has tried on a changed form.
func checkLoosened(t *testing.T, dialects []Changes, source string, calls []string) (tried int) {
	own, err := schema.Compile(source)
	if err != nil {
		return 0
	}
	calls = slices.DeleteFunc(calls, func(call string) bool { return !accepts(t, own, call) })
	seen := map[string]bool{source: true}
	for _, changes := range dialects {
		form := Dialect{Changes: changes}.Adapt(Tool{Name: "t", Description: "d", Schema: source})
		if len(calls) == 0 || seen[form.Schema] {
			continue
		}
		seen[form.Schema] = true
		adapted, err := schema.Compile(form.Schema)
		if err != nil {
			t.Fatalf("with %q,\n%s\nbecame\n%s\n%v", changes.Describe(), source, form.Schema, err)
		}
		for _, call := range calls {
			sent := form.Keys.AliasKeys(call)
			if tried++; !accepts(t, adapted, sent) || form.Keys.OriginalKeys(sent) != call {
				t.Fatalf("with %q,\n%s\nbecame\n%s\nwhich refuses %s", changes.Describe(), source, form.Schema, sent)
			}
		}
	}
	return tried
}

func TestAFormAcceptsWhatAGeneratedSchemaDoes(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(11, 2))}
	tried, dialects := 0, backendDialects()
	for _, r := range rules {
		dialects = append(dialects, r.change)
	}
	for range 100 {
		root, _ := parse(g.schema(2, false))
		root.set("$defs", `{"D":`+g.schema(1, false)+`}`)
		properties, _ := parse(root.get("properties"))
		properties.set("c", g.schema(1, false))
		root.set("properties", properties.String())
		calls := []string{"{}"}
		for range 30 {
			calls = append(calls, g.arguments(2))
		}
		tried += checkLoosened(t, dialects, root.String(), calls)
	}
	if tried < 2000 {
		t.Errorf("only %d calls were tried", tried)
	}
}

func TestAFormAcceptsWhatARealSchemaDoes(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(3, 4))}
	seen, tried := map[string]bool{}, 0
	for _, set := range []string{"schemas", "mcp", "runs-k8s"} {
		data, err := os.ReadFile(corpus.Files(t, set+"/tools.json")[0])
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range gjson.GetBytes(data, "#.function.parameters").Array() {
			if !seen[s.Raw] {
				seen[s.Raw] = true
				tried += checkLoosened(t, backendDialects(), s.Raw, []string{g.example(s, s, 0), g.example(s, s, 0), g.example(s, s, 0)})
			}
		}
	}
	if t.Logf("%d calls of %d schemas", tried, len(seen)); tried < 500 {
		t.Error("too few calls were tried")
	}
}

func TestAliasesMapBackWithoutCollisions(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(5, 6))}
	legal := regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`)
	for range 200 {
		var forms []Form
		for range 20 {
			name := strings.ReplaceAll(g.some(4, func() string { return g.pick("a", ".", "_", "雨", "9", " ", "-", strings.Repeat("x", 64)) }), ",", "")
			// A client may well declare what would be another tool's alias.
			for _, name := range []string{name, alias(name, 0)}[:1+g.IntN(2)] {
				forms = append(forms, Dialect{Changes: names}.Adapt(Tool{Name: name}))
			}
		}
		table := Names(forms)
		g.Shuffle(len(forms), func(i, j int) { forms[i], forms[j] = forms[j], forms[i] })
		shuffled := Names(forms)
		for _, f := range forms {
			a := table.Alias(f.Name)
			if !legal.MatchString(a) || table.Original(a) != f.Name || shuffled.Alias(f.Name) != a || legal.MatchString(f.Name) && a != f.Name {
				t.Fatalf("%q has the alias %q, which stands for %q", f.Name, a, table.Original(a))
			}
		}
	}
}
