package rewrite

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// endsMessage reports whether the model itself has ended its turn for this reason.
func endsMessage(stop string) bool {
	return stop == "end_turn" || stop == "stop_sequence" || stop == "tool_use"
}

func toolUse(c Call) string {
	c.wire = `{"type":"tool_use"}`
	return writeToolUse(c)
}

// withToolUseStop returns a message, or its delta, with the stop reason of a call.
func withToolUseStop(message string) string {
	return set(setString(message, "stop_reason", "tool_use"), "stop_sequence", "null")
}

func (messages) recoverBody(t *textCalls, body string) string {
	content := gjson.Get(body, "content")
	blocks := elements(content)
	last := len(blocks) - 1
	if last < 0 || !isTextPart(blocks[last]) || slices.ContainsFunc(blocks, isCallBlock) || !endsMessage(gjson.Get(body, "stop_reason").Str) {
		return body
	}
	for _, block := range blocks {
		t.input.notePart(block)
	}
	markup, calls := t.takeWhole(0, textsOf(content))
	if calls == nil {
		return body
	}
	var edited []string
	for _, block := range blocks[:last] {
		edited = append(edited, block.Raw)
	}
	if text := strings.TrimSuffix(blocks[last].Get("text").Str, markup); text != "" {
		edited = append(edited, setString(blocks[last].Raw, "text", text))
	}
	for _, call := range calls {
		edited = append(edited, toolUse(call))
	}
	return withToolUseStop(set(body, "content", array(edited)))
}

func (messages) lastThought(t *Turn) string {
	for _, block := range slices.Backward(t.parts) {
		if !isTextPart(gjson.Parse(block)) {
			return gjson.Get(block, "thinking").Str
		}
	}
	return ""
}

// messagesTextFilter recovers the calls in the text of a Messages stream.
type messagesTextFilter struct {
	hold  *textHold
	start event // of the latest block
}

func (messages) newTextFilter(t *textCalls) eventFilter {
	return &messagesTextFilter{hold: t.newHold()}
}

func (f *messagesTextFilter) read(out []event, e event) []event {
	if f.hold.scanner == nil {
		return append(out, e)
	}
	switch e.kind() {
	case "message_start":
		if hasElements(gjson.Get(e.data, "message.content")) {
			out = f.hold.giveUp(out)
		}
	case "content_block_start":
		return f.readStart(f.hold.flush(out), e)
	case "content_block_delta":
		if text := gjson.Get(e.data, "delta.text").Str; text != "" {
			return f.readText(out, heldEvent{event: e, path: "delta.text", bare: true}, text)
		}
	case "message_delta":
		if stop := gjson.Get(e.data, "delta.stop_reason").Str; stop != "" {
			return f.end(out, e, stop)
		}
	case "message_stop", "error":
		out = f.hold.giveUp(out)
	}
	return f.hold.follow(out, e)
}

func (f *messagesTextFilter) readStart(out []event, e event) []event {
	f.start = e
	block := gjson.Get(e.data, "content_block")
	switch text := block.Get("text").Str; {
	case isCallBlock(block):
		return append(f.hold.giveUp(out), e)
	case !isTextPart(block):
		f.hold.calls.input.notePart(block)
		return append(out, e)
	case text != "":
		return f.readText(out, heldEvent{event: e, path: "content_block.text"}, text)
	}
	return f.hold.open(out, e)
}

func (f *messagesTextFilter) readText(out []event, e heldEvent, text string) []event {
	if f.hold.passes(text) {
		return append(out, e.event)
	}
	if !isObject(e.data) {
		return append(f.hold.giveUp(out), e.event)
	}
	e.text = []byte(text)
	return f.hold.add(out, e)
}

// end takes the event that says why the message has ended.
func (f *messagesTextFilter) end(out []event, e event, stop string) []event {
	if !endsMessage(stop) {
		return append(f.hold.giveUp(out), e)
	}
	_, calls := f.hold.take(0)
	if calls == nil {
		return append(f.hold.flush(out), e)
	}
	// The API refuses an empty text block when the client sends it back.
	if f.hold.events[0].event == f.start && !f.hold.hasText() {
		f.hold.events = nil
	}
	out = f.hold.flush(out)
	next := int(gjson.Get(f.start.data, "index").Int()) + 1
	for i, call := range calls {
		out = append(out, toolUseEvents(next+i, call)...)
	}
	return append(out, e.withData(set(e.data, "delta", withToolUseStop(gjson.Get(e.data, "delta").Raw))))
}

func toolUseEvents(index int, call Call) []event {
	blockEvent := func(kind, fields string) event {
		return event{name: kind}.withData(`{"type":"` + kind + `","index":` + strconv.Itoa(index) + fields + `}`)
	}
	return []event{
		blockEvent("content_block_start", `,"content_block":`+toolUse(Call{ID: call.ID, Name: call.Name})),
		blockEvent("content_block_delta", `,"delta":{"type":"input_json_delta","partial_json":`+quote(call.Arguments)+`}`),
		blockEvent("content_block_stop", ""),
	}
}

func (f *messagesTextFilter) flush(out []event) []event { return f.hold.giveUp(out) }
