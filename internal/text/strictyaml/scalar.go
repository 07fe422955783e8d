package strictyaml

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// setText reads text into the field and checks it against the field's tags.
func (f field) setText(text string) error {
	text = strings.TrimSpace(text)
	if choices := strings.Fields(f.tag.Get("oneof")); len(choices) > 0 {
		if !slices.Contains(choices, fold(text)) {
			return fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
		}
		text = fold(text)
	}
	v := f.value
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	if err := parse(text, v); err != nil {
		return err
	}
	low, high := f.tag.Get("min"), f.tag.Get("max")
	if low != "" && (number(v) < bound(low, v) || number(v) > bound(high, v)) {
		return fmt.Errorf("%s is not between %s and %s", text, low, high)
	}
	return nil
}

// bound reads a limit from a tag, where it is written as a value of v's type is.
func bound(text string, v reflect.Value) float64 {
	limit := reflect.New(v.Type()).Elem()
	if err := parse(text, limit); err != nil {
		panic("strictyaml: bad min or max tag: " + err.Error())
	}
	return number(limit)
}

func number(v reflect.Value) float64 { return v.Convert(reflect.TypeFor[float64]()).Float() }

var booleans = map[string]bool{
	"true": true, "yes": true, "on": true, "1": true,
	"false": false, "no": false, "off": false, "0": false,
}

func parse(text string, v reflect.Value) error {
	var want string
	var err error
	ok := true
	switch target := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *string:
		*target = text
	case *[]string:
		*target = splitList(text)
	case *map[string]string:
		return parsePairs(text, target)
	case *bool:
		want = "true or false"
		*target, ok = booleans[fold(text)]
	case *int:
		want = "a whole number"
		*target, err = strconv.Atoi(strings.ReplaceAll(text, "_", ""))
	case *float64:
		want = "a number such as 0.5"
		*target, err = strconv.ParseFloat(text, 64)
		ok = !math.IsNaN(*target)
	case *time.Duration:
		want = "a duration such as 500ms, 30s or 10m"
		*target, err = time.ParseDuration(strings.ReplaceAll(fold(text), " ", ""))
	default: // a list of lists or of structs
		if text != "" {
			return errNotList
		}
		v.SetZero()
	}
	if err != nil || !ok {
		return fmt.Errorf("%q is not %s", text, want)
	}
	return nil
}

// parsePairs reads a list of NAME=VALUE. It does not quote text, since a value may hold a key.
func parsePairs(text string, target *map[string]string) error {
	pairs := map[string]string{}
	for _, item := range splitList(text) {
		name, value, ok := strings.Cut(item, "=")
		if _, repeated := pairs[fold(name)]; !ok || repeated {
			return errors.New("want NAME=VALUE for each item, and each name once")
		}
		pairs[fold(name)] = strings.TrimSpace(value)
	}
	*target = pairs
	return nil
}

// splitList never returns nil: a list that was written empty differs from one
// that was not written.
func splitList(text string) []string {
	list := []string{}
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",，、\n", r) }) {
		if item = strings.TrimSpace(item); item != "" {
			list = append(list, item)
		}
	}
	return list
}
