package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/internal/text/strictyaml"
)

// line is a line of either file.
type line struct {
	ID       json.RawMessage `json:"id"`
	Messages json.RawMessage `json:"messages"`
	Expect   *[]string       `json:"expect"`
	First    *string         `json:"first"`
	Forbid   []string        `json:"forbid"`
	Tenant   *string         `json:"tenant"`
}

var (
	// keys are those that decide what a line tests.
	keys  = []string{"messages", "expect", "first", "forbid", "tenant"}
	roles = []string{"system", "developer", "user", "assistant", "tool", "function"}
)

func parseLine(text string) (l line, err error) {
	err = json.Unmarshal([]byte(text), &l)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return l, fmt.Errorf(`%q has the wrong type: "first" and "tenant" take one name, and "expect" and "forbid" a list of names`, mismatch.Field)
	}
	if err != nil {
		return l, fmt.Errorf("each line must be one JSON object: %w", err)
	}
	if err := checkKeys(gjson.Parse(text)); err != nil {
		return l, err
	}
	if l.Messages == nil {
		return l, errors.New(`"messages" is missing`)
	}
	for _, role := range gjson.GetBytes(l.Messages, "#.role").Array() {
		if !slices.Contains(roles, role.Str) {
			return l, fmt.Errorf("a message has the role %q; write one of %s", role.String(), strings.Join(roles, ", "))
		}
	}
	return l, nil
}

// checkKeys refuses a key that is repeated or misspelt, since its assertion would
// pass unchecked. Other keys are the author's notes.
func checkKeys(object gjson.Result) error {
	given := map[string]bool{}
	for key := range object.ForEach {
		name := strings.ToLower(key.Str)
		if given[name] && slices.Contains(keys, name) {
			return fmt.Errorf("%q is given twice", name)
		}
		given[name] = true
	}
	for key := range object.ForEach {
		name := strings.ToLower(key.Str)
		for _, known := range keys {
			_, edits := strictyaml.Nearest(name, []string{known})
			// Beside "expect", a key such as "expected_answer" is a note.
			if name != known && (edits <= 1 || !given[known] && (edits == 2 || strings.Contains(name, known))) {
				return fmt.Errorf("unknown key %q; did you mean %q?", key.Str, known)
			}
		}
	}
	return nil
}
