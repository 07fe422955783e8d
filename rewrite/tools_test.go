package rewrite

import (
	"slices"
	"strings"
	"testing"
)

func TestReadTools(t *testing.T) {
	for _, text := range []string{
		`[{"type":"function","function":{"name":"a","parameters":{}}}]`, ` {"tools":[{"name":"a","input_schema":{}}]} `,
		`{"result":{"tools":[{"name":"a","inputSchema":{}}]}}`, `[{"type":"namespace","name":"n","tools":[{"name":"a","parameters":{}}]}]`,
	} {
		set, err := ReadTools(text)
		if err != nil || !slices.EqualFunc(set.Tools, []string{"a"}, func(tool Tool, name string) bool { return tool.Name == name && tool.Schema == "{}" }) {
			t.Errorf("%s: %+v, %v", text, set, err)
		}
	}
	for text, want := range map[string]string{``: "malformed", `[{]`: "malformed", `[] []`: "malformed", `{"tools":7}`: "expected an array"} {
		if _, err := ReadTools(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
