package rewrite

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

func (responses) readBody(r *Request, body string) *Round {
	output := gjson.Get(body, "output")
	if !output.IsArray() {
		return &Round{body: body}
	}
	return r.readResponse(body, output.Array())
}

func isResponseCut(status string) bool { return status == "incomplete" || status == "failed" }

// readResponse reads a response object whose output is items.
func (r *Request) readResponse(body string, items []gjson.Result) *Round {
	status := gjson.Get(body, "status").Str
	// A background response can be fetched before it ends, and after it was cancelled.
	t := &Turn{Cut: isResponseCut(status) || r.Background && status != "completed"}
	var text strings.Builder
	answered := map[string]bool{} // by the output's type and call id
	for _, item := range items {
		t.addPart(item, classifyItem(item), readCallItem)
		if kind := item.Get("type").Str; kind == "message" {
			text.WriteString(readContent(Assistant, item.Get("content")).Text)
		} else if strings.HasSuffix(kind, "_output") {
			answered[kind+item.Get("call_id").Str] = true
		}
	}
	t.Text = text.String()
	// A provider's tool whose output is in the same reply was run by the upstream.
	t.Calls = slices.DeleteFunc(t.Calls, func(c Call) bool {
		return (c.Builtin || c.Unknown) && c.ID != "" && answered[gjson.Get(c.wire, "type").Str+"_output"+c.ID]
	})
	r.nameComputerCalls(Message{Calls: t.Calls})
	round := newRound(body)
	round.add(t)
	separateItemIDs(t)
	return round
}

// separateItemIDs gives a call whose item repeats an earlier one's id a new
// one, since streams refer to items by id.
func separateItemIDs(t *Turn) {
	seen := map[string]bool{}
	for i, call := range t.Calls {
		id := gjson.Get(call.wire, "id").Str
		if id != "" && seen[id] && !call.Unknown {
			t.Calls[i].wire = setString(call.wire, "id", id+"_"+newID())
		}
		seen[id] = true
	}
}

// dropped says for each item whether it is a call or a message that was
// removed, or the reasoning that led to one. The API refuses reasoning that is replayed without
// the item after it: https://github.com/continuedev/continue/issues/8933.
func (t *Turn) dropped() []bool {
	dropped := make([]bool, len(t.parts)+1)
	dropped[len(t.parts)] = t.unsaid
	for slot, item := range slices.Backward(t.parts) {
		_, kept := t.callAt(slot)
		unsaid := t.unsaid && isMessageItem(gjson.Parse(item))
		dropped[slot] = t.hadCallAt(slot) && !kept || unsaid || dropped[slot+1] && isReasoning(item)
	}
	return dropped
}

// items returns the turn's output, with the calls that the client gets.
func (t *Turn) items() []string {
	var items []string
	dropped := t.dropped()
	for slot, item := range t.parts {
		if call, kept := t.callAt(slot); kept {
			items = append(items, writeCallItem(call))
		} else if !dropped[slot] {
			items = append(items, item)
		}
	}
	for _, call := range t.added() {
		items = append(items, newCallItem(call))
	}
	return items
}

func (responses) writeBody(r *Reply, turns []*Turn) string {
	t := turns[0]
	body := t.round.body
	replaced := r.replacedTurns(t)
	var items []string
	for i, earlier := range replaced {
		items = append(items, r.carriedItems(earlier, i == 0)...)
	}
	dropsReasoning := r.source.Signed && len(replaced) > 0
	if len(items) > 0 || dropsReasoning || t.rewritten(writeCallItem) {
		last := t.items()
		if dropsReasoning {
			last = slices.DeleteFunc(last, isReasoning)
		}
		items = append(items, last...)
		if t.Note != "" {
			items = append(items, r.noteItem(t))
		}
		body = set(body, "output", array(items))
	}
	id := gjson.Get(body, "id").Str
	r.noteStored(t, id, id)
	return r.lastResponse(body, t)
}

// carriedItems returns the items of a replaced turn that the client still
// needs: its words, a compaction, what hosted tools did, the first round's signed
// reasoning, and all before those.
func (r *Reply) carriedItems(t *Turn, first bool) []string {
	var items []string
	needed, dropped := 0, t.withCalls(nil).dropped()
	for slot, item := range t.parts {
		signed := r.source.Signed && isReasoning(item)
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
func (r *Reply) noteItem(t *Turn) string {
	r.thread.NoteID = notePrefix + rand.Text()
	return `{"id":"` + r.thread.NoteID + `","type":"message","status":"completed","role":"assistant","content":[` +
		`{"type":"output_text","text":` + quote(r.note(t)) + `,"annotations":[]}]}`
}

// lastResponse finishes the response object of t, the reply's last turn.
func (r *Reply) lastResponse(response string, t *Turn) string {
	if t.Cut && !t.cut {
		response = set(setString(response, "status", "incomplete"), "incomplete_details", `{"reason":"max_output_tokens"}`)
	}
	return r.withUsage(r.withClientFields(response))
}

// withClientFields makes a response object echo the client's request in place
// of the one that the upstream got.
func (r *Reply) withClientFields(response string) string {
	for _, key := range r.source.Edited {
		if gjson.Get(response, key).Exists() {
			response = set(response, key, cmp.Or(r.request.body.get(key).Raw, "null"))
		}
	}
	return response
}
