package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"toolsift/internal/guard/schema/jsontree"
)

// object is a schema, or a keyword's table of schemas, as decoded.
type object = map[string]any

var (
	// These keywords assert nothing here, and can only fail the metaschema.
	ignoredKeywords = []string{
		"$schema", "$vocabulary", "$comment", "$recursiveAnchor", "title", "description", "examples",
		"deprecated", "readOnly", "writeOnly", "format", "regexProperties",
		"contentEncoding", "contentMediaType", "contentSchema",
	}
	// These keywords hold a schema or a list of schemas.
	schemaKeywords = []string{
		"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems", "additionalItems",
		"contains", "unevaluatedItems", "additionalProperties", "propertyNames", "unevaluatedProperties",
	}
	// These keywords hold schemas by name.
	tableKeywords = []string{
		"properties", hiddenPatternProperties, "dependencies", "dependentSchemas", "$defs", "definitions",
	}
	countKeywords = []string{
		"minLength", "maxLength", "minItems", "maxItems",
		"minProperties", "maxProperties", "minContains", "maxContains",
	}
	numberKeywords = append([]string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
		countKeywords...)

	typeAliases = map[string]string{
		"str": "string", "int": "integer", "long": "integer", "float": "number", "double": "number",
		"bool": "boolean", "list": "array", "tuple": "array", "dict": "object", "none": "null", "nonetype": "null",
	}
	anchorName = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9.:_]*$`)
)

// normalize rewrites, in place, every draft and the common departures from
// them as draft 2019-09 plus the keywords that extension reads. It returns what
// it has learnt of the document.
func normalize(doc any) (*dialect, error) {
	root, _ := doc.(object)
	draft, _ := root["$schema"].(string)
	d := &dialect{doc: doc, bareID: strings.Contains(draft, "draft-04"), seen: map[uintptr]bool{}, names: map[string]int{}}
	d.visit(doc)
	for len(d.references) > 0 { // A target may lie under any keyword, and hold more references.
		ref := d.references[0]
		d.references = d.references[1:]
		if ref == "#" {
			continue
		}
		if target, _ := lookUp(doc, ref).(object); target == nil || d.visit(target) {
			d.searches++
		}
	}
	switch {
	case d.subschemas > maxSubschemas:
		return nil, fmt.Errorf("the schema has more than %d subschemas", maxSubschemas)
	case d.overridden:
		return nil, errors.New("a dynamic anchor that is declared twice is not supported")
	}
	return d, nil
}

// dialect is the state of normalize.
type dialect struct {
	doc        any
	bareID     bool // In this draft, `id` means `$id`.
	seen       map[uintptr]bool
	names      map[string]int // It counts the declarations of each id and dynamic anchor.
	overridden bool           // A dynamic reference may have more than one target.
	references []string
	subschemas int
	searches   int   // The library will have to search the document for so many subschemas.
	skipped    error // It names the first keyword that was malformed.
}

// visit rewrites a schema and its subschemas, and reports whether it was new.
func (d *dialect) visit(doc any) bool {
	s, ok := doc.(object)
	identity := reflect.ValueOf(s).Pointer()
	if ok && d.seen[identity] {
		return false
	}
	d.subschemas++
	if !ok || d.subschemas > maxSubschemas {
		return true
	}
	d.seen[identity] = true
	d.rewrite(s)
	for _, key := range []string{hiddenRef, "$dynamicRef", "$recursiveRef"} {
		if ref, ok := s[key].(string); ok {
			d.references = append(d.references, ref)
		}
	}
	d.searches += len(elements(s["prefixItems"])) + len(elements(s[hiddenPatternProperties]))
	for _, sub := range subschemas(s) {
		d.visit(sub)
	}
	return true
}

// isFirst reports whether name has not been declared before.
func (d *dialect) isFirst(name string) bool {
	d.names[name]++
	return d.names[name] == 1
}

func (d *dialect) rewrite(s object) {
	d.rewriteIDs(s)
	dropEmpty(s)
	rewriteType(s)
	rewriteRequired(s)
	rewriteBounds(s)
	rename(s, "pattern", hiddenPattern)
	rename(s, "patternProperties", hiddenPatternProperties)
	rename(s, "$ref", hiddenRef)
	d.dropMalformed(s)
}

// dropEmpty removes what says nothing: annotations, and the nulls and empty
// lists that serializers write for unset fields.
func dropEmpty(s object) {
	for key, value := range s {
		list, isList := value.([]any)
		empty := isList && len(list) == 0
		switch {
		case key == "const" || key == "default":
		case empty && key == "properties":
			s[key] = object{}
		case empty || value == nil || slices.Contains(ignoredKeywords, key):
			delete(s, key)
		}
	}
}

func (d *dialect) rewriteIDs(s object) {
	if d.bareID {
		rename(s, "id", "$id")
	}
	// A dynamic anchor that is declared once is an ordinary one.
	name, isDynamic := s["$dynamicAnchor"].(string)
	if (isDynamic || s["$recursiveAnchor"] == true) && !d.isFirst("#"+name) {
		d.overridden = true
	}
	rename(s, "$dynamicAnchor", "$anchor")
	id, _ := s["$id"].(string)
	delete(s, "$id")
	base, fragment, _ := strings.Cut(id, "#")
	if anchorName.MatchString(fragment) {
		s["$anchor"] = fragment
	}
	if base != "" && d.isFirst(base) { // Generators repeat a type's id at each use.
		s["$id"] = base
	}
}

// TypeName returns JSON Schema's name for a type that may be spelt as in a programming language.
func TypeName(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	return cmp.Or(typeAliases[name], name)
}

func rewriteType(s object) {
	var types []any
	for _, t := range asList(s["type"]) {
		if t == nil {
			t = "null"
		}
		name, ok := t.(string)
		if !ok {
			return
		}
		name = TypeName(name)
		if name == "any" || name == "" || name == "type_unspecified" {
			delete(s, "type")
			return
		}
		types = append(types, name)
	}
	if types != nil {
		s["type"] = distinct(types)
	}
}

// rewriteRequired moves draft-03's `required: true` up to the object's list.
func rewriteRequired(s object) {
	if _, ok := s["required"].(bool); ok {
		delete(s, "required")
	}
	required := asList(s["required"])
	properties, _ := s["properties"].(object)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if property, _ := properties[name].(object); property["required"] == true {
			required = append(required, name)
		}
	}
	if required != nil {
		s["required"] = distinct(required)
	}
}

func rewriteBounds(s object) {
	for _, key := range numberKeywords { // Protobuf's JSON quotes 64-bit numbers.
		if text, ok := s[key].(string); ok {
			if v, err := jsontree.Parse(text, 0); err == nil {
				s[key] = v.Plain()
			}
		}
	}
	for _, key := range countKeywords { // The library overflows on larger counts.
		if n, ok := s[key].(json.Number); ok {
			if f, _ := n.Float64(); f > math.MaxInt32 {
				s[key] = json.Number(strconv.Itoa(math.MaxInt32))
			}
		}
	}
	for flag, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if exclusive, ok := s[flag].(bool); ok { // Draft 4 writes the bound and a flag.
			delete(s, flag)
			if exclusive {
				rename(s, bound, flag)
			}
		}
	}
}

func subschemas(s object) []any {
	var found []any
	for _, key := range schemaKeywords {
		found = append(found, asList(s[key])...)
	}
	for _, key := range tableKeywords {
		found = append(found, elements(s[key])...)
	}
	return found
}

// lookUp follows a reference that is a JSON pointer into doc, or returns nil.
func lookUp(doc any, ref string) any {
	pointer, ok := strings.CutPrefix(ref, "#/")
	if !ok {
		return nil
	}
	for step := range strings.SplitSeq(pointer, "/") {
		step, _ = url.PathUnescape(step)
		step = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
		list, _ := doc.([]any)
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(list) {
			doc = list[i]
			continue
		}
		table, _ := doc.(object)
		doc = table[step]
	}
	return doc
}

func rename(s object, from, to string) {
	if value, ok := s[from]; ok {
		delete(s, from)
		s[to] = value
	}
}

// elements returns a list's items, or an object's values in key order.
func elements(doc any) []any {
	list, _ := doc.([]any)
	if table, ok := doc.(object); ok {
		for _, key := range slices.Sorted(maps.Keys(table)) {
			list = append(list, table[key])
		}
	}
	return list
}

// asList reads a keyword that holds one value or a list of them.
func asList(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

// distinct drops repeated strings.
func distinct(list []any) []any {
	seen := map[string]bool{}
	return slices.DeleteFunc(list, func(item any) bool {
		name, ok := item.(string)
		repeated := ok && seen[name]
		seen[name] = true
		return repeated
	})
}
