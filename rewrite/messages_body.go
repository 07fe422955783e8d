package rewrite

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

func (messages) readBody(r *Request, body string) *Round {
	round := newRound(body)
	round.container = gjson.Get(body, "container.id").Str
	if content := gjson.Get(body, "content"); content.IsArray() {
		round.add(r.messagesTurn(content, gjson.Get(body, "stop_reason").Str))
	}
	return round
}

// earlyStops are the stop reasons with which output can end inside a block. See
// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/types/beta/beta_stop_reason.py.
var earlyStops = []string{"max_tokens", "model_context_window_exceeded", "refusal", "server_timeout"}

func (r *Request) messagesTurn(content gjson.Result, stop string) *Turn {
	t := &Turn{Text: readContent(Assistant, content).Text, Cut: slices.Contains(earlyStops, stop)}
	// With resumption, the API leaves an incomplete block out of the content:
	// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/types/beta/message_create_params.py.
	t.callsComplete = r.body.get("resumption").Get("type").Str == "enabled"
	for _, block := range content.Array() {
		t.addPart(block, classifyBlock(block), readToolUse)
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
	case len(t.added()) > 0:
		return setString(doc, path, "tool_use")
	}
	return doc
}

func (messages) writeBody(r *Reply, turns []*Turn) string {
	t := turns[0]
	id := gjson.Get(t.round.body, "id").Str
	r.noteStored(t, id, id)
	replaced := r.replacedTurns(t)
	if len(replaced) == 0 && !t.rewritten(writeToolUse) {
		return t.round.body
	}
	var blocks []string
	for i, earlier := range replaced {
		blocks = append(blocks, r.carriedBlocks(earlier, i == 0)...)
	}
	last := t.blocks()
	if r.source.Signed && len(replaced) > 0 {
		last = slices.DeleteFunc(last, isThinking)
	}
	blocks = append(blocks, last...)
	if t.Note != "" {
		blocks = append(blocks, textPart(r.note(t)))
	}
	return r.withUsage(withStopReason(set(t.round.body, "content", array(blocks)), "stop_reason", t))
}

// carriedBlocks returns the blocks of a replaced turn that the client still
// needs: its words, a summary, what server tools did, signed thinking, and all before
// those. Signed thinking is valid only if no hidden call came before it.
func (r *Reply) carriedBlocks(t *Turn, first bool) []string {
	var blocks []string
	needed, afterCall := 0, !first
	for slot, block := range t.parts {
		thinking := isThinking(block)
		afterCall = afterCall || t.hadCallAt(slot)
		if t.hadCallAt(slot) || t.unsays(block) || thinking && r.source.Signed && afterCall {
			continue
		}
		blocks = append(blocks, block)
		if thinking && r.source.Signed || !thinking && !isBlankText(block) {
			needed = len(blocks)
		}
	}
	return blocks[:needed]
}

// blocks returns the turn's content, with the calls that the client gets.
func (t *Turn) blocks() []string {
	var blocks []string
	for slot, block := range t.parts {
		if call, kept := t.callAt(slot); kept {
			blocks = append(blocks, writeToolUse(call))
		} else if !t.hadCallAt(slot) && !t.unsays(block) {
			blocks = append(blocks, block)
		}
	}
	for _, call := range t.added() {
		blocks = append(blocks, newToolUse(call))
	}
	return blocks
}

// unsays reports whether a block is text of the turn that the client does not get.
func (t *Turn) unsays(block string) bool { return t.unsaid && gjson.Get(block, "type").Str == "text" }

func isBlankText(block string) bool {
	return gjson.Get(block, "type").Str == "text" && strings.TrimSpace(gjson.Get(block, "text").Str) == ""
}
