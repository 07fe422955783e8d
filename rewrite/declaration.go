package rewrite

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite/internal/rawjson"
)

// Declaration is what a tool's definition says, in any protocol.
type Declaration struct {
	Name, Description string
	// Schema is empty if the tool declares none.
	Schema string
	// FreeText is set if the tool's input is no JSON object, and Builtin if the provider defines it.
	FreeText, Builtin bool
	Strict            bool
	// Extras is set if the definition has fields that its protocol does not.
	Extras bool
}

// Adapter says how an upstream must get tools and calls that it would not take as the client wrote them.
type Adapter interface {
	// Declare returns what a definition must say. It reports false if the definition can stay.
	Declare(tool Tool) (Declaration, bool)
	// Rename returns a call, or a mention of a tool, with the name and the keys that the upstream knows.
	Rename(call Call) Call
	// TouchesHistory reports whether anything outside the tool list may have to change.
	TouchesHistory() bool
}

// functionFields are those of a function that is nested in its definition.
var functionFields = []string{"name", "description", "parameters", "strict"}

// beside returns the path of a field that stands beside the tool's description.
func (t *Tool) beside(field string) string {
	return strings.TrimSuffix(t.DescribedAt, "description") + field
}

// Declaration returns what the tool's definition says.
func (t *Tool) Declaration() Declaration {
	return Declaration{
		Name: t.Name, Description: t.Description, Schema: t.Schema,
		FreeText: t.Opaque, Builtin: t.builtin, Strict: t.strict, Extras: t.extras,
	}
}

// Redefine returns the tool's definition with what d says. All else in it keeps its bytes.
func (t *Tool) Redefine(d Declaration) string {
	definition := t.Definition
	if d.Name != t.Name {
		definition = rawjson.SetString(definition, t.beside("name"), d.Name)
	}
	if d.Description != t.Description {
		definition = rawjson.SetString(definition, t.DescribedAt, d.Description)
	}
	if d.Schema != t.Schema {
		definition = rawjson.Set(definition, t.beside(cmp.Or(t.SchemaKey, "parameters")), d.Schema)
	}
	if t.strict && !d.Strict {
		definition = rawjson.Set(definition, t.beside("strict"), "false")
	}
	if t.extras && !d.Extras {
		for key := range gjson.Get(t.Definition, "function").ForEach {
			if !slices.Contains(functionFields, key.Str) {
				definition = rawjson.Remove(definition, t.beside(gjson.Escape(key.Str)))
			}
		}
	}
	return definition
}
