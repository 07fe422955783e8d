package messages

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

func (r *codec) ReadBody(body string) *rewrite.Round {
	round := newRound(body, gjson.Get(body, "usage").Raw)
	if content := gjson.Get(body, "content"); content.IsArray() {
		round.Add(r.newTurn(content, gjson.Get(body, "stop_reason").Str))
	}
	return round
}

func newRound(body, usage string) *rewrite.Round {
	round := usual.NewRound(body, usage)
	round.Credit = gjson.Get(body, "stop_details."+creditKey).Str
	return round
}

// earlyStops are the stop reasons with which output can end inside a block. See
// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/types/beta/beta_stop_reason.py.
var earlyStops = []string{"max_tokens", "model_context_window_exceeded", "refusal", "server_timeout"}

func (r *codec) newTurn(content gjson.Result, stop string) *rewrite.Turn {
	t := &rewrite.Turn{Text: usual.ReadContent(rewrite.Assistant, content).Text, Cut: slices.Contains(earlyStops, stop)}
	// With resumption, the API leaves an incomplete block out of the content:
	// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/types/beta/message_create_params.py.
	t.CallsComplete = r.Body.Get("resumption").Get("type").Str == "enabled"
	for _, block := range content.Array() {
		usual.AddPart(t, block, classifyBlock(block), readToolUse)
		if !t.Reasoning.Exists && isThinking(block.Raw) {
			t.Reasoning = usual.ReadReasoning(block)
		}
	}
	t.GiveIDs()
	return t
}

// withStopReason corrects the stop reason at path in doc for what was done to t.
func withStopReason(doc, path string, t *rewrite.Turn) string {
	switch {
	case t.Cut && !t.WasCut:
		return rawjson.SetString(doc, path, "max_tokens")
	case !t.Cut && len(t.Calls) == 0 && len(t.Asked) > 0:
		return rawjson.SetString(doc, path, "end_turn")
	case len(t.Added()) > 0:
		return rawjson.SetString(doc, path, "tool_use")
	}
	return doc
}

func (r *codec) WriteBody(d *rewrite.Draft, turns []*rewrite.Turn) string {
	return (&reply{d, r}).body(turns)
}

func (r *reply) body(turns []*rewrite.Turn) string {
	t := turns[0]
	id := gjson.Get(t.Round.Body, "id").Str
	r.NoteStored(t, id, id)
	replaced := r.ReplacedTurns(t)
	if len(replaced) == 0 && !t.Rewritten(writeToolUse) {
		return t.Round.Body
	}
	var blocks []string
	for i, earlier := range replaced {
		blocks = append(blocks, r.carriedBlocks(earlier, i == 0)...)
	}
	last := contentOf(t)
	if r.Source.Signed && len(replaced) > 0 {
		last = slices.DeleteFunc(last, isThinking)
	}
	blocks = append(blocks, last...)
	if t.Note != "" {
		blocks = append(blocks, usual.TextPart(r.Note(t)))
	}
	return usual.WithUsage(r.Draft, withStopReason(rawjson.Set(t.Round.Body, "content", rawjson.Array(blocks)), "stop_reason", t))
}

// carriedBlocks returns the blocks of a replaced turn that the client still
// needs: its words, a summary, what server tools did, signed thinking, and all before
// those. Signed thinking is valid only if no hidden call came before it.
func (r *reply) carriedBlocks(t *rewrite.Turn, first bool) []string {
	var blocks []string
	needed, afterCall := 0, !first
	for slot, block := range t.Parts {
		thinking := isThinking(block)
		afterCall = afterCall || t.HadCallAt(slot)
		if t.HadCallAt(slot) || unsays(t, block) || thinking && r.Source.Signed && afterCall {
			continue
		}
		blocks = append(blocks, block)
		if thinking && r.Source.Signed || !thinking && !isBlankText(block) {
			needed = len(blocks)
		}
	}
	return blocks[:needed]
}

// contentOf returns the turn's content, with the calls that the client gets.
func contentOf(t *rewrite.Turn) []string {
	var blocks []string
	for slot, block := range t.Parts {
		if call, kept := t.CallAt(slot); kept {
			blocks = append(blocks, writeToolUse(call))
		} else if !t.HadCallAt(slot) && !unsays(t, block) {
			blocks = append(blocks, block)
		}
	}
	for _, call := range t.Added() {
		blocks = append(blocks, newToolUse(call))
	}
	return blocks
}

// unsays reports whether a block is text of the turn that the client does not get.
func unsays(t *rewrite.Turn, block string) bool {
	return t.Unsaid && gjson.Get(block, "type").Str == "text"
}

func isBlankText(block string) bool {
	return gjson.Get(block, "type").Str == "text" && strings.TrimSpace(gjson.Get(block, "text").Str) == ""
}
