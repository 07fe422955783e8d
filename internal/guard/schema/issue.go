package schema

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"toolsift/internal/guard/schema/jsontree"
	"toolsift/internal/guard/schema/pattern"
)

// Kind is the sort of rule that a value breaks.
type Kind string

// The kinds of issue.
const (
	Missing  Kind = "missing"  // A required key is absent.
	Invented Kind = "invented" // A key is not declared.
	Type     Kind = "type"     // The value has the wrong type.
	Enum     Kind = "enum"     // The value is not in the enum, or is not the const.
	Range    Kind = "range"    // A number, a length or a count is out of bounds.
	Pattern  Kind = "pattern"  // A string does not match its pattern.
	Rule     Kind = "rule"     // The value breaks not, a union, contains or propertyNames.
	Limit    Kind = "limit"    // The check takes too many steps.
)

// Issue is one way in which arguments break a schema.
type Issue struct {
	Kind     Kind
	Value    *jsontree.Value // Value is at fault. For Missing, it is the object.
	Key      string          // Key is what is Missing.
	Want     *Want           // Want is set for Type and Enum.
	Optional bool            // Value is a scalar that was given for an optional property.
	Nullable bool            // Leaving Key out can only have meant null.

	schemas []*node // These describe the object, for Missing and Invented.
	detail  string
}

// Want is what a schema admits: a value of one of Types, or one of Choices.
type Want struct {
	Types   []string
	Choices []any
	// StringItems is set if an array is admitted whose items may be strings.
	StringItems bool

	nodesRead int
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
		if s := i.schemas[0].properties[i.Key]; s != nil {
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
			names = append(names, "names that match "+p.pattern.String())
		}
	}
	if len(names) == 0 {
		return "none is accepted here"
	}
	return "the accepted ones are " + list(names)
}

// expectation gathers what the nodes admit between them.
func expectation(nodes ...*node) *Want {
	want := new(Want)
	reach(nodes, func(n *node) []*node {
		want.nodesRead++
		if n.nullable {
			want.addTypes("null")
		}
		want.StringItems = want.StringItems || n.itemChoices.admitsStrings() || n.items.admitsStrings()
		switch {
		case n.itemChoices != nil:
			want.addTypes("array")
		case n.choices != nil:
			want.addChoices(n.choices.members)
		case n.types != nil:
			want.addTypes(n.types...)
		default:
			return slices.Concat(n.all, n.alternatives())
		}
		return nil
	})
	return want
}

// admitsStrings reports whether n, or what it merely refers to, names strings
// among its types or choices.
func (n *node) admitsStrings() bool {
	if n == nil {
		return false
	}
	n = n.target()
	isString := func(member any) bool { _, ok := member.(string); return ok }
	return slices.Contains(n.types, "string") || n.choices != nil && isString(n.choices.members[0])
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
		want.Choices = slices.Clip(members) // The slice is the schema's until it is appended to.
	} else {
		want.Choices = append(want.Choices, members...)
	}
}

func (want *Want) kind() Kind {
	if len(want.Choices) > 0 {
		return Enum
	}
	return Type
}

// String describes want, or is empty if it admits nothing in particular.
func (want *Want) String() string {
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
		return withArticle(v.Kind.String())
	case len(v.Text) > maxShown:
		return "this " + v.Kind.String()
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

func patternText(p *pattern.Pattern) string { return fmt.Sprintf("must match the pattern %.300s", p) }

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
