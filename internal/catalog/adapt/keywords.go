package adapt

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	// llama.cpp's grammars fail from these sizes on. An array takes a few rules beside
	// those for its items, and the bounds of an integer must fit 64 bits.
	largeBounds = []struct {
		keywords []string
		size     float64
	}{
		{strings.Fields(`minLength maxLength`), 2000},
		{strings.Fields(`minItems maxItems`), 1990},
		{strings.Fields(`minimum maximum exclusiveMinimum exclusiveMaximum`), math.MaxInt64},
	}
	bareKeywords = strings.Fields(`type nullable description properties required items enum anyOf`)
	// https://ai.google.dev/api/caching#Schema
	openAPIKeywords = slices.Concat(bareKeywords,
		strings.Fields(`title default example pattern minimum maximum minLength maxLength minItems maxItems minProperties maxProperties`))

	exoticPattern = regexp.MustCompile(`\\[pPk1-9]|\(\?<?[=!]`)
	// grammarPattern is anchored, and has only plain groups, classes without escapes, escaped
	// punctuation, and greedy repetitions of fewer than 2,000.
	grammarPattern = regexp.MustCompile(`^\^(?:[(|]|(?:[^\\^$\[\](){}*+?|"]|\)|\\[$^.\[\](){}|*+?]|\[(?:[^\\\]]|\\[\\\[\]nrt])+\])` +
		`(?:[*+?]|\{1?\d{1,3}(?:,(?:1?\d{1,3})?)?\})?)*\$$`)
)

// loosen changes the keywords of one schema, and none of its subschemas.
func (w *walk) loosen(n *node) {
	if w.changes.Has(Malformed) {
		w.standardize(n)
	}
	if n.has("oneOf") && (w.asks(Choices) || w.monotone) {
		if !n.has("anyOf") {
			n.set("anyOf", n.get("oneOf"))
			n.remove("oneOf")
		}
		w.drop(n, "oneOf")
	}
	if w.monotone {
		w.drop(n, "not", "if", "maxContains", "unevaluatedProperties", "unevaluatedItems")
	}
	if value := n.get("const"); value != "" && w.asks(Choices) {
		n.remove("const")
		n.set("enum", "["+value+"]")
		if !n.has("type") {
			n.set("type", typesOf([]string{value}))
		}
	}
	if pattern := n.text("pattern"); pattern != "" && w.refuses(pattern) {
		w.drop(n, "pattern")
	}
	if w.changes.Has(LargeBounds) {
		w.dropLargeBounds(n)
	}
	if w.changes.Has(OpenAPI | Bare) {
		w.restrict(n)
	}
	if !n.has("items") && n.allows("array") && w.asks(ArrayItems) {
		n.set("items", "{}")
	}
	if w.changes.Has(ObjectProperties) && !n.has("properties") && n.allows("object") && w.asks(ObjectProperties) {
		n.set("properties", "{}")
		if !n.has("additionalProperties") {
			n.set("additionalProperties", "true") // Grammars close an object that has properties.
		}
	}
	if w.changes.Has(Typed) {
		w.placeType(n)
	}
}

func (w *walk) dropLargeBounds(n *node) {
	for _, bounds := range largeBounds {
		for _, key := range bounds.keywords {
			if math.Abs(gjson.Parse(n.get(key)).Float()) >= bounds.size && n.get("type") != `"number"` && w.asks(LargeBounds) {
				w.drop(n, key)
			}
		}
	}
}

func (w *walk) refuses(pattern string) bool {
	return w.changes.Has(ExoticPatterns) && exoticPattern.MatchString(pattern) && w.asks(ExoticPatterns) ||
		w.changes.Has(GrammarPatterns) && !grammarPattern.MatchString(pattern) && w.asks(GrammarPatterns)
}

// restrict leaves only the keywords that OpenAPI or Bare allows, with one type and only strings in an enum.
func (w *walk) restrict(n *node) {
	allowed := openAPIKeywords
	if w.changes.Has(Bare) {
		allowed = bareKeywords
	}
	for _, m := range n.members {
		isOddEnum := m.key == "enum" && typesOf(values(m.value)) != `"string"`
		if (isOddEnum || !slices.Contains(allowed, m.key) || m.key == "items" && isArray(m.value)) && w.asks(OpenAPI|Bare) {
			if isOddEnum && !n.has("type") && len(values(m.value)) > 0 {
				n.set("type", typesOf(values(m.value)))
			}
			w.drop(n, m.key)
		}
	}
	if !isArray(n.get("type")) || !w.asks(OpenAPI|Bare) {
		return
	}
	types := values(n.get("type"))
	n.remove("type")
	if n.has("anyOf") || len(types) == 0 {
		return
	}
	for i, kind := range types {
		branch := node{members: []member{{"type", kind}}}
		for _, key := range map[string][]string{`"array"`: {"items"}, `"object"`: {"properties", "required"}}[kind] {
			if n.has(key) {
				branch.set(key, n.get(key))
				n.remove(key)
			}
		}
		types[i] = branch.String()
	}
	n.set("anyOf", array(types))
}

// placeType gives a schema exactly one of a type, anyOf and $ref, and requires only what it describes.
// https://github.com/MoonshotAI/walle/blob/main/docs/walle.md
func (w *walk) placeType(n *node) {
	switch kind := n.get("type"); {
	case kind != "" && n.has("anyOf", "$ref") && w.asks(Typed):
		n.remove("type")
		branches := values(n.get("anyOf"))
		for i, raw := range branches {
			if branch, ok := parse(raw); ok && !branch.has("type") && !n.has("nullable") {
				branch.set("type", kind)
				branches[i] = branch.String()
			}
		}
		if len(branches) > 0 {
			n.set("anyOf", array(branches))
		}
	case !n.has("type", "anyOf", "$ref") && w.asks(Typed):
		kind = `["string","number","boolean","object","array","null"]`
		if choices := values(n.get("enum")); len(choices) > 0 {
			kind = typesOf(choices)
		}
		n.set("type", kind)
	}
	described := gjson.Parse(n.get("properties")).Map()
	required := values(n.get("required"))
	kept := slices.DeleteFunc(slices.Clone(required), func(name string) bool { return !described[gjson.Parse(name).Str].Exists() })
	if len(kept) < len(required) && w.asks(Typed) {
		w.drop(n, "required")
		n.set("required", array(kept))
	}
}

// typesOf returns the value of "type" that allows these values.
func typesOf(list []string) string {
	var types []string
	for _, raw := range list {
		kind := `"number"`
		if i := strings.IndexByte(`"{[tfn`, raw[0]); i >= 0 {
			kind = []string{`"string"`, `"object"`, `"array"`, `"boolean"`, `"boolean"`, `"null"`}[i]
		}
		types = append(types, kind)
	}
	return oneOrList(types)
}

func oneOrList(list []string) string {
	if list = distinct(list); len(list) == 1 {
		return list[0]
	}
	return array(list)
}
