package converse

import (
	"cmp"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/bedrock"
	"toolsift/rewrite/internal/blocks"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// splicer joins the streams of ConverseStream into one that has one start and one end.
type splicer struct {
	*blocks.Stream
	draft   *rewrite.Draft
	framing rewrite.Framing
	opened  bool // The client has a messageStart.

	// The rest is the state of the round being read.
	open           map[int64]string // the kind of each block that has not stopped, by its index
	stop, metadata rewrite.Event
}

func (r *codec) NewSplicer(d *rewrite.Draft) rewrite.Splicer {
	return &splicer{Stream: format.NewStream(r.Framing, d), draft: d, framing: r.Framing, open: map[int64]string{}}
}

func (s *splicer) Begin() string {
	clear(s.open)
	s.stop, s.metadata = rewrite.Event{}, rewrite.Event{}
	return s.Stream.Begin()
}

func (s *splicer) Read(e rewrite.Event) (frames string, last bool, err error) {
	_, data, err := usual.ParseEvent(e)
	if err != nil {
		return "", false, err
	}
	switch e.Name {
	case "messageStart":
		if !s.opened {
			frames, s.opened = e.Raw, true
		}
	case "contentBlockStart", "contentBlockDelta", "contentBlockStop":
		frames, err = s.readBlock(e, data)
	case "messageStop":
		s.stop = e
	case "metadata":
		s.metadata = e
	default:
		frames = e.Raw
	}
	return frames, s.stop.Raw != "" && s.metadata.Raw != "", err
}

// readBlock also starts the blocks that have no start event. A delta never
// continues a block of another kind, so no piece of a call passes as text.
func (s *splicer) readBlock(e rewrite.Event, data gjson.Result) (string, error) {
	index, delta, start := data.Get(indexKey).Int(), data.Get("delta"), data.Get("start")
	kind, _ := member(delta)
	if start.IsObject() {
		kind, _ = member(start)
	}
	if kind == "" || kind == "citation" {
		kind = cmp.Or(s.open[index], "text")
	}
	if start.IsObject() || kind != s.open[index] {
		if err := s.Start(index, gjson.Parse(opening(kind, start))); err != nil {
			return "", err
		}
		s.open[index] = kind
	}
	stops := e.Name == "contentBlockStop"
	if stops {
		delete(s.open, index)
	}
	return s.Stream.Read(e, index, delta, stops)
}

// opening returns a block before its first delta, given what its start event has, if it has one.
func opening(kind string, start gjson.Result) string {
	switch kind {
	case "text":
		return textBlock("")
	case "toolUse":
		return rawjson.Set(cmp.Or(start.Raw, "{}"), "toolUse.input", "{}") // A call without arguments has no delta.
	}
	return cmp.Or(start.Raw, `{`+rawjson.Quote(kind)+`:{}}`)
}

func (s *splicer) End() (*rewrite.Round, error) {
	stop := gjson.Get(s.stop.Data, stopPath).Str
	if stop == "" {
		return nil, rewrite.EndedEarly()
	}
	round := usual.NewRound(s.stop.Data, gjson.Get(s.metadata.Data, "usage").Raw)
	round.Add(s.Stream.End(func(content gjson.Result) *rewrite.Turn { return newTurn(content, stop) }))
	return round, nil
}

// Heartbeat keeps a client from giving up while a long call is held. boto3 waits 60 seconds.
func (s *splicer) Heartbeat() string { return s.framing.KeepAlive() }

func (s *splicer) Finish(turns []*rewrite.Turn) string {
	t := turns[0]
	return s.Stream.Finish(t) + s.stop.With(blocks.WithStopReason(s.stop.Data, stopPath, t)) + s.metadata.With(usual.WithUsage(s.draft, s.metadata.Data))
}

func (s *splicer) Fail(e *rewrite.Error) string { return bedrock.ErrorFrame(s.framing, e) }
