package rewrite

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// responses is OpenAI's Responses format.
type responses struct{}

func (responses) readRequest(r *Request, changes changeFilter) {
	r.MaxOutput = int(r.body.get("max_output_tokens").Int())
	r.readChoice(r.body.get("tool_choice"))
	r.Previous = r.body.get("previous_response_id").Str
	r.UpstreamHistory = r.body.get("conversation").Type != gjson.Null
	r.Background = r.body.get("background").Bool()
	if instructions := r.body.get("instructions"); instructions.Str != "" {
		r.Messages, r.Instructions = []Message{{Role: System, Text: instructions.Str}}, 1
	}
	steps := stepReader{request: r}
	if input := r.body.get("input"); input.IsArray() {
		for _, item := range input.ForEach {
			changes.item(item)
			r.readItem(item, &steps)
			r.Entries++
		}
	} else {
		r.Messages = append(r.Messages, Message{Role: User, Text: input.Str})
		if input.Type == gjson.String {
			r.Entries++
		}
	}
	steps.end()
	r.nameComputerCalls(r.Messages...)
}

func (r *Request) readItem(item gjson.Result, steps *stepReader) {
	kind, id := itemKind(item), item.Get("id").Str
	// A trigger must stay the last item, so the step that it asks for begins ahead of it.
	triggers := kind == "compaction_trigger"
	if triggers {
		steps.next(false)
	}
	steps.next(triggers || writtenByModel(item, kind))
	// A reference may stand for reasoning.
	if kind == "reasoning" || kind == "item_reference" {
		steps.noteReasoning(item)
	}
	switch {
	case isCallItem(item):
		call := readCallItem(item)
		r.addAssistant(Message{Role: Assistant, Calls: []Call{call}})
		steps.noteCall(call.ID)
	case kind == "tool_search_output":
		r.Defers = true
	case strings.HasSuffix(kind, "_output"):
		r.Messages = append(r.Messages, readContent(Result, item.Get("output")))
	case kind == "item_reference" && strings.HasPrefix(id, notePrefix):
		r.Messages = append(r.Messages, Message{Role: Assistant, NoteID: id})
	case (kind == "reasoning" || kind == "item_reference") && id != "":
		r.ItemIDs = append(r.ItemIDs, id)
	case kind == "message":
		if m := readContent(roleNamed(item.Get("role").Str), item.Get("content")); m.Role == Assistant {
			r.addAssistant(m)
		} else {
			r.Messages = append(r.Messages, m)
		}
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

// addAssistant makes one message of the items of one turn, as the other
// protocols have it.
func (r *Request) addAssistant(m Message) {
	last := len(r.Messages) - 1
	if last < 0 || r.Messages[last].Role != Assistant || m.Text != "" && r.Messages[last].Text+r.Messages[last].NoteID != "" {
		r.Messages = append(r.Messages, m)
		return
	}
	r.Messages[last].Text += m.Text
	r.Messages[last].Calls = append(r.Messages[last].Calls, m.Calls...)
}

func (responses) define(_ *Request, d *Definition) string {
	// Left unsaid, strict would make every parameter required.
	// https://developers.openai.com/api/docs/guides/function-calling#strict-mode
	return `{"type":"function",` + d.fields + `,"parameters":` + d.schema + `,"strict":false}`
}

func (responses) writeRequest(r *Request, body *object, e Edit) {
	if e.Instruction != "" {
		body.set("instructions", quote(paragraphs(body.get("instructions").Str, e.Instruction)))
	}
	if e.Previous != "" && e.Previous != r.Previous {
		body.set("previous_response_id", quote(e.Previous))
	}
	if len(e.CallsWithoutResult)+len(e.Hidden) > 0 {
		body.set("input", r.extendInput(body.get("input"), e))
	}
	body.update("input", func(list string) string {
		list = e.withoutReasoning(list, func(item gjson.Result) string {
			if isReasoning(item.Raw) {
				return ""
			}
			return item.Raw
		})
		if len(e.DropItems)+len(e.Notes)+len(e.ResultsWithoutCall) == 0 {
			return list
		}
		return mapArray(list, func(item gjson.Result) string { return editItem(item, e) })
	})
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
func (r *Request) extendInput(input gjson.Result, e Edit) string {
	results := make([]string, len(e.CallsWithoutResult))
	for i, call := range e.CallsWithoutResult {
		results[i] = resultItem(call, notRun)
	}
	return r.withHiddenTurns(prepend(inputList(input), results...), e)
}

// editItem returns nothing for an item of the history that e removes.
func editItem(item gjson.Result, e Edit) string {
	id := item.Get("id").Str
	switch note, isNote := e.Notes[id]; {
	case e.DropItems[id] || isNote && note == "":
		return ""
	case isNote:
		return `{"role":"assistant","content":` + quote(note) + `}`
	case slices.Contains(e.ResultsWithoutCall, item.Get("call_id").Str):
		call := Call{ID: item.Get("call_id").Str, Name: standInName, Arguments: "{}"}
		call.FreeText = item.Get("type").Str == "custom_tool_call_output"
		call.wire = `{"type":` + quote(strings.TrimSuffix(item.Get("type").Str, "_output")) + `}`
		return writeCallItem(call) + "," + item.Raw
	}
	return item.Raw
}

func isReasoning(item string) bool { return gjson.Get(item, "type").Str == "reasoning" }
