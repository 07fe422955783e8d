package responses

import (
	"strconv"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/splice"
	"toolsift/rewrite/internal/usual"
)

// item is an output item whose events are still arriving.
type item struct {
	index     int64           // the upstream's
	json      string          // the latest form of it
	class     usual.PartClass // of its first form
	position  int             // the client's index; -1 until it has one
	withheld  bool            // the client never gets it
	done      bool
	backlog   splice.Backlog
	arguments splice.Arguments
}

func newItem(index int64, json gjson.Result) *item {
	return &item{index: index, json: json.Raw, class: classifyItem(json), position: -1}
}

// waits reports whether the item is held back from the client.
func (it *item) waits() bool { return it.position < 0 && !it.withheld }

// hasID reports whether id is the item's own, or its call's.
func (it *item) hasID(id string) bool {
	return id == gjson.Get(it.json, "id").Str || id == gjson.Get(it.json, "call_id").Str
}

// matchItems returns the streamed item that each item of a finished output repeats,
// or nil. Their places need not agree, so they are matched by id. Gateways also make
// up new ids for the last event, so the rest are matched by type, in order.
func matchItems(streamed []*item, output []gjson.Result) []*item {
	matches, taken := make([]*item, len(output)), map[*item]bool{}
	for _, path := range []string{"call_id", "id", "type"} {
		free := map[[2]string][]*item{}
		keyOf := func(json string) [2]string { return [2]string{gjson.Get(json, "type").Str, gjson.Get(json, path).Str} }
		for _, it := range streamed {
			if key := keyOf(it.json); !taken[it] && (key[1] != "" || path == "type") {
				free[key] = append(free[key], it)
			}
		}
		for i, final := range output {
			if key := keyOf(final.Raw); matches[i] == nil && len(free[key]) > 0 {
				matches[i], free[key] = free[key][0], free[key][1:]
				taken[matches[i]] = true
			}
		}
	}
	return matches
}

// admits reports whether json can be a later form of the item. A call may turn
// out to be one that the upstream ran, but nothing else may turn into a call.
func (it *item) admits(json gjson.Result) bool {
	if !it.class.IsCall() {
		return !isCallItem(json)
	}
	return json.Get("type").Str == gjson.Get(it.json, "type").Str
}

// update takes a later form of the item.
func (it *item) update(json gjson.Result, done bool) {
	differs := func(key string) bool { return gjson.Get(it.json, key).Raw != json.Get(key).Raw }
	if it.class.IsCall() && json.Raw != it.json && (differs("name") || differs("namespace")) {
		it.backlog.Discard()
	}
	it.json, it.done = json.Raw, done
}

// addArguments takes what an event says of a call's arguments, and returns the
// number of bytes that it freed.
func (it *item) addArguments(data gjson.Result) (freed int) {
	if delta := data.Get("delta").Str; delta != "" {
		freed = it.arguments.Add(delta, gjson.Get(it.json, "type").Str == "custom_tool_call")
	}
	// Clients differ in which copy of the arguments they read, so all must agree.
	if repeated := rawjson.FirstOf(data, "arguments", "input"); repeated.Exists() && !it.arguments.JoinTo(repeated.Str) {
		it.backlog.Discard()
	}
	return freed
}

// settleArguments gives a call the arguments of its deltas, if it was never
// finished, or if the upstream merely joined them.
func (it *item) settleArguments() {
	call := readCallItem(gjson.Parse(it.json))
	if !it.done || it.arguments.JoinTo(call.Arguments) {
		it.json = rawjson.SetString(it.json, argumentsKey(call), it.arguments.Value())
	}
}

// rewrite makes the item hold call, and discards its events if they say otherwise.
func (it *item) rewrite(call rewrite.Call) {
	written := writeCallItem(call)
	if written != it.json || it.class == usual.DeclaredCall && !it.arguments.JoinTo(call.Arguments) {
		it.json = written
		it.backlog.Discard()
	}
}

// newEvent returns a Responses event of toolsift's own. fields is empty or
// starts with a comma.
func newEvent(kind, fields string) rewrite.Event {
	return rewrite.Event{Name: kind, Data: `{"type":"` + kind + `"` + fields + `}`}
}

// itemEvents returns the events that stream a finished output item.
func itemEvents(json string) []rewrite.Event {
	item := gjson.Parse(json)
	var events []rewrite.Event
	add := func(kind, fields string) {
		events = append(events, newEvent("response."+kind, fields))
	}
	id := `,"item_id":` + rawjson.Quote(item.Get("id").Str)
	started := rawjson.SetString(json, "status", "in_progress")

	switch kind := item.Get("type").Str; {
	case classifyItem(item) == usual.DeclaredCall:
		call := readCallItem(item)
		key, family := argumentsKey(call), kind+"_"+argumentsKey(call)
		add("output_item.added", `,"item":`+rawjson.SetString(started, key, ""))
		add(family+".delta", id+`,"delta":`+rawjson.Quote(call.Arguments))
		add(family+".done", id+`,"name":`+rawjson.Quote(call.Name)+`,"`+key+`":`+rawjson.Quote(call.Arguments))
	case kind == "message":
		add("output_item.added", `,"item":`+rawjson.Set(started, "content", "[]"))
		for i, part := range rawjson.Elements(item.Get("content")) {
			at := id + `,"content_index":` + strconv.Itoa(i)
			if text := part.Get("text"); text.Exists() {
				add("content_part.added", at+`,"part":`+rawjson.SetString(part.Raw, "text", ""))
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
