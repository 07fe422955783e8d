package gemini

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/framing"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/splice"
	"toolsift/rewrite/internal/usual"
)

// splicer joins streams in which each chunk is a whole response, and nothing marks the last.
type splicer struct {
	*reply
	// framing is nil until the first event has shown it, unless the client has asked for server-sent events.
	framing rewrite.Framing
	array   framing.ArrayWriter
	id      string // of the first round's response
	backlog splice.Backlog
	// candidates has each choice's latest, and spoke the choices of which the client has text.
	candidates map[int]*streamedCandidate
	spoke      map[int]bool
	roundState
}

// roundState is the state of the round being read.
type roundState struct {
	// seen has its choices, and says of each whether the client has text of it from this round.
	seen     map[int]bool
	holding  bool
	shown    bool // The client has some of its text or thoughts.
	blocked  bool // The upstream has refused the prompt, and sends no candidate.
	envelope string
	usage    gjson.Result
	end      string // the frame that closed an array
}

var promptFeedback = spelt("promptFeedback")

func (r *codec) NewSplicer(d *rewrite.Draft) rewrite.Splicer {
	s := &splicer{reply: &reply{d, r}, candidates: map[int]*streamedCandidate{}, spoke: map[int]bool{}, roundState: roundState{seen: map[int]bool{}}}
	if r.Framing == (eventFraming{}) {
		s.framing = r.Framing
	}
	return s
}

func (s *splicer) Begin() string {
	s.backlog.Discard()
	s.roundState = roundState{seen: map[int]bool{}, holding: true}
	return ""
}

func (s *splicer) Read(e rewrite.Event) (string, bool, error) {
	if s.framing == nil {
		s.framing = e.Framing
	}
	if e.Data == framing.ArrayEnd && s.inArray() {
		s.end = e.Raw
		return "", true, nil
	}
	_, chunk, err := usual.ParseEvent(e)
	if err != nil {
		return "", false, err
	}
	if s.id == "" {
		s.id = chunk.Get("responseId").Str
	}
	if usage := usageMetadata.of(chunk); usage.IsObject() {
		s.usage = usage
	}
	s.envelope, s.blocked = e.Data, s.blocked || promptFeedback.of(chunk).IsObject()

	candidates := rawjson.Elements(chunk.Get("candidates"))
	parts := make([][]part, len(candidates))
	for i, candidate := range candidates {
		parts[i] = readParts(candidate.Get("content"))
		// A turn that may go on in a hidden round must not finish yet.
		finish := finishReason.of(candidate)
		s.holding = s.holding || slices.ContainsFunc(parts[i], s.holds) || finish.Type != gjson.Null && (s.Options.MayContinue || s.request.failedToCall(finish))
	}
	var shown []string
	for i, candidate := range candidates {
		visible, err := s.gather(candidate, parts[i])
		if err != nil {
			return "", false, err
		}
		if visible != "" {
			shown, s.shown = append(shown, visible), true
		}
	}
	switch {
	case !s.holding:
		return s.write(e, e.Data), false, nil
	case shown == nil:
		s.backlog.Add(e)
		return "", false, nil
	}
	s.backlog.Discard()
	return s.write(e, s.chunk(shown...)), false, nil
}

// holds reports whether a part must wait for the end of its turn.
func (s *splicer) holds(p part) bool { return p.call.Exists() || s.HoldsText && p.says() }

// gather adds a chunk's candidate to its choice. It returns a candidate with the parts that the
// client should have at once, or "" if there are none.
func (s *splicer) gather(candidate gjson.Result, parts []part) (visible string, err error) {
	if !candidate.IsObject() {
		return "", rewrite.BrokenReply("the upstream sent a candidate that is not a JSON object")
	}
	index := int(candidate.Get("index").Int())
	if s.Hidden() {
		index = s.Source.Choice
	}
	if _, seen := s.seen[index]; !seen {
		if len(s.seen) == rewrite.MaxParts {
			return "", rewrite.TooManyParts()
		}
		s.seen[index], s.candidates[index] = false, &streamedCandidate{}
	}
	c := s.candidates[index]
	var shown []string
	for _, p := range parts {
		shows := !s.holds(p) && (p.text != "" || !p.isText())
		if err := c.add(&s.Budget, p, shows || !s.holding); err != nil {
			return "", err
		}
		if shows && p.says() {
			if s.spoke[index] && !s.seen[index] {
				p.raw = rawjson.SetString(p.raw, "text", "\n\n"+p.text) // It is set apart from an earlier round's text.
			}
			s.spoke[index], s.seen[index] = true, true
		}
		if shows {
			shown = append(shown, p.raw)
		}
	}
	visible = candidate.Raw
	if finishReason.of(candidate).Type != gjson.Null {
		c.finish, c.finishSent, visible = candidate.Raw, !s.holding, "{}"
	}
	if s.Hidden() && s.Source.Signed {
		shown = withoutReasoning(shown)
	}
	if shown == nil {
		return "", nil
	}
	if !s.holding {
		return candidate.Raw, nil
	}
	return withIndex(rawjson.Set(visible, "content", writeContent("model", shown...)), index), nil
}

// chunk returns the latest chunk with other candidates, and the id that the client knows.
func (s *splicer) chunk(candidates ...string) string {
	chunk := rawjson.Set(s.envelope, "candidates", rawjson.Array(candidates))
	if s.id == "" {
		return chunk
	}
	return rawjson.SetString(chunk, "responseId", s.id)
}

func (s *splicer) inArray() bool { return s.framing == framing.JSONArray{} }

// write returns the frame of data, which is e's own if that has it.
func (s *splicer) write(e rewrite.Event, data string) string {
	frame := e.Raw
	if data != e.Data || e.Framing != s.framing {
		frame = s.framing.Frame("", data)
	}
	if s.inArray() {
		return s.array.Element(frame)
	}
	return frame
}

func (s *splicer) HasOutput() bool { return s.shown }

func (s *splicer) End() (*rewrite.Round, error) {
	switch {
	case len(s.seen) > 0:
	case s.blocked && s.Hidden():
		return nil, rewrite.ReplyError(s.envelope)
	case !s.blocked:
		return nil, rewrite.EndedEarly()
	}
	round := newRound("", s.usage)
	for _, index := range slices.Sorted(maps.Keys(s.seen)) {
		if s.candidates[index].finish == "" {
			return nil, rewrite.EndedEarly()
		}
		round.Add(s.request.newTurn(index, s.candidates[index].whole()))
	}
	return round, nil
}

func (s *splicer) Heartbeat() string {
	switch {
	case s.framing == nil:
		return ""
	case s.inArray():
		return s.array.KeepAlive()
	}
	return s.framing.KeepAlive()
}

func (s *splicer) Finish(turns []*rewrite.Turn) string {
	var frames strings.Builder
	switch {
	case !s.holding:
	case !s.backlog.Discarded && !slices.ContainsFunc(turns, s.rewrites):
		for _, e := range s.backlog.Events {
			frames.WriteString(s.write(e, e.Data))
		}
	default:
		var candidates []string
		for _, turn := range turns {
			if c := s.candidates[turn.Choice]; !c.finishSent || len(turn.Asked) > 0 {
				candidates = append(candidates, s.candidate(turn, c.isSent))
			}
		}
		frames.WriteString(s.write(rewrite.Event{}, s.withUsage(s.chunk(candidates...))))
	}
	if s.inArray() {
		frames.WriteString(s.array.Close(s.end))
	}
	return frames.String()
}

// Fail passes on the upstream's own event, unless that has candidates too.
func (s *splicer) Fail(e *rewrite.Error) string {
	data := e.Event.Data
	if data == "" || gjson.Get(data, "candidates").Exists() {
		data = errorBody(e)
	}
	if s.framing == nil {
		s.framing = eventFraming{} // Only a comment of that framing can have opened the stream.
	}
	frame := s.write(e.Event, data)
	if s.inArray() {
		frame += s.array.Close("")
	}
	return frame
}
