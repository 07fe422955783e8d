package protocols

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"toolsift/rewrite/gemini"
	"toolsift/rewrite/internal/rawjson"
)

func geminiChunk(finish string, parts ...string) string {
	if finish != "" {
		finish = `,"finishReason":"` + finish + `"`
	}
	return `{"candidates":[{"content":{"role":"model","parts":` + rawjson.Array(parts) + `}` + finish + `,"index":0}],"usageMetadata":{"candidatesTokenCount":1},"responseId":"r"}`
}

func init() {
	endpoint, _ := At(http.MethodPost, "/models/m:streamGenerateContent", "alt=sse")
	kits[gemini.Protocol] = kit{
		framing: endpoint.Framing,
		request: `{"tools":[{"functionDeclarations":[{"name":"put"}]}],"contents":[]}`,
		step:    `{"role":"model","parts":[{"functionCall":{"name":"a"},"thoughtSignature":"s"}]},{"parts":[{"functionResponse":{"name":"a","response":{}}}]},`,
		samples: func(calls int) (body, stream string) {
			parts := []string{`{"text":"Hm","thought":true}`, `{"text":"Hi"}`}
			chunks := []string{geminiChunk("", parts[0]), geminiChunk("", parts[1])}
			for i := range calls {
				parts = append(parts, fmt.Sprintf(`{"functionCall":{"id":"c%d","name":"put","args":{"k":1}},"thoughtSignature":"s"}`, i))
				if i%2 == 0 {
					chunks = append(chunks, geminiChunk("", parts[len(parts)-1]))
					continue
				}
				chunks = append(chunks, geminiChunk("", `{"functionCall":{"name":"put","willContinue":true}}`),
					geminiChunk("", `{"functionCall":{"partialArgs":[{"jsonPath":"$.k[0]","stringValue":"v"}]}}`))
			}
			return geminiChunk("STOP", parts...), dataFrames(append(chunks, geminiChunk("STOP", `{"text":""}`))...)
		},
		saying: func(pieces []string) (body, stream string) {
			text := func(text string) string { return `{"text":` + rawjson.Quote(text) + `}` }
			var chunks []string
			for _, piece := range pieces {
				chunks = append(chunks, geminiChunk("", text(piece)))
			}
			return geminiChunk("STOP", text(strings.Join(pieces, ""))), dataFrames(append(chunks, geminiChunk("STOP", text("")))...)
		},
	}
	entryForms = append(entryForms,
		`{"role":"model","parts":[{"text":"%[2]s"},{"function_call":{"name":"a","args":{"n":%[1]d}}}]}`,
		`{"parts":[{"functionResponse":{"name":"a%d","response":{"output":"%s"}}},{"text":"Go."}]}`)
}

func FuzzGeminiReply(f *testing.F) { fuzzReply(f, gemini.Protocol) }
