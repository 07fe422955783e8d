package adapt

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// maxDepth bounds the nesting that is looked at, since each level is read once for each above it.
	maxDepth = 32
	// References that are written out may add minGrowth bytes to a schema, and growth times its size.
	minGrowth, growth = 4096, 3
	maxNotes, maxNote = 24, 400
)

var (
	// These keywords hold a schema or a list of them, and these hold schemas by name.
	schemaKeywords = strings.Fields(`allOf anyOf oneOf not if then else items prefixItems additionalItems contains
		unevaluatedItems additionalProperties propertyNames unevaluatedProperties`)
	tableKeywords = strings.Fields(`properties patternProperties dependentSchemas dependencies $defs definitions`)
	// silent keywords say nothing that a model needs, so their removal is not noted.
	silent = strings.Fields(`$schema $id id $anchor $dynamicAnchor $recursiveAnchor $comment $defs definitions title
		additionalProperties unevaluatedProperties discriminator deprecated readOnly writeOnly`)
	// dependents would refuse more without the keyword that they go with.
	dependents = map[string][]string{
		"patternProperties": {"additionalProperties"}, "prefixItems": {"items", "additionalItems"}, "items": {"prefixItems", "additionalItems"},
		"contains": {"minContains", "maxContains"}, "if": {"then", "else"},
	}
	// plainReference leads to a whole definition, which no change moves.
	plainReference = regexp.MustCompile(`^#/(?:\$defs|definitions)/[^/]+$`)
)

// walk is one pass over a schema, from the top down.
type walk struct {
	source  string
	changes Changes
	// monotone removes the keywords that refuse more once another part accepts more.
	monotone bool

	made  Changes
	notes []string
	keys  *Table
	// fragile is set if a reference leads to a part that a change may move.
	fragile bool

	path    string   // It names the value that the current schema describes.
	open    []string // These references are being written out.
	room    int      // References may add so many more bytes.
	targets map[string]string
}

func newWalk(source string, changes Changes) *walk {
	return &walk{source: source, changes: changes, room: minGrowth + growth*len(source)}
}

// schema returns a subschema with the changes made, and its own text if it needs none.
func (w *walk) schema(raw string, depth int) string {
	if w.spares(raw) {
		return raw
	}
	n, ok := parse(raw)
	switch {
	case depth > maxDepth && w.monotone:
		return anyValue
	case depth > maxDepth, !ok && !w.asks(Malformed|OpenAPI|Typed|Bare):
		return raw
	case !ok:
		n, _ = parse(anyValue)
	}
	defer w.closeReferences(len(w.open))
	w.flattenReferences(&n, depth)
	w.loosen(&n)
	w.descend(&n, depth)
	return n.String()
}

// spares reports whether a subschema surely needs no change. That saves reading most
// of them for the largest vendors, whose changes are made to every new list.
func (w *walk) spares(raw string) bool {
	const atTop = Aliases | RootObject | RootUnion | UntypedRootUnion
	return !w.monotone && !w.changes.Has(^(atTop | ArrayItems)) && !strings.Contains(raw, `"$`) &&
		(!w.changes.Has(ArrayItems) || !strings.Contains(raw, `"array"`))
}

// asks reports whether any of these changes is wanted, and counts it as made.
func (w *walk) asks(changes Changes) bool {
	w.made |= w.changes & changes
	return w.changes.Has(changes)
}

func (w *walk) closeReferences(keep int) { w.open = w.open[:keep] }

func (w *walk) descend(n *node, depth int) {
	path := w.path
	defer func() { w.path = path }()
	for i, m := range n.members {
		switch w.path = path; {
		case slices.Contains(tableKeywords, m.key):
			table, ok := parse(m.value)
			for j, entry := range table.members {
				if w.path = strings.TrimPrefix(path+"."+entry.key, "."); m.key != "dependencies" || isObject(entry.value) {
					table.setAt(j, w.schema(entry.value, depth+1))
				}
			}
			if ok {
				n.setAt(i, table.String())
			}
		case !slices.Contains(schemaKeywords, m.key):
		case isArray(m.value):
			list := values(m.value)
			changed := slices.Clone(list)
			for j := range list {
				changed[j] = w.schema(list[j], depth+1)
			}
			if !slices.Equal(list, changed) {
				n.setAt(i, array(changed))
			}
		case m.key == "items":
			w.path += "[]"
			n.setAt(i, w.schema(m.value, depth+1))
		case isObject(m.value):
			n.setAt(i, w.schema(m.value, depth+1))
		}
	}
}

// drop removes keywords, and notes them for the description.
func (w *walk) drop(n *node, keys ...string) {
	for _, key := range keys {
		value := n.get(key)
		if value == "" {
			continue
		}
		if !slices.Contains(silent, key) && !strings.HasPrefix(key, "x-") && value != "null" {
			w.note(key + " " + readable(value))
		}
		n.remove(key)
		w.drop(n, dependents[key]...)
	}
}

func readable(raw string) string {
	if value := gjson.Parse(raw); value.Type == gjson.String {
		return value.Str
	}
	return gjson.Get(raw, "@ugly").Raw
}

func (w *walk) note(text string) {
	if w.path != "" {
		text = w.path + ": " + text
	}
	text, _ = Shorten("- "+text, maxNote)
	if len(w.notes) < maxNotes && !slices.Contains(w.notes, text) {
		w.notes = append(w.notes, text)
	}
}

// flattenReferences merges into a schema what its $ref and allOf say, as far as the changes ask.
func (w *walk) flattenReferences(n *node, depth int) {
	if n.has("$dynamicRef", "$recursiveRef") {
		if w.fragile = true; w.asks(References) {
			n.remove("$dynamicRef", "$recursiveRef")
		}
	}
	ref := n.text("$ref")
	if ref != "" && !plainReference.MatchString(ref) {
		w.fragile = true
	}
	// llama.cpp follows no reference to the whole schema.
	if n.has("$ref") && (w.asks(References) || (ref == "#" || w.target(ref) == "") && w.asks(Malformed)) {
		w.inline(n, func(target *node) { w.flattenReferences(target, depth) })
	}
	if n.has("allOf") && w.asks(Choices) {
		w.mergeAll(n, depth, func(part *node) { w.flattenReferences(part, depth+1) })
	}
}

// inline puts the target of a schema's $ref in its place. Of one that holds
// itself, or that there is no room for, only the type is kept.
func (w *walk) inline(n *node, prepare func(*node)) {
	ref := n.text("$ref")
	n.remove("$ref")
	raw := w.target(ref)
	target, ok := parse(raw)
	if ok && len(raw) <= w.room && len(w.open) < maxDepth && !slices.Contains(w.open, ref) {
		w.room -= len(raw)
		w.open = append(w.open, ref)
		target.remove("$defs", "definitions", "$id", "$schema", "$anchor", "$dynamicAnchor")
		prepare(&target)
		w.merge(n, target)
		return
	}
	if ok {
		w.note(fmt.Sprintf("another %s, as elsewhere in these arguments", strings.Replace(ref[strings.LastIndex(ref, "/")+1:], "#", "whole", 1)))
	}
	for _, key := range []string{"type", "nullable"} {
		if target.has(key) && !n.has(key) {
			n.set(key, target.get(key))
		}
	}
	if len(n.members) == 0 {
		*n, _ = parse(anyValue)
	}
}

// target returns the part of the schema that a JSON pointer names, or "".
func (w *walk) target(ref string) string {
	if ref == "#" {
		return w.source
	}
	cut := strings.LastIndex(ref, "/")
	if !strings.HasPrefix(ref, "#/") || strings.Count(ref, "/") > 2*maxDepth {
		return ""
	}
	if w.targets == nil {
		w.targets = map[string]string{}
	}
	// Each container is read once, however many references lead into it.
	parent := ref[:cut]
	if _, read := w.targets[parent+"\x00"]; !read {
		w.targets[parent+"\x00"] = ""
		for key, value := range gjson.Parse(w.target(parent)).ForEach {
			w.targets[parent+"\x00/"+key.String()] = value.Raw
		}
	}
	step, _ := url.PathUnescape(ref[cut+1:])
	return w.targets[parent+"\x00/"+strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]
}

// mergeAll merges the parts of a schema's allOf into it.
func (w *walk) mergeAll(n *node, depth int, prepare func(*node)) {
	parts := values(n.get("allOf"))
	n.remove("allOf")
	for _, raw := range parts {
		if part, ok := parse(raw); ok && depth < maxDepth {
			prepare(&part)
			w.merge(n, part)
		}
	}
}

// merge adds to n a schema that a value must fit as well. Where both have a keyword, that of n holds.
func (w *walk) merge(n *node, other node) {
	for _, m := range other.members {
		switch own := n.get(m.key); {
		case own == "" || own == m.value || m.key == "properties" || m.key == "required":
		case m.key == "description":
			other.remove(m.key)
		default:
			w.drop(&other, m.key)
		}
	}
	for _, m := range other.members {
		switch own := n.get(m.key); {
		case own == "":
			n.set(m.key, m.value)
		case m.key == "required" && isArray(own) && isArray(m.value):
			n.set(m.key, array(distinct(append(values(own), values(m.value)...))))
		case m.key == "properties":
			n.set(m.key, joinProperties([]string{own, m.value}, "allOf"))
		}
	}
}

// joinProperties returns the properties of several tables. One that they describe
// in different ways gets those schemas under a keyword.
func joinProperties(tables []string, keyword string) string {
	var joined node
	schemas := map[string][]string{}
	for _, raw := range tables {
		table, _ := parse(raw)
		for _, m := range table.members {
			if schemas[m.key] == nil {
				joined.members = append(joined.members, m)
			}
			schemas[m.key] = append(schemas[m.key], m.value)
		}
	}
	for i, m := range joined.members {
		if list := distinct(schemas[m.key]); len(list) > 1 {
			joined.setAt(i, `{"`+keyword+`":`+array(list)+`}`)
		}
	}
	return joined.String()
}
