// Package jsontree owns the reading of a call's arguments: JSON parsed into a
// tree whose values remember where they stand in the text, so that one can be
// named in a message or replaced without touching any other byte.
package jsontree

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// Kind is a JSON type, spelled as JSON Schema spells it.
type Kind string

// The JSON types.
const (
	Null    Kind = "null"
	Boolean Kind = "boolean"
	Number  Kind = "number"
	String  Kind = "string"
	Array   Kind = "array"
	Object  Kind = "object"
)

// Value is one JSON value. Its strings may share memory with the parsed text.
// It is not safe for concurrent use.
type Value struct {
	Kind       Kind
	Text       string   // a string's content, or another scalar's literal
	Children   []*Value // an array's items or an object's members, in order
	Start, End int      // the value's bytes in the text

	Parent           *Value // nil for the root
	Index            int    // position among the parent's children
	Key              string // the name of an object's member
	KeyStart, KeyEnd int    // the quoted name's bytes in the text

	byKey map[string]*Value // of an object too large to search
	plain any
}

// Member returns the object's member with this name, or nil.
func (v *Value) Member(key string) *Value {
	if v.byKey != nil {
		return v.byKey[key]
	}
	if v.Kind == Object {
		for _, c := range v.Children {
			if c.Key == key {
				return c
			}
		}
	}
	return nil
}

// IsScalar reports whether v is neither an array nor an object.
func (v *Value) IsScalar() bool { return v.Kind != Array && v.Kind != Object }

// Path names v as in `stops[0].city`. The root's path is empty.
func (v *Value) Path() string {
	var steps []string
	for ; v.Parent != nil; v = v.Parent {
		switch {
		case v.Parent.Kind == Array:
			steps = append(steps, "["+strconv.Itoa(v.Index)+"]")
		case v.Parent.Parent == nil:
			steps = append(steps, v.Key)
		default:
			steps = append(steps, v.Key, ".")
		}
	}
	slices.Reverse(steps)
	return strings.Join(steps, "")
}

// Plain returns v as encoding/json decodes it with UseNumber.
func (v *Value) Plain() any {
	if v.plain != nil {
		return v.plain
	}
	switch v.Kind {
	case Boolean:
		v.plain = v.Text == "true"
	case Number:
		v.plain = json.Number(v.Text)
	case String:
		v.plain = v.Text
	case Array:
		items := make([]any, len(v.Children))
		for i, c := range v.Children {
			items[i] = c.Plain()
		}
		v.plain = items
	case Object:
		members := make(map[string]any, len(v.Children))
		for _, c := range v.Children {
			members[c.Key] = c.Plain()
		}
		v.plain = members
	}
	return v.plain
}

// Encode returns the compact JSON of a plain value, with sorted keys.
func Encode(plain any) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(plain) // what was decoded from JSON encodes
	return strings.TrimSuffix(b.String(), "\n")
}

// Canonical returns v as compact JSON with sorted keys and one spelling for
// each string and number, so that equal values give equal text.
func (v *Value) Canonical() string { return Encode(respell(v.Plain())) }

// respell copies a plain value, with its numbers in canonical form.
func respell(plain any) any {
	switch plain := plain.(type) {
	case json.Number:
		return json.Number(CanonicalNumber(string(plain)))
	case []any:
		items := make([]any, len(plain))
		for i, item := range plain {
			items[i] = respell(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(plain))
		for key, member := range plain {
			members[key] = respell(member)
		}
		return members
	}
	return plain
}
