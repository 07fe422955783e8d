package messages

import (
	"strconv"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/blocks"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

var format = &blocks.Format{
	Classify: classifyBlock, ReadCall: readToolUse, WriteCall: writeToolUse,
	IsText: usual.IsTextPart, TextBlock: usual.TextPart,
	IsReasoning: isThinking, ReadReasoning: usual.ReadReasoning,
	IndexKey: "index", AddDelta: addDelta, Whole: whole,
	Events: blockEvents, CallEvents: callEvents, StopEvent: stopEvent,
}

func isThinking(block gjson.Result) bool {
	kind := block.Get("type").Str
	return kind == "thinking" || kind == "redacted_thinking"
}

func addDelta(p *blocks.Partial, delta gjson.Result) (freed int) {
	// A compaction delta has whole values, and no pieces. See accumulate_event in
	// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/lib/streaming/_beta_messages.py.
	replaces := delta.Get("type").Str == "compaction_delta" && gjson.Get(p.Start, "type").Str == "compaction"
	for key, value := range delta.ForEach {
		switch {
		case key.Str == "type":
		case replaces:
			p.Start = rawjson.Set(p.Start, gjson.Escape(key.Str), value.Raw)
		case key.Str == "text" || key.Str == "thinking":
			p.TextKey = key.Str
			p.Text.WriteString(value.Str)
		case key.Str == "signature":
			p.Signature.WriteString(value.Str)
		case key.Str == "partial_json":
			freed += p.Input.Add(value.Str, false)
		case key.Str == "citation":
			p.Others = append(p.Others, value.Raw)
		}
	}
	return freed
}

func whole(p *blocks.Partial) string {
	content := p.Start
	if p.Text.Len() > 0 {
		content = rawjson.SetString(content, p.TextKey, gjson.Get(content, p.TextKey).Str+p.Text.String())
	}
	if p.Signature.Len() > 0 {
		content = rawjson.SetString(content, "signature", p.Signature.String())
	}
	if p.Others != nil {
		content = rawjson.Set(content, "citations", rawjson.Array(p.Others))
	}
	if input := p.Input.Value(); rawjson.IsObject(input) && classifyBlock(gjson.Parse(p.Start)) != usual.UnknownPart {
		content = rawjson.Set(content, "input", input)
	}
	return content
}

func blockEvents(f rewrite.Framing, index int, p *blocks.Partial) []rewrite.Event {
	if p.TextKey != "text" || p.Others != nil {
		return []rewrite.Event{startEvent(f, index, whole(p))}
	}
	return []rewrite.Event{startEvent(f, index, usual.TextPart("")), deltaEvent(f, index, "text_delta", "text", gjson.Get(whole(p), "text").Str)}
}

func callEvents(f rewrite.Framing, index int, c rewrite.Call) []rewrite.Event {
	start := rawjson.Set(writeToolUse(c), "input", "{}")
	return []rewrite.Event{startEvent(f, index, start), deltaEvent(f, index, "input_json_delta", "partial_json", c.Arguments)}
}

func startEvent(f rewrite.Framing, index int, block string) rewrite.Event {
	return blockEvent(f, "content_block_start", index, `,"content_block":`+block)
}

func deltaEvent(f rewrite.Framing, index int, kind, key, text string) rewrite.Event {
	return blockEvent(f, "content_block_delta", index, `,"delta":{"type":"`+kind+`","`+key+`":`+rawjson.Quote(text)+`}`)
}

func stopEvent(f rewrite.Framing, index int) rewrite.Event {
	return blockEvent(f, "content_block_stop", index, "")
}

// blockEvent returns an event of toolsift's own. fields is empty or starts with a comma.
func blockEvent(f rewrite.Framing, kind string, index int, fields string) rewrite.Event {
	return rewrite.NewEvent(f, kind, `{"type":"`+kind+`","index":`+strconv.Itoa(index)+fields+`}`)
}
