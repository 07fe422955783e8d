package responses

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/splice"
	"toolsift/rewrite/internal/usual"
)

// splicer joins Responses streams. The opening events and silent
// reasoning wait for something that the client can show. A round that holds
// only calls can then be replaced without a trace.
type splicer struct {
	*reply
	out   writer
	again bool // this is not the first stream

	roundState
}

// roundState is the state of the round being read.
type roundState struct {
	items     []*item
	itemBytes int // of their latest forms
	holding   bool
	terminal  rewrite.Event
	turn      *rewrite.Turn // nil until the round is complete
}

// maxOpeningEvents bounds the opening events that wait. The API sends three at most.
const maxOpeningEvents = 8

func (r *codec) NewSplicer(d *rewrite.Draft) rewrite.Splicer {
	s := &splicer{reply: &reply{d, r}}
	s.out = writer{framing: r.Framing, echo: s.withClientFields, resumable: r.Background, skip: d.Options.SkipEvents}
	return s
}

func (s *splicer) Begin() string {
	for _, it := range s.items {
		if it.position >= 0 && !it.done { // an error broke it off
			s.out.writeItem(it, newEvent("response.output_item.done", `,"item":`+it.json))
		}
	}
	if s.turn != nil {
		s.release(s.turn.WithCalls(nil))
	}
	s.out.opening, s.again, s.roundState = nil, true, roundState{}
	return s.out.take()
}

func (s *splicer) Read(e rewrite.Event) (string, bool, error) {
	kind, data, err := usual.ParseEvent(e)
	if err != nil {
		return "", false, err
	}
	switch kind {
	case "response.created", "response.queued", "response.in_progress":
		s.readOpening(e)
		return s.out.take(), false, nil
	case "response.failed":
		// Another try may cure a rate limit, an overload or a rejected call. Any other failure is the reply.
		if failure := rewrite.ReplyError(data.Get("response").Raw); failure.Status != http.StatusBadGateway || failure.Complaint().Rejection != "" {
			failure.Sequel = e
			return "", false, failure
		}
		fallthrough
	case "response.completed", "response.incomplete":
		s.terminal = e
		return "", true, nil
	}
	if index, ok := s.indexOf(kind, data); ok {
		err = s.readItem(e, kind, index, data)
	} else {
		s.out.open()
		s.out.write(e)
	}
	return s.out.take(), false, err
}

func (s *splicer) readOpening(e rewrite.Event) {
	// The client needs a background response's id at once, to cancel or resume it.
	opened := s.out.first != "" || s.out.resumable
	if !opened && len(s.out.opening) < maxOpeningEvents {
		s.out.opening = append(s.out.opening, e)
	}
	if opened && !s.again && len(s.items) == 0 {
		s.out.lifecycle(e)
	}
}

// indexOf returns the index of the item that an event is about, if any. An id
// decides where the index names no item. llama.cpp numbers none, and gives a call
// no id but its call_id: https://github.com/ggml-org/llama.cpp/issues/20607.
func (s *splicer) indexOf(kind string, data gjson.Result) (int64, bool) {
	index := data.Get("output_index")
	if index.Exists() && s.itemAt(index.Int()) != nil {
		return index.Int(), true
	}
	id := rawjson.FirstOf(data, "item_id", "item.id", "item.call_id").Str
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
func (s *splicer) endsUnaddedMessage(kind string, index int64, data gjson.Result) bool {
	it := s.itemAt(index)
	ofPart := kind == "response.output_text.done" || kind == "response.content_part.done"
	if it == nil {
		return ofPart
	}
	ofItem := kind == "response.output_item.done" && isMessageItem(data.Get("item"))
	return (ofPart || ofItem) && isReasoning(it.json) && !it.hasID(rawjson.FirstOf(data, "item_id", "item.id").Str)
}

func (s *splicer) readItem(e rewrite.Event, kind string, index int64, data gjson.Result) error {
	if s.endsUnaddedMessage(kind, index, data) {
		return nil
	}
	json := data.Get("item")
	it, err := s.itemFor(kind, index, json)
	switch {
	case err != nil || it.withheld:
		return err
	case it.position >= 0:
		s.out.writeItem(it, e)
		return nil
	}
	it.backlog.Add(e)
	held := len(data.Get("delta").Str)
	if it.class == usual.DeclaredCall {
		held -= it.addArguments(data)
	}
	// Reasoning is shown only once it has a delta.
	if !s.holding && (!json.Exists() || !isReasoning(it.json)) {
		s.showWaiting()
		return nil
	}
	// A finished call repeats its deltas, which have been counted.
	held += max(len(json.Raw)-len(it.arguments.Current()), 0)
	return s.Budget.Hold(held)
}

// itemFor returns the item that an event is about. json is the form of it that
// the event holds, if any.
func (s *splicer) itemFor(kind string, index int64, json gjson.Result) (*item, error) {
	it, added := s.itemAt(index), kind == "response.output_item.added"
	switch {
	case !json.IsObject() && (it == nil || added):
		return nil, rewrite.BrokenReply("the upstream continued an output item that it had not added")
	case !json.IsObject():
		return it, nil
	case it != nil && !added:
		if !it.admits(json) {
			return nil, rewrite.BrokenReply("the upstream changed the type of an output item")
		}
		s.itemBytes -= len(it.json)
	case len(s.items) == rewrite.MaxParts:
		return nil, rewrite.TooManyParts()
	default:
		it = s.addItem(index, json)
		if !added {
			it.backlog.Discard()
		}
	}
	it.update(json, kind == "response.output_item.done")
	// The last event repeats all items, so together they must fit in one.
	s.itemBytes += len(it.json)
	if s.itemBytes > s.Options.EventBytes {
		return nil, rewrite.BrokenReply("the upstream's output is longer than limits.body_bytes (%d)", s.Options.EventBytes)
	}
	return it, nil
}

func (s *splicer) addItem(index int64, json gjson.Result) *item {
	it := newItem(index, json)
	it.withheld = s.Hidden() && s.Source.Signed && isReasoning(it.json)
	s.items = append(s.items, it)
	s.holding = s.holding || it.class.IsCall() || s.HoldsText && isMessageItem(json)
	return it
}

func (s *splicer) itemAt(index int64) *item {
	for _, it := range slices.Backward(s.items) {
		if it.index == index {
			return it
		}
	}
	return nil
}

// showWaiting gives the client the items so far, none of which is a call.
func (s *splicer) showWaiting() {
	for _, it := range s.items {
		if it.waits() {
			s.out.show(it)
		}
	}
}

func (s *splicer) HasOutput() bool {
	return slices.ContainsFunc(s.items, func(it *item) bool { return it.position >= 0 })
}

func (s *splicer) End() (*rewrite.Round, error) {
	response := gjson.Get(s.terminal.Data, "response")
	if !response.IsObject() {
		return nil, rewrite.EndedEarly()
	}
	s.completeItems(rawjson.Elements(response.Get("output")))
	parts := make([]gjson.Result, len(s.items))
	for i, it := range s.items {
		if it.class == usual.DeclaredCall {
			it.settleArguments()
		}
		if it.class.IsCall() && !it.done {
			it.backlog.Discard()
		}
		parts[i] = gjson.Parse(it.json)
	}
	round := s.request.readResponse(response.Raw, parts)
	s.turn = round.Turns[0]
	return round, nil
}

// completeItems takes from the last event's output each item that was never
// finished, or never streamed.
func (s *splicer) completeItems(output []gjson.Result) {
	output = slices.DeleteFunc(output, func(final gjson.Result) bool { return !final.IsObject() })
	for i, it := range matchItems(s.items, output) {
		if it == nil && len(s.items) < rewrite.MaxParts {
			it = s.addItem(int64(i), output[i])
		}
		if it != nil && !it.done && it.admits(output[i]) {
			it.update(output[i], true)
			it.backlog.Discard()
		}
	}
}

// release shows the items that wait, with those calls that t still has.
func (s *splicer) release(t *rewrite.Turn) {
	dropped := droppedItems(t)
	for slot, it := range s.items {
		// Signed reasoning of the first round leads whatever replaces its calls.
		drop := dropped[slot] && (!isReasoning(it.json) || !s.Source.Signed)
		if drop && it.position >= 0 {
			if id := gjson.Get(it.json, "id").Str; id != "" {
				s.Thread.Orphans = append(s.Thread.Orphans, id)
			}
		}
		if drop || !it.waits() {
			continue
		}
		if call, kept := t.CallAt(slot); kept {
			it.rewrite(call)
		}
		s.out.show(it)
	}
}

func (s *splicer) Heartbeat() string { return s.out.heartbeat() }

func (s *splicer) Finish(turns []*rewrite.Turn) string {
	t := turns[0]
	s.release(t)
	s.out.open()
	for _, call := range t.Added() {
		s.out.show(&item{json: newCallItem(call), backlog: splice.Backlog{Discarded: true}})
	}
	if t.Note != "" {
		s.out.show(&item{json: s.noteItem(t), backlog: splice.Backlog{Discarded: true}})
	}
	response := t.Round.Body
	if s.again || t.Rewritten(writeCallItem) || s.contradicts(response, t) {
		response = rawjson.Set(response, "output", s.out.shownItems())
	}
	s.NoteStored(t, s.out.openingID(), gjson.Get(response, "id").Str)
	e := s.terminal
	if t.Cut && !t.WasCut {
		e = newEvent("response.incomplete", "")
	}
	s.out.end(e, s.lastResponse(response, t))
	return s.out.take()
}

// contradicts reports whether response has other calls than were streamed. Some
// upstreams repeat none.
func (s *splicer) contradicts(response string, t *rewrite.Turn) bool {
	repeated := s.request.ReadBody(response).Turns
	return len(repeated) == 1 && len(repeated[0].Calls) > 0 && !slices.EqualFunc(repeated[0].Calls, t.Calls, func(a, b rewrite.Call) bool {
		return a.Name == b.Name && a.Namespace == b.Namespace && a.Arguments == b.Arguments
	})
}

// Fail passes on the upstream's own events where there are any. Otherwise it
// says so in each way that some client needs: Python reads the nested error,
// the specification has it flat, and Codex waits for response.failed.
func (s *splicer) Fail(e *rewrite.Error) string {
	s.out.open()
	detail := `"code":` + rawjson.Quote(e.Code) + `,"message":` + rawjson.Quote(e.Message)
	switch {
	case e.Event.Name == "error":
		s.out.write(e.Event)
	case e.Event.Raw != "" || e.Sequel.Raw == "":
		s.out.write(newEvent("error", `,`+detail+`,"param":null,"error":`+usual.OpenAIError(e)))
	}
	failed := e.Sequel
	if failed.Raw == "" {
		if s.WouldRetry(e) {
			detail = `"code":"invalid_prompt","message":` + rawjson.Quote(e.Code+": "+e.Message)
		}
		response := rawjson.SetString(cmp.Or(gjson.Get(s.out.first, "response").Raw, `{"object":"response"}`), "status", "failed")
		failed = newEvent("response.failed", `,"response":`+rawjson.Set(response, "error", `{`+detail+`}`))
	}
	response := gjson.Get(failed.Data, "response").Raw
	if len(s.out.output) > 0 || rawjson.HasElements(gjson.Get(response, "output")) || failed.Raw == "" {
		response = rawjson.Set(response, "output", s.out.shownItems())
	}
	s.out.end(failed, response)
	return s.out.take()
}

// IsSequel knows response.failed, from which alone Codex learns what went wrong:
// https://github.com/maximhq/bifrost/issues/4413.
func (*splicer) IsSequel(e rewrite.Event) bool {
	return rawjson.IsObject(e.Data) && gjson.Get(e.Data, "type").Str == "response.failed" && gjson.Get(e.Data, "response").IsObject()
}

// WouldRetry knows Codex, which retries a 422, and any response.failed whose code it does
// not know. It stops at the code invalid_prompt, and shows the message:
// https://github.com/openai/codex/blob/main/codex-rs/codex-api/src/sse/responses_error.rs.
func (s *splicer) WouldRetry(e *rewrite.Error) bool {
	return e.IsFinal() && strings.Contains(strings.ToLower(s.Options.UserAgent), "codex")
}
