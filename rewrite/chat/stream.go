package chat

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/splice"
	"toolsift/rewrite/internal/usual"
)

// splicer joins Chat Completions streams. SDKs need the result to have one
// id, one role and one finish for each choice, calls numbered from zero, and
// one usage, at the end: https://github.com/BerriAI/litellm/issues/31910.
type splicer struct {
	*reply
	envelope string       // the first chunk with an id, which ours are modelled on
	roleSent map[int]bool // by choice
	choices  map[int]*streamedChoice
	backlog  splice.Backlog

	roundState
}

// roundState is the state of the round being read.
type roundState struct {
	seen       []int // its choices
	holding    bool
	shown      bool // the client has some of its text or reasoning
	usage      string
	usageChunk string // if the usage came in a chunk of its own
	done       string // the frame that ended it
}

func (r *codec) NewSplicer(d *rewrite.Draft) rewrite.Splicer {
	return &splicer{reply: &reply{d, r}, roleSent: map[int]bool{}, choices: map[int]*streamedChoice{}}
}

func (s *splicer) Begin() string {
	s.backlog.Discard()
	s.roundState = roundState{holding: true}
	return ""
}

func (s *splicer) Read(e rewrite.Event) (string, bool, error) {
	if strings.TrimSpace(e.Data) == "[DONE]" {
		s.done = e.Raw
		return "", true, nil
	}
	_, chunk, err := usual.ParseEvent(e)
	if err != nil {
		return "", false, err
	}
	if s.envelope == "" && chunk.Get("id").Str != "" {
		s.envelope = rawjson.Remove(rawjson.Set(e.Data, "choices", "[]"), "usage")
	}
	choices, usage := rawjson.Elements(chunk.Get("choices")), chunk.Get("usage")
	if usage.IsObject() {
		s.usage = usage.Raw
		if len(choices) == 0 {
			s.usageChunk = e.Data
		}
	}
	if s.hidesUsage() && usage.Exists() {
		if len(choices) == 0 && usage.IsObject() {
			return "", false, nil
		}
		if usage.Type == gjson.Null {
			e = e.WithData(rawjson.Remove(e.Data, "usage"))
		}
	}

	visible := false
	for _, choice := range choices {
		shows, err := s.gather(choice, e.Data)
		if err != nil {
			return "", false, err
		}
		visible = visible || shows
	}
	s.shown = s.shown || visible
	switch {
	case !s.holding:
		s.passed(choices)
		return e.Raw, false, nil
	case !visible:
		s.backlog.Add(e)
		return "", false, nil
	}
	text := s.textOf(e.Data, choices)
	if text != e.Data {
		s.backlog.Discard()
	}
	return e.With(text), false, nil
}

// indexOf returns the index by which the client knows a choice.
func (s *splicer) indexOf(choice gjson.Result) int {
	if s.Hidden() {
		return s.Source.Choice
	}
	return int(choice.Get("index").Int())
}

// gather adds a delta to its choice, and reports whether it holds anything
// that the client should have at once.
func (s *splicer) gather(choice gjson.Result, chunk string) (visible bool, err error) {
	if !choice.IsObject() {
		return false, rewrite.BrokenReply("the upstream sent a choice that is not a JSON object")
	}
	index := s.indexOf(choice)
	if !slices.Contains(s.seen, index) {
		if len(s.seen) == rewrite.MaxParts {
			return false, rewrite.TooManyParts()
		}
		s.seen = append(s.seen, index)
		s.choices[index] = newChoice(s.choices[index], s.HoldsText)
	}
	c := s.choices[index]
	if finish := choice.Get("finish_reason").Str; finish != "" {
		c.finish, c.finishChunk = finish, rawjson.Set(chunk, "choices", rawjson.Array([]string{choice.Raw}))
	}
	visible, held, err := c.addDelta(&s.Budget, choice.Get("delta"))
	// A turn in doubt may go on in a hidden round, so its finish must wait.
	inDoubt := c.finish != "" && (isUnparsed(c.finish) || s.TextCalls != nil && (s.TextCalls.Quoted[index] || c.onlyThought()))
	s.holding = s.holding || held || inDoubt || c.finish != "" && s.Options.MayContinue
	return visible, err
}

// passed notes what the client learns from choices that reach it unchanged.
func (s *splicer) passed(choices []gjson.Result) {
	for _, choice := range choices {
		index := s.indexOf(choice)
		s.roleSent[index] = s.roleSent[index] || choice.Get("delta.role").Str != ""
		s.choices[index].finishSent = s.choices[index].finish != ""
	}
}

// textOf returns chunk without all that has to wait: calls, finish and usage.
func (s *splicer) textOf(chunk string, choices []gjson.Result) string {
	for i, choice := range choices {
		index, at := s.indexOf(choice), "choices."+strconv.Itoa(i)+"."
		for _, key := range []string{"delta.tool_calls", "delta.function_call"} {
			if choice.Get(key).Type != gjson.Null {
				chunk = rawjson.Remove(chunk, at+key)
			}
		}
		if choice.Get("finish_reason").Str != "" {
			chunk = rawjson.Set(chunk, at+"finish_reason", "null")
		}
		if content := choice.Get("delta.content"); s.choices[index].holds(content) {
			chunk = rawjson.Remove(chunk, at+"delta.content")
		} else if text := content.Str; text != "" && s.choices[index].needsBreak {
			chunk = rawjson.SetString(chunk, at+"delta.content", "\n\n"+text)
			s.choices[index].needsBreak = false
		}
		if s.Hidden() {
			chunk = rawjson.SetInt(chunk, at+"index", index)
		}
		if s.Hidden() && s.Source.Signed {
			for _, key := range reasoningKeys {
				chunk = rawjson.Remove(chunk, at+"delta."+key)
			}
		}
		if s.roleSent[index] {
			chunk = rawjson.Remove(chunk, at+"delta.role")
		} else if s.Hidden() || choice.Get("delta.role").Str != "" {
			chunk = rawjson.Set(chunk, at+"delta.role", `"assistant"`)
			s.roleSent[index] = true
		}
	}
	if gjson.Get(chunk, "usage").IsObject() {
		chunk = rawjson.Remove(chunk, "usage")
	}
	return s.withID(chunk)
}

func (s *splicer) withID(chunk string) string {
	if s.envelope == "" {
		return chunk
	}
	return rawjson.SetString(chunk, "id", gjson.Get(s.envelope, "id").Str)
}

func (s *splicer) HasOutput() bool { return s.shown }

// End accepts a stream that lacks either its finish reasons or its [DONE]:
// https://github.com/Dstack-TEE/private-ai-gateway/pull/114.
func (s *splicer) End() (*rewrite.Round, error) {
	unfinished := func(index int) bool { return s.choices[index].finish == "" }
	if len(s.seen) == 0 || s.done == "" && slices.ContainsFunc(s.seen, unfinished) {
		return nil, rewrite.EndedEarly()
	}
	round := usual.NewRound("", s.usage)
	// vLLM may name itself only in the chunk that has the usage.
	round.Fingerprint = gjson.Get(cmp.Or(s.usageChunk, s.envelope), "system_fingerprint").Str
	for _, index := range slices.Sorted(slices.Values(s.seen)) {
		c := s.choices[index]
		turn := c.turn(index)
		round.Add(turn)
		if unfinished(index) || !c.hasRole || !c.calls.joinTo(turn.Calls, s.request.legacy()) {
			s.backlog.Discard()
		}
	}
	return round, nil
}

func (s *splicer) Heartbeat() string { return s.request.Framing.KeepAlive() }

func (s *splicer) Finish(turns []*rewrite.Turn) string {
	var frames strings.Builder
	switch {
	case !s.holding:
	case !s.backlog.Discarded && !slices.ContainsFunc(turns, (*rewrite.Turn).Edited):
		for _, e := range s.backlog.Events {
			frames.WriteString(e.Raw)
		}
	default:
		for _, chunk := range s.heldChunks(turns) {
			frames.WriteString(s.request.Framing.Frame("", s.withID(chunk)))
		}
	}
	return frames.String() + cmp.Or(s.done, s.request.Framing.Frame("", "[DONE]"))
}

// heldChunks writes anew the chunks that were held.
func (s *splicer) heldChunks(turns []*rewrite.Turn) []string {
	var chunks []string
	for _, turn := range turns {
		if c := s.choices[turn.Choice]; !c.finishSent || len(turn.Asked) > 0 {
			chunks = append(chunks, s.deltas(turn)...)
			last := rawjson.Set(cmp.Or(rawjson.Remove(c.finishChunk, "usage"), s.chunk(turn.Choice, "{}")), "choices.0.delta", "{}")
			last = rawjson.SetInt(last, "choices.0.index", turn.Choice)
			chunks = append(chunks, rawjson.SetString(last, "choices.0.finish_reason", s.request.finishReason(turn)))
		}
	}
	switch usage := usual.CombinedUsage(s.Rounds, s.Options.SumInput); {
	case usage == "":
	case s.usageChunk == "" && len(chunks) > 0:
		chunks[len(chunks)-1] = rawjson.Set(chunks[len(chunks)-1], "usage", usage)
	case s.usageChunk != "" && !s.hidesUsage():
		chunks = append(chunks, rawjson.Set(s.usageChunk, "usage", usage))
	}
	return chunks
}

// deltas returns a chunk for each thing that the client still lacks of turn.
func (s *splicer) deltas(turn *rewrite.Turn) []string {
	var chunks []string
	if !s.roleSent[turn.Choice] {
		chunks = append(chunks, s.chunk(turn.Choice, `{"role":"assistant"}`))
	}
	held := slices.DeleteFunc(s.TurnsOf(turn.Choice), func(t *rewrite.Turn) bool { return t.TextLeft })
	if text := rewrite.JoinSaid(held); text != "" {
		chunks = append(chunks, s.chunk(turn.Choice, `{"content":`+rawjson.Quote(text)+`}`))
	}
	if turn.Note != "" {
		chunks = append(chunks, s.chunk(turn.Choice, `{"content":`+rawjson.Quote(s.Note(turn))+`}`))
	}
	for i, call := range turn.Calls {
		delta := s.request.withCalls("{}", []string{rawjson.SetInt(writeCall(call), "index", i)})
		chunks = append(chunks, s.chunk(turn.Choice, delta))
	}
	return chunks
}

func (s *splicer) chunk(index int, delta string) string {
	envelope := cmp.Or(s.envelope, `{"object":"chat.completion.chunk"}`)
	return rawjson.Set(envelope, "choices", `[{"index":`+strconv.Itoa(index)+`,"delta":`+delta+`,"finish_reason":null}]`)
}

// Fail passes on the upstream's own chunk, unless that holds a call.
func (s *splicer) Fail(e *rewrite.Error) string {
	calls := gjson.Get(e.Event.Data, "[choices.#.delta.tool_calls,choices.#.delta.function_call]|@flatten")
	if e.Event.Raw == "" || rawjson.HasElements(calls) || !gjson.Get(e.Event.Data, "error").Exists() {
		_, body := Protocol.WriteError(e)
		return s.request.Framing.Frame("", body)
	}
	return e.Event.Raw
}

// hidesUsage reports whether the usage was requested by toolsift alone.
func (r *reply) hidesUsage() bool { return slices.Contains(r.Source.Edited, usageKey) }
