package llm

import (
	"encoding/json"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/rewrite"
	"toolsift/rewrite/messages"
	"toolsift/rewrite/responses"
)

func TestAChatHistoryIsWrittenInEachProtocol(t *testing.T) {
	const history = `[
		{"role":"system","content":"Be brief."},
		{"role":"user","content":[{"type":"text","text":"Oslo"},{"type":"text","text":"and here?"}]},
		{"role":"assistant","content":null,"tool_calls":[
			{"id":"a","type":"function","function":{"name":"weather","arguments":"{\"city\":\"Oslo\"}"}},
			{"id":"b","type":"function","function":{"name":"weather","arguments":""}}]},
		{"role":"tool","tool_call_id":"a","content":"cold"},
		{"role":"tool","tool_call_id":"b","content":"warm"}]`
	prompt := Prompt{Tools: []rewrite.Tool{{Name: "weather"}}}
	if err := json.Unmarshal([]byte(history), &prompt.Messages); err != nil {
		t.Fatal(err)
	}
	for protocol, wants := range map[rewrite.Protocol]map[string]string{
		responses.Protocol: {
			"input.#.type":      `["message","message","function_call","function_call","function_call_output","function_call_output"]`,
			"input.#.call_id":   `["a","b","a","b"]`,
			"input.#.content":   `["Be brief.","Oslo\nand here?"]`,
			"input.#.arguments": `["{\"city\":\"Oslo\"}","{}"]`,
			"tools.0.strict":    `false`,
		},
		messages.Protocol: {
			"system.0.text":                           `"Be brief."`,
			"messages.#.role":                         `["user","assistant","user"]`,
			"messages.1.content.#.input":              `[{"city":"Oslo"},{}]`,
			"messages.2.content.#.tool_use_id":        `["a","b"]`,
			"messages.2.content.1.cache_control.type": `"ephemeral"`,
			"tools.0.input_schema.type":               `"object"`,
		},
	} {
		client := Client{Target: Target{Protocol: protocol}, limits: config.Default().Limits}
		request, err := client.Request(prompt)
		if err != nil {
			t.Fatal(err)
		}
		body := request.Write(rewrite.Edit{}).Body.String()
		for path, want := range wants {
			if got := gjson.Get(body, path).Raw; got != want {
				t.Errorf("%s: %s is %s, want %s", protocol, path, got, want)
			}
		}
	}
}
