package gemini

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

var (
	partialArgs, willContinue, jsonPath = spelt("partialArgs"), spelt("willContinue"), spelt("jsonPath")
	stringValue, numberValue, boolValue = spelt("stringValue"), spelt("numberValue"), spelt("boolValue")
	nullValue                           = spelt("nullValue")
)

// argument is a value among the arguments of a call that arrive in pieces, as they do from
// Vertex AI under streamFunctionCallArguments. One that has nothing is an empty object.
type argument struct {
	literal  string
	text     *strings.Builder
	elements []*argument
	names    []string // of the members, in order
	members  map[string]*argument
}

// pathStep matches the first step of a JSON path (RFC 9535): a name, an index, or a name in either kind of quotes.
var pathStep = regexp.MustCompile(`^(?:\.([^.\[]+)|\[(\d+)]|\['((?:[^'\\]|\\.)*)']|\[("(?:[^"\\]|\\.)*")])`)

var singleQuoted = strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `"`, `\"`)

// add takes one of a call's partialArgs. Strings for one path continue each other.
func (a *argument) add(piece gjson.Result) error {
	const deepest = 512
	path := strings.TrimPrefix(jsonPath.of(piece).Str, "$")
	for depth := 0; path != ""; depth++ {
		step := pathStep.FindStringSubmatch(path)
		if step == nil || depth == deepest {
			return rewrite.BrokenReply("the upstream sent an argument whose path cannot be read")
		}
		if a, path = a.follow(step), path[len(step[0]):]; a == nil {
			return rewrite.BrokenReply("the upstream sent the elements of an argument out of order")
		}
	}
	switch text, number, truth := stringValue.of(piece), numberValue.of(piece), boolValue.of(piece); {
	case text.Type == gjson.String:
		if a.text == nil {
			a.text = &strings.Builder{}
		}
		a.text.WriteString(text.Str)
	case number.Type != gjson.Null:
		a.literal = number.Raw
	case truth.Type != gjson.Null:
		a.literal = truth.Raw
	case nullValue.of(piece).Exists():
		a.literal = "null"
	}
	return nil
}

// follow returns the value at a match of pathStep, which it adds if that is new. It returns nil for an index that leaves a gap.
func (a *argument) follow(step []string) *argument {
	if step[2] != "" {
		index, err := strconv.Atoi(step[2])
		if err != nil || index > len(a.elements) {
			return nil
		}
		if index == len(a.elements) {
			a.elements = append(a.elements, &argument{})
		}
		return a.elements[index]
	}
	name := step[1] + gjson.Parse(`"`+singleQuoted.Replace(step[3])+`"`).Str + gjson.Parse(step[4]).Str
	if a.members == nil {
		a.members = map[string]*argument{}
	}
	if a.members[name] == nil {
		a.names, a.members[name] = append(a.names, name), &argument{}
	}
	return a.members[name]
}

// appendTo appends the value's JSON.
func (a *argument) appendTo(json []byte) []byte {
	switch {
	case a.literal != "":
		return append(json, a.literal...)
	case a.text != nil:
		return gjson.AppendJSONString(json, a.text.String())
	case a.elements != nil:
		for i, element := range a.elements {
			json = element.appendTo(append(json, "[,"[min(i, 1)]))
		}
		return append(json, ']')
	case a.names == nil:
		return append(json, "{}"...)
	}
	for i, name := range a.names {
		json = append(gjson.AppendJSONString(append(json, "{,"[min(i, 1)]), name), ':')
		json = a.members[name].appendTo(json)
	}
	return append(json, '}')
}

// wholeCall returns the part that opened a call, as if all of a had come with it.
func (a *argument) wholeCall(opening string) string {
	name, call := functionCall.in(gjson.Parse(opening))
	return rawjson.Set(opening, name, rawjson.Set(partialArgs.removeFrom(willContinue.removeFrom(call.Raw)), "args", string(a.appendTo(nil))))
}
