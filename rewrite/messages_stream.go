package rewrite

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// messagesSplicer joins Messages streams. SDKs need the result to have one
// start and one end, and blocks that are numbered from zero and never
// interleave. So whatever follows a held call waits behind it.
type messagesSplicer struct {
	*Reply
	started bool
	shown   int // blocks that the client has

	// Of the round being read:
	blocks        []*block
	holding       bool
	usage         string
	delta, stop   event
	lostReasoning bool
}

// block is a content block whose deltas are still arriving.
type block struct {
	index    int64  // the upstream's
	start    string // its JSON in content_block_start
	position int    // the client's index; -1 until it has one
	withheld bool   // the client never gets it
	call     bool
	closed   bool
	backlog  backlog

	text, signature, input strings.Builder
	citations              []string
}

func (messages) newSplicer(r *Reply) splicer { return &messagesSplicer{Reply: r, usage: "{}"} }

func (s *messagesSplicer) begin() string {
	var frames strings.Builder
	for _, b := range s.blocks {
		if b.position >= 0 && !b.closed { // an error broke it off
			frames.WriteString(blockFrame("content_block_stop", b.position, ""))
		}
	}
	frames.WriteString(s.release(&Turn{}))
	s.blocks, s.holding, s.usage, s.delta, s.stop = nil, false, "{}", event{}, event{}
	return frames.String()
}

func (s *messagesSplicer) read(e event) (string, bool, error) {
	kind, data, err := e.parse()
	if err != nil {
		return "", false, err
	}
	switch kind {
	case "message_start":
		s.addUsage(data.Get("message.usage"))
		s.lostReasoning = reportsLostReasoning(data.Get("message"))
		if s.started {
			return "", false, nil
		}
		s.started = true
		if hasElements(data.Get("message.content")) {
			return s.opening(e)
		}
	case "content_block_start", "content_block_delta", "content_block_stop":
		frames, err := s.readBlock(e, kind, data)
		return frames, false, err
	case "message_delta":
		s.addUsage(data.Get("usage"))
		s.lostReasoning = s.lostReasoning || reportsLostReasoning(data)
		s.delta = e
		return "", false, nil
	case "message_stop":
		s.stop = e
		return "", true, nil
	}
	return e.raw, false, nil
}

// opening handles a message_start that already has content, as when a
// programmatic tool call resumes: its blocks are taken like any others.
func (s *messagesSplicer) opening(e event) (string, bool, error) {
	message := gjson.Get(e.data, "message")
	s.holding = true
	for i, content := range message.Get("content").Array() {
		if err := s.startBlock(int64(i), content); err != nil {
			return "", false, err
		}
		b := s.blocks[len(s.blocks)-1]
		b.closed = true
		b.backlog.spoil()
	}
	if stop := message.Get("stop_reason"); stop.Str != "" {
		data := `{"type":"message_delta","delta":{"stop_reason":` + stop.Raw + `,"stop_sequence":null},"usage":` + s.usage + `}`
		s.delta = event{"message_delta", data, frame("message_delta", data)}
	}
	return e.with(set(e.data, "message.content", "[]")), false, s.hold(len(e.data))
}

// addUsage overlays usage, whose counts are cumulative.
func (s *messagesSplicer) addUsage(usage gjson.Result) {
	for key, value := range usage.ForEach {
		if value.Type != gjson.Null && usage.IsObject() {
			s.usage = set(s.usage, gjson.Escape(key.Str), value.Raw)
		}
	}
}

func (s *messagesSplicer) readBlock(e event, kind string, data gjson.Result) (string, error) {
	index := data.Get("index").Int()
	if kind == "content_block_start" {
		if err := s.startBlock(index, data.Get("content_block")); err != nil {
			return "", err
		}
	}
	var b *block
	for _, candidate := range slices.Backward(s.blocks) {
		if candidate.index == index {
			b = candidate
			break
		}
	}
	if b == nil {
		return "", brokenReply("the upstream continued a content block that it had not started")
	}
	b.closed = b.closed || kind == "content_block_stop"
	added := s.addDelta(b, data.Get("delta"))
	switch {
	case b.withheld:
		return "", nil
	case b.position >= 0:
		return b.frame(e), nil
	}
	b.backlog.add(e)
	return "", s.hold(added + len(data.Get("content_block").Raw))
}

func (s *messagesSplicer) startBlock(index int64, content gjson.Result) error {
	if !content.IsObject() || len(s.blocks) == mostParts {
		return brokenReply("the upstream sent a malformed content block, or more than %d", mostParts)
	}
	b := &block{index: index, start: content.Raw, position: -1}
	b.withheld = s.hidden() && s.source.Signed && isThinking(b.start)
	b.call = isCallBlock(content)
	s.holding = s.holding || b.call
	if !s.holding && !b.withheld {
		b.position, s.shown = s.shown, s.shown+1
	}
	s.blocks = append(s.blocks, b)
	return nil
}

// addDelta returns the number of bytes that the delta adds to b.
func (s *messagesSplicer) addDelta(b *block, delta gjson.Result) (added int) {
	for key, value := range delta.ForEach {
		switch key.Str {
		case "text", "thinking":
			s.remember(&b.text, value.Str)
		case "signature":
			s.remember(&b.signature, value.Str)
		case "partial_json":
			s.remember(&b.input, value.Str)
		case "citation":
			b.citations = append(b.citations, value.Raw)
		}
		if key.Str != "type" {
			added += len(value.Raw)
		}
	}
	return added
}

// frame returns one of b's events under the client's index.
func (b *block) frame(e event) string {
	if b.index == int64(b.position) {
		return e.raw
	}
	return e.with(setInt(e.data, "index", b.position))
}

// whole returns b as if it had not been streamed.
func (b *block) whole() string {
	content := b.start
	if kind := gjson.Get(content, "type").Str; b.text.Len() > 0 {
		content = setString(content, gjson.Escape(kind), gjson.Get(content, gjson.Escape(kind)).Str+b.text.String())
	}
	if b.signature.Len() > 0 {
		content = setString(content, "signature", b.signature.String())
	}
	if b.citations != nil {
		content = set(content, "citations", array(b.citations))
	}
	if isObject(b.input.String()) && classifyBlock(gjson.Parse(b.start)) != unknownPart {
		content = set(content, "input", b.input.String())
	}
	return content
}

func (s *messagesSplicer) end() (*Round, error) {
	stop := gjson.Get(s.delta.data, "delta.stop_reason").Str
	if !s.started || stop == "" {
		return nil, brokenReply("the upstream's stream ended before its reply did")
	}
	content := make([]string, len(s.blocks))
	for i, b := range s.blocks {
		content[i] = b.whole()
	}
	turn := messagesTurn(gjson.Parse(array(content)), stop)
	for i, call := range turn.Calls {
		if input := s.blocks[call.slot].input.String(); input != "" && !call.Unknown {
			turn.Calls[i].Arguments = input
		}
	}
	round := &Round{usage: s.usage, lostReasoning: s.lostReasoning}
	round.add(turn)
	return round, nil
}

// release returns the held blocks, with those calls that t still has.
func (s *messagesSplicer) release(t *Turn) string {
	var frames strings.Builder
	for slot, b := range s.blocks {
		call, kept := t.callAt(slot)
		if b.position >= 0 || b.withheld || b.call && !kept {
			continue
		}
		asked, _ := findSlot(t.asked, slot)
		mended := kept && !call.Unknown && (call != asked || call.ID != gjson.Get(b.start, "id").Str)
		switch {
		case !mended && b.closed && !b.backlog.spoilt:
			b.position, s.shown = s.shown, s.shown+1
			for _, e := range b.backlog.events {
				frames.WriteString(b.frame(e))
			}
		case kept && !call.Unknown:
			start := set(writeToolUse(call), "input", "{}")
			frames.WriteString(s.newBlock(start, `{"type":"input_json_delta","partial_json":`+quote(call.Arguments)+`}`))
		default:
			frames.WriteString(s.newBlock(b.whole(), ""))
		}
	}
	return frames.String()
}

// newBlock returns the frames of the client's next block.
func (s *messagesSplicer) newBlock(start, delta string) string {
	frames := blockFrame("content_block_start", s.shown, `,"content_block":`+start)
	if delta != "" {
		frames += blockFrame("content_block_delta", s.shown, `,"delta":`+delta)
	}
	frames += blockFrame("content_block_stop", s.shown, "")
	s.shown++
	return frames
}

func blockFrame(kind string, index int, fields string) string {
	return frame(kind, `{"type":"`+kind+`","index":`+strconv.Itoa(index)+fields+`}`)
}

func (s *messagesSplicer) heartbeat() string { return frame("ping", `{"type":"ping"}`) }

func (s *messagesSplicer) finish(turns []*Turn) string {
	t := turns[0]
	frames := s.release(t)
	if t.Note != "" {
		frames += s.newBlock(textPart(""), `{"type":"text_delta","text":`+quote(s.note(t))+`}`)
	}
	frames += s.delta.with(s.withUsage(withStopReason(s.delta.data, "delta.stop_reason", t)))
	return frames + cmp.Or(s.stop.raw, frame("message_stop", `{"type":"message_stop"}`))
}

func (s *messagesSplicer) fail(e *Error) string { return frame("error", messages{}.errorBody(e)) }
