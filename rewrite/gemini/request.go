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
		if inner, err := rawjson.CutValue(counted.Raw, math.MaxInt, nil); err == nil {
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
	withCalls := 0
	for _, chunk := range chunks {
		text.WriteString(chunk.Text)
		joined.Opaque = joined.Opaque || chunk.Opaque
		if len(chunk.Calls) > 0 {
			joined.Calls, joined.Mark = append(joined.Calls, chunk.Calls...), chunk.Mark
			withCalls++
		}
	}
	if withCalls > 1 {
		joined.Mark = rewrite.MarkCalls(joined.Calls) // Only then must the arguments be read again.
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
