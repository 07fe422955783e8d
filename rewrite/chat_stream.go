package rewrite

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// chatSplicer joins Chat Completions streams. SDKs need the result to have one
// id, one role and one finish for each choice, calls numbered from zero, and
// one usage, at the end: https://github.com/BerriAI/litellm/issues/31910.
type chatSplicer struct {
	*Reply
	envelope string       // the first chunk with an id, which ours are modelled on
	roleSent map[int]bool // by choice
	choices  map[int]*chatChoice
	backlog  backlog

	chatRound
}

// chatRound is the state of the round being read.
type chatRound struct {
	seen       []int // its choices
	holding    bool
	shown      bool // the client has some of its text or reasoning
	usage      string
	usageChunk string // if the usage came in a chunk of its own
	done       string // the frame that ended it
}

func (chat) newSplicer(r *Reply) splicer {
	return &chatSplicer{Reply: r, roleSent: map[int]bool{}, choices: map[int]*chatChoice{}}
}

func (s *chatSplicer) begin() string {
	s.backlog.discard()
	s.chatRound = chatRound{holding: true}
	return ""
}

func (s *chatSplicer) read(e event) (string, bool, error) {
	if strings.TrimSpace(e.data) == "[DONE]" {
		s.done = e.raw
		return "", true, nil
	}
	_, chunk, err := e.parse()
	if err != nil {
		return "", false, err
	}
	if s.envelope == "" && chunk.Get("id").Str != "" {
		s.envelope = remove(set(e.data, "choices", "[]"), "usage")
	}
	choices, usage := elements(chunk.Get("choices")), chunk.Get("usage")
	if usage.IsObject() {
		s.usage = usage.Raw
		if len(choices) == 0 {
			s.usageChunk = e.data
		}
	}
	if s.hidesUsage() && usage.Exists() {
		if len(choices) == 0 && usage.IsObject() {
			return "", false, nil
		}
		if usage.Type == gjson.Null {
			e = e.withData(remove(e.data, "usage"))
		}
	}

	visible := false
	for _, choice := range choices {
		shows, err := s.gather(choice, e.data)
		if err != nil {
			return "", false, err
		}
		visible = visible || shows
	}
	s.shown = s.shown || visible
	switch {
	case !s.holding:
		s.passed(choices)
		return e.raw, false, nil
	case !visible:
		s.backlog.add(e)
		return "", false, nil
	}
	text := s.textOf(e.data, choices)
	if text != e.data {
		s.backlog.discard()
	}
	return e.with(text), false, nil
}

// indexOf returns the index by which the client knows a choice.
func (s *chatSplicer) indexOf(choice gjson.Result) int {
	if s.hidden() {
		return s.source.Choice
	}
	return int(choice.Get("index").Int())
}

// gather adds a delta to its choice, and reports whether it holds anything
// that the client should have at once.
func (s *chatSplicer) gather(choice gjson.Result, chunk string) (visible bool, err error) {
	if !choice.IsObject() {
		return false, brokenReply("the upstream sent a choice that is not a JSON object")
	}
	index := s.indexOf(choice)
	if !slices.Contains(s.seen, index) {
		if len(s.seen) == maxParts {
			return false, tooManyParts()
		}
		s.seen = append(s.seen, index)
		s.choices[index] = newChatChoice(s.choices[index], s.holdsText)
	}
	c := s.choices[index]
	if finish := choice.Get("finish_reason").Str; finish != "" {
		c.finish, c.finishChunk = finish, set(chunk, "choices", array([]string{choice.Raw}))
	}
	visible, held, err := c.addDelta(&s.budget, choice.Get("delta"))
	// A turn in doubt may go on in a hidden round, so its finish must wait.
	inDoubt := c.finish != "" && s.textCalls != nil && (s.textCalls.quoted[index] || c.onlyThought())
	s.holding = s.holding || held || inDoubt || c.finish != "" && s.options.MayContinue
	return visible, err
}

// passed notes what the client learns from choices that reach it unchanged.
func (s *chatSplicer) passed(choices []gjson.Result) {
	for _, choice := range choices {
		index := s.indexOf(choice)
		s.roleSent[index] = s.roleSent[index] || choice.Get("delta.role").Str != ""
		s.choices[index].finishSent = s.choices[index].finish != ""
	}
}

// textOf returns chunk without all that has to wait: calls, finish and usage.
func (s *chatSplicer) textOf(chunk string, choices []gjson.Result) string {
	for i, choice := range choices {
		index, at := s.indexOf(choice), "choices."+strconv.Itoa(i)+"."
		for _, key := range []string{"delta.tool_calls", "delta.function_call"} {
			if choice.Get(key).Type != gjson.Null {
				chunk = remove(chunk, at+key)
			}
		}
		if choice.Get("finish_reason").Str != "" {
			chunk = set(chunk, at+"finish_reason", "null")
		}
		if content := choice.Get("delta.content"); s.choices[index].holds(content) {
			chunk = remove(chunk, at+"delta.content")
		} else if text := content.Str; text != "" && s.choices[index].needsBreak {
			chunk = setString(chunk, at+"delta.content", "\n\n"+text)
			s.choices[index].needsBreak = false
		}
		if s.hidden() {
			chunk = setInt(chunk, at+"index", index)
		}
		if s.hidden() && s.source.Signed {
			for _, key := range reasoningKeys {
				chunk = remove(chunk, at+"delta."+key)
			}
		}
		if s.roleSent[index] {
			chunk = remove(chunk, at+"delta.role")
		} else if s.hidden() || choice.Get("delta.role").Str != "" {
			chunk = set(chunk, at+"delta.role", `"assistant"`)
			s.roleSent[index] = true
		}
	}
	if gjson.Get(chunk, "usage").IsObject() {
		chunk = remove(chunk, "usage")
	}
	return s.withID(chunk)
}

func (s *chatSplicer) withID(chunk string) string {
	if s.envelope == "" {
		return chunk
	}
	return setString(chunk, "id", gjson.Get(s.envelope, "id").Str)
}

func (s *chatSplicer) hasOutput() bool { return s.shown }

// end accepts a stream that lacks either its finish reasons or its [DONE]:
// https://github.com/Dstack-TEE/private-ai-gateway/pull/114.
func (s *chatSplicer) end() (*Round, error) {
	unfinished := func(index int) bool { return s.choices[index].finish == "" }
	if len(s.seen) == 0 || s.done == "" && slices.ContainsFunc(s.seen, unfinished) {
		return nil, endedEarly()
	}
	// vLLM may name itself only in the chunk that has the usage.
	fingerprint := gjson.Get(cmp.Or(s.usageChunk, s.envelope), "system_fingerprint").Str
	round := &Round{Fingerprint: fingerprint, usage: s.usage}
	for _, index := range slices.Sorted(slices.Values(s.seen)) {
		c := s.choices[index]
		turn := c.turn(index)
		round.add(turn)
		if unfinished(index) || !c.hasRole || !c.calls.joinTo(turn.Calls, s.request.legacy()) {
			s.backlog.discard()
		}
	}
	return round, nil
}

func (s *chatSplicer) heartbeat() string { return ": keep-alive\n\n" }

func (s *chatSplicer) finish(turns []*Turn) string {
	var frames strings.Builder
	switch {
	case !s.holding:
	case !s.backlog.discarded && !slices.ContainsFunc(turns, (*Turn).edited):
		for _, e := range s.backlog.events {
			frames.WriteString(e.raw)
		}
	default:
		for _, chunk := range s.heldChunks(turns) {
			frames.WriteString(frame("", s.withID(chunk)))
		}
	}
	return frames.String() + cmp.Or(s.done, frame("", "[DONE]"))
}

// heldChunks writes anew the chunks that were held.
func (s *chatSplicer) heldChunks(turns []*Turn) []string {
	var chunks []string
	for _, turn := range turns {
		if c := s.choices[turn.Choice]; !c.finishSent || len(turn.asked) > 0 {
			chunks = append(chunks, s.deltas(turn)...)
			last := set(cmp.Or(remove(c.finishChunk, "usage"), s.chunk(turn.Choice, "{}")), "choices.0.delta", "{}")
			last = setInt(last, "choices.0.index", turn.Choice)
			chunks = append(chunks, setString(last, "choices.0.finish_reason", s.request.chatFinish(turn)))
		}
	}
	switch usage := combinedUsage(s.rounds, s.options.SumInput); {
	case usage == "":
	case s.usageChunk == "" && len(chunks) > 0:
		chunks[len(chunks)-1] = set(chunks[len(chunks)-1], "usage", usage)
	case s.usageChunk != "" && !s.hidesUsage():
		chunks = append(chunks, set(s.usageChunk, "usage", usage))
	}
	return chunks
}

// deltas returns a chunk for each thing that the client still lacks of turn.
func (s *chatSplicer) deltas(turn *Turn) []string {
	var chunks []string
	if !s.roleSent[turn.Choice] {
		chunks = append(chunks, s.chunk(turn.Choice, `{"role":"assistant"}`))
	}
	held := slices.DeleteFunc(s.turnsOf(turn.Choice), func(t *Turn) bool { return t.textLeft })
	if text := joinSaid(held); text != "" {
		chunks = append(chunks, s.chunk(turn.Choice, `{"content":`+quote(text)+`}`))
	}
	if turn.Note != "" {
		chunks = append(chunks, s.chunk(turn.Choice, `{"content":`+quote(s.note(turn))+`}`))
	}
	for i, call := range turn.Calls {
		delta := s.request.withChatCalls("{}", []string{setInt(writeChatCall(call), "index", i)})
		chunks = append(chunks, s.chunk(turn.Choice, delta))
	}
	return chunks
}

func (s *chatSplicer) chunk(index int, delta string) string {
	envelope := cmp.Or(s.envelope, `{"object":"chat.completion.chunk"}`)
	return set(envelope, "choices", `[{"index":`+strconv.Itoa(index)+`,"delta":`+delta+`,"finish_reason":null}]`)
}

// fail passes on the upstream's own chunk, unless that holds a call.
func (s *chatSplicer) fail(e *Error) string {
	calls := gjson.Get(e.event.data, "[choices.#.delta.tool_calls,choices.#.delta.function_call]|@flatten")
	if e.event.raw == "" || hasElements(calls) || !gjson.Get(e.event.data, "error").Exists() {
		return frame("", chat{}.errorBody(e))
	}
	return e.event.raw
}
