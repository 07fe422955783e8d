package messages

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/bedrock"
	"toolsift/rewrite/internal/blocks"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// splicer joins Messages streams into one that has one start and one end.
//
// In a thread, message_start waits for something that the client can show. A
// round that holds only calls can then be replaced under the id of the next.
type splicer struct {
	*rewrite.Draft
	request  *codec
	blocks   *blocks.Stream
	opening  string // the message_start frame, while it waits
	opened   bool   // the client has a message_start
	openedID string // the id in it

	roundState
}

// roundState is the state of the round being read.
type roundState struct {
	started       bool
	id            string
	usage         string
	delta, stop   rewrite.Event
	lostReasoning bool
}

func (r *codec) NewSplicer(d *rewrite.Draft) rewrite.Splicer {
	return &splicer{Draft: d, request: r, blocks: format.NewStream(r.Framing, d), roundState: roundState{usage: "{}"}}
}

func (s *splicer) Begin() string {
	frames := s.afterOpening(s.blocks.Begin())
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
	for i, content := range message.Get("content").Array() {
		if err := s.blocks.Hold(int64(i), content); err != nil {
			return err
		}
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
		if err := s.blocks.Start(index, data.Get("content_block")); err != nil {
			return "", err
		}
	}
	stops := kind == "content_block_stop"
	frames, err = s.blocks.Read(e, index, data.Get("delta"), stops)
	// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/types/beta/beta_raw_content_block_stop_event.py
	if stops && data.Get("incomplete").Bool() {
		s.blocks.Forget(index)
	}
	return frames, err
}

func (s *splicer) HasOutput() bool { return s.blocks.HasOutput() }

func (s *splicer) End() (*rewrite.Round, error) {
	stop := gjson.Get(s.delta.Data, "delta.stop_reason").Str
	if !s.started || stop == "" {
		return nil, rewrite.EndedEarly()
	}
	// The delta is the part of the reply object that says how it ended.
	round := newRound(gjson.Get(s.delta.Data, "delta").Raw, s.usage)
	round.LostReasoning = round.LostReasoning || s.lostReasoning
	round.Add(s.blocks.End(func(content gjson.Result) *rewrite.Turn { return s.request.newTurn(content, stop) }))
	return round, nil
}

// Heartbeat is a ping, without which Claude Code gives up:
// https://github.com/bitrouter/bitrouter/issues/422.
func (s *splicer) Heartbeat() string {
	return s.open() + s.request.Framing.Frame("ping", `{"type":"ping"}`)
}

func (s *splicer) Finish(turns []*rewrite.Turn) string {
	t := turns[0]
	frames := s.open() + s.blocks.Finish(t)
	s.NoteStored(t, s.openedID, s.id)
	frames += s.delta.With(usual.WithUsage(s.Draft, blocks.WithStopReason(s.delta.Data, "delta.stop_reason", t)))
	return frames + cmp.Or(s.stop.Raw, s.request.Framing.Frame("message_stop", `{"type":"message_stop"}`))
}

func (s *splicer) Fail(e *rewrite.Error) string {
	frames := s.open()
	if s.opened && s.WouldRetry(e) {
		frames += s.blocks.Say("The model did not manage a valid tool call.")
	}
	switch {
	case s.request.isInvoked():
		return frames + bedrock.ErrorFrame(s.request.Framing, e)
	case e.Event.Name == "error":
		return frames + e.Event.Raw
	}
	return frames + s.request.Framing.Frame("error", errorBody(e))
}

// WouldRetry knows Claude Code 2.1, which retries an error event unless a content block came before it.
func (s *splicer) WouldRetry(e *rewrite.Error) bool {
	return e.IsFinal() && strings.HasPrefix(strings.ToLower(s.Options.UserAgent), "claude-cli/")
}
