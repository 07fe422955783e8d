package converse

import (
	"strconv"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/blocks"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

const indexKey = "contentBlockIndex"

var format = &blocks.Format{
	Classify: classify, ReadCall: readToolUse, WriteCall: writeToolUse,
	IsText: isText, TextBlock: textBlock,
	IsReasoning: isReasoning, ReadReasoning: readReasoning,
	IndexKey: indexKey, AddDelta: addDelta, Whole: whole,
	Events: blockEvents, CallEvents: callEvents, StopEvent: stopEvent,
}

// member returns the one member that a union sets, such as a block or a delta. Its key is the kind.
func member(union gjson.Result) (kind string, value gjson.Result) {
	for key, value := range union.ForEach {
		if value.Type != gjson.Null {
			return key.Str, value
		}
	}
	return "", gjson.Result{}
}

func classify(block gjson.Result) usual.PartClass {
	switch use := block.Get("toolUse"); {
	case !use.IsObject():
		return usual.PlainPart
	case use.Get("type").Str == "server_tool_use":
		return usual.HostedCall
	}
	return usual.DeclaredCall
}

func readToolUse(block gjson.Result) rewrite.Call {
	use := block.Get("toolUse")
	return rewrite.Call{ID: use.Get("toolUseId").Str, Name: use.Get("name").Str, Arguments: use.Get("input").Raw, Wire: block.Raw}
}

// writeToolUse returns c's block. Models take back only an object as its input.
func writeToolUse(c rewrite.Call) string {
	if !rawjson.IsObject(c.Arguments) {
		c.Arguments = "{}"
	}
	return rawjson.Set(rawjson.SetString(rawjson.SetString(c.Wire, "toolUse.toolUseId", c.ID), "toolUse.name", c.Name), "toolUse.input", c.Arguments)
}

func (*codec) FixedID(c rewrite.Call, token string) string {
	if usual.MustKeepID(c) {
		return c.ID
	}
	return token[:9] // Mistral's models take no other length.
}

func isText(block gjson.Result) bool { return block.Get("text").Type == gjson.String }

func textBlock(text string) string { return `{"text":` + rawjson.Quote(text) + `}` }

func isReasoning(block gjson.Result) bool { return block.Get("reasoningContent").IsObject() }

func readReasoning(block gjson.Result) rewrite.Reasoning {
	return usual.ReadReasoning(block.Get("reasoningContent.reasoningText"))
}

// These are the paths of a block's reasoning.
const (
	thoughtPath   = "reasoningContent.reasoningText.text"
	signaturePath = "reasoningContent.reasoningText.signature"
)

func addDelta(p *blocks.Partial, delta gjson.Result) (freed int) {
	switch kind, value := member(delta); {
	case kind == "text":
		p.Text.WriteString(value.Str)
	case kind == "toolUse":
		return p.Input.Add(value.Get("input").Str, false)
	case kind == "reasoningContent" && !value.Get("redactedContent").Exists():
		p.Text.WriteString(value.Get("text").Str)
		p.Signature.WriteString(value.Get("signature").Str)
	case kind != "":
		p.Others = append(p.Others, delta.Raw)
	}
	return 0
}

// whole returns blank text for a block that a history could not take back, such as an image.
func whole(p *blocks.Partial) string {
	switch kind, _ := member(gjson.Parse(p.Start)); {
	case kind == "text":
		return textBlock(p.Text.String())
	case kind == "toolUse" && rawjson.IsObject(p.Input.Value()):
		return rawjson.Set(p.Start, "toolUse.input", p.Input.Value())
	case kind == "toolUse":
		return p.Start
	case kind == "toolResult":
		return rawjson.Set(p.Start, "toolResult.content", gjson.Get(rawjson.Array(p.Others), "#.toolResult|@flatten").Raw)
	case kind != "reasoningContent":
		return textBlock("")
	case p.Others != nil:
		return p.Others[0] // Redacted reasoning comes in one delta, which has the shape of its block.
	case p.Signature.Len() > 0:
		return rawjson.SetString(rawjson.SetString(p.Start, thoughtPath, p.Text.String()), signaturePath, p.Signature.String())
	}
	return rawjson.SetString(p.Start, thoughtPath, p.Text.String())
}

// blockEvents has no start event for text and reasoning, as Bedrock has none.
func blockEvents(f rewrite.Framing, index int, p *blocks.Partial) []rewrite.Event {
	var events []rewrite.Event
	add := func(kind, key, text string) {
		if text != "" {
			events = append(events, deltaEvent(f, index, `{"`+kind+`":{"`+key+`":`+rawjson.Quote(text)+`}}`))
		}
	}
	switch kind, _ := member(gjson.Parse(p.Start)); kind {
	case "text":
		events = append(events, deltaEvent(f, index, textBlock(p.Text.String())))
	case "reasoningContent":
		add(kind, "text", p.Text.String())
		add(kind, "signature", p.Signature.String())
	default:
		events = append(events, blockEvent(f, "contentBlockStart", index, `,"start":`+rawjson.Remove(p.Start, "toolUse.input")))
		add(kind, "input", p.Input.Value())
	}
	for _, delta := range p.Others {
		events = append(events, deltaEvent(f, index, delta))
	}
	return events
}

func callEvents(f rewrite.Framing, index int, c rewrite.Call) []rewrite.Event {
	p := blocks.Partial{Start: writeToolUse(c)}
	p.Input.Add(c.Arguments, false)
	return blockEvents(f, index, &p)
}

func deltaEvent(f rewrite.Framing, index int, delta string) rewrite.Event {
	return blockEvent(f, "contentBlockDelta", index, `,"delta":`+delta)
}

func stopEvent(f rewrite.Framing, index int) rewrite.Event {
	return blockEvent(f, "contentBlockStop", index, "")
}

// blockEvent returns an event of toolsift's own. fields is empty or starts with a comma.
func blockEvent(f rewrite.Framing, name string, index int, fields string) rewrite.Event {
	return rewrite.NewEvent(f, name, `{"`+indexKey+`":`+strconv.Itoa(index)+fields+`}`)
}
