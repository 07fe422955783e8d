package adapt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// root returns the whole schema with the changes made. Backends ask more of its
// top, which describes the object of a call's arguments.
func (w *walk) root() string {
	n, ok := parse(w.source)
	if !ok && !w.asks(RootObject|Malformed) {
		return w.source
	}
	w.open = []string{"#"}
	inlines := n.has("$ref") && w.asks(RootObject|References)
	unites := n.has("anyOf", "oneOf", "allOf", "not", "enum") && (w.asks(RootUnion) || hasUntypedBranch(&n) && w.asks(UntypedRootUnion))
	renames := w.changes.Has(Keys) && slices.ContainsFunc(parameters(&n), isOddKey)
	if inlines || unites || renames {
		w.flatten(&n, 0)
		w.drop(&n, "not", "enum", "const")
		w.closeReferences(1)
	}
	if !ok || inlines || unites || (n.get("type") != `"object"` || !isObject(n.get("properties"))) && w.asks(RootObject) {
		n.set("type", `"object"`)
		if !isObject(n.get("properties")) {
			n.set("properties", "{}")
		}
	}
	w.flattenReferences(&n, 0)
	if !n.has("type", "anyOf", "$ref") && w.asks(Typed) {
		n.set("type", `"object"`)
	}
	if w.changes.Has(References) {
		n.remove("$defs", "definitions")
	}
	w.loosen(&n)
	w.descend(&n, 0)
	if w.changes.Has(Keys) {
		w.renameKeys(&n)
	}
	return n.String()
}

func hasUntypedBranch(n *node) bool {
	return slices.ContainsFunc(append(values(n.get("anyOf")), values(n.get("oneOf"))...), func(branch string) bool {
		return gjson.Get(branch, "type").Str != "object"
	})
}

func parameters(n *node) []string {
	var keys []string
	for key := range gjson.Parse(n.get("properties")).ForEach {
		keys = append(keys, key.Str)
	}
	return keys
}

// flatten leaves the schema of an object without a reference or a union at its top.
func (w *walk) flatten(n *node, depth int) {
	within := func(part *node) { w.flatten(part, depth+1) }
	defer w.closeReferences(len(w.open))
	if n.has("$ref") {
		w.inline(n, within)
	}
	w.mergeAll(n, depth, within)
	for _, keyword := range []string{"anyOf", "oneOf"} {
		list := values(n.get(keyword))
		n.remove(keyword)
		if len(list) == 0 || depth >= maxDepth {
			continue
		}
		branches := make([]node, len(list))
		for i, raw := range list {
			branches[i], _ = parse(raw)
			within(&branches[i])
		}
		w.unite(n, branches)
	}
}

// unite gives n the properties of all its alternatives, and requires what each of them does.
func (w *walk) unite(n *node, branches []node) {
	var tables, outlines, required []string
	requirers := map[string]int{}
	for _, branch := range branches {
		tables, outlines = append(tables, branch.get("properties")), append(outlines, outline(&branch))
		for _, name := range distinct(values(branch.get("required"))) {
			if requirers[name]++; requirers[name] == len(branches) && strings.HasPrefix(name, `"`) {
				required = append(required, name)
			}
		}
	}
	united, _ := parse(joinProperties(tables, "anyOf"))
	// An alternative that does not name a parameter takes any value for it, unless it is closed.
	takers := map[string]int{}
	open := 0
	for _, branch := range branches {
		if branch.get("additionalProperties") != "false" || branch.has("patternProperties") {
			open++
			for _, key := range parameters(&branch) {
				takers[key]++
			}
		}
	}
	own := map[string]bool{}
	for _, key := range parameters(n) {
		own[key] = true
	}
	var added node
	for _, m := range united.members {
		if takers[m.key] < open {
			m.value = orAnyValue(m.value)
		}
		if !own[m.key] {
			added.members = append(added.members, m)
		}
	}
	other := node{members: []member{{"properties", added.String()}}}
	if len(required) > 0 {
		other.set("required", array(required))
	}
	w.merge(n, other)
	for i, text := range distinct(outlines) {
		w.note([]string{"either ", "or "}[min(i, 1)] + text)
	}
}

// orAnyValue returns a schema that shows a parameter's own, and takes any other value too.
func orAnyValue(schema string) string {
	union := node{members: []member{{"anyOf", array([]string{schema, anyValue})}}}
	if description := gjson.Get(schema, "description"); description.Type == gjson.String {
		union.set("description", description.Raw)
	}
	return union.String()
}

// outline says in short what an alternative asks for, as in: action = "move", to, speed (optional).
func outline(branch *node) string {
	required := map[string]bool{}
	var keys []string
	for _, name := range gjson.Parse(branch.get("required")).Array() {
		required[name.Str], keys = true, append(keys, name.Str)
	}
	properties := gjson.Parse(branch.get("properties")).Map()
	keys = distinct(append(keys, parameters(branch)...))
	for i, key := range keys {
		if value := cmp.Or(properties[key].Get("const").Raw, properties[key].Get("enum").Raw); value != "" {
			keys[i] += " = " + value
		}
		if !required[key] {
			keys[i] += " (optional)"
		}
	}
	return cmp.Or(strings.Join(keys, ", "), "none of these")
}

// renameKeys gives an alias to each parameter whose name a backend may refuse.
func (w *walk) renameKeys(n *node) {
	keys := parameters(n)
	if w.keys = newTable(keys, isOddKey); w.keys == nil {
		return
	}
	w.asks(Keys)
	w.drop(n, "patternProperties", "propertyNames", "dependencies", "dependentRequired", "dependentSchemas", "if", "default", "examples")
	n.set("properties", renameMembers(n.get("properties"), w.keys.Alias))
	if required := n.get("required"); isArray(required) {
		list := values(required)
		for i, name := range list {
			list[i] = quote(w.keys.Alias(gjson.Parse(name).Str))
		}
		n.set("required", array(list))
	}
}
