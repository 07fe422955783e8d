package responses

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

func (r *codec) ReadBody(body string) *rewrite.Round {
	output := gjson.Get(body, "output")
	if !output.IsArray() {
		return &rewrite.Round{Body: body}
	}
	return r.readResponse(body, output.Array())
}

func isCut(status string) bool { return status == "incomplete" || status == "failed" }

// readResponse reads a response object whose output is items.
func (r *codec) readResponse(body string, items []gjson.Result) *rewrite.Round {
	status := gjson.Get(body, "status").Str
	// A background response can be fetched before it ends, and after it was cancelled.
	t := &rewrite.Turn{Cut: isCut(status) || r.Background && status != "completed"}
	var text strings.Builder
	answered := map[string]bool{} // by the output's type and call id
	for _, item := range items {
		usual.AddPart(t, item, classifyItem(item), readCallItem)
		if kind := item.Get("type").Str; kind == "message" {
			text.WriteString(usual.ReadContent(rewrite.Assistant, item.Get("content")).Text)
		} else if kind == "reasoning" && !t.Reasoning.Exists {
			t.Reasoning = usual.ReadReasoning(item)
		} else if strings.HasSuffix(kind, "_output") {
			answered[kind+item.Get("call_id").Str] = true
		}
	}
	t.Text = text.String()
	// A provider's tool whose output is in the same reply was run by the upstream.
	t.Calls = slices.DeleteFunc(t.Calls, func(c rewrite.Call) bool {
		return (c.Builtin || c.Unknown) && c.ID != "" && answered[gjson.Get(c.Wire, "type").Str+"_output"+c.ID]
	})
	r.nameComputerCalls(rewrite.Message{Calls: t.Calls})
	round := usual.NewRound(body, gjson.Get(body, "usage").Raw)
	// The API lists what it did to the input, but a gateway may leave that list out.
	round.MayHideLoss = !gjson.Get(body, "input_transformations").IsArray()
	t.GiveIDs()
	round.Add(t)
	separateItemIDs(t)
	return round
}

// separateItemIDs gives a call whose item repeats an earlier one's id a new
// one, since streams refer to items by id.
func separateItemIDs(t *rewrite.Turn) {
	seen := map[string]bool{}
	for i, call := range t.Calls {
		id := gjson.Get(call.Wire, "id").Str
		if id != "" && seen[id] && !call.Unknown {
			t.Calls[i].Wire = rawjson.SetString(call.Wire, "id", id+"_"+rewrite.NewID())
		}
		seen[id] = true
	}
}

// droppedItems says for each item whether it is a call or a message that was
// removed, or the reasoning that led to one. The API refuses reasoning that is replayed without
// the item after it: https://github.com/continuedev/continue/issues/8933.
func droppedItems(t *rewrite.Turn) []bool {
	dropped := make([]bool, len(t.Parts)+1)
	dropped[len(t.Parts)] = t.Unsaid
	for slot, item := range slices.Backward(t.Parts) {
		_, kept := t.CallAt(slot)
		unsaid := t.Unsaid && isMessageItem(gjson.Parse(item))
		dropped[slot] = t.HadCallAt(slot) && !kept || unsaid || dropped[slot+1] && isReasoning(item)
	}
	return dropped
}

// outputOf returns the turn's output, with the calls that the client gets.
func outputOf(t *rewrite.Turn) []string {
	var items []string
	dropped := droppedItems(t)
	for slot, item := range t.Parts {
		if call, kept := t.CallAt(slot); kept {
			items = append(items, writeCallItem(call))
		} else if !dropped[slot] {
			items = append(items, item)
		}
	}
	for _, call := range t.Added() {
		items = append(items, newCallItem(call))
	}
	return items
}

func (r *codec) WriteBody(d *rewrite.Draft, turns []*rewrite.Turn) string {
	return (&reply{d, r}).body(turns)
}

func (r *reply) body(turns []*rewrite.Turn) string {
	t := turns[0]
	body := t.Round.Body
	replaced := r.ReplacedTurns(t)
	var items []string
	for i, earlier := range replaced {
		items = append(items, r.carriedItems(earlier, i == 0)...)
	}
	dropsReasoning := r.Source.Signed && len(replaced) > 0
	if len(items) > 0 || dropsReasoning || t.Rewritten(writeCallItem) {
		last := outputOf(t)
		if dropsReasoning {
			last = slices.DeleteFunc(last, isReasoning)
		}
		items = append(items, last...)
		if t.Note != "" {
			items = append(items, r.noteItem(t))
		}
		body = rawjson.Set(body, "output", rawjson.Array(items))
	}
	id := gjson.Get(body, "id").Str
	r.NoteStored(t, id, id)
	body = r.lastResponse(body, t)
	return r.withClientFields(body, gjson.Parse(body))
}

// carriedItems returns the items of a replaced turn that the client still
// needs: its words, a compaction, what hosted tools did, the first round's signed
// reasoning, and all before those.
func (r *reply) carriedItems(t *rewrite.Turn, first bool) []string {
	var items []string
	needed, dropped := 0, droppedItems(t.WithCalls(nil))
	for slot, item := range t.Parts {
		signed := r.Source.Signed && isReasoning(item)
		if signed && !first || !signed && dropped[slot] {
			continue
		}
		items = append(items, item)
		if signed || !isReasoning(item) && (t.Text != "" || !isMessageItem(gjson.Parse(item))) {
			needed = len(items)
		}
	}
	return items[:needed]
}

const notePrefix = "msg_toolsift_"

// noteItem returns the output item of t's Note.
func (r *reply) noteItem(t *rewrite.Turn) string {
	r.Thread.NoteID = notePrefix + rand.Text()
	return `{"id":"` + r.Thread.NoteID + `","type":"message","status":"completed","role":"assistant","content":[` +
		`{"type":"output_text","text":` + rawjson.Quote(r.Note(t)) + `,"annotations":[]}]}`
}

// lastResponse finishes the response object of t, the reply's last turn.
func (r *reply) lastResponse(response string, t *rewrite.Turn) string {
	if t.Cut && !t.WasCut {
		response = rawjson.Set(rawjson.SetString(response, "status", "incomplete"), "incomplete_details", `{"reason":"max_output_tokens"}`)
	}
	return usual.WithUsage(r.Draft, response)
}

// withClientFields makes a response object in doc echo the client's request in place of
// the one that the upstream got. That brings all the tools back, so it is the last edit.
func (r *reply) withClientFields(doc string, response gjson.Result) string {
	return rawjson.MapMembers(doc, response, func(key, value string) string {
		if !slices.Contains(r.Source.Edited, key) {
			return value
		}
		return cmp.Or(r.request.Body.Get(key).Raw, "null")
	})
}
