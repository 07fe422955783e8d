package rewrite

import (
	"slices"

	"github.com/tidwall/gjson"
)

func (messages) readBody(_ *Request, body string) *Round {
	round := &Round{body: body}
	if usage := gjson.Get(body, "usage"); usage.IsObject() {
		round.usage = usage.Raw
	}
	if content := gjson.Get(body, "content"); content.IsArray() {
		round.add(messagesTurn(content, gjson.Get(body, "stop_reason").Str))
	}
	return round
}

func messagesTurn(content gjson.Result, stop string) *Turn {
	t := &Turn{Text: readContent(Assistant, content).Text}
	t.Cut = stop == "max_tokens" || stop == "refusal" || stop == "model_context_window_exceeded"
	for slot, block := range content.Array() {
		t.parts = append(t.parts, block.Raw)
		if isCallBlock(block) {
			call := readToolUse(block)
			call.slot = slot
			t.Calls = append(t.Calls, call)
		}
	}
	return t
}

// withStopReason corrects the stop reason at path in doc for what was done to t.
func withStopReason(doc, path string, t *Turn) string {
	switch {
	case t.Cut && !t.cut:
		return setString(doc, path, "max_tokens")
	case !t.Cut && len(t.Calls) == 0 && len(t.asked) > 0:
		return setString(doc, path, "end_turn")
	}
	return doc
}

func (messages) writeBody(r *Reply, turns []*Turn) string {
	t, first := turns[0], r.rounds[0].Turns[0]
	if t == first && !t.rewritten(writeToolUse) {
		return t.round.body
	}
	var blocks []string
	replaceThinking := r.source.Signed && t != first
	if replaceThinking {
		blocks = slices.DeleteFunc(slices.Clone(first.parts), func(block string) bool { return !isThinking(block) })
	}
	for slot, block := range t.parts {
		if call, kept := t.callAt(slot); kept {
			blocks = append(blocks, writeToolUse(call))
		} else if !t.hadCallAt(slot) && (!replaceThinking || !isThinking(block)) {
			blocks = append(blocks, block)
		}
	}
	if t.Note != "" {
		blocks = append(blocks, textPart(r.note(t)))
	}
	return r.withUsage(withStopReason(set(t.round.body, "content", array(blocks)), "stop_reason", t))
}

// blocks returns the turn's content, with the calls that the client gets.
func (t *Turn) blocks() []string {
	var blocks []string
	for slot, block := range t.parts {
		if call, kept := t.callAt(slot); kept {
			blocks = append(blocks, writeToolUse(call))
		} else if !t.hadCallAt(slot) {
			blocks = append(blocks, block)
		}
	}
	return blocks
}
