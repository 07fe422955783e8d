package rewrite

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// responsesSplicer joins Responses streams. SDKs need the result to have one
// lifecycle, items and events numbered without gaps, and a terminal event that
// repeats the items.
//
// The opening events and silent reasoning wait for something that the client
// can show. A round that holds only calls can then be replaced without a trace.
type responsesSplicer struct {
	*Reply
	response string  // as the client first saw it; empty until then
	sequence int     // of the next event
	output   []*item // that the client has
	opening  []event // that wait
	again    bool    // this is not the first stream

	// Of the round being read:
	items    []*item
	holding  bool
	terminal event
	turn     *Turn // nil until it is complete
}

// mostOpening bounds the opening events that wait. The API sends three at most.
const mostOpening = 8

// item is an output item whose events are still arriving.
type item struct {
	index     int64  // the upstream's
	json      string // the latest form of it
	call      bool
	position  int  // the client's index; -1 until it has one
	withheld  bool // the client never gets it
	done      bool
	backlog   backlog
	arguments strings.Builder
}

// admits reports whether json can be a later form of the item. A call may turn
// out to be one that the upstream ran, but nothing else may turn into a call.
func (it *item) admits(json gjson.Result) bool {
	if !it.call {
		return !isCallItem(json)
	}
	return it.json == "" || json.Get("type").Str == gjson.Get(it.json, "type").Str
}

// streamsArguments reports whether the item is a call whose deltas are its arguments.
func (it *item) streamsArguments() bool {
	return it.call && classifyItem(gjson.Parse(it.json)) == declaredCall
}

func (responses) newSplicer(r *Reply) splicer { return &responsesSplicer{Reply: r} }

func (s *responsesSplicer) begin() string {
	frames := ""
	for _, it := range s.items {
		if it.position >= 0 && !it.done { // an error broke it off
			e, _ := newEvent("response.output_item.done", `,"item":`+it.json)
			frames += s.itemFrame(it, e)
		}
	}
	if s.turn != nil {
		frames += s.release(s.turn.withCalls(nil))
	}
	s.turn = nil
	s.opening, s.again, s.items, s.holding, s.terminal = nil, true, nil, false, event{}
	return frames
}

func (s *responsesSplicer) read(e event) (string, bool, error) {
	kind, data, err := e.parse()
	if err != nil {
		return "", false, err
	}
	switch kind {
	case "response.created", "response.queued", "response.in_progress":
		if s.response == "" && len(s.opening) < mostOpening {
			s.opening = append(s.opening, e)
		} else if !s.again && s.response != "" && len(s.items) == 0 {
			return s.lifecycle(e), false, nil
		}
		return "", false, nil
	case "response.completed", "response.incomplete", "response.failed":
		s.terminal = e
		return "", true, nil
	default:
		if index, ok := s.indexOf(kind, data); ok {
			frames, err := s.readItem(e, kind, index, data)
			return frames, false, err
		}
	}
	return s.open() + s.frame(e, e.data), false, nil
}

// indexOf returns the index of the item that an event is about, if any.
// llama.cpp numbers no item, and gives a call no id but its call_id.
func (s *responsesSplicer) indexOf(kind string, data gjson.Result) (int64, bool) {
	if index := data.Get("output_index"); index.Exists() {
		return index.Int(), true
	}
	id := firstOf(data, "item_id", "item.id", "item.call_id").Str
	if id == "" && !data.Get("item").Exists() && !strings.Contains(kind, "_call_") {
		return 0, false
	}
	for _, it := range slices.Backward(s.items) {
		named := id == "" || id == gjson.Get(it.json, "id").Str || id == gjson.Get(it.json, "call_id").Str
		if named && kind != "response.output_item.added" {
			return it.index, true
		}
	}
	return int64(len(s.items)), true
}

func (s *responsesSplicer) readItem(e event, kind string, index int64, data gjson.Result) (string, error) {
	it, json := s.itemAt(index), data.Get("item")
	if it == nil || kind == "response.output_item.added" {
		if !json.IsObject() || len(s.items) == mostParts {
			return "", brokenReply("the upstream continued an output item that it had not added, or added more than %d", mostParts)
		}
		it = &item{index: index, position: -1, call: isCallItem(json)}
		it.withheld = s.hidden() && s.source.Signed && isReasoning(json.Raw)
		s.items, s.holding = append(s.items, it), s.holding || it.call
		if kind != "response.output_item.added" {
			it.backlog.spoil()
		}
	}
	if json.IsObject() {
		if !it.admits(json) {
			return "", brokenReply("the upstream changed the type of an output item")
		}
		if it.call && it.json != "" && gjson.Get(it.json, "[name,namespace]").Raw != json.Get("[name,namespace]").Raw {
			it.backlog.spoil()
		}
		it.json, it.done = json.Raw, kind == "response.output_item.done"
	}
	switch {
	case it.withheld:
		return "", nil
	case it.position >= 0:
		return s.itemFrame(it, e), nil
	}
	it.backlog.add(e)
	delta := data.Get("delta").Str
	if it.streamsArguments() {
		it.arguments.WriteString(delta)
		// Clients differ in which of the copies of the arguments they read.
		if repeated := firstOf(data, "arguments", "input"); repeated.Exists() && repeated.Str != it.arguments.String() {
			it.backlog.spoil()
		}
	}
	if silent := isReasoning(it.json) && json.Exists(); s.holding || silent {
		return "", s.hold(len(delta) + max(len(json.Raw)-it.arguments.Len(), 0))
	}
	return s.showWaiting(), nil
}

func (s *responsesSplicer) itemAt(index int64) *item {
	for _, it := range slices.Backward(s.items) {
		if it.index == index {
			return it
		}
	}
	return nil
}

// showWaiting gives the client the items so far, none of which is a call.
func (s *responsesSplicer) showWaiting() string {
	var frames strings.Builder
	for _, it := range s.items {
		if it.position < 0 && !it.withheld {
			frames.WriteString(s.show(it))
		}
	}
	return frames.String()
}

// show gives an item its place, and returns its events so far.
func (s *responsesSplicer) show(it *item) string {
	var frames strings.Builder
	frames.WriteString(s.open())
	it.position, s.output = len(s.output), append(s.output, it)
	if it.backlog.spoilt {
		it.backlog.events = itemEvents(it.json)
	}
	for _, e := range it.backlog.events {
		frames.WriteString(s.itemFrame(it, e))
	}
	it.backlog = backlog{}
	return frames.String()
}

// open returns the opening events, if the client still lacks them.
func (s *responsesSplicer) open() string {
	var frames strings.Builder
	for _, e := range s.opening {
		frames.WriteString(s.lifecycle(e))
	}
	s.opening = nil
	return frames.String()
}

func (s *responsesSplicer) lifecycle(e event) string {
	response := s.withClientFields(cmp.Or(gjson.Get(e.data, "response").Raw, "{}"))
	s.response = cmp.Or(s.response, response)
	return s.frame(e, set(e.data, "response", response))
}

func (s *responsesSplicer) itemFrame(it *item, e event) string {
	return s.frame(e, setInt(e.data, "output_index", it.position))
}

// frame returns data as the client's next event.
func (s *responsesSplicer) frame(e event, data string) string {
	if s.sequence++; e.raw != "" && !gjson.Get(data, "sequence_number").Exists() {
		return e.with(data)
	}
	data = setInt(data, "sequence_number", s.sequence-1)
	if e.raw == "" {
		return frame(e.name, data)
	}
	return e.with(data)
}

func (s *responsesSplicer) end() (*Round, error) {
	response := gjson.Get(s.terminal.data, "response")
	if !response.IsObject() {
		return nil, brokenReply("the upstream's stream ended before its reply did")
	}
	// An item that was never finished, or never streamed, is as the end has it.
	for i, final := range elements(response.Get("output")) {
		it := s.itemAt(int64(i))
		if it == nil && final.IsObject() && len(s.items) < mostParts {
			it = &item{index: int64(i), position: -1, call: isCallItem(final)}
			s.items = append(s.items, it)
		}
		if it != nil && !it.done && final.IsObject() && it.admits(final) {
			it.json, it.done = final.Raw, true
			it.backlog.spoil()
		}
	}
	parts := make([]gjson.Result, len(s.items))
	for i, it := range s.items {
		if it.streamsArguments() && !it.done {
			it.json = setString(it.json, readCallItem(gjson.Parse(it.json)).argumentsKey(), it.arguments.String())
		}
		if it.call && !it.done {
			it.backlog.spoil()
		}
		parts[i] = gjson.Parse(it.json)
	}
	round := s.request.responsesRound(response.Raw, parts)
	s.turn = round.Turns[0]
	return round, nil
}

// release returns the items that wait, with those calls that t still has.
func (s *responsesSplicer) release(t *Turn) string {
	var frames strings.Builder
	dropped := t.dropped()
	for slot, it := range s.items {
		// Signed reasoning of the first round leads whatever replaces its calls.
		drop := dropped[slot] && (it.call || !s.source.Signed)
		if id := gjson.Get(it.json, "id").Str; drop && it.position >= 0 && id != "" {
			s.thread.Orphans = append(s.thread.Orphans, id)
		}
		if drop || it.position >= 0 || it.withheld {
			continue
		}
		if call, kept := t.callAt(slot); kept {
			written := writeCallItem(call)
			if written != it.json || it.streamsArguments() && call.Arguments != it.arguments.String() {
				it.json = written
				it.backlog.spoil()
			}
		}
		frames.WriteString(s.show(it))
	}
	return frames.String()
}

func (s *responsesSplicer) heartbeat() string {
	frames := s.open()
	if s.response == "" {
		return ": keep-alive\n\n"
	}
	// Codex does not count a comment as a sign of life.
	return frames + s.frame(newEvent("keepalive", ""))
}

func (s *responsesSplicer) finish(turns []*Turn) string {
	t := turns[0]
	frames := s.release(t) + s.open()
	if t.Note != "" {
		frames += s.show(&item{json: s.noteItem(t), backlog: backlog{spoilt: true}})
	}
	response := t.round.body
	if s.again || t.rewritten(writeCallItem) || s.contradicts(response, t) {
		response = set(response, "output", s.shownItems())
	}
	response = s.lastResponse(response, t)
	// SDKs refuse an id that changes. Thread leads from the one that the stream
	// opened under to the last round's.
	if opened := gjson.Get(s.response, "id").Str; opened != "" && opened != gjson.Get(response, "id").Str {
		if response = setString(response, "id", opened); s.request.stored() {
			s.thread.IDs = slices.Insert(s.thread.IDs, 0, opened)
		}
	}
	e := s.terminal
	if t.Cut && !t.cut {
		e, _ = newEvent("response.incomplete", "")
	}
	return frames + s.frame(e, set(e.data, "response", response))
}

// contradicts reports whether response has other calls than were streamed. Some
// upstreams repeat none.
func (s *responsesSplicer) contradicts(response string, t *Turn) bool {
	repeated := responses{}.readBody(s.request, response).Turns
	return len(repeated) == 1 && len(repeated[0].Calls) > 0 && !slices.EqualFunc(repeated[0].Calls, t.Calls, func(a, b Call) bool {
		return a.Name == b.Name && a.Namespace == b.Namespace && a.Arguments == b.Arguments
	})
}

func (s *responsesSplicer) shownItems() string {
	items := make([]string, len(s.output))
	for i, it := range s.output {
		items[i] = it.json
	}
	return array(items)
}

// fail says so in each way that some client needs: Python reads the nested
// error, the specification has it flat, and Codex waits for response.failed.
func (s *responsesSplicer) fail(e *Error) string {
	frames := s.open()
	detail := `"code":` + quote(e.Code) + `,"message":` + quote(e.Message)
	frames += s.frame(newEvent("error", `,`+detail+`,"param":null,"error":`+openAIError(e)))
	response := setString(cmp.Or(s.response, `{"object":"response"}`), "status", "failed")
	response = set(set(response, "error", `{`+detail+`}`), "output", s.shownItems())
	return frames + s.frame(newEvent("response.failed", `,"response":`+response))
}
