// Package strictyaml reads YAML into structs and explains what does not fit:
// the file, the line, and the nearest key or the allowed values.
//
// It forgives what has one meaning: the letter case of keys and choices, spaces
// around values, and "a, b" for a list. A field's `oneof` tag lists its choices,
// and its `min` and `max` tags bound it. A struct with a `Validate() error`
// method is checked once it is filled.
package strictyaml

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Document is one parsed YAML file.
type Document struct {
	file  string
	text  string
	root  *yaml.Node
	lines map[string]int
}

// Parse reads the syntax of text. Errors call it file.
func Parse(file, text string) (*Document, error) {
	d := &Document{file: file, text: text, root: &yaml.Node{Kind: yaml.MappingNode}, lines: map[string]int{}}
	text = strings.ReplaceAll(text, "\u00a0", " ") // as text copied from a web page has
	stream := yaml.NewDecoder(strings.NewReader(text))
	for found := false; ; {
		var node yaml.Node
		err := stream.Decode(&node)
		switch {
		case errors.Is(err, io.EOF):
			return d, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w%s", file, err, syntaxHint(err))
		case isNull(node.Content[0]):
		case found:
			return nil, fmt.Errorf("%s:%d: a second YAML document starts here; remove the ---", file, node.Line)
		default:
			d.root, found = node.Content[0], true
		}
	}
}

func syntaxHint(err error) string {
	switch message := err.Error(); {
	case strings.Contains(message, "cannot start any token"), strings.Contains(message, "tab character"):
		return " (indent with spaces, not tabs, and quote a value that starts with @ or `)"
	case strings.Contains(message, "unknown anchor"), strings.Contains(message, "alphabetic or numeric"):
		return ` (quote a glob that starts with *, as in "*_admin")`
	case strings.Contains(message, "mapping values are not allowed"):
		return ` (check the indentation, and quote a value that contains ": ")`
	}
	return ""
}

// Scalar returns the value of a top-level key, or "".
func (d *Document) Scalar(key string) string {
	if i := indexOfKey(d.root, key); i >= 0 {
		return strings.TrimSpace(d.root.Content[i+1].Value)
	}
	return ""
}

// Drop removes the top-level keys that foreign accepts. It is given each key
// and the keys one level below it, in lower case.
func (d *Document) Drop(foreign func(key string, nested []Entry) bool) {
	if d.root.Kind != yaml.MappingNode {
		return
	}
	var kept []*yaml.Node
	for pair := range slices.Chunk(d.root.Content, 2) {
		if !foreign(fold(pair[0].Value), entriesOf(pair[1], nil)) {
			kept = append(kept, pair...)
		}
	}
	d.root.Content = kept
}

// DropUnreadable removes the top-level keys that Decode would refuse, and returns
// the errors. It tries each key on scratch, which points at a struct of the right type.
func (d *Document) DropUnreadable(scratch any) (errs []error) {
	if d.root.Kind != yaml.MappingNode {
		return nil
	}
	var kept []*yaml.Node
	for pair := range slices.Chunk(d.root.Content, 2) {
		value := reflect.ValueOf(scratch).Elem()
		value.SetZero()
		if err := d.decode(&yaml.Node{Kind: yaml.MappingNode, Line: pair[0].Line, Content: pair}, field{value: value}); err != nil {
			errs = append(errs, err)
		} else {
			kept = append(kept, pair...)
		}
	}
	d.root.Content = kept
	return errs
}

// Entry is a key at any depth below another.
type Entry struct {
	Path  []string // Path ends in the key itself.
	Value string   // Value is empty unless it is a scalar.
}

func entriesOf(node *yaml.Node, path []string) (entries []Entry) {
	const deepest = 8
	if len(path) == deepest {
		return nil
	}
	for i, child := range node.Content {
		switch {
		case node.Kind != yaml.MappingNode:
			entries = append(entries, entriesOf(child, path)...)
		case i%2 == 1:
			below := append(slices.Clip(path), fold(node.Content[i-1].Value))
			entries = append(append(entries, Entry{below, fold(child.Value)}), entriesOf(child, below)...)
		}
	}
	return entries
}

// Decode fills the struct that target points at. Fields that the document does
// not mention keep their values.
func (d *Document) Decode(target any) error {
	return d.decode(d.root, field{value: reflect.ValueOf(target).Elem()})
}

// Has reports whether Decode has read a dotted key.
func (d *Document) Has(key string) bool { return d.lines[key] > 0 }

// Position returns "file:line" for a dotted key that Decode has read, and the
// file alone for any other.
func (d *Document) Position(key string) string {
	if line, ok := d.lines[key]; ok {
		return fmt.Sprintf("%s:%d", d.file, line)
	}
	return d.file
}

func (d *Document) decode(node *yaml.Node, f field) error {
	if node.Alias != nil {
		node = node.Alias
	}
	switch {
	case isNull(node) && f.value.Kind() == reflect.Struct:
		return nil
	case isNull(node): // not the default: "risk:" must not pass for a restriction
		return d.locate(node, f, f.setText(""))
	case f.value.Kind() == reflect.Struct:
		return d.decodeStruct(node, f)
	case f.value.Kind() == reflect.Slice && node.Kind == yaml.SequenceNode:
		return d.decodeList(node, f)
	case f.value.Kind() == reflect.Map && node.Kind != yaml.ScalarNode:
		return d.decodeMap(node, f)
	case node.Kind == yaml.ScalarNode:
		return d.locate(node, f, f.setText(node.Value))
	case f.value.Kind() == reflect.Slice:
		return d.locate(node, f, errNotList)
	}
	return d.locate(node, f, errors.New("want a single value"))
}

var errNotList = errors.New(`want a list, each item on a line that starts with "- "`)

func (d *Document) decodeList(node *yaml.Node, f field) error {
	list := reflect.MakeSlice(f.value.Type(), 0, len(node.Content))
	for _, child := range node.Content {
		if isNull(child) {
			continue
		}
		item := field{key: f.key, value: reflect.New(list.Type().Elem()).Elem()}
		if err := d.decode(child, item); err != nil {
			return err
		}
		list = reflect.Append(list, item.value)
	}
	f.value.Set(list)
	return nil
}

// decodeMap reads a map of strings, whose keys it puts in lower case.
func (d *Document) decodeMap(node *yaml.Node, f field) error {
	if node.Kind != yaml.MappingNode {
		return d.locate(node, f, errors.New(`want "name: value" lines, without "- "`))
	}
	entries := map[string]string{}
	for pair := range slices.Chunk(node.Content, 2) {
		name := fold(pair[0].Value)
		if _, repeated := entries[name]; repeated {
			return d.locate(pair[0], f, fmt.Errorf("%q is already set", name))
		}
		var value string
		if err := d.decode(pair[1], field{key: f.key + "." + name, value: reflect.ValueOf(&value).Elem()}); err != nil {
			return err
		}
		entries[name] = value
	}
	f.value.Set(reflect.ValueOf(entries))
	return nil
}

func (d *Document) decodeStruct(node *yaml.Node, f field) error {
	fields := f.fields()
	if node.Kind != yaml.MappingNode {
		for _, child := range fields {
			if child.tag.Get("shorthand") == "true" {
				return d.decode(node, child)
			}
		}
		return d.locate(node, f, fmt.Errorf(`want "key: value" lines, with keys among %s`, strings.Join(names(fields), ", ")))
	}
	seen := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		child, err := f.child(fields, key.Value)
		if err != nil {
			return d.locate(key, f, err)
		}
		if line, repeated := seen[child.key]; repeated {
			return d.locate(key, child, fmt.Errorf("already set on line %d", line))
		}
		seen[child.key], d.lines[child.key] = key.Line, key.Line
		if err := d.decode(node.Content[i+1], child); err != nil {
			return err
		}
	}
	if v, ok := f.value.Addr().Interface().(interface{ Validate() error }); ok {
		return d.locate(node, f, v.Validate())
	}
	return nil
}

// locate says where err, which may be nil, was found.
func (d *Document) locate(node *yaml.Node, f field, err error) error {
	switch {
	case err == nil:
		return nil
	case f.key == "":
		return fmt.Errorf("%s:%d: %w", d.file, node.Line, err)
	}
	return fmt.Errorf("%s:%d: %s: %w", d.file, node.Line, f.key, err)
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func fold(s string) string { return strings.ToLower(strings.TrimSpace(s)) }
