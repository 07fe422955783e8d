package proxy_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// geminiDialect is Gemini on AI Studio as the Gen AI SDKs speak it: in server-sent events, and with
// no ids on calls. With vertex set it is its opposite: a JSON array, ids, and requests in snake case.
type geminiDialect struct {
	usualEnvelope
	vertex bool
}

var geminiDialects = []dialect{geminiDialect{}, geminiDialect{vertex: true}}

func init() { everyDialect = append(everyDialect, geminiDialects...) }

func (geminiDialect) String() string { return "gemini" }

func (d geminiDialect) route(model string, stream bool) string {
	path, query := "/v1beta/models/"+model, "?alt=sse"
	if d.vertex {
		path, query = "/v1/projects/p/locations/global/publishers/google/models/"+model, ""
	}
	if stream {
		return path + ":streamGenerateContent" + query
	}
	return path + ":generateContent"
}

var geminiSnakeCase = strings.NewReplacer(
	"functionDeclarations", "function_declarations", "parametersJsonSchema", "parameters_json_schema", "toolConfig", "tool_config",
	"functionCallingConfig", "function_calling_config", "allowedFunctionNames", "allowed_function_names", "generationConfig", "generation_config",
	"maxOutputTokens", "max_output_tokens", "responseMimeType", "response_mime_type", "systemInstruction", "system_instruction",
	"functionCall", "function_call", "functionResponse", "function_response", "thoughtSignature", "thought_signature")

// spell returns keys as the dialect's client writes them.
func (d geminiDialect) spell(keys string) string {
	if d.vertex {
		return geminiSnakeCase.Replace(keys)
	}
	return keys
}

// eitherCase returns what is at a path whose keys may each be in either case.
func eitherCase(value gjson.Result, path string) gjson.Result {
	for key := range strings.SplitSeq(path, ".") {
		if member := value.Get(key); member.Exists() {
			value = member
		} else {
			value = value.Get(geminiSnakeCase.Replace(key))
		}
	}
	return value
}

func (d geminiDialect) native(request string) string {
	given := gjson.Parse(request)
	for _, key := range []string{"model", "stream", "stream_options", "tool_choice", "parallel_tool_calls", "response_format", "maxOutputTokens"} {
		request, _ = sjson.Delete(request, key)
	}
	if tools := given.Get("tools"); len(tools.Array()) > 0 {
		request = withField(request, "tools", d.spell(`[ {"functionDeclarations": `)+tools.Raw+`} ]`)
	}
	choice := given.Get("tool_choice")
	if mode := cmp.Or(choice.Str, choice.Get("type").Str); mode != "" {
		choice = gjson.Parse(`{"mode":"` + strings.ToUpper(strings.Replace(mode, "required", "any", 1)) + `"}`)
	}
	request = withField(request, d.spell("toolConfig.functionCallingConfig"), choice.Raw)
	request = withField(request, d.spell("generationConfig.maxOutputTokens"), given.Get("maxOutputTokens").Raw)
	if given.Get("response_format").Exists() {
		request = withField(request, d.spell("generationConfig.responseMimeType"), `"application/json"`)
	}
	if first := given.Get("contents.0"); first.Get("role").Str == "system" {
		request, _ = sjson.Delete(request, "contents.0")
		request = withField(request, d.spell("systemInstruction.parts"), first.Get("parts").Raw)
	}
	return request
}

func (geminiDialect) message(role, text string) string {
	return `{"role":"` + strings.Replace(role, "assistant", "model", 1) + `","parts":[{"text":` + quoted(text) + `}]}`
}

func (geminiDialect) streams(path string, _ gjson.Result) bool {
	return strings.Contains(strings.ToLower(path), ":streamgeneratecontent")
}

func (d geminiDialect) contentType(frame string, streamed bool) string {
	if d.vertex {
		return "application/json"
	}
	return d.usualEnvelope.contentType(frame, streamed)
}

// split names a blank line that ends nothing, since that is a heartbeat.
func (d geminiDialect) split(data []byte, atEOF bool) (int, []byte, error) {
	if beat := "\r\n"; strings.HasPrefix(string(data), beat) {
		return len(beat), []byte(d.heartbeat()), nil
	}
	if end := strings.Index(string(data), "\r\n\r\n"); end >= 0 && !d.vertex {
		return end + len("\r\n\r\n"), data[:end], nil
	}
	if !d.vertex && !atEOF {
		return 0, nil, nil
	}
	// An element ends in no line break, so it is handed over as soon as it is whole.
	start := strings.IndexByte(string(data), '{')
	if decoder := json.NewDecoder(strings.NewReader(string(data[max(start, 0):]))); start >= 0 && decoder.Decode(new(json.RawMessage)) == nil {
		end := start + int(decoder.InputOffset())
		return end, data[:end], nil
	}
	if start < 0 || atEOF {
		return bufio.ScanBytes(data, atEOF)
	}
	return 0, nil, nil
}

func (geminiDialect) heartbeat() string { return "(a blank line)" }

func (geminiDialect) readFailure(reply result) gjson.Result {
	failure := gjson.Get(reply.body, "error")
	if reason := failure.Get("details.0.reason"); reason.Exists() {
		return gjson.Parse(withField(failure.Raw, "code", reason.Raw))
	}
	return failure
}

func (d geminiDialect) lacks() []feature {
	if d.vertex {
		return []feature{rawArguments, serverEvents}
	}
	return []feature{rawArguments, serverEvents, callIDs}
}

func (geminiDialect) keys() (history, limit string) { return "contents", "maxOutputTokens" }

func (d geminiDialect) define(t tool) string { return t.flat(d.spell("parametersJsonSchema")) }

func (d geminiDialect) choice(name string) string {
	if name == "" {
		return `{"mode":"ANY"}`
	}
	return d.spell(`{"mode":"ANY","allowedFunctionNames":[`) + quoted(name) + `]}`
}

func (d geminiDialect) withID(object, id string) string {
	if d.vertex && id != "" {
		return withField(object, "id", quoted(id))
	}
	return object
}

func (d geminiDialect) results(calls []call, text string) []string {
	var parts []string
	for _, c := range calls {
		parts = append(parts, d.spell(`{"functionResponse":`)+d.withID(`{"name":`+quoted(c.name)+`,"response":{"output":`+quoted(text)+`}}`, c.id)+`}`)
	}
	return []string{`{"role":"user","parts":` + jsonList(parts...) + `}`}
}

const geminiStandInSignature = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="

func (geminiDialect) hear(request gjson.Result) (h heard) {
	for _, group := range request.Get("tools").Array() {
		h.declare(eitherCase(group, "functionDeclarations"))
	}
	h.system = plainText(eitherCase(request, "systemInstruction.parts"))
	choice := eitherCase(request, "toolConfig.functionCallingConfig")
	for _, name := range eitherCase(choice, "allowedFunctionNames").Array() {
		h.chosen = append(h.chosen, name.Str)
	}
	if choice.Exists() && len(h.tools) == 0 {
		h.chosen = append(h.chosen, "any function")
	}
	for _, content := range request.Get("contents").Array() {
		e := entry{role: strings.Replace(content.Get("role").Str, "model", "assistant", 1)}
		for _, part := range content.Get("parts").Array() {
			signature, made, result := eitherCase(part, "thoughtSignature").Str, eitherCase(part, "functionCall"), eitherCase(part, "functionResponse")
			if signature != "" && signature != geminiStandInSignature {
				e.signatures = append(e.signatures, signature)
			}
			switch {
			case made.Exists():
				e.thought = e.thought || e.calls == nil && signature != "" // Only the first call's counts.
				e.calls = append(e.calls, call{id: made.Get("id").Str, name: made.Get("name").Str, args: cmp.Or(made.Get("args").Raw, "{}")})
			case result.Exists():
				h.entries = append(h.entries, entry{role: "tool", answers: result.Get("id").Str, answersTool: result.Get("name").Str, text: result.Get("response.output").Str})
			case !part.Get("thought").Bool():
				e.text += part.Get("text").Str
			}
		}
		if len(content.Get("parts").Array()) == 0 {
			e.role = "blank"
		}
		if e.role != "user" || e.text != "" {
			h.entries = append(h.entries, e)
		}
	}
	return h
}

// parts returns those of a turn. Its signature is on the first call, or else on a last part without text.
func (d geminiDialect) parts(t turn, deltas func(string) []string) (parts []string) {
	for i, text := range []string{t.reasoning, t.text} {
		for _, piece := range deltas(text) {
			if piece != "" && (i > 0 || !t.quiet) {
				parts = append(parts, withField(`{"text": `+quoted(piece)+`}`, "thought", []string{"true", ""}[i]))
			}
		}
	}
	signed := len(parts)
	for _, c := range t.calls {
		if !json.Valid([]byte(c.args)) {
			c.args = "{}" // A part cannot hold anything else.
		}
		parts = append(parts, `{"functionCall": `+d.withID(`{"name": `+quoted(c.name)+`,"args": `+c.args+`}`, c.id)+`}`)
	}
	if t.reasoning != "" {
		if len(t.calls) == 0 {
			parts = append(parts, `{"text": ""}`)
		}
		parts[signed] = withField(parts[signed], "thoughtSignature", quoted(cmp.Or(t.signature, "c2ln")))
	}
	return parts
}

// geminiChunk returns a response. Only the last of a stream has a finish reason.
func geminiChunk(t turn, last bool, parts ...string) string {
	finish, out := "", 0
	if last {
		finish, out = `,"finishReason": "STOP"`, t.out
	}
	if last && t.cut {
		finish = `,"finishReason": "MAX_TOKENS"`
	}
	return fmt.Sprintf(`{"candidates": [{"content": {"parts": %s,"role": "model"}%s,"index": 0}],"x_vendor":1.50,`+
		`"usageMetadata": {"promptTokenCount": %d,"candidatesTokenCount": %d,"totalTokenCount": %d},"responseId": "reply_%d"}`,
		jsonList(parts...), finish, t.in, out, t.in+out, t.serial)
}

func (d geminiDialect) body(_ heard, t turn) string {
	return geminiChunk(t, true, d.parts(t, func(text string) []string { return []string{text} })...)
}

func (d geminiDialect) frames(_ heard, t turn, deltas func(string) []string) []string {
	var chunks []string
	if d.vertex {
		chunks = append(chunks, fmt.Sprintf(`{"usageMetadata": {"trafficType": "ON_DEMAND"},"responseId": "reply_%d"}`, t.serial))
	}
	for _, part := range d.parts(t, deltas) {
		chunks = append(chunks, geminiChunk(t, false, part))
	}
	// An empty frame sends the headers ahead of the first chunk.
	return append([]string{""}, d.framed(append(chunks, geminiChunk(t, true, `{"text": ""}`))...)...)
}

// framed returns the frames of a stream's chunks.
func (d geminiDialect) framed(chunks ...string) (frames []string) {
	for i, chunk := range chunks {
		switch {
		case !d.vertex:
			frames = append(frames, "data: "+chunk+"\r\n\r\n")
		case i == 0:
			frames = append(frames, "["+chunk)
		default:
			frames = append(frames, "\n,\r\n"+chunk)
		}
	}
	if d.vertex {
		frames = append(frames, "\n]")
	}
	return frames
}

func (d geminiDialect) readBody(t testing.TB, body string) seen { return d.read(t, []string{body}) }

// readStream is as strict as Google's clients: they know no comments, and take nothing before an array.
func (d geminiDialect) readStream(t testing.TB, body string) seen {
	var chunks []string
	if d.vertex {
		if !json.Valid([]byte(body)) || !strings.HasPrefix(body, "[") {
			t.Fatalf("the stream is no JSON array:\n%s", body)
		}
		for _, chunk := range gjson.Parse(body).Array() {
			chunks = append(chunks, chunk.Raw)
		}
		return d.read(t, chunks)
	}
	for line := range strings.Lines(body) {
		if line = strings.TrimSpace(line); line != "" {
			chunks = append(chunks, strings.TrimPrefix(line, "data: "))
		}
	}
	return d.read(t, chunks)
}

func (d geminiDialect) read(t testing.TB, chunks []string) (s seen) {
	var parts []string
	finish := ""
	for _, text := range chunks {
		chunk := gjson.Parse(text)
		if !json.Valid([]byte(text)) {
			t.Fatalf("a client cannot read %q", text)
		}
		if chunk.Get("error").Exists() {
			return seen{failure: d.readFailure(result{body: text})}
		}
		candidate := chunk.Get("candidates.0")
		if id := chunk.Get("responseId").Str; s.id != "" && id != s.id || candidate.Exists() && (finish != "" || !candidate.Get("content.parts.0").Exists()) {
			t.Errorf("%s has another id, has no part, or follows the finish in:\n%s", text, chunks)
		}
		s.id, finish = chunk.Get("responseId").Str, cmp.Or(candidate.Get("finishReason").Str, finish)
		usage := chunk.Get("usageMetadata")
		s.in, s.out = int(usage.Get("promptTokenCount").Int()), int(usage.Get("candidatesTokenCount").Int())
		if total := usage.Get("totalTokenCount").Int(); int(total) != s.in+s.out+int(usage.Get("thoughtsTokenCount").Int()) {
			t.Errorf("the total is wrong in %s", usage.Raw)
		}
		for _, part := range candidate.Get("content.parts").Array() {
			switch made := part.Get("functionCall"); {
			case made.Exists():
				s.calls = append(s.calls, call{id: made.Get("id").Str, name: made.Get("name").Str, args: made.Get("args").Raw})
			case part.Get("thought").Bool():
				s.reasoning += part.Get("text").Str
			default:
				s.text += part.Get("text").Str
			}
			parts = append(parts, d.spell(part.Raw))
		}
	}
	if !slices.Contains([]string{"STOP", "MAX_TOKENS"}, finish) {
		t.Errorf("the finish reason is %q in:\n%s", finish, chunks)
	}
	s.cut, s.replay = finish == "MAX_TOKENS", []string{`{"role":"model","parts":` + jsonList(parts...) + `}`}
	return s
}
