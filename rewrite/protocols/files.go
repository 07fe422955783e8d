package protocols

import (
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/chat"
	"toolsift/rewrite/converse"
	"toolsift/rewrite/gemini"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/messages"
	"toolsift/rewrite/ollama"
	"toolsift/rewrite/responses"
)

// shapes have the paths that only a protocol's requests hold, among those of the protocols that follow it.
var shapes = []struct {
	protocol rewrite.Protocol
	paths    string
}{
	{gemini.Protocol, `contents`},
	{responses.Protocol, `input`},
	{converse.Protocol, `toolConfig inferenceConfig modelId messages.0.content.#(type!=~*)`},
	{messages.Protocol, `system tools.#.input_schema|0 messages.#.content.#(type%"tool_*")|0`},
	{ollama.Protocol, `options think keep_alive format messages.#.tool_name|0 messages.#.images|0`},
}

// ReadRequest reads a body that has come by no route, as from a file. It tells the protocol from its shape.
func ReadRequest(body string, limits rewrite.Limits) (*rewrite.Request, error) {
	return rewrite.Endpoint{Protocol: shapeOf(body)}.ReadRequest([]byte(body), limits, nil)
}

func shapeOf(body string) rewrite.Protocol {
	for _, shape := range shapes {
		if holds(body, shape.paths) {
			return shape.protocol
		}
	}
	return chat.Protocol
}

func holds(text, paths string) bool {
	return rawjson.FirstOf(gjson.Parse(text), strings.Fields(paths)...).Exists()
}

// ReadTools is like rewrite.ReadTools, and also reads Gemini's tools: a request, its
// list, one entry of that list, or that entry's declarations.
func ReadTools(text string) (*rewrite.Toolset, error) {
	list := rawjson.FirstOf(gjson.Parse(text), "tools", "@this").Raw
	switch {
	case holds(list, `functionDeclarations function_declarations #.functionDeclarations|0 #.function_declarations|0`):
	case holds(list, `#.parametersJsonSchema|0 #.parameters_json_schema|0 #(parameters.type=="OBJECT")`):
		list = `{"functionDeclarations":` + list + `}`
	default:
		return rewrite.ReadTools(text)
	}
	request, err := ReadRequest(`{"contents":[],"tools":`+list+`}`, rewrite.Limits{Depth: math.MaxInt16, Tools: len(text)})
	if err != nil {
		return nil, err
	}
	return request.Toolset, nil
}
