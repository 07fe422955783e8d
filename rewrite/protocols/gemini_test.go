package protocols

import (
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"toolsift/rewrite"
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

func TestGeminiProviders(t *testing.T) {
	for path, want := range map[string]string{
		"/v1beta/models/m:generateContent": "gcp.gemini", "/v1/projects/p/locations/l/endpoints/7:generateContent": "gcp.vertex_ai",
	} {
		if e, _ := At(http.MethodPost, path, ""); e.Provider != want {
			t.Errorf("%s is served by %q, want %q", path, e.Provider, want)
		}
	}
}

// An SDK keeps each chunk of a streamed turn as a content of its own.
func TestGeminiChunksAreOneMessage(t *testing.T) {
	read := func(contents string) rewrite.Message {
		r, err := endpointOf(gemini.Protocol).ReadRequest([]byte(`{"contents":`+contents+`}`), roomy, nil)
		if err != nil || len(r.Messages) != 1 {
			t.Fatalf("%s: %v, %+v", contents, err, r)
		}
		return r.Messages[0]
	}
	parts := []string{`{"text":"Hm","thought":true}`, `{"text":"Loo"}`, `{"text":"king."}`, `{"functionCall":{"name":"a"}}`, `{"function_call":{"name":"b"}}`, `{"text":""}`}
	whole := read(`{"role":"model","parts":` + rawjson.Array(parts) + `}`)
	chunked := read(`[{"role":"model","parts":` + strings.Join(parts, `},{"role":"model","parts":`) + `}]`)
	if whole.Text != "Looking." || len(whole.Calls) != 2 || !reflect.DeepEqual(whole, chunked) {
		t.Errorf("whole it is %+v, and in chunks %+v", whole, chunked)
	}
}

// A gateway may send server-sent events where an array was asked for.
func TestGeminiStreamKeepsItsFraming(t *testing.T) {
	endpoint, _ := At(http.MethodPost, "/models/m:streamGenerateContent", "")
	request, err := endpoint.ReadRequest([]byte(kits[gemini.Protocol].request), roomy, nil)
	if err != nil {
		t.Fatal(err)
	}
	chunk := geminiChunk("STOP", `{"functionCall":{"name":"PUT"}}`)
	for _, frame := range []string{"[%s\n]", "data: %s\r\n\r\n"} {
		reply := request.NewReply(rewrite.ReplyOptions{HeldBytes: 1 << 10, EventBytes: 1 << 10}, io.Discard)
		round, err := reply.ReadStream(iotest.OneByteReader(strings.NewReader(fmt.Sprintf(frame, chunk))), rewrite.RoundOptions{})
		if err != nil {
			t.Fatal(err)
		}
		round.Turns[0].Calls[0].Name = "put"
		if got, want := reply.Finish(round.Turns), fmt.Sprintf(frame, geminiChunk("STOP", `{"functionCall":{"name":"put"}}`)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
