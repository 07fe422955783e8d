package adapt

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/internal/guard/schema/jsontree"
)

const (
	emptyObject = `{"type":"object","properties":{}}`
	// anyValue is not {}, which llama.cpp takes for an object.
	anyValue = `{"description":"Any JSON value."}`
)

// node is one JSON object, with its members in their order and their values as text.
type node struct {
	members []member
	// source is the object's text, until it is edited.
	source string
}

type member struct{ key, value string }

func parse(raw string) (n node, isObject bool) {
	value := gjson.Parse(raw)
	if !value.IsObject() {
		return node{}, false
	}
	for key, v := range value.ForEach {
		n.members = append(n.members, member{key.Str, v.Raw})
	}
	n.source = raw
	return n, true
}

func (n *node) index(key string) int {
	return slices.IndexFunc(n.members, func(m member) bool { return m.key == key })
}

// get returns "" if there is no such member.
func (n *node) get(key string) string {
	if i := n.index(key); i >= 0 {
		return n.members[i].value
	}
	return ""
}

func (n *node) has(keys ...string) bool {
	return slices.ContainsFunc(n.members, func(m member) bool { return slices.Contains(keys, m.key) })
}

func (n *node) text(key string) string { return gjson.Parse(n.get(key)).Str }

func (n *node) set(key, value string) {
	i := n.index(key)
	if i < 0 {
		i, n.members = len(n.members), append(n.members, member{key: key})
	}
	n.setAt(i, value)
}

func (n *node) setAt(i int, value string) {
	if n.members[i].value != value {
		n.members[i].value, n.source = value, ""
	}
}

func (n *node) remove(keys ...string) {
	if n.has(keys...) {
		// The copy lets a caller remove members while it ranges over them.
		n.members = slices.DeleteFunc(slices.Clone(n.members), func(m member) bool { return slices.Contains(keys, m.key) })
		n.source = ""
	}
}

// allows reports whether the schema names a type.
func (n *node) allows(kind string) bool { return slices.Contains(values(n.get("type")), `"`+kind+`"`) }

func (n *node) String() string {
	if n.source != "" {
		return n.source
	}
	parts := make([]string, len(n.members))
	for i, m := range n.members {
		parts[i] = quote(m.key) + ":" + m.value
	}
	return "{" + strings.Join(parts, ",") + "}"
}

// values returns the elements of an array, or else the one value that raw is.
func values(raw string) []string {
	var list []string
	for _, v := range gjson.Parse(raw).Array() {
		list = append(list, v.Raw)
	}
	return list
}

func array(values []string) string { return "[" + strings.Join(values, ",") + "]" }

func isArray(raw string) bool { return strings.HasPrefix(raw, "[") }

func isObject(raw string) bool { return strings.HasPrefix(raw, "{") }

// quote leaves <, > and & as they are, since a model reads the result.
func quote(text string) string {
	return jsontree.Encode(text)
}

// distinct returns a list without its repetitions.
func distinct(list []string) []string {
	seen := make(map[string]bool, len(list))
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
