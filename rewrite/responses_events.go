package rewrite

import (
	"strconv"

	"github.com/tidwall/gjson"
)

// newEvent returns a Responses event of toolsift's own, and its data. fields
// is empty or starts with a comma.
func newEvent(kind, fields string) (event, string) {
	data := `{"type":"` + kind + `"` + fields + `}`
	return event{name: kind, data: data}, data
}

// itemEvents returns the events that stream a finished output item.
func itemEvents(json string) []event {
	item := gjson.Parse(json)
	var events []event
	add := func(kind, fields string) {
		e, _ := newEvent("response."+kind, fields)
		events = append(events, e)
	}
	id := `,"item_id":` + quote(item.Get("id").Str)
	started := setString(json, "status", "in_progress")

	switch kind := item.Get("type").Str; {
	case classifyItem(item) == declaredCall:
		call := readCallItem(item)
		key, family := call.argumentsKey(), kind+"_"+call.argumentsKey()
		add("output_item.added", `,"item":`+setString(started, key, ""))
		add(family+".delta", id+`,"delta":`+quote(call.Arguments))
		add(family+".done", id+`,"name":`+quote(call.Name)+`,"`+key+`":`+quote(call.Arguments))
	case kind == "message":
		add("output_item.added", `,"item":`+set(started, "content", "[]"))
		for i, part := range elements(item.Get("content")) {
			at := id + `,"content_index":` + strconv.Itoa(i)
			if text := part.Get("text"); text.Exists() {
				add("content_part.added", at+`,"part":`+setString(part.Raw, "text", ""))
				add("output_text.delta", at+`,"delta":`+text.Raw+`,"logprobs":[]`)
				add("output_text.done", at+`,"text":`+text.Raw+`,"logprobs":[]`)
			} else {
				add("content_part.added", at+`,"part":`+part.Raw)
			}
			add("content_part.done", at+`,"part":`+part.Raw)
		}
	default:
		add("output_item.added", `,"item":`+json)
	}
	add("output_item.done", `,"item":`+json)
	return events
}
