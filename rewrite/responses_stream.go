package rewrite

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// responsesSplicer joins Responses streams. The opening events and silent
// reasoning wait for something that the client can show. A round that holds
// only calls can then be replaced without a trace.
type responsesSplicer struct {
	*Reply
	out   responsesWriter
	again bool // this is not the first stream

	responsesRound
}

// responsesRound is the state of the round being read.
type responsesRound struct {
	items     []*item
	itemBytes int // of their latest forms
	holding   bool
	terminal  event
	turn      *Turn // nil until the round is complete
}

// maxOpeningEvents bounds the opening events that wait. The API sends three at most.
const maxOpeningEvents = 8

func (responses) newSplicer(r *Reply) splicer {
	return &responsesSplicer{Reply: r, out: responsesWriter{echo: r.withClientFields, resumable: r.request.Background, skip: r.options.SkipEvents}}
}

func (s *responsesSplicer) begin() string {
	var frames strings.Builder
	for _, it := range s.items {
		if it.position >= 0 && !it.done { // an error broke it off
			frames.WriteString(s.out.itemFrame(it, newEvent("response.output_item.done", `,"item":`+it.json)))
		}
	}
	if s.turn != nil {
		frames.WriteString(s.release(s.turn.withCalls(nil)))
	}
	s.out.opening, s.again, s.responsesRound = nil, true, responsesRound{}
	return frames.String()
}

func (s *responsesSplicer) read(e event) (string, bool, error) {
	kind, data, err := e.parse()
	if err != nil {
		return "", false, err
	}
	switch kind {
	case "response.created", "response.queued", "response.in_progress":
		return s.readOpening(e), false, nil
	case "response.failed":
		// Another try may cure a rate limit or an overload. Any other failure is the reply.
		if failure := replyError(data.Get("response").Raw); failure.Status != http.StatusBadGateway {
			failure.failed = e
			return "", false, failure
		}
		fallthrough
	case "response.completed", "response.incomplete":
		s.terminal = e
		return "", true, nil
	}
	if index, ok := s.indexOf(kind, data); ok {
		frames, err := s.readItem(e, kind, index, data)
		return frames, false, err
	}
	return s.out.open() + s.out.frame(e), false, nil
}

func (s *responsesSplicer) readOpening(e event) string {
	// The client needs a background response's id at once, to cancel or resume it.
	opened := s.out.response != "" || s.out.resumable
	if !opened && len(s.out.opening) < maxOpeningEvents {
		s.out.opening = append(s.out.opening, e)
	}
	if opened && !s.again && len(s.items) == 0 {
		return s.out.lifecycle(e)
	}
	return ""
}

// indexOf returns the index of the item that an event is about, if any. An id
// decides where the index names no item. llama.cpp numbers none, and gives a call
// no id but its call_id: https://github.com/ggml-org/llama.cpp/issues/20607.
func (s *responsesSplicer) indexOf(kind string, data gjson.Result) (int64, bool) {
	index := data.Get("output_index")
	if index.Exists() && s.itemAt(index.Int()) != nil {
		return index.Int(), true
	}
	id := firstOf(data, "item_id", "item.id", "item.call_id").Str
	if id == "" && index.Exists() {
		return index.Int(), true
	}
	if id == "" && !data.Get("item").Exists() && !strings.Contains(kind, "_call_") {
		return 0, false
	}
	for _, it := range slices.Backward(s.items) {
		if kind != "response.output_item.added" && (id == "" || it.hasID(id)) {
			return it.index, true
		}
	}
	if index.Exists() {
		return index.Int(), true
	}
	return int64(len(s.items)), true
}

// endsUnaddedMessage reports whether an event ends a message that was never added.
// LiteLLM sends such events after a call, under the index of the reasoning if there
// is any. The last event of the stream lists that message, if it has any text.
func (s *responsesSplicer) endsUnaddedMessage(kind string, index int64, data gjson.Result) bool {
	it := s.itemAt(index)
	ofPart := kind == "response.output_text.done" || kind == "response.content_part.done"
	if it == nil {
		return ofPart
	}
	ofItem := kind == "response.output_item.done" && isMessageItem(data.Get("item"))
	return (ofPart || ofItem) && isReasoning(it.json) && !it.hasID(firstOf(data, "item_id", "item.id").Str)
}

func (s *responsesSplicer) readItem(e event, kind string, index int64, data gjson.Result) (string, error) {
	if s.endsUnaddedMessage(kind, index, data) {
		return "", nil
	}
	json := data.Get("item")
	it, err := s.itemFor(kind, index, json)
	switch {
	case err != nil || it.withheld:
		return "", err
	case it.position >= 0:
		return s.out.itemFrame(it, e), nil
	}
	it.backlog.add(e)
	held := len(data.Get("delta").Str)
	if it.class == declaredCall {
		held -= it.addArguments(data)
	}
	// Reasoning is shown only once it has a delta.
	if !s.holding && (!json.Exists() || !isReasoning(it.json)) {
		return s.showWaiting(), nil
	}
	// A finished call repeats its deltas, which have been counted.
	held += max(len(json.Raw)-len(it.arguments.current()), 0)
	return "", s.budget.hold(held)
}

// itemFor returns the item that an event is about. json is the form of it that
// the event holds, if any.
func (s *responsesSplicer) itemFor(kind string, index int64, json gjson.Result) (*item, error) {
	it, added := s.itemAt(index), kind == "response.output_item.added"
	switch {
	case !json.IsObject() && (it == nil || added):
		return nil, brokenReply("the upstream continued an output item that it had not added")
	case !json.IsObject():
		return it, nil
	case it != nil && !added:
		if !it.admits(json) {
			return nil, brokenReply("the upstream changed the type of an output item")
		}
		s.itemBytes -= len(it.json)
	case len(s.items) == maxParts:
		return nil, tooManyParts()
	default:
		it = s.addItem(index, json)
		if !added {
			it.backlog.discard()
		}
	}
	it.update(json, kind == "response.output_item.done")
	// The last event repeats all items, so together they must fit in one.
	s.itemBytes += len(it.json)
	if s.itemBytes > s.options.EventBytes {
		return nil, brokenReply("the upstream's output is longer than limits.body_bytes (%d)", s.options.EventBytes)
	}
	return it, nil
}

func (s *responsesSplicer) addItem(index int64, json gjson.Result) *item {
	it := newItem(index, json)
	it.withheld = s.hidden() && s.source.Signed && isReasoning(it.json)
	s.items = append(s.items, it)
	s.holding = s.holding || it.class.isCall() || s.holdsText && isMessageItem(json)
	return it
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
		if it.waits() {
			frames.WriteString(s.out.show(it))
		}
	}
	return frames.String()
}

func (s *responsesSplicer) hasOutput() bool {
	return slices.ContainsFunc(s.items, func(it *item) bool { return it.position >= 0 })
}

func (s *responsesSplicer) end() (*Round, error) {
	response := gjson.Get(s.terminal.data, "response")
	if !response.IsObject() {
		return nil, endedEarly()
	}
	s.completeItems(elements(response.Get("output")))
	parts := make([]gjson.Result, len(s.items))
	for i, it := range s.items {
		if it.class == declaredCall {
			it.settleArguments()
		}
		if it.class.isCall() && !it.done {
			it.backlog.discard()
		}
		parts[i] = gjson.Parse(it.json)
	}
	round := s.request.readResponse(response.Raw, parts)
	s.turn = round.Turns[0]
	return round, nil
}

// completeItems takes from the last event's output each item that was never
// finished, or never streamed.
func (s *responsesSplicer) completeItems(output []gjson.Result) {
	output = slices.DeleteFunc(output, func(final gjson.Result) bool { return !final.IsObject() })
	for i, it := range matchItems(s.items, output) {
		if it == nil && len(s.items) < maxParts {
			it = s.addItem(int64(i), output[i])
		}
		if it != nil && !it.done && it.admits(output[i]) {
			it.update(output[i], true)
			it.backlog.discard()
		}
	}
}

// release returns the items that wait, with those calls that t still has.
func (s *responsesSplicer) release(t *Turn) string {
	var frames strings.Builder
	dropped := t.dropped()
	for slot, it := range s.items {
		// Signed reasoning of the first round leads whatever replaces its calls.
		drop := dropped[slot] && (!isReasoning(it.json) || !s.source.Signed)
		if drop && it.position >= 0 {
			if id := gjson.Get(it.json, "id").Str; id != "" {
				s.thread.Orphans = append(s.thread.Orphans, id)
			}
		}
		if drop || !it.waits() {
			continue
		}
		if call, kept := t.callAt(slot); kept {
			it.rewrite(call)
		}
		frames.WriteString(s.out.show(it))
	}
	return frames.String()
}

func (s *responsesSplicer) heartbeat() string { return s.out.heartbeat() }

func (s *responsesSplicer) finish(turns []*Turn) string {
	t := turns[0]
	frames := s.release(t) + s.out.open()
	for _, call := range t.added() {
		frames += s.out.show(&item{json: newCallItem(call), backlog: backlog{discarded: true}})
	}
	if t.Note != "" {
		frames += s.out.show(&item{json: s.noteItem(t), backlog: backlog{discarded: true}})
	}
	response := t.round.body
	if s.again || t.rewritten(writeCallItem) || s.contradicts(response, t) {
		response = set(response, "output", s.out.shownItems())
	}
	s.noteStored(t, gjson.Get(s.out.response, "id").Str, gjson.Get(response, "id").Str)
	response = s.out.withOpeningID(s.lastResponse(response, t))
	e := s.terminal
	if t.Cut && !t.cut {
		e = newEvent("response.incomplete", "")
	}
	return frames + s.out.frameWith(e, set(e.data, "response", response))
}

// contradicts reports whether response has other calls than were streamed. Some
// upstreams repeat none.
func (s *responsesSplicer) contradicts(response string, t *Turn) bool {
	repeated := responses{}.readBody(s.request, response).Turns
	return len(repeated) == 1 && len(repeated[0].Calls) > 0 && !slices.EqualFunc(repeated[0].Calls, t.Calls, func(a, b Call) bool {
		return a.Name == b.Name && a.Namespace == b.Namespace && a.Arguments == b.Arguments
	})
}

// fail passes on the upstream's own events where there are any. Otherwise it
// says so in each way that some client needs: Python reads the nested error,
// the specification has it flat, and Codex waits for response.failed.
func (s *responsesSplicer) fail(e *Error) string {
	frames := s.out.open()
	detail := `"code":` + quote(e.Code) + `,"message":` + quote(e.Message)
	switch {
	case e.event.name == "error":
		frames += s.out.frame(e.event)
	case e.event.raw != "" || e.failed.raw == "":
		frames += s.out.frame(newEvent("error", `,`+detail+`,"param":null,"error":`+openAIError(e)))
	}
	failed := e.failed
	if failed.raw == "" {
		if s.wouldBeRetried(e) {
			detail = `"code":"invalid_prompt","message":` + quote(e.Code+": "+e.Message)
		}
		response := setString(cmp.Or(s.out.response, `{"object":"response"}`), "status", "failed")
		failed = newEvent("response.failed", `,"response":`+set(response, "error", `{`+detail+`}`))
	}
	response := s.out.withOpeningID(s.withClientFields(gjson.Get(failed.data, "response").Raw))
	if len(s.out.output) > 0 || hasElements(gjson.Get(response, "output")) || failed.raw == "" {
		response = set(response, "output", s.out.shownItems())
	}
	return frames + s.out.frameWith(failed, set(failed.data, "response", response))
}
