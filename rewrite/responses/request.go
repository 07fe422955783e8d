package responses

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

func (protocol) ReadRequest(r *rewrite.RequestReader) rewrite.Codec {
	usual.ReadRequest(r, "tools")
	r.MaxOutput = int(r.Body.Get("max_output_tokens").Int())
	r.Structured = usual.IsJSONFormat(r.Body.Get("text").Get("format"))
	r.Stored, r.Previous = r.Body.Get("store").Type != gjson.False, r.Body.Get("previous_response_id").Str
	r.UpstreamHistory = r.Body.Get("conversation").Type != gjson.Null
	r.Background = r.Body.Get("background").Bool()
	if instructions := r.Body.Get("instructions"); instructions.Str != "" {
		r.Messages, r.Instructions = []rewrite.Message{{Role: rewrite.System, Text: instructions.Str}}, 1
	}
	if r.Body.IsArray("input") {
		rewrite.ReadHistory(r, readEntry, func(e entry) { e.addTo(r) })
	} else {
		input := r.Body.Get("input")
		r.Messages = append(r.Messages, rewrite.Message{Role: rewrite.User, Text: input.Str})
		if input.Type == gjson.String {
			r.Entries++
		}
	}
	r.NextEntry(true)
	c := &codec{r.Request}
	c.nameComputerCalls(r.Messages...)
	return c
}

func (r *codec) MarksCache() bool { return usual.MarksCache(r.Body) }

// entry is what one item of a history holds.
type entry struct {
	message    rewrite.Message
	hasMessage bool
	reasoning  rewrite.Reasoning
	itemID     string // It is set if the item may be reasoning.
	byModel    bool
	triggers   bool // It asks for a compaction.
	searched   bool // It is the output of a tool search.
}

func readEntry(item gjson.Result, changes rewrite.ChangeFilter) entry {
	changeFilter{changes}.item(item)
	kind, id := itemKind(item), item.Get("id").Str
	e := entry{byModel: writtenByModel(item, kind), triggers: kind == "compaction_trigger"}
	// A reference may stand for reasoning.
	if kind == "reasoning" || kind == "item_reference" {
		e.reasoning = usual.ReadReasoning(item)
	}
	switch {
	case isCallItem(item):
		e.message, e.hasMessage = rewrite.Message{Role: rewrite.Assistant, Calls: []rewrite.Call{readCallItem(item)}}, true
	case kind == "tool_search_output":
		e.searched = true
	case strings.HasSuffix(kind, "_output"):
		e.message, e.hasMessage = usual.ReadContent(rewrite.Result, item.Get("output")), true
	case kind == "item_reference" && strings.HasPrefix(id, notePrefix):
		e.message, e.hasMessage = rewrite.Message{Role: rewrite.Assistant, NoteID: id}, true
	case kind == "reasoning" || kind == "item_reference":
		e.itemID = id
	case kind == "message":
		e.message, e.hasMessage = usual.ReadContent(usual.RoleNamed(item.Get("role").Str), item.Get("content")), true
	}
	return e
}

func (e *entry) addTo(r *rewrite.RequestReader) {
	// A trigger must stay the last item, so the step that it asks for begins ahead of it.
	if e.triggers {
		r.NextEntry(false)
	}
	r.NextEntry(e.triggers || e.byModel)
	if e.reasoning.Exists {
		r.NoteReasoning(e.reasoning)
	}
	if len(e.message.Calls) > 0 {
		r.NoteCall(e.message.Calls[0].ID)
	}
	if e.itemID != "" {
		r.ItemIDs = append(r.ItemIDs, e.itemID)
	}
	r.Defers = r.Defers || e.searched
	if e.hasMessage {
		addMessage(r.Request, e.message)
	}
}

// itemKind returns an item's type, which a message or a reference may leave out.
func itemKind(item gjson.Result) string {
	switch kind := item.Get("type").Str; {
	case kind != "":
		return kind
	case item.Get("role").Exists():
		return "message"
	}
	return "item_reference"
}

// addMessage makes one message of the items of one turn of the model, as the other
// protocols have it.
func addMessage(r *rewrite.Request, m rewrite.Message) {
	last := len(r.Messages) - 1
	continues := m.Role == rewrite.Assistant && m.NoteID == "" && last >= 0 && r.Messages[last].Role == rewrite.Assistant
	if !continues || m.Text != "" && (r.Messages[last].Text != "" || r.Messages[last].NoteID != "") {
		m.Calls = slices.Clone(m.Calls) // The request adds to its own, and renames them.
		r.Messages = append(r.Messages, m)
		return
	}
	r.Messages[last].Text += m.Text
	r.Messages[last].Calls = append(r.Messages[last].Calls, m.Calls...)
}

func define(d *rewrite.Definition) string {
	// Left unsaid, strict would make every parameter required.
	// https://developers.openai.com/api/docs/guides/function-calling#strict-mode
	return `{"type":"function",` + d.Fields + `,"parameters":` + d.Schema + `,"strict":false}`
}

func (r *codec) WriteRequest(e rewrite.Edit) rewrite.Outgoing {
	body, listed := r.Body.Clone(), e
	listed.Keep = listedTools(e)
	usual.WriteTools(r.Request, body, "tools", listed, define)
	usual.NarrowChoice(r.Request, body, e)
	if e.Late != nil {
		r.insertLateTools(body, &e)
	}
	if e.Instruction != "" {
		body.Set("instructions", rawjson.Quote(rewrite.Paragraphs(body.Get("instructions").Str, e.Instruction)))
	}
	if e.Previous != "" && e.Previous != r.Previous {
		body.Set("previous_response_id", rawjson.Quote(e.Previous))
	}
	if len(e.CallsWithoutResult)+len(e.Hidden) > 0 {
		body.Set("input", r.extendInput(body.Get("input"), e))
	}
	if e.EditsHistory() {
		body.Update("input", func(list string) string { return editHistory(list, e) })
	}
	if filter, needed := r.ForbiddenFilter(e); needed {
		body.MapArray("input", changeFilter{filter}.item)
	}
	usual.DropIdleChoice(r.Request, body, e)
	usual.Adapt(body, "input", e)
	return r.Outgoing(body)
}

func editHistory(list string, e rewrite.Edit) string {
	list = e.WithoutReasoning(list, func(item gjson.Result) string {
		if isReasoning(item.Raw) {
			return ""
		}
		return item.Raw
	})
	if len(e.DropItems)+len(e.Notes)+len(e.ResultsWithoutCall) > 0 {
		list = rawjson.MapArray(list, func(item gjson.Result) string { return editItem(item, e) })
	}
	return e.WithUpstreamIDs(list)
}

// inputList returns input, a text or a list, as a list.
func inputList(input gjson.Result) string {
	switch {
	case input.IsArray():
		return input.Raw
	case input.Type == gjson.String:
		return `[{"role":"user","content":` + input.Raw + `}]`
	}
	return "[]"
}

// extendInput returns input as a list with e's items added.
func (r *codec) extendInput(input gjson.Result, e rewrite.Edit) string {
	results := make([]string, len(e.CallsWithoutResult))
	for i, call := range e.CallsWithoutResult {
		results[i] = resultItem(call, rewrite.NotRun)
	}
	hidden := usual.HiddenEntries(r.HiddenTurns(e.Hidden, takesText), e, r.hiddenEntries, r.insertion)
	return rawjson.Extend(rawjson.Prepend(inputList(input), results...), hidden...)
}

// editItem returns nothing for an item of the history that e removes.
func editItem(item gjson.Result, e rewrite.Edit) string {
	id := item.Get("id").Str
	switch note, isNote := e.Notes[id]; {
	case e.DropItems[id] || isNote && note == "":
		return ""
	case isNote:
		return `{"role":"assistant","content":` + rawjson.Quote(note) + `}`
	case slices.Contains(e.ResultsWithoutCall, item.Get("call_id").Str):
		call := rewrite.Call{ID: item.Get("call_id").Str, Name: rewrite.StandInName, Arguments: "{}"}
		call.FreeText = item.Get("type").Str == "custom_tool_call_output"
		call.Wire = `{"type":` + rawjson.Quote(strings.TrimSuffix(item.Get("type").Str, "_output")) + `}`
		return writeCallItem(call) + "," + item.Raw
	}
	return item.Raw
}

func isReasoning(item string) bool { return gjson.Get(item, "type").Str == "reasoning" }

// writtenByModel reports whether an input item of Responses is part of a turn of the model.
func writtenByModel(item gjson.Result, kind string) bool {
	switch kind {
	case "message":
		return item.Get("role").Str == "assistant"
	case "reasoning", "item_reference", "compaction", "program", "mcp_list_tools", "mcp_approval_request":
		return true
	}
	return strings.HasSuffix(kind, "_call")
}
