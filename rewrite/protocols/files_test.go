package protocols

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestABodyShowsItsProtocol(t *testing.T) {
	const hello = `"messages":[{"role":"user","content":"Hello."}]`
	for body, want := range map[string]string{
		`{` + hello + `}`: "chat",
		`{"messages":[{"role":"user","content":[{"type":"text","text":"Hello."}]}]}`: "chat",
		`{"input":"Hello."}`:                                           "responses",
		`{"system":"Be brief.",` + hello + `}`:                         "messages",
		`{"contents":[{"parts":[{"text":"Hello."}]}],"toolConfig":{}}`: "gemini",
		`{"system":[{"text":"Be brief."}],"messages":[{"role":"user","content":[{"text":"Hello."}]}]}`: "converse",
		`{"options":{"num_ctx":8192},` + hello + `}`:                                                   "ollama",
	} {
		r, err := ReadRequest(body, roomy)
		if err != nil || r.Protocol.String() != want || r.Messages[len(r.Messages)-1].Text != "Hello." {
			t.Errorf("%s is read as %+v: %v", body, r, err)
		}
	}
}

func TestFilesOfToolsHaveAnyShape(t *testing.T) {
	const (
		schema      = `{"type":"object","properties":{"k":{"type":"string"}}}`
		declaration = `{"name":"put","parameters":{"type":"OBJECT","properties":{"k":{"type":"STRING"}}}}`
		spec        = `{"toolSpec":{"name":"put","inputSchema":{"json":` + schema + `}}},{"cachePoint":{"type":"default"}}`
	)
	for _, text := range []string{
		`[{"name":"put","inputSchema":` + schema + `}]`,
		`[` + declaration + `]`,
		`[{"name":"put","parameters_json_schema":` + schema + `}]`,
		`{"functionDeclarations":[` + declaration + `]}`,
		`[{"function_declarations":[` + declaration + `]},{"googleSearch":{}}]`,
		`{"contents":[],"tools":[{"functionDeclarations":[` + declaration + `]}]}`,
		`[` + spec + `]`,
		`{"messages":[],"toolConfig":{"tools":[` + spec + `]}}`,
	} {
		s, err := ReadTools(text)
		if err != nil || s.Tools[0].Name != "put" || gjson.Get(s.Tools[0].Schema, "properties.k.type").Str != "string" {
			t.Errorf("%s is read as %+v: %v", text, s, err)
		}
	}
}
