package chat

import (
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

func (*codec) ReadBody(body string) *rewrite.Round {
	round := usual.NewRound(body, gjson.Get(body, "usage").Raw)
	round.Fingerprint = gjson.Get(body, "system_fingerprint").Str
	for i, choice := range rawjson.Elements(gjson.Get(body, "choices")) {
		message := readMessage(choice.Get("message"))
		round.Add(newTurn(i, message, choice.Get("finish_reason").Str, choice.Raw))
	}
	return round
}

func newTurn(index int, message rewrite.Message, finish, choice string) *rewrite.Turn {
	for i := range message.Calls {
		message.Calls[i].Slot = i
	}
	t := &rewrite.Turn{Choice: index, Text: message.Text, Calls: message.Calls, Cut: isCut(finish), Parts: []string{choice}}
	if len(t.Calls) == 0 && isUnparsed(finish) {
		t.Doubt = rewrite.Unparsed
	}
	t.GiveIDs()
	return t
}

// isUnparsed reports whether Gemini, or a gateway in front of it, has left out a call that it could not accept.
// https://ai.google.dev/api/generate-content#FinishReason
func isUnparsed(finish string) bool {
	finish = strings.ToUpper(finish)
	return strings.Contains(finish, "MALFORMED_FUNCTION_CALL") || strings.Contains(finish, "UNEXPECTED_TOOL_CALL")
}

func isCut(finish string) bool { return finish == "length" || finish == "content_filter" }

// finishReason returns the finish reason that the client gets for t.
func (r *codec) finishReason(t *rewrite.Turn) string {
	given := gjson.Get(t.Parts[0], "finish_reason").Str
	switch {
	case t.Cut && !t.WasCut:
		return "length"
	case given != "" && (t.Cut || (len(t.Calls) > 0) == (len(t.Asked) > 0)):
		return given
	case len(t.Calls) == 0:
		return "stop"
	}
	return r.callsFinish()
}

// callsFinish returns the finish reason of a turn that ends in calls.
func (r *codec) callsFinish() string {
	if r.legacy() {
		return "function_call"
	}
	return "tool_calls"
}

func (r *codec) WriteBody(d *rewrite.Draft, turns []*rewrite.Turn) string {
	return (&reply{d, r}).body(turns)
}

func (r *reply) body(turns []*rewrite.Turn) string {
	body := r.Rounds[0].Body
	if len(turns) == 1 {
		body = turns[0].Round.Body
	}
	choices := make([]string, len(turns))
	changed := len(r.Rounds) > 1
	for i, turn := range turns {
		choices[i] = r.choice(turn)
		changed = changed || choices[i] != turn.Parts[0]
	}
	if changed {
		body = rawjson.Set(body, "choices", rawjson.Array(choices))
	}
	return usual.WithUsage(r.Draft, body)
}

// choice returns the choice that the client gets for t.
func (r *reply) choice(t *rewrite.Turn) string {
	choice := t.Parts[0]
	if t.Unsaid {
		choice = rawjson.Set(choice, "message.content", "null")
	}
	if earlier := rewrite.JoinSaid(r.ReplacedTurns(t)); earlier != "" {
		choice = rawjson.Set(choice, "message.content", afterText(earlier, gjson.Get(choice, "message.content")))
	}
	if t.Rewritten(writeCall) {
		calls := make([]string, len(t.Calls))
		for i, call := range t.Calls {
			calls[i] = writeCall(call)
		}
		message := r.request.withCalls(gjson.Get(choice, "message").Raw, calls)
		if t.Note != "" {
			message = rawjson.Set(message, "content", usual.WithText(gjson.Get(message, "content"), t.Note))
		}
		choice = rawjson.SetString(rawjson.Set(choice, "message", message), "finish_reason", r.request.finishReason(t))
	}
	first := r.Rounds[0].Turns[t.Choice]
	if t == first {
		return choice
	}
	if index := gjson.Get(first.Parts[0], "index"); index.Exists() {
		choice = rawjson.Set(choice, "index", index.Raw)
	}
	if r.Source.Signed {
		for _, key := range reasoningKeys {
			choice = rawjson.Remove(choice, "message."+key)
			if reasoning := gjson.Get(first.Parts[0], "message."+key); reasoning.Exists() {
				choice = rawjson.Set(choice, "message."+key, reasoning.Raw)
			}
		}
	}
	return choice
}

// afterText returns content, a string or a list of parts, with text at its start.
func afterText(text string, content gjson.Result) string {
	switch {
	case content.IsArray():
		return rawjson.Prepend(content.Raw, usual.TextPart(text))
	case content.Str == "":
		return rawjson.Quote(text)
	}
	return rawjson.Quote(rewrite.Paragraphs(text, content.Str))
}
