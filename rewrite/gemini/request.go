package gemini

import (
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

func (p protocol) ReadRequest(r *rewrite.RequestReader) rewrite.Codec {
	c := &codec{Request: r.Request, vertex: p.vertex}
	body := r.Body
	if counted := countedRequest.of(body); counted.IsObject() && !body.Get("tools").Exists() {
		// It cannot fail, since the whole body has been checked.
		if inner, err := rawjson.Cut([]byte(counted.Raw), math.MaxInt, func(string, string) (rawjson.Pieces, int) { return nil, 0 }); err == nil {
			body, c.wrapped = inner, inner
		}
	}
	r.ReadToolset(gjson.Parse(asList(body.Get("tools"))), readToolset)
	c.readChoice(callingConfig.of(toolConfig.of(body)))
	config := generationConfig.of(body)
	r.MaxOutput = int(maxOutputTokens.of(config).Int())
	r.Structured = !slices.Contains([]string{"", "text/plain"}, responseMIMEType.of(config).Str)
	r.OptionalIDs = true
	// A cache has tools and a prompt of its own, beside which toolsift can put nothing.
	r.HiddenInput = cachedContent.of(body).Str != ""
	r.Defers = r.Defers || r.HiddenInput

	if system := systemInstruction.of(body); system.IsObject() {
		r.Messages = append(r.Messages, readMessages(rewrite.System, system)...)
	}
	readHistory(r)
	return c
}

func (*codec) MarksCache() bool { return false }

// readHistory joins the contents of the model that follow each other, since SDKs keep each chunk of a stream as one.
func readHistory(r *rewrite.RequestReader) {
	var turn []rewrite.Message
	endTurn := func() {
		if len(turn) > 0 {
			r.Messages, turn = append(r.Messages, joinChunks(turn)), turn[:0]
		}
	}
	add := func(messages []rewrite.Message) {
		for _, m := range messages {
			if m.Role == rewrite.Assistant {
				turn = append(turn, m)
			} else {
				endTurn()
				r.Messages = append(r.Messages, m)
			}
		}
	}
	if r.Body.IsArray("contents") {
		rewrite.ReadHistory(r, readEntry, add)
	} else if only := r.Body.Get("contents"); only.IsObject() {
		add(readEntry(only, r.Changes()))
		r.Entries = 1
	}
	endTurn()
}

func joinChunks(chunks []rewrite.Message) rewrite.Message {
	if len(chunks) == 1 {
		return chunks[0]
	}
	joined := rewrite.Message{Role: rewrite.Assistant}
	var text strings.Builder
	for _, chunk := range chunks {
		text.WriteString(chunk.Text)
		joined.Opaque = joined.Opaque || chunk.Opaque
		if len(chunk.Calls) > 0 {
			joined.Calls, joined.Mark = append(joined.Calls, chunk.Calls...), chunk.Mark
		}
	}
	if slices.ContainsFunc(chunks, func(chunk rewrite.Message) bool { return len(chunk.Calls) > 0 && len(chunk.Calls) < len(joined.Calls) }) {
		joined.Mark = rewrite.MarkCalls(joined.Calls)
	}
	joined.Text = text.String()
	return joined
}

func readEntry(content gjson.Result, _ rewrite.ChangeFilter) []rewrite.Message {
	switch content.Get("role").Str {
	case "model", "assistant":
		return readMessages(rewrite.Assistant, content)
	case "system":
		return readMessages(rewrite.System, content)
	}
	return readMessages(rewrite.User, content)
}

// readMessages returns a message for each result in a content, and one for the rest of it.
func readMessages(role rewrite.Role, content gjson.Result) (messages []rewrite.Message) {
	var texts []string
	var calls []rewrite.Call
	opaque := false
	for _, p := range readParts(content) {
		switch {
		case p.call.Get("name").Str != "":
			calls = append(calls, readCall(p))
		case p.result.Exists():
			messages = append(messages, rewrite.Message{Role: rewrite.Result, Text: resultText(p.result.Get("response")), Opaque: rawjson.HasElements(p.result.Get("parts"))})
		case p.says():
			texts = append(texts, p.text)
		}
		opaque = opaque || p.media
	}
	if role == rewrite.Assistant {
		texts = []string{strings.Join(texts, "")} // The model's text may be cut anywhere.
	}
	rest := usual.TextMessage(role, texts)
	rest.Calls, rest.Mark, rest.Opaque = calls, rewrite.MarkCalls(calls), opaque
	if messages == nil || rest.Text != "" || opaque || calls != nil {
		messages = append(messages, rest)
	}
	return messages
}

// resultText returns a function's response as JSON or, if it only wraps a text, that text.
func resultText(response gjson.Result) (text string) {
	for _, value := range response.ForEach {
		if text != "" || value.Str == "" {
			return response.Raw
		}
		text = value.Str
	}
	return text
}

func (r *codec) WriteRequest(e rewrite.Edit) rewrite.Outgoing {
	body := r.Body.Clone()
	if r.wrapped == nil {
		r.edit(body, e)
	} else {
		name, _ := countedRequest.in(body)
		inner := r.wrapped.Clone()
		r.edit(inner, e)
		body.Set(name, inner.Pieces().String())
	}
	return r.Outgoing(body)
}

func (r *codec) edit(body *rawjson.Object, e rewrite.Edit) {
	r.writeTools(body, e)
	if name, config := generationConfig.in(body); len(e.Hidden) > 0 && e.Hidden[0].Turn.Round != nil && candidateCount.of(config).Int() > 1 {
		count, _ := candidateCount.in(config)
		body.Set(name, rawjson.Set(config.Raw, count, "1"))
	}
	if e.EditsHistory() {
		body.Update("contents", func(list string) string {
			list = asList(gjson.Parse(list))
			var hidden []string
			for _, turn := range r.HiddenTurns(e.Hidden, nil) {
				hidden = append(hidden, hiddenContents(turn)...)
			}
			return e.WithoutReasoning(rawjson.Extend(list, hidden...), dropReasoning)
		})
	}
	if e.Instruction != "" {
		name, system := systemInstruction.in(body)
		if !system.IsObject() {
			system = gjson.Parse("{}")
		}
		body.Set(name, rawjson.Set(system.Raw, "parts", rawjson.Extend(asList(system.Get("parts")), textPart(e.Instruction))))
	}
	if e.Adapter != nil {
		adapter{e.Adapter}.adapt(body)
	}
}

// hiddenContents returns the contents of a hidden turn. Its results must be as many as its calls, and in one content.
func hiddenContents(t rewrite.HiddenTurn) []string {
	var said, results []string
	if len(t.Calls) > 0 || t.Doubt != rewrite.Unparsed {
		said = sign(writeParts(t.Turn, nil), signatureOf(t.Turn))
	}
	if said == nil {
		said = []string{textPart(t.StandInText())}
	}
	for i, call := range t.Calls {
		result := functionCall.of(gjson.Parse(writeCall(call))).Get("{id,name}").Raw
		results = append(results, `{"functionResponse":`+rawjson.Set(result, "response", `{"output":`+rawjson.Quote(t.Results[i])+`}`)+`}`)
	}
	if t.Remark != "" {
		results = append(results, textPart(t.Remark))
	}
	return []string{writeContent("model", said...), writeContent("user", results...)}
}
