package schema

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"toolsift/internal/schema/jsontree"
)

// Kind is the sort of rule that a value breaks.
type Kind string

// The kinds of issue.
const (
	Missing  Kind = "missing"  // a required key is absent
	Invented Kind = "invented" // a key is not declared
	Type     Kind = "type"
	Enum     Kind = "enum"  // enum or const
	Range    Kind = "range" // a bound on a number, a length or a count
	Pattern  Kind = "pattern"
	Rule     Kind = "rule"  // not, a union, contains or propertyNames
	Limit    Kind = "limit" // the check ran out of budget
)

// Issue is one way in which arguments break a schema.
type Issue struct {
	Kind     Kind
	Value    *jsontree.Value // at fault; for Missing, the object
	Want     Want            // for Type and Enum
	Optional bool            // Value is a null given for an optional property

	key     string  // that is missing
	schemas []*node // of the object, for Missing and Invented
	detail  string
}

// Want is what a schema admits: a value of one of Types, or one of Choices.
type Want struct {
	Types   []string
	Choices []any

	nodes int // how many were read to find out
}

// Path names the parameter at fault. It is empty for the whole arguments.
func (i Issue) Path() string {
	path := i.Value.Path()
	if i.Kind != Missing {
		return path
	}
	if i.Value.Parent == nil {
		return i.key
	}
	return path + "." + i.key
}

// Accepted returns the sorted keys that the object of an Invented issue takes.
func (i Issue) Accepted() []string {
	accepted := map[string]bool{}
	for _, n := range i.schemas {
		for key := range n.named {
			if s := n.properties[key]; s == nil || !s.never {
				accepted[key] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(accepted))
}

// Predicate says what is wrong and what is allowed, as the rest of a sentence
// whose subject is the parameter. Its length is bounded.
func (i Issue) Predicate() string {
	switch i.Kind {
	case Missing:
		if s := i.schemas[0].properties[i.key]; s != nil {
			if want := expectation(s).String(); want != "" {
				return "is required and missing; it must be " + want
			}
		}
		return "is required and missing"
	case Invented:
		return "is not an accepted parameter; " + i.acceptedText()
	case Type, Enum:
		if want := i.Want.String(); want != "" {
			return "must be " + want + ", not " + describe(i.Value)
		}
		return "is not allowed here"
	}
	return i.detail
}

func (i Issue) acceptedText() string {
	names := encodeAll(i.Accepted())
	for _, n := range i.schemas {
		for _, p := range n.patternProperties {
			names = append(names, "names that match "+p.pattern.source)
		}
	}
	if len(names) == 0 {
		return "none is accepted here"
	}
	return "the accepted ones are " + list(names)
}

// expectation gathers what the nodes admit between them.
func expectation(nodes ...*node) Want {
	var want Want
	reach(nodes, func(n *node) []*node {
		want.nodes++
		if n.nullable {
			want.addTypes("null")
		}
		switch {
		case n.itemChoices != nil:
			want.addTypes("array")
		case n.choices != nil:
			want.addChoices(n.members())
		case n.types != nil:
			want.addTypes(n.types.Types...)
		default:
			return slices.Concat(n.all, n.anyOf, n.oneOf)
		}
		return nil
	})
	return want
}

func (want *Want) addTypes(types ...string) {
	for _, t := range types {
		if !slices.Contains(want.Types, t) {
			want.Types = append(want.Types, t)
		}
	}
}

func (want *Want) addChoices(members []any) {
	if want.Choices == nil {
		want.Choices = slices.Clip(members) // shared with the schema until appended to
	} else {
		want.Choices = append(want.Choices, members...)
	}
}

// members returns the values that n's const or enum lists.
func (n *node) members() []any {
	if len(n.choices.Constant) > 0 {
		return n.choices.Constant
	}
	return n.choices.Enum
}

func (want Want) kind() Kind {
	if len(want.Choices) > 0 {
		return Enum
	}
	return Type
}

// String describes want, or is empty if it admits nothing in particular.
func (want Want) String() string {
	var options []string
	switch choices := encodeAll(want.Choices); len(choices) {
	case 0:
	case 1:
		options = append(options, list(choices))
	default:
		options = append(options, "one of "+list(choices))
	}
	for _, t := range want.Types {
		options = append(options, withArticle(t))
	}
	return strings.Join(options, " or ")
}

func withArticle(typeName string) string {
	switch typeName {
	case "null":
		return typeName
	case "array", "integer", "object":
		return "an " + typeName
	}
	return "a " + typeName
}

// describe shows a short scalar, and otherwise names the type.
func describe(v *jsontree.Value) string {
	const maxShown = 60
	switch {
	case !v.IsScalar():
		return withArticle(string(v.Kind))
	case len(v.Text) > maxShown:
		return "this " + string(v.Kind)
	case v.Kind == jsontree.String:
		return "the string " + jsontree.Encode(v.Text)
	}
	return v.Text
}

func encodeAll[T any](values []T) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = jsontree.Encode(value)
	}
	return texts
}

// list joins as many texts as fit in a message, and counts the rest.
func list(texts []string) string {
	const maxLength, maxEach = 1000, 200
	var b strings.Builder
	for i, text := range texts {
		if b.Len() > maxLength {
			fmt.Fprintf(&b, " and %d more", len(texts)-i)
			break
		}
		if i > 0 {
			b.WriteString(", ")
		}
		fmt.Fprintf(&b, "%.*s", maxEach, text)
	}
	return b.String()
}

// boundText words the bound that the library found broken.
func boundText(s *jsonschema.Schema, cause *jsonschema.ValidationError) string {
	number := func(r *big.Rat) string {
		digits, _ := r.FloatPrec()
		return fmt.Sprintf("%.60s", jsontree.CanonicalNumber(r.FloatString(digits)))
	}
	switch strings.TrimPrefix(cause.KeywordLocation, "/") {
	case "minimum":
		return "must be at least " + number(s.Minimum)
	case "maximum":
		return "must be at most " + number(s.Maximum)
	case "exclusiveMinimum":
		return "must be greater than " + number(s.ExclusiveMinimum)
	case "exclusiveMaximum":
		return "must be less than " + number(s.ExclusiveMaximum)
	case "multipleOf":
		return "must be a multiple of " + number(s.MultipleOf)
	case "uniqueItems":
		return "must not repeat an item: " + cause.Message
	}
	return "must have another size: " + cause.Message
}

const mixtureText = "belongs to another of the schema's alternatives than the parameters beside it; " +
	"send the parameters of one alternative, with all that it requires"

func patternText(p *pattern) string { return fmt.Sprintf("must match the pattern %.300s", p.source) }

func nameText(names *node) string {
	const text = "has a name that is not allowed"
	if names.pattern != nil {
		return text + "; a name " + patternText(names.pattern)
	}
	if want := expectation(names); want.Choices != nil {
		return text + "; a name must be " + want.String()
	}
	return text
}

func ambiguityText(union []*node) string {
	const text = "must match exactly one of the schema's `oneOf` alternatives, not several"
	var forms []string
	for _, s := range union {
		if s.required == nil {
			return text
		}
		forms = append(forms, jsontree.Encode(s.required))
	}
	return text + "; they require " + list(forms)
}

func exclusionText(not *node, v *jsontree.Value) string {
	switch {
	case v.IsScalar():
		return "must not be " + describe(v)
	case not.required != nil && not.properties == nil:
		return "must not have all of " + list(encodeAll(not.required))
	}
	return "must not match the schema's `not`"
}
