package rewrite

import (
	"cmp"
	"slices"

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
	for slot, raw := range items {
		item := gjson.Parse(raw)
		switch kind := item.Get("type").Str; {
		case isCallItem(kind):
			call := readCallItem(item)
			call.slot, call.ID = slot, cmp.Or(call.ID, newID())
			t.Calls = append(t.Calls, call)
		case kind == "message":
			t.Text += readContent(Assistant, item.Get("content")).Text
		}
	}
	round.add(t)
	return round
}

// drops reports whether the item at slot is a call that was removed, or the
// reasoning that led to one. Replayed alone, that would be refused.
func (t *Turn) drops(slot int) bool {
	for slot < len(t.parts) && isReasoning(t.parts[slot]) {
		slot++
	}
	_, kept, _ := t.callAt(slot)
	return slot < len(t.parts) && isCallItem(gjson.Get(t.parts[slot], "type").Str) && !kept
}

func noteItem(note string) string {
	return `{"id":"msg_` + newID() + `","type":"message","status":"completed","role":"assistant","content":[` +
		`{"type":"output_text","text":` + quote(note) + `,"annotations":[]}]}`
}

func (responses) writeBody(r *Reply, turns []*Turn) string {
	t, first := turns[0], r.rounds[0].Turns[0]
	body := t.round.body
	if replaceReasoning := r.source.Signed && t != first; t.edited() || replaceReasoning {
		var items []string
		if replaceReasoning {
			items = slices.DeleteFunc(slices.Clone(first.parts), func(item string) bool { return !isReasoning(item) })
		}
		for slot, item := range t.parts {
			if call, kept, _ := t.callAt(slot); kept {
				items = append(items, writeCallItem(call))
			} else if !t.drops(slot) && (!replaceReasoning || !isReasoning(item)) {
				items = append(items, item)
			}
		}
		if t.Note != "" {
			items = append(items, noteItem(t.Note))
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
			r.thread.Unanswered = append(r.thread.Unanswered, call.ID)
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
