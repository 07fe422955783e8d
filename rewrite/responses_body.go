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
	return r.responsesRound(body, output.Array())
}

// responsesRound reads a response object whose output is items.
func (r *Request) responsesRound(body string, items []gjson.Result) *Round {
	round := &Round{body: body}
	if usage := gjson.Get(body, "usage"); usage.IsObject() {
		round.usage = usage.Raw
	}
	status := gjson.Get(body, "status").Str
	t := &Turn{Cut: status == "incomplete" || status == "failed"}
	var text strings.Builder
	answered := map[string]bool{}
	for slot, item := range items {
		t.parts = append(t.parts, item.Raw)
		switch kind := item.Get("type").Str; {
		case isCallItem(item):
			call := readCallItem(item)
			call.slot = slot
			t.Calls = append(t.Calls, call)
		case kind == "message":
			text.WriteString(readContent(Assistant, item.Get("content")).Text)
		case strings.HasSuffix(kind, "_output"):
			answered[kind+item.Get("call_id").Str] = true
		}
	}
	// A provider's tool whose output is in the same reply was run by the upstream.
	t.Calls = slices.DeleteFunc(t.Calls, func(c Call) bool {
		return (c.Builtin || c.Unknown) && c.ID != "" && answered[gjson.Get(c.wire, "type").Str+"_output"+c.ID]
	})
	r.nameComputerCalls(Message{Calls: t.Calls})
	t.Text = text.String()
	round.add(t)
	return round
}

// dropped says for each item whether it is a call that was removed, or the
// reasoning that led to one. The API refuses reasoning that is replayed without
// the item after it: https://github.com/continuedev/continue/issues/8933.
func (t *Turn) dropped() []bool {
	dropped := make([]bool, len(t.parts)+1)
	for slot, item := range slices.Backward(t.parts) {
		_, kept := t.callAt(slot)
		dropped[slot] = t.hadCallAt(slot) && !kept || isReasoning(item) && dropped[slot+1]
	}
	return dropped
}

const notePrefix = "msg_toolsift_"

// noteItem returns the output item of t's Note.
func (r *Reply) noteItem(t *Turn) string {
	r.thread.NoteID = notePrefix + rand.Text()
	return `{"id":"` + r.thread.NoteID + `","type":"message","status":"completed","role":"assistant","content":[` +
		`{"type":"output_text","text":` + quote(r.note(t)) + `,"annotations":[]}]}`
}

func (responses) writeBody(r *Reply, turns []*Turn) string {
	t, first := turns[0], r.rounds[0].Turns[0]
	body := t.round.body
	if replaceReasoning := r.source.Signed && t != first; t.rewritten(writeCallItem) || replaceReasoning {
		var items []string
		if replaceReasoning {
			items = slices.DeleteFunc(slices.Clone(first.parts), func(item string) bool { return !isReasoning(item) })
		}
		dropped := t.dropped()
		for slot, item := range t.parts {
			if call, kept := t.callAt(slot); kept {
				items = append(items, writeCallItem(call))
			} else if !dropped[slot] && (!replaceReasoning || !isReasoning(item)) {
				items = append(items, item)
			}
		}
		if t.Note != "" {
			items = append(items, r.noteItem(t))
		}
		body = set(body, "output", array(items))
	}
	return r.lastResponse(body, t)
}

// lastResponse finishes the response object of t, the reply's last turn.
func (r *Reply) lastResponse(response string, t *Turn) string {
	if id := gjson.Get(response, "id").Str; r.request.stored() && id != "" {
		r.thread.IDs = append(r.thread.IDs, id)
	}
	if withheld := t.withheld(); len(withheld) > 0 {
		r.thread.Unanswered = withheld
	}
	if t.Cut && !t.cut {
		response = set(setString(response, "status", "incomplete"), "incomplete_details", `{"reason":"max_output_tokens"}`)
	}
	return r.withUsage(r.withClientFields(response))
}

// withClientFields makes a response object echo the client's request in place
// of the one that the upstream got.
func (r *Reply) withClientFields(response string) string {
	for _, key := range r.source.Edited {
		if given := r.request.body.get(key); gjson.Get(response, key).Exists() {
			response = set(response, key, cmp.Or(given.Raw, "null"))
		}
	}
	return response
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
	return items
}
