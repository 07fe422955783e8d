package llm

import (
	"encoding/json"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/rewrite"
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
	for protocol, wants := range map[string]map[string]string{
		"responses": {
			"input.#.type":      `["message","message","function_call","function_call","function_call_output","function_call_output"]`,
			"input.#.call_id":   `["a","b","a","b"]`,
			"input.#.content":   `["Be brief.","Oslo\nand here?"]`,
			"input.#.arguments": `["{\"city\":\"Oslo\"}","{}"]`,
			"tools.0.strict":    `false`,
		},
		"messages": {
			"system.0.text":                           `"Be brief."`,
			"messages.#.role":                         `["user","assistant","user"]`,
			"messages.1.content.#.input":              `[{"city":"Oslo"},{}]`,
			"messages.2.content.#.tool_use_id":        `["a","b"]`,
			"messages.2.content.1.cache_control.type": `"ephemeral"`,
			"tools.0.input_schema.type":               `"object"`,
		},
		"gemini": {
			"systemInstruction.parts.0.text":                           `"Be brief."`,
			"contents.#.role":                                          `["user","model","user"]`,
			"contents.1.parts.#.functionCall.args":                     `[{"city":"Oslo"},{}]`,
			"contents.2.parts.#.functionResponse.name":                 `["weather","weather"]`,
			"tools.0.functionDeclarations.0.parametersJsonSchema.type": `"object"`,
			"model": "",
		},
		"converse": {
			"system.0.text":                                                   `"Be brief."`,
			"messages.1.content.#.toolUse.input":                              `[{"city":"Oslo"},{}]`,
			"messages.2.content.#.toolResult.toolUseId":                       `["a","b"]`,
			"toolConfig.tools.0.toolSpec.[description,inputSchema.json.type]": `["weather","object"]`,
		},
		"invoke": {"[anthropic_version,model,tools.0.name]": `["bedrock-2023-05-31","weather"]`},
		"ollama": {
			"messages.2.tool_calls.#.function.arguments": `[{"city":"Oslo"},{}]`,
			"messages.#.tool_name":                       `["weather","weather"]`,
			"[model,stream]":                             `["m",false]`,
		},
	} {
		client := Client{Target: Target{Protocol: protocol, Model: "m"}, limits: config.Default().Limits}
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
