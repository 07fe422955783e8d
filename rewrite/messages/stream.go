package messages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// splicer joins Messages streams. SDKs need the result to have one
// start and one end, and blocks that are numbered from zero and never
// interleave. So whatever follows a held call waits behind it.
//
// In a thread, message_start waits for something that the client can show. A
// round that holds only calls can then be replaced under the id of the next.
type splicer struct {
	*reply
	opening  string // the message_start frame, while it waits
	opened   bool   // the client has a message_start
	openedID string // the id in it
	shown    int    // blocks that the client has

	roundState
}

// roundState is the state of the round being read.
type roundState struct {
	started       bool
	id            string
	blocks        []*block
	holding       bool
	turn          *rewrite.Turn // nil until the round is complete
	usage         string
	delta, stop   rewrite.Event
	lostReasoning bool
}

func (r *codec) NewSplicer(d *rewrite.Draft) rewrite.Splicer {
	return &splicer{reply: &reply{d, r}, roundState: roundState{usage: "{}"}}
}

func (s *splicer) Begin() string {
	frames, afterCall := "", false
	for _, b := range s.blocks {
		if b.position >= 0 && !b.closed { // an error broke it off
			frames += s.blockFrame("content_block_stop", b.position, "")
		}
		// Thinking that follows a call is signed over it, and the client does not get the call.
		afterCall = afterCall || b.class.IsCall()
		b.withheld = b.withheld || afterCall && s.Source.Signed && isThinking(b.start)
	}
	frames = s.afterOpening(frames + s.release(&rewrite.Turn{Unsaid: s.turn == nil || s.turn.Unsaid}))
	s.opening, s.roundState = "", roundState{usage: "{}"}
	return frames
}

// open returns message_start, if that still waits.
func (s *splicer) open() string {
	opening := s.opening
	if opening != "" {
		s.opening, s.opened, s.openedID = "", true, s.id
	}
	return opening
}

// afterOpening puts message_start before frames, if there are any.
func (s *splicer) afterOpening(frames string) string {
	if frames == "" {
		return ""
	}
	return s.open() + frames
}

func (s *splicer) Read(e rewrite.Event) (string, bool, error) {
	kind, data, err := usual.ParseEvent(e)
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
		s.lostReasoning = s.lostReasoning || usual.ReportsLostReasoning(data)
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
	return s.afterOpening(e.Raw), false, nil
}

func (s *splicer) readStart(e rewrite.Event, message gjson.Result) (string, error) {
	s.addUsage(message.Get("usage"))
	s.lostReasoning = usual.ReportsLostReasoning(message)
	if s.started {
		return "", nil
	}
	s.started, s.id = true, message.Get("id").Str
	opening := e.Raw
	if rawjson.HasElements(message.Get("content")) {
		if err := s.readEarlyContent(message); err != nil {
			return "", err
		}
		opening = e.With(rawjson.Set(e.Data, "message.content", "[]"))
	}
	if !s.opened {
		s.opening = opening
	}
	if s.request.Stored {
		return "", nil
	}
	return s.open(), nil
}

// readEarlyContent holds the blocks of a message_start that already has some,
// as it does when a programmatic tool call resumes.
func (s *splicer) readEarlyContent(message gjson.Result) error {
	s.holding = true
	for i, content := range message.Get("content").Array() {
		if err := s.startBlock(int64(i), content); err != nil {
			return err
		}
		b := s.blocks[len(s.blocks)-1]
		b.closed = true
		b.backlog.Discard()
	}
	if stop := message.Get("stop_reason"); stop.Str != "" {
		data := `{"type":"message_delta","delta":{"stop_reason":` + stop.Raw + `,"stop_sequence":null},"usage":` + s.usage + `}`
		s.delta = rewrite.NewEvent(s.request.Framing, "message_delta", data)
	}
	return nil
}

// addUsage overlays usage, whose counts are cumulative.
func (s *splicer) addUsage(usage gjson.Result) {
	for key, value := range usage.ForEach {
		if value.Type != gjson.Null && usage.IsObject() {
			s.usage = rawjson.Set(s.usage, gjson.Escape(key.Str), value.Raw)
		}
	}
}

func (s *splicer) readBlock(e rewrite.Event, kind string, data gjson.Result) (frames string, err error) {
	index := data.Get("index").Int()
	if kind == "content_block_start" {
		if err := s.startBlock(index, data.Get("content_block")); err != nil {
			return "", err
		}
	}
	b := s.blockAt(index)
	if b == nil {
		return "", rewrite.BrokenReply("the upstream continued a content block that it had not started")
	}
	delta := data.Get("delta")
	if b.waits() {
		b.backlog.Add(e)
		freed := b.addDelta(delta)
		err = s.Budget.Hold(payloadBytes(delta) - freed)
	} else if s.Budget.MayKeep(payloadBytes(delta)) {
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

func (s *splicer) blockAt(index int64) *block {
	for _, b := range slices.Backward(s.blocks) {
		if b.index == index {
			return b
		}
	}
	return nil
}

func (s *splicer) startBlock(index int64, content gjson.Result) error {
	if !content.IsObject() {
		return rewrite.BrokenReply("the upstream sent a content block that is not a JSON object")
	}
	if len(s.blocks) == rewrite.MaxParts {
		return rewrite.TooManyParts()
	}
	b := &block{index: index, start: content.Raw, class: classifyBlock(content), position: -1}
	b.withheld = s.Hidden() && s.Source.Signed && isThinking(b.start)
	s.blocks = append(s.blocks, b)
	s.holding = s.holding || b.class.IsCall() || s.HoldsText && usual.IsTextPart(content)
	if s.holding && !b.withheld {
		return s.Budget.Hold(len(b.start))
	}
	if !b.withheld {
		b.position = s.nextPosition()
	}
	if !s.Budget.MayKeep(len(b.start)) {
		b.start = usual.TextPart("") // which a hidden round leaves out
	}
	return nil
}

func (s *splicer) nextPosition() int {
	s.shown++
	return s.shown - 1
}

// forget takes an incomplete block out of the message. The next block then has its index:
// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/types/beta/beta_raw_content_block_stop_event.py.
func (s *splicer) forget(b *block) {
	if b.position >= 0 && b.position == s.shown-1 {
		s.shown--
	}
	s.blocks = slices.DeleteFunc(s.blocks, func(other *block) bool { return other == b })
	s.holding = slices.ContainsFunc(s.blocks, (*block).waits)
}

func (s *splicer) HasOutput() bool {
	return slices.ContainsFunc(s.blocks, func(b *block) bool { return !b.withheld && !b.class.IsCall() })
}

func (s *splicer) End() (*rewrite.Round, error) {
	stop := gjson.Get(s.delta.Data, "delta.stop_reason").Str
	if !s.started || stop == "" {
		return nil, rewrite.EndedEarly()
	}
	content := make([]string, len(s.blocks))
	for i, b := range s.blocks {
		content[i] = b.whole()
	}
	turn := s.request.newTurn(gjson.Parse(rawjson.Array(content)), stop)
	for i, call := range turn.Calls {
		if input := s.blocks[call.Slot].input.Value(); input != "" && !call.Unknown {
			turn.Calls[i].Arguments = input
		}
	}
	// The delta is the part of the reply object that says how it ended.
	round := newRound(gjson.Get(s.delta.Data, "delta").Raw, s.usage)
	round.LostReasoning = round.LostReasoning || s.lostReasoning
	round.Add(turn)
	s.turn = turn
	return round, nil
}

// release returns the held blocks, with those calls that t still has.
func (s *splicer) release(t *rewrite.Turn) string {
	var frames strings.Builder
	for slot, b := range s.blocks {
		call, kept := t.CallAt(slot)
		switch {
		case !b.waits() || b.class.IsCall() && !kept || unsays(t, b.start):
		case b.closed && !b.backlog.Discarded && (!kept || b.joinsTo(call)):
			b.position = s.nextPosition()
			for _, e := range b.backlog.Events {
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
	for _, call := range t.Added() {
		frames.WriteString(s.newCallBlock(newToolUse(call), call.Arguments))
	}
	return frames.String()
}

func (s *splicer) blockFrame(kind string, index int, fields string) string {
	return blockEvent(s.request.Framing, kind, index, fields).Raw
}

// newBlock returns the frames of the client's next block.
func (s *splicer) newBlock(start, delta string) string {
	position := s.nextPosition()
	frames := s.blockFrame("content_block_start", position, `,"content_block":`+start)
	if delta != "" {
		frames += s.blockFrame("content_block_delta", position, `,"delta":`+delta)
	}
	return frames + s.blockFrame("content_block_stop", position, "")
}

func (s *splicer) newCallBlock(block, input string) string {
	return s.newBlock(rawjson.Set(block, "input", "{}"), `{"type":"input_json_delta","partial_json":`+rawjson.Quote(input)+`}`)
}

func (s *splicer) newTextBlock(text string) string {
	return s.newBlock(usual.TextPart(""), `{"type":"text_delta","text":`+rawjson.Quote(text)+`}`)
}

// Heartbeat is a ping, without which Claude Code gives up:
// https://github.com/bitrouter/bitrouter/issues/422.
func (s *splicer) Heartbeat() string {
	return s.open() + s.request.Framing.Frame("ping", `{"type":"ping"}`)
}

func (s *splicer) Finish(turns []*rewrite.Turn) string {
	t := turns[0]
	frames := s.open() + s.release(t)
	if t.Note != "" {
		frames += s.newTextBlock(s.Note(t))
	}
	s.NoteStored(t, s.openedID, s.id)
	frames += s.delta.With(usual.WithUsage(s.Draft, withStopReason(s.delta.Data, "delta.stop_reason", t)))
	return frames + cmp.Or(s.stop.Raw, s.request.Framing.Frame("message_stop", `{"type":"message_stop"}`))
}

func (s *splicer) Fail(e *rewrite.Error) string {
	frames := s.open()
	if s.opened && s.WouldRetry(e) {
		frames += s.newTextBlock("The model did not manage a valid tool call.")
	}
	if e.Event.Name == "error" {
		return frames + e.Event.Raw
	}
	return frames + s.request.Framing.Frame("error", errorBody(e))
}

// WouldRetry knows Claude Code 2.1, which retries an error event unless a content block came before it.
func (s *splicer) WouldRetry(e *rewrite.Error) bool {
	return e.IsFinal() && strings.HasPrefix(strings.ToLower(s.Options.UserAgent), "claude-cli/")
}
