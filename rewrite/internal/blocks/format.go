// Package blocks owns the turns that are lists of content blocks, as those of Messages
// and Converse are: which blocks the client gets of several rounds, whole or streamed.
// A Format says how a protocol spells them.
package blocks

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// Format is how a protocol spells its blocks, and the events that stream them.
type Format struct {
	Classify  func(block gjson.Result) usual.PartClass
	ReadCall  func(block gjson.Result) rewrite.Call
	WriteCall func(c rewrite.Call) string
	// IsText reports whether a block is the model's words, which are then its member "text".
	IsText        func(block gjson.Result) bool
	TextBlock     func(text string) string
	IsReasoning   func(block gjson.Result) bool
	ReadReasoning func(block gjson.Result) rewrite.Reasoning

	// IndexKey is the member by which an event names its block.
	IndexKey string
	// AddDelta applies a delta, and returns the number of bytes that it freed.
	AddDelta func(p *Partial, delta gjson.Result) (freed int)
	// Whole returns a block as if it had not been streamed.
	Whole func(p *Partial) string
	// Events and CallEvents return those of a block at an index, up to the one that StopEvent returns.
	Events     func(f rewrite.Framing, index int, p *Partial) []rewrite.Event
	CallEvents func(f rewrite.Framing, index int, c rewrite.Call) []rewrite.Event
	StopEvent  func(f rewrite.Framing, index int) rewrite.Event
}

// AddBlocks reads the content of a turn into t.
func (f *Format) AddBlocks(t *rewrite.Turn, content gjson.Result) {
	for _, block := range rawjson.Elements(content) {
		usual.AddPart(t, block, f.Classify(block), f.ReadCall)
		if !t.Reasoning.Exists && f.IsReasoning(block) {
			t.Reasoning = f.ReadReasoning(block)
		}
	}
	t.GiveIDs()
}

// WithStopReason corrects the stop reason at path in doc for what was done to t.
func WithStopReason(doc, path string, t *rewrite.Turn) string {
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

// WriteBody returns the whole reply that ends in t, given the paths of its content and its stop reason.
func (f *Format) WriteBody(d *rewrite.Draft, t *rewrite.Turn, contentPath, stopPath string) string {
	replaced := d.ReplacedTurns(t)
	if len(replaced) == 0 && !t.Rewritten(f.WriteCall) {
		return t.Round.Body
	}
	var blocks []string
	for i, earlier := range replaced {
		blocks = append(blocks, f.carried(earlier, i == 0, d.Source.Signed)...)
	}
	last := f.Content(t)
	if d.Source.Signed && len(replaced) > 0 {
		last = slices.DeleteFunc(last, f.isReasoning)
	}
	blocks = append(blocks, last...)
	if t.Note != "" {
		blocks = append(blocks, f.TextBlock(d.Note(t)))
	}
	return usual.WithUsage(d, WithStopReason(rawjson.Set(t.Round.Body, contentPath, rawjson.Array(blocks)), stopPath, t))
}

// carried returns the blocks of a replaced turn that the client still
// needs: its words, a summary, what server tools did, signed reasoning, and all before
// those. Signed reasoning is valid only if no hidden call came before it.
func (f *Format) carried(t *rewrite.Turn, first, signed bool) []string {
	var blocks []string
	needed, afterCall := 0, !first
	for slot, block := range t.Parts {
		reasoning := f.isReasoning(block)
		afterCall = afterCall || t.HadCallAt(slot)
		if t.HadCallAt(slot) || f.unsays(t, block) || reasoning && signed && afterCall {
			continue
		}
		blocks = append(blocks, block)
		if reasoning && signed || !reasoning && !f.IsBlank(block) {
			needed = len(blocks)
		}
	}
	return blocks[:needed]
}

// Content returns the turn's blocks, with the calls that the client gets.
func (f *Format) Content(t *rewrite.Turn) []string {
	var blocks []string
	for slot, block := range t.Parts {
		if call, kept := t.CallAt(slot); kept {
			blocks = append(blocks, f.WriteCall(call))
		} else if !t.HadCallAt(slot) && !f.unsays(t, block) {
			blocks = append(blocks, block)
		}
	}
	for _, call := range t.Added() {
		blocks = append(blocks, f.WriteCall(call))
	}
	return blocks
}

// WithoutReasoning returns a message of a history without its reasoning, or nothing if it holds nothing else.
func (f *Format) WithoutReasoning(message gjson.Result) string {
	content := message.Get("content").Raw
	kept := rawjson.Without(content, f.isReasoning)
	if kept != content && kept == "[]" {
		return ""
	}
	return rawjson.Replace(message.Raw, "content", content, kept)
}

// IsBlank reports whether a block is text without a word. Upstreams send such blocks, and
// refuse to take them back: https://github.com/home-assistant/core/issues/175637.
func (f *Format) IsBlank(block string) bool {
	return f.IsText(gjson.Parse(block)) && strings.TrimSpace(gjson.Get(block, "text").Str) == ""
}

// unsays reports whether a block is text of the turn that the client does not get.
func (f *Format) unsays(t *rewrite.Turn, block string) bool {
	return t.Unsaid && f.IsText(gjson.Parse(block))
}

func (f *Format) isReasoning(block string) bool { return f.IsReasoning(gjson.Parse(block)) }
