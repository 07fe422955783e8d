// Package passage owns the reading of a tool's definition as text. It cuts the
// description and the schema into passages, and finds those that many tools of
// a catalog repeat, which say nothing about any one of them.
package passage

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"toolsift/routing/terms"
)

// These limits bound the work on one tool.
const (
	maxDescription = 8 << 10
	maxSchema      = 256 << 10
	maxSchemaDepth = 12
	maxParameters  = 256
)

// Passage is a sentence of a description, or what a schema says of one parameter.
type Passage struct {
	// Parameter is the parameter's name. It is empty for a sentence.
	Parameter string
	// Text is the sentence, or the parameter's description and listed values.
	Text string
	// Required is set for a parameter that the object around it requires.
	Required bool
	// Nested is set for a parameter that is part of another.
	Nested bool
}

// Hash identifies a passage by its content.
type Hash uint64

// Hash returns the same value for the same words in any tool.
func (p Passage) Hash() Hash {
	return Hash(xxh3.HashStringSeed(p.Text, xxh3.HashString(p.Parameter)))
}

// OfDescription returns the sentences of a description.
func OfDescription(description string) []Passage {
	// A label, as in "Summary: Sends mail", counts as a sentence of its own.
	sentences := terms.Sentences(strings.ReplaceAll(terms.Head(description, maxDescription), ": ", ":\n"))
	passages := make([]Passage, len(sentences))
	for i, sentence := range sentences {
		passages[i].Text = sentence
	}
	return passages
}

// OfSchema returns the parameters of a JSON Schema, which may be malformed.
// Definitions count only if a parameter refers to them.
func OfSchema(schema string) []Passage {
	r := schemaReader{root: gjson.Parse(terms.Head(schema, maxSchema)), passages: []Passage{{}}}
	r.read(r.root, 0, 0)
	if r.passages[0].Text == "" {
		return r.passages[1:]
	}
	return r.passages
}

type schemaReader struct {
	root        gjson.Result
	passages    []Passage // The first holds what the schema says of itself.
	definitions map[string]gjson.Result
}

// read adds the words of node to the passage at owner, and a passage for each property below it.
func (r *schemaReader) read(node gjson.Result, owner, depth int) {
	if p := &r.passages[owner]; node.Type == gjson.String && len(p.Text) < maxDescription {
		p.Text = strings.TrimSpace(p.Text + " " + terms.Head(node.Str, maxDescription))
	}
	if node.Type != gjson.JSON || depth == maxSchemaDepth {
		return
	}
	for key, value := range node.ForEach {
		switch key.Str {
		case "properties":
			r.readProperties(value, node.Get("required").Array(), owner, depth)
		case "$ref":
			r.read(r.takeDefinition(value.Str), owner, depth+1)
		case "", "description", "enum", "const", "items", "anyOf", "oneOf", "allOf": // An array's elements have no key.
			r.read(value, owner, depth+1)
		}
	}
}

func (r *schemaReader) readProperties(properties gjson.Result, required []gjson.Result, owner, depth int) {
	for name, property := range properties.ForEach {
		if len(r.passages) > maxParameters {
			return
		}
		r.passages = append(r.passages, Passage{
			Parameter: name.Str,
			Required:  slices.ContainsFunc(required, func(listed gjson.Result) bool { return listed.Str == name.Str }),
			Nested:    owner > 0,
		})
		r.read(property, len(r.passages)-1, depth+1)
	}
}

// takeDefinition returns what a reference points to, the first time that it is asked.
func (r *schemaReader) takeDefinition(reference string) gjson.Result {
	if r.definitions == nil {
		r.definitions = map[string]gjson.Result{}
		for _, section := range []string{"$defs", "definitions"} {
			for name, definition := range r.root.Get(section).ForEach {
				r.definitions["#/"+section+"/"+name.Str] = definition
			}
		}
	}
	definition := r.definitions[reference]
	delete(r.definitions, reference)
	return definition
}
