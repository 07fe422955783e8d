package schema

import (
	"encoding/json"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"toolsift/internal/guard/schema/jsontree"
)

// choices is a set of values: an enum, a const or a default.
type choices struct {
	members []any
	scalars map[scalar]bool
	// containers has the arrays and objects, for the library to compare. It is
	// nil if there are none.
	containers *jsonschema.Schema
}

// scalar is a value that is no container, in the one spelling that all equal
// values share.
type scalar struct {
	kind jsontree.Kind
	text string
}

// newChoices returns the values that both keywords admit, or nil if neither is set.
func newChoices(constant, enum []any) *choices {
	c := &choices{members: enum, scalars: map[scalar]bool{}}
	if len(constant) > 0 {
		c.members = constant
	}
	if len(c.members) == 0 {
		return nil
	}
	if len(constant) > 0 && len(enum) > 0 && enumSchema(enum).Validate(constant[0]) != nil {
		return c
	}
	var containers []any
	for _, member := range c.members {
		switch member := member.(type) {
		case nil:
			c.scalars[scalar{jsontree.Null, "null"}] = true
		case bool:
			c.scalars[scalar{jsontree.Boolean, strconv.FormatBool(member)}] = true
		case json.Number:
			c.scalars[scalar{jsontree.Number, jsontree.CanonicalNumber(string(member))}] = true
		case string:
			c.scalars[scalar{jsontree.String, member}] = true
		default:
			containers = append(containers, member)
		}
	}
	if containers != nil {
		c.containers = enumSchema(containers)
	}
	return c
}

func enumSchema(members []any) *jsonschema.Schema {
	return &jsonschema.Schema{
		Enum:          members,
		MinProperties: -1, MaxProperties: -1, MinItems: -1, MaxItems: -1, MinLength: -1, MaxLength: -1,
	}
}

func scalarOf(v *jsontree.Value) scalar {
	if v.Kind == jsontree.Number {
		return scalar{v.Kind, jsontree.CanonicalNumber(v.Text)}
	}
	return scalar{v.Kind, v.Text}
}

// isAmong reports whether v equals one of the choices.
func (w *walk) isAmong(c *choices, v *jsontree.Value) bool {
	if v.IsScalar() {
		return w.spend(len(v.Text)/bytesPerStep) && c.scalars[scalarOf(v)]
	}
	if c.containers == nil {
		return false
	}
	// Most containers differ in length from every choice, and need not be copied.
	compared := 0
	for _, member := range c.containers.Enum {
		items, isArray := member.([]any)
		members, _ := member.(object)
		if isArray == (v.Kind == jsontree.Array) && len(items)+len(members) == len(v.Children) {
			compared++
		}
	}
	cost := len(c.containers.Enum)/bytesPerStep + compared*v.Size()
	return w.spend(cost) && compared > 0 && c.containers.Validate(v.Plain()) == nil
}
