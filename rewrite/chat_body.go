package rewrite

import (
	"github.com/tidwall/gjson"
)

func (chat) readBody(_ *Request, body string) *Round {
	round := newRound(body)
	round.Fingerprint = gjson.Get(body, "system_fingerprint").Str
	for i, choice := range elements(gjson.Get(body, "choices")) {
		message := readChatMessage(choice.Get("message"))
		round.add(chatTurn(i, message, choice.Get("finish_reason").Str, choice.Raw))
	}
	return round
}

func chatTurn(index int, message Message, finish, choice string) *Turn {
	for i := range message.Calls {
		message.Calls[i].slot = i
	}
	return &Turn{Choice: index, Text: message.Text, Calls: message.Calls, Cut: isChatCut(finish), parts: []string{choice}}
}

func isChatCut(finish string) bool { return finish == "length" || finish == "content_filter" }

// chatFinish returns the finish reason that the client gets for t.
func (r *Request) chatFinish(t *Turn) string {
	given := gjson.Get(t.parts[0], "finish_reason").Str
	switch {
	case t.Cut && !t.cut:
		return "length"
	case given != "" && (t.Cut || (len(t.Calls) > 0) == (len(t.asked) > 0)):
		return given
	case len(t.Calls) == 0:
		return "stop"
	}
	return r.callsFinish()
}

// callsFinish returns the finish reason of a turn that ends in calls.
func (r *Request) callsFinish() string {
	if r.legacy() {
		return "function_call"
	}
	return "tool_calls"
}

func (chat) writeBody(r *Reply, turns []*Turn) string {
	body := r.rounds[0].body
	if len(turns) == 1 {
		body = turns[0].round.body
	}
	choices := make([]string, len(turns))
	changed := len(r.rounds) > 1
	for i, turn := range turns {
		choices[i] = r.chatChoice(turn)
		changed = changed || choices[i] != turn.parts[0]
	}
	if changed {
		body = set(body, "choices", array(choices))
	}
	return r.withUsage(body)
}

// chatChoice returns the choice that the client gets for t.
func (r *Reply) chatChoice(t *Turn) string {
	choice := t.parts[0]
	if t.unsaid {
		choice = set(choice, "message.content", "null")
	}
	if earlier := joinSaid(r.replacedTurns(t)); earlier != "" {
		choice = set(choice, "message.content", afterText(earlier, gjson.Get(choice, "message.content")))
	}
	if t.rewritten(writeChatCall) {
		calls := make([]string, len(t.Calls))
		for i, call := range t.Calls {
			calls[i] = writeChatCall(call)
		}
		message := r.request.withChatCalls(gjson.Get(choice, "message").Raw, calls)
		if t.Note != "" {
			message = set(message, "content", withText(gjson.Get(message, "content"), t.Note))
		}
		choice = setString(set(choice, "message", message), "finish_reason", r.request.chatFinish(t))
	}
	first := r.rounds[0].Turns[t.Choice]
	if t == first {
		return choice
	}
	if index := gjson.Get(first.parts[0], "index"); index.Exists() {
		choice = set(choice, "index", index.Raw)
	}
	if r.source.Signed {
		for _, key := range reasoningKeys {
			choice = remove(choice, "message."+key)
			if reasoning := gjson.Get(first.parts[0], "message."+key); reasoning.Exists() {
				choice = set(choice, "message."+key, reasoning.Raw)
			}
		}
	}
	return choice
}

// afterText returns content, a string or a list of parts, with text at its start.
func afterText(text string, content gjson.Result) string {
	switch {
	case content.IsArray():
		return prepend(content.Raw, textPart(text))
	case content.Str == "":
		return quote(text)
	}
	return quote(paragraphs(text, content.Str))
}
