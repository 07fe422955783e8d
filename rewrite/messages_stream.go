package rewrite

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// messagesSplicer joins Messages streams. SDKs need the result to have one
// start and one end, and blocks that are numbered from zero and never
// interleave. So whatever follows a held call waits behind it.
//
// In a thread, message_start waits for something that the client can show. A
// round that holds only calls can then be replaced under the id of the next.
type messagesSplicer struct {
	*Reply
	opening  string // the message_start frame, while it waits
	opened   bool   // the client has a message_start
	openedID string // the id in it
	shown    int    // blocks that the client has

	messagesRound
}

// messagesRound is the state of the round being read.
type messagesRound struct {
	started       bool
	id            string
	blocks        []*block
	holding       bool
	turn          *Turn // nil until the round is complete
	usage         string
	delta, stop   event
	lostReasoning bool
}

func (messages) newSplicer(r *Reply) splicer {
	return &messagesSplicer{Reply: r, messagesRound: messagesRound{usage: "{}"}}
}

func (s *messagesSplicer) begin() string {
	frames, afterCall := "", false
	for _, b := range s.blocks {
		if b.position >= 0 && !b.closed { // an error broke it off
			frames += blockFrame("content_block_stop", b.position, "")
		}
		// Thinking that follows a call is signed over it, and the client does not get the call.
		afterCall = afterCall || b.class.isCall()
		b.withheld = b.withheld || afterCall && s.source.Signed && isThinking(b.start)
	}
	frames = s.afterOpening(frames + s.release(&Turn{unsaid: s.turn == nil || s.turn.unsaid}))
	s.opening, s.messagesRound = "", messagesRound{usage: "{}"}
	return frames
}

// open returns message_start, if that still waits.
func (s *messagesSplicer) open() string {
	opening := s.opening
	if opening != "" {
		s.opening, s.opened, s.openedID = "", true, s.id
	}
	return opening
}

// afterOpening puts message_start before frames, if there are any.
func (s *messagesSplicer) afterOpening(frames string) string {
	if frames == "" {
		return ""
	}
	return s.open() + frames
}

func (s *messagesSplicer) read(e event) (string, bool, error) {
	kind, data, err := e.parse()
	if err != nil {
		return "", false, err
	}
	switch kind {
	case "message_start":
		frames, err := s.readStart(e, data.Get("message"))
		return frames, false, err
	case "content_block_start", "content_block_delta", "content_block_stop":
		frames, err := s.readBlock(e, kind, data)
		return s.afterOpening(frames), false, err
	case "message_delta":
		s.addUsage(data.Get("usage"))
		s.lostReasoning = s.lostReasoning || reportsLostReasoning(data)
		s.delta = e
		return "", false, nil
	case "message_stop":
		s.stop = e
		return "", true, nil
	case "ping":
		if s.opening != "" {
			return "", false, nil
		}
	}
	return s.afterOpening(e.raw), false, nil
}

func (s *messagesSplicer) readStart(e event, message gjson.Result) (string, error) {
	s.addUsage(message.Get("usage"))
	s.lostReasoning = reportsLostReasoning(message)
	if s.started {
		return "", nil
	}
	s.started, s.id = true, message.Get("id").Str
	opening := e.raw
	if hasElements(message.Get("content")) {
		if err := s.readEarlyContent(message); err != nil {
			return "", err
		}
		opening = e.with(set(e.data, "message.content", "[]"))
	}
	if !s.opened {
		s.opening = opening
	}
	if s.request.stored() {
		return "", nil
	}
	return s.open(), nil
}

// readEarlyContent holds the blocks of a message_start that already has some,
// as it does when a programmatic tool call resumes.
func (s *messagesSplicer) readEarlyContent(message gjson.Result) error {
	s.holding = true
	for i, content := range message.Get("content").Array() {
		if err := s.startBlock(int64(i), content); err != nil {
			return err
		}
		b := s.blocks[len(s.blocks)-1]
		b.closed = true
		b.backlog.discard()
	}
	if stop := message.Get("stop_reason"); stop.Str != "" {
		data := `{"type":"message_delta","delta":{"stop_reason":` + stop.Raw + `,"stop_sequence":null},"usage":` + s.usage + `}`
		s.delta = event{"message_delta", data, frame("message_delta", data)}
	}
	return nil
}

// addUsage overlays usage, whose counts are cumulative.
func (s *messagesSplicer) addUsage(usage gjson.Result) {
	for key, value := range usage.ForEach {
		if value.Type != gjson.Null && usage.IsObject() {
			s.usage = set(s.usage, gjson.Escape(key.Str), value.Raw)
		}
	}
}

func (s *messagesSplicer) readBlock(e event, kind string, data gjson.Result) (frames string, err error) {
	index := data.Get("index").Int()
	if kind == "content_block_start" {
		if err := s.startBlock(index, data.Get("content_block")); err != nil {
			return "", err
		}
	}
	b := s.blockAt(index)
	if b == nil {
		return "", brokenReply("the upstream continued a content block that it had not started")
	}
	delta := data.Get("delta")
	if b.waits() {
		b.backlog.add(e)
		freed := b.addDelta(delta)
		err = s.budget.hold(payloadBytes(delta) - freed)
	} else if s.budget.mayKeep(payloadBytes(delta)) {
		b.addDelta(delta)
	}
	if b.position >= 0 {
		frames = b.frame(e)
	}
	if kind == "content_block_stop" {
		b.closed = true
		if data.Get("incomplete").Bool() {
			s.forget(b)
		}
	}
	return frames, err
}

func (s *messagesSplicer) blockAt(index int64) *block {
	for _, b := range slices.Backward(s.blocks) {
		if b.index == index {
			return b
		}
	}
	return nil
}

func (s *messagesSplicer) startBlock(index int64, content gjson.Result) error {
	if !content.IsObject() {
		return brokenReply("the upstream sent a content block that is not a JSON object")
	}
	if len(s.blocks) == maxParts {
		return tooManyParts()
	}
	b := &block{index: index, start: content.Raw, class: classifyBlock(content), position: -1}
	b.withheld = s.hidden() && s.source.Signed && isThinking(b.start)
	s.blocks = append(s.blocks, b)
	s.holding = s.holding || b.class.isCall() || s.holdsText && isTextPart(content)
	if s.holding && !b.withheld {
		return s.budget.hold(len(b.start))
	}
	if !b.withheld {
		b.position = s.nextPosition()
	}
	if !s.budget.mayKeep(len(b.start)) {
		b.start = textPart("") // which a hidden round leaves out
	}
	return nil
}

func (s *messagesSplicer) nextPosition() int {
	s.shown++
	return s.shown - 1
}

// forget takes an incomplete block out of the message. The next block then has its index:
// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/types/beta/beta_raw_content_block_stop_event.py.
func (s *messagesSplicer) forget(b *block) {
	if b.position >= 0 && b.position == s.shown-1 {
		s.shown--
	}
	s.blocks = slices.DeleteFunc(s.blocks, func(other *block) bool { return other == b })
	s.holding = slices.ContainsFunc(s.blocks, (*block).waits)
}

func (s *messagesSplicer) hasOutput() bool {
	return slices.ContainsFunc(s.blocks, func(b *block) bool { return !b.withheld && !b.class.isCall() })
}

func (s *messagesSplicer) end() (*Round, error) {
	stop := gjson.Get(s.delta.data, "delta.stop_reason").Str
	if !s.started || stop == "" {
		return nil, endedEarly()
	}
	content := make([]string, len(s.blocks))
	for i, b := range s.blocks {
		content[i] = b.whole()
	}
	turn := s.request.messagesTurn(gjson.Parse(array(content)), stop)
	for i, call := range turn.Calls {
		if input := s.blocks[call.slot].input.value(); input != "" && !call.Unknown {
			turn.Calls[i].Arguments = input
		}
	}
	// The delta is the part of the reply object that says how it ended.
	round := &Round{body: gjson.Get(s.delta.data, "delta").Raw, usage: s.usage, lostReasoning: s.lostReasoning}
	round.container = gjson.Get(s.delta.data, "delta.container.id").Str
	round.add(turn)
	s.turn = turn
	return round, nil
}

// release returns the held blocks, with those calls that t still has.
func (s *messagesSplicer) release(t *Turn) string {
	var frames strings.Builder
	for slot, b := range s.blocks {
		call, kept := t.callAt(slot)
		switch {
		case !b.waits() || b.class.isCall() && !kept || t.unsays(b.start):
		case b.closed && !b.backlog.discarded && (!kept || b.joinsTo(call)):
			b.position = s.nextPosition()
			for _, e := range b.backlog.events {
				frames.WriteString(b.frame(e))
			}
		case kept && !call.Unknown:
			frames.WriteString(s.newCallBlock(writeToolUse(call), call.Arguments))
		case b.textKey == "text" && b.citations == nil:
			frames.WriteString(s.newTextBlock(gjson.Get(b.whole(), "text").Str))
		default:
			frames.WriteString(s.newBlock(b.whole(), ""))
		}
	}
	for _, call := range t.added() {
		frames.WriteString(s.newCallBlock(newToolUse(call), call.Arguments))
	}
	return frames.String()
}

// newBlock returns the frames of the client's next block.
func (s *messagesSplicer) newBlock(start, delta string) string {
	position := s.nextPosition()
	frames := blockFrame("content_block_start", position, `,"content_block":`+start)
	if delta != "" {
		frames += blockFrame("content_block_delta", position, `,"delta":`+delta)
	}
	return frames + blockFrame("content_block_stop", position, "")
}

func (s *messagesSplicer) newCallBlock(block, input string) string {
	return s.newBlock(set(block, "input", "{}"), `{"type":"input_json_delta","partial_json":`+quote(input)+`}`)
}

func (s *messagesSplicer) newTextBlock(text string) string {
	return s.newBlock(textPart(""), `{"type":"text_delta","text":`+quote(text)+`}`)
}

// heartbeat is a ping, without which Claude Code gives up:
// https://github.com/bitrouter/bitrouter/issues/422.
func (s *messagesSplicer) heartbeat() string { return s.open() + frame("ping", `{"type":"ping"}`) }

func (s *messagesSplicer) finish(turns []*Turn) string {
	t := turns[0]
	frames := s.open() + s.release(t)
	if t.Note != "" {
		frames += s.newTextBlock(s.note(t))
	}
	s.noteStored(t, s.openedID, s.id)
	frames += s.delta.with(s.withUsage(withStopReason(s.delta.data, "delta.stop_reason", t)))
	return frames + cmp.Or(s.stop.raw, frame("message_stop", `{"type":"message_stop"}`))
}

func (s *messagesSplicer) fail(e *Error) string {
	frames := s.open()
	if s.opened && s.wouldBeRetried(e) {
		frames += s.newTextBlock("The model did not manage a valid tool call.")
	}
	if e.event.name == "error" {
		return frames + e.event.raw
	}
	return frames + frame("error", messages{}.errorBody(e))
}
