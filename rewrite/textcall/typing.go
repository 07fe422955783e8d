package textcall

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// writtenCall is a call as its markup has it: with JSON, or with a text for each parameter.
type writtenCall struct {
	name       string
	json       string
	parameters []parameter
	markup     string
	broken     bool
}

type parameter struct {
	key, text string
	form      form
}

// form is what the markup says of a parameter's type.
type form int

const (
	untypedForm form = iota // A string is written bare, and anything else as JSON.
	stringForm
	jsonForm
)

var pythonConstants = map[string]string{"True": "true", "False": "false", "None": "null"}

func (c writtenCall) typed(tools *Tools) Call {
	if c.json != "" {
		return Call{c.name, c.json, c.broken, c.markup}
	}
	arguments := []byte{'{'}
	for i, p := range c.parameters {
		if i > 0 {
			arguments = append(arguments, ',')
		}
		arguments = append(gjson.AppendJSONString(arguments, p.key), ':')
		if value, ok := p.asJSON(c.name, tools); ok {
			arguments = append(arguments, value...)
		} else {
			arguments = gjson.AppendJSONString(arguments, p.text)
		}
	}
	return Call{c.name, string(arguments) + "}", false, c.markup}
}

// asJSON returns the parameter's value, unless that is a string. Untyped text is
// read as JSON only if the schema names the type that it spells.
func (p parameter) asJSON(tool string, tools *Tools) (value string, ok bool) {
	value = strings.Trim(p.text, space)
	constant, isPython := pythonConstants[value]
	if isPython {
		value = constant
	}
	if p.form == stringForm || !json.Valid([]byte(value)) {
		return "", false
	}
	if p.form == jsonForm {
		return value, true
	}
	types := tools.Types(tool, p.key)
	admits := func(name string) bool { return slices.Contains(types, name) }
	// Where a string is admitted too, it is the reading that keeps 1.10 and None as they are.
	if isPython && admits("string") {
		return "", false
	}
	switch value[0] {
	case '"':
		return "", false
	case '{':
		return value, admits("object")
	case '[':
		return value, admits("array")
	case 't', 'f':
		return value, admits("boolean")
	case 'n':
		return value, admits("null") || len(types) > 0 && !admits("string")
	}
	return value, (admits("number") || admits("integer")) && !admits("string")
}
