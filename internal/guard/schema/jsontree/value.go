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

// Kind is a JSON type.
type Kind uint8

// The JSON types.
const (
	Null Kind = iota
	Boolean
	Number
	String
	Array
	Object
)

// String spells the type as JSON Schema does.
func (k Kind) String() string {
	return [...]string{"null", "boolean", "number", "string", "array", "object"}[k]
}

// Value is one JSON value. Its strings may share memory with the parsed text.
// A call can have many thousands of values, so the fields are kept small.
type Value struct {
	Text     string   // Text is a string's content, or another scalar's literal.
	Key      string   // Key is the name of an object's member.
	Children []*Value // Children are an array's items or an object's members, in order.
	Parent   *Value   // Parent is nil for the root.

	Start, End       int32 // These bound the value's bytes in the text.
	KeyStart, KeyEnd int32 // These bound the bytes of the quoted Key.
	Index            int32 // Index is the position among the parent's children.
	Kind             Kind
}

// Member returns the object's member with this name, or nil. It searches them all.
func (v *Value) Member(key string) *Value {
	if v.Kind == Object {
		for _, c := range v.Children {
			if c.Key == key {
				return c
			}
		}
	}
	return nil
}

// Size returns the length of v's text in bytes.
func (v *Value) Size() int { return int(v.End - v.Start) }

// IsScalar reports whether v is neither an array nor an object.
func (v *Value) IsScalar() bool { return v.Kind != Array && v.Kind != Object }

// Path names v as in `stops[0].city`. The root's path is empty.
func (v *Value) Path() string { return v.MaskedPath(func(string) bool { return true }) }

// MaskedPath is like Path, but has * for each key that shows does not accept.
func (v *Value) MaskedPath(shows func(key string) bool) string {
	var steps []string
	for ; v.Parent != nil; v = v.Parent {
		key := v.Key
		if !shows(key) {
			key = "*"
		}
		switch {
		case v.Parent.Kind == Array:
			steps = append(steps, "["+strconv.Itoa(int(v.Index))+"]")
		case v.Parent.Parent == nil:
			steps = append(steps, key)
		default:
			steps = append(steps, key, ".")
		}
	}
	slices.Reverse(steps)
	return strings.Join(steps, "")
}

// Plain returns a copy of v as encoding/json decodes it with UseNumber.
func (v *Value) Plain() any { return v.plain(func(literal string) string { return literal }) }

// plain copies v, writing each number as spell does.
func (v *Value) plain(spell func(literal string) string) any {
	switch v.Kind {
	case Boolean:
		return v.Text == "true"
	case Number:
		return json.Number(spell(v.Text))
	case String:
		return v.Text
	case Array:
		items := make([]any, len(v.Children))
		for i, c := range v.Children {
			items[i] = c.plain(spell)
		}
		return items
	case Object:
		members := make(map[string]any, len(v.Children))
		for _, c := range v.Children {
			members[c.Key] = c.plain(spell)
		}
		return members
	}
	return nil
}

// Encode returns the compact JSON of a plain value, with sorted keys.
func Encode(plain any) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(plain) // What was decoded from JSON always encodes.
	return strings.TrimSuffix(b.String(), "\n")
}

// Canonical returns v as compact JSON with sorted keys and one spelling for
// each string and number, so that equal values give equal text.
func (v *Value) Canonical() string { return Encode(v.plain(CanonicalNumber)) }
