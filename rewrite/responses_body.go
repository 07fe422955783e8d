package rewrite

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

func (responses) readBody(body string) *Round {
	output := gjson.Get(body, "output")
	if !output.IsArray() {
		return &Round{body: body}
	}
	var items []string
	for _, item := range output.ForEach {
		items = append(items, item.Raw)
	}
	return responsesRound(body, items)
}

// responsesRound reads a response object whose output is items.
func responsesRound(body string, items []string) *Round {
	round := &Round{body: body}
	if usage := gjson.Get(body, "usage"); usage.IsObject() {
		round.usage = usage.Raw
	}
	status := gjson.Get(body, "status").Str
	t := &Turn{parts: items, Cut: status == "incomplete" || status == "failed"}
	var text strings.Builder
	for slot, raw := range items {
		item := gjson.Parse(raw)
		switch kind := item.Get("type").Str; {
		case isCallItem(item):
			call := readCallItem(item)
			call.slot, call.ID = slot, cmp.Or(call.ID, newID())
			t.Calls = append(t.Calls, call)
		case kind == "message":
			text.WriteString(readContent(Assistant, item.Get("content")).Text)
		}
	}
	t.Text = text.String()
	round.add(t)
	return round
}

// dropped says for each item whether it is a call that was removed, or the
// reasoning that led to one. Replayed alone, that would be refused.
func (t *Turn) dropped() []bool {
	dropped := make([]bool, len(t.parts)+1)
	for slot, item := range slices.Backward(t.parts) {
		_, kept, _ := t.callAt(slot)
		kind := gjson.Get(item, "type").Str
		dropped[slot] = isCallItem(gjson.Parse(item)) && !kept || kind == "reasoning" && dropped[slot+1]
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
	if replaceReasoning := r.source.Signed && t != first; t.edited() || replaceReasoning {
		var items []string
		if replaceReasoning {
			items = slices.DeleteFunc(slices.Clone(first.parts), func(item string) bool { return !isReasoning(item) })
		}
		dropped := t.dropped()
		for slot, item := range t.parts {
			if call, kept, _ := t.callAt(slot); kept {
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
	for _, call := range t.asked {
		if _, kept, _ := t.callAt(call.slot); !kept {
			r.thread.Unanswered = append(r.thread.Unanswered, call)
		}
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
