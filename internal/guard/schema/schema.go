// Package schema owns what it means for arguments to satisfy a tool's JSON
// Schema.
//
// jsonschema/v5 checks the schema against the metaschema, resolves its
// references, decides the bounds on each value and compares containers. This
// package leads each value to its subschemas, because the library's own
// traversal cannot be stopped, takes exponential time on shared references and
// knows only RE2 patterns. It then makes a second pass to find invented keys,
// which leaves the meaning of `not`, `if` and `oneOf` alone.
package schema

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"toolsift/internal/guard/schema/jsontree"
)

// location is absolute, so that no reference resolves against a directory.
const location = "mem://tool/schema.json"

// Schema is a compiled schema. It is safe for concurrent use and shares no
// memory with its source.
type Schema struct {
	root        *node
	description string
	keys        map[string]bool // It has each key that a subschema names, and is true for those of the top level.
	size        int64
	skipped     error
}

// Compile reads a schema of any draft. An empty or null source stands for a
// tool without parameters. It never reads a file or opens a connection.
func Compile(source string) (s *Schema, err error) {
	defer func() {
		if r := recover(); r != nil {
			s, err = nil, fmt.Errorf("the schema compiler failed: %v", r)
		}
	}()
	doc, err := decode(source)
	if err != nil {
		return nil, err
	}
	weight, err := weigh(doc, 0, 0)
	if err != nil {
		return nil, err
	}
	root, _ := doc.(object)
	description, _ := root["description"].(string)
	dialect, err := normalize(doc)
	if err != nil {
		return nil, err
	}
	if weight > maxWork/(2+dialect.searches) {
		return nil, errors.New("the schema is too large and intricate to compile quickly")
	}
	compiler := jsonschema.NewCompiler()
	compiler.Draft = jsonschema.Draft2019 // This draft reads most of the others.
	compiler.LoadURL = func(string) (io.ReadCloser, error) { return nil, errors.ErrUnsupported }
	compiler.RegisterExtension(extensionName, nil, extension{})
	if err := compiler.AddResource(location, strings.NewReader(jsontree.Encode(doc))); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(location)
	if err != nil {
		return nil, explain(err)
	}
	s = build(compiled, len(source))
	s.description, s.skipped = description, cmp.Or(dialect.skipped, s.skipped)
	return s, nil
}

// Size estimates the bytes that s holds.
func (s *Schema) Size() int64 { return s.size }

// Skipped names a part of the schema that is not enforced, if one could not be read.
func (s *Schema) Skipped() error { return s.skipped }

// Keys says which keys an object may have beside those that its schema declares.
type Keys uint8

const (
	// Standard allows them unless the schema forbids them, as JSON Schema does.
	Standard Keys = iota
	// Closed forbids them in an object that lists properties, unless the schema allows them.
	Closed
	// Open allows them even where the schema forbids them.
	Open
)

// Options say how a schema is read in one check.
type Options struct {
	Keys Keys
	// Description is the tool's. Where a Closed schema lists no property, the
	// keys that this text or the schema's own description names are declared.
	Description string
}

// Check returns what is wrong with the arguments, in the order of their text.
// Its work is counted in steps, so the answer never depends on the machine or
// its load. Once ctx is done it stops early, and its answer means nothing.
func (s *Schema) Check(ctx context.Context, arguments *jsontree.Value, options Options) []Issue {
	w := newWalk(ctx, arguments)
	w.keys = options.Keys
	w.check(s.root, arguments, reporting)
	if options.Keys == Closed {
		w.findInvented(s.root, arguments, options.Description, s.description)
	}
	if w.costlyMatch != nil && w.costlyMatch.Value.Parent != nil {
		return []Issue{*w.costlyMatch}
	}
	if w.stopped {
		return []Issue{{Kind: Limit, Value: arguments, detail: "take too long to check; send simpler values"}}
	}
	slices.SortStableFunc(w.issues, func(a, b Issue) int { return cmp.Compare(a.Value.Start, b.Value.Start) })
	return w.issues
}

// Defaults returns the values within the arguments that equal the default which
// the schema gives them.
func (s *Schema) Defaults(ctx context.Context, arguments *jsontree.Value) []*jsontree.Value {
	var found []*jsontree.Value
	w := newWalk(ctx, arguments)
	w.surveyAll(s.root, arguments, true, func(v *jsontree.Value, applied []*node) bool {
		if w.isAnyDefault(applied, v) {
			found = append(found, v)
		}
		return true
	})
	return found
}

// Declares reports whether any alternative of the schema names a top-level key.
func (s *Schema) Declares(key string) bool { return s.keys[key] }

// Names reports whether the schema names a key at any depth.
func (s *Schema) Names(key string) bool {
	_, named := s.keys[key]
	return named
}

func decode(source string) (any, error) {
	if len(source) > maxBytes {
		return nil, fmt.Errorf("the schema is larger than %d MiB", maxBytes>>20)
	}
	source = strings.TrimSpace(source)
	if source == "" || source == "null" {
		source = `{"properties":{}}`
	}
	var doc any
	decoder := json.NewDecoder(strings.NewReader(source))
	decoder.UseNumber()
	if err := decoder.Decode(&doc); err != nil {
		return nil, fmt.Errorf("the schema is not JSON: %w", err)
	}
	if int(decoder.InputOffset()) < len(source) {
		return nil, errors.New("the schema is followed by other text")
	}
	return doc, nil
}

// explain rewords the library's error, whose choice of cause varies from run
// to run, as its most specific cause.
func explain(err error) error {
	var invalid *jsonschema.ValidationError
	if !errors.As(err, &invalid) {
		text := strings.TrimPrefix(errors.Unwrap(err).Error(), "jsonschema: ")
		return fmt.Errorf("%.300s", strings.ReplaceAll(text, location, ""))
	}
	cause := slices.MaxFunc(causes(invalid), func(a, b *jsonschema.ValidationError) int {
		if d := len(a.InstanceLocation) - len(b.InstanceLocation); d != 0 {
			return d
		}
		return strings.Compare(a.InstanceLocation+a.Message, b.InstanceLocation+b.Message)
	})
	return fmt.Errorf("at #%.200s: %.200s", cause.InstanceLocation, cause.Message)
}

// causes returns the leaves of the library's tree of errors.
func causes(err *jsonschema.ValidationError) []*jsonschema.ValidationError {
	if len(err.Causes) == 0 {
		return []*jsonschema.ValidationError{err}
	}
	var leaves []*jsonschema.ValidationError
	for _, cause := range err.Causes {
		leaves = append(leaves, causes(cause)...)
	}
	return leaves
}
