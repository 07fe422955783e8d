package strictyaml

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// field is a place that a value can be read into.
type field struct {
	key   string // dotted; empty for the whole document
	tag   reflect.StructTag
	value reflect.Value
}

// Keys lists the dotted keys of target that Set accepts: those that hold one
// value or a list of strings.
func Keys(target any) []string {
	var keys []string
	for _, f := range (field{value: reflect.ValueOf(target).Elem()}).leaves() {
		keys = append(keys, f.key)
	}
	return keys
}

// Set reads text, as a flag or variable holds it, into one dotted key of target.
func Set(target any, key, text string) error {
	for _, f := range (field{value: reflect.ValueOf(target).Elem()}).leaves() {
		if f.key == key {
			return f.setText(text)
		}
	}
	return fmt.Errorf("unknown key %q", key)
}

// Nearest returns the choice that is fewest edits from word, and that number.
func Nearest(word string, choices []string) (nearest string, edits int) {
	word = fold(word[:min(len(word), 100)])
	for i, choice := range choices {
		if n := levenshtein.ComputeDistance(word, fold(choice)); i == 0 || n < edits {
			nearest, edits = choice, n
		}
	}
	return nearest, edits
}

func (f field) name() string { return f.key[strings.LastIndexByte(f.key, '.')+1:] }

func names(fields []field) []string {
	list := make([]string, len(fields))
	for i, f := range fields {
		list[i] = f.name()
	}
	return list
}

// fields lists the keys of a struct, with those of its embedded structs.
func (f field) fields() []field {
	var fields []field
	for _, member := range reflect.VisibleFields(f.value.Type()) {
		if name, _, _ := strings.Cut(member.Tag.Get("yaml"), ","); name != "" {
			key := strings.TrimPrefix(f.key+"."+name, ".")
			fields = append(fields, field{key, member.Tag, f.value.FieldByIndex(member.Index)})
		}
	}
	return fields
}

func (f field) leaves() []field {
	switch t := f.value.Type(); {
	case t.Kind() == reflect.Struct:
		var leaves []field
		for _, child := range f.fields() {
			leaves = append(leaves, child.leaves()...)
		}
		return leaves
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.String:
		return nil
	}
	return []field{f}
}

// child finds the one of f's fields that a key names.
func (f field) child(fields []field, key string) (field, error) {
	valid := names(fields)
	if i := slices.Index(valid, fold(key)); i >= 0 {
		return fields[i], nil
	}
	for _, leaf := range f.leaves() {
		if leaf.name() == fold(key) || leaf.key == fold(key) {
			return field{}, fmt.Errorf("unknown key %q; indent it under %q", key, strings.TrimSuffix(leaf.key, "."+leaf.name()))
		}
	}
	nearest, edits := Nearest(key, valid)
	if edits > len(nearest)/2 {
		return field{}, fmt.Errorf("unknown key %q; the keys here are %s", key, strings.Join(valid, ", "))
	}
	return field{}, fmt.Errorf("unknown key %q; did you mean %q?", key, nearest)
}
