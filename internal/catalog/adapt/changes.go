// Package adapt owns the form in which a backend gets a tool that it would
// otherwise refuse or misread. A form accepts every call that the client's own
// schema does, and its description says what it no longer enforces. The package
// is pure: the same tool and dialect give the same form in every process.
package adapt

import (
	"regexp"
)

// Changes is a set of changes. Each applies only to a tool that has what it is about.
type Changes uint32

// The changes, which the rules below describe. The state stores their values, so a new one goes last.
const (
	NameCharacters Changes = 1 << iota
	NameLength
	NameStart
	Keys
	RootObject
	RootUnion
	UntypedRootUnion
	ArrayItems
	ObjectProperties
	Malformed
	References
	Choices
	ExoticPatterns
	GrammarPatterns
	LargeBounds
	OpenAPI
	Typed
	Strict
	EmptyDescription
	ExtraFields
	Bare
	// LeaveOut is for a tool that is refused in every form.
	LeaveOut
	// LongDescription is made for Dialect.MaxDescription.
	LongDescription
	// Flat is for a backend that takes only a list of functions. It changes the request, and no tool's form.
	Flat
)

const (
	names = NameCharacters | NameLength | NameStart
	// Aliases are the changes that a call must be mapped back from.
	Aliases = names | Keys
	// portable holds the changes that no backend is known to object to, and that keep most constraints.
	portable = Aliases | RootObject | RootUnion | ArrayItems | Malformed | References | Choices |
		ExoticPatterns | GrammarPatterns | LargeBounds | Strict | EmptyDescription
)

// rule describes a change to people, and says which refusals ask for it.
type rule struct {
	change Changes
	does   string
	words  *regexp.Regexp
}

func words(pattern string) *regexp.Regexp { return regexp.MustCompile("(?i)" + pattern) }

var (
	aboutName  = words(`[. _]name\b`)
	aboutUnion = words(`(?:one|any|all)Of.*top.level|top.level.*(?:one|any|all)Of|\broot\b`)
)

// rules are in the order in which they are tried: of two that answer the same words, the milder is first.
var rules = []rule{
	{NameCharacters, "an alias for a name with other characters than letters, digits, _ and -", aboutName},
	{NameLength, "an alias for a name of more than 64 characters", aboutName},
	{NameStart, "an alias for a name that begins with a digit or -", aboutName},
	{Keys, "an alias for a parameter's name", words(`property (?:key|name)`)},
	{UntypedRootUnion, "the untyped alternatives at the top of the schema merged", aboutUnion},
	{RootUnion, "the alternatives at the top of the schema merged", aboutUnion},
	{RootObject, `"type": "object" and "properties" at the top of the schema`, words(`object|properties|schema\.type`)},
	{ArrayItems, `"items" for an array`, words(`\bitems\b`)},
	{ObjectProperties, `"properties" for a nested object`, words(`missing properties`)},
	{ExoticPatterns, `no pattern with lookaround, a back reference or \p`, words(`regex|pattern|lookaround`)},
	{Strict, `"strict": false`, words(`strict|required to be|additionalProperties|not (?:permitted|supported)|must have a 'type'`)},
	{Malformed, "standard JSON Schema in place of a malformed or outdated keyword",
		words(`draft|is not of type|not valid under|exclusiveM|unrecognized schema|resolving ref|conversion failed|invalid tool schema`)},
	{GrammarPatterns, "no pattern that a grammar cannot express", words(`grammar|regex|pattern|conversion failed`)},
	{LargeBounds, "no bound that is too large for a grammar", words(`grammar|repetition|generate parser`)},
	{References, "$ref written out", words(`\$ref|\$defs|recursi|circular`)},
	{Choices, "enum for const, anyOf for oneOf, and allOf merged", words(`\bconst\b|oneOf|allOf`)},
	{OpenAPI, "only the keywords of OpenAPI", words(`unknown name|TYPE_STRING|cannot start list`)},
	{Typed, "one place for each type", words(`moonshot|type is not defined`)},
	{EmptyDescription, "a description", words(`description`)},
	{ExtraFields, "no unknown field beside the schema", words(`extra_forbidden|extra inputs`)},
	{Bare, "no keywords but types, properties and choices", nil},
	{LongDescription, "a shorter description", nil},
	{LeaveOut, "to be left out", nil},
}

// Has reports whether c has any of the changes in other.
func (c Changes) Has(other Changes) bool { return c&other != 0 }

// Describe says of each change what the backend gets.
func (c Changes) Describe() []string {
	var parts []string
	for _, r := range rules {
		if c.Has(r.change) {
			parts = append(parts, r.does)
		}
	}
	return parts
}
