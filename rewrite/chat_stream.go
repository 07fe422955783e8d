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
// one usage, at the end.
type chatSplicer struct {
	*Reply
	envelope string       // the first chunk with an id, which ours are modelled on
	greeted  map[int]bool // choices whose role the client has
	choices  map[int]*chatChoice
	backlog  backlog

	// Of the round being read:
	seen       []int // its choices
	holding    bool
	usage      string
	usageChunk string // if the usage came in a chunk of its own
	done       string // the frame that ended it
}

func (chat) newSplicer(r *Reply) splicer {
	return &chatSplicer{Reply: r, greeted: map[int]bool{}, choices: map[int]*chatChoice{}}
}

func (s *chatSplicer) begin() string {
	s.backlog.spoil()
	s.seen, s.holding, s.usage, s.usageChunk, s.done = nil, true, "", "", ""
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
		if s.usage = usage.Raw; len(choices) == 0 {
			s.usageChunk = e.data
		}
	}
	if s.hidesUsage() && usage.Exists() {
		if len(choices) == 0 && usage.IsObject() {
			return "", false, nil
		}
		if usage.Type == gjson.Null {
			data := remove(e.data, "usage")
			e = event{e.name, data, e.with(data)}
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
		s.backlog.spoil()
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
	index := s.indexOf(choice)
	if !slices.Contains(s.seen, index) {
		earlier := s.choices[index]
		follows := earlier != nil && (earlier.follows || earlier.text.Len() > 0)
		s.seen, s.choices[index] = append(s.seen, index), &chatChoice{reasoning: map[string]*strings.Builder{}, follows: follows}
	}
	c := s.choices[index]
	if !choice.IsObject() {
		return false, brokenReply("the upstream sent a choice that is not a JSON object")
	}
	if finish := choice.Get("finish_reason").Str; finish != "" {
		c.finish, c.ending = finish, set(chunk, "choices", array([]string{choice.Raw}))
	}
	delta := choice.Get("delta")
	for key, value := range delta.ForEach {
		switch {
		case value.Type == gjson.Null || !delta.IsObject():
		case key.Str == "role":
			c.hasRole = true
		case key.Str == "tool_calls":
			for _, fragment := range value.Array() {
				err = cmp.Or(err, s.addFragment(c, fragment))
			}
		case key.Str == "function_call":
			err = cmp.Or(err, s.addFragment(c, gjson.Parse(wrapFunction(value.Raw))))
		case key.Str == "extra_content" && len(c.calls) > 0: // Gemini's signature, sent after its call
			c.calls[len(c.calls)-1].wire = set(c.calls[len(c.calls)-1].wire, key.Str, value.Raw)
			s.backlog.spoil()
		default:
			s.addText(c, key.Str, value)
			visible = visible || value.Raw != `""` && value.Raw != "[]"
		}
	}
	if len(s.seen) > mostParts || len(c.calls) > mostParts {
		return false, brokenReply("the upstream sent more than %d choices or calls", mostParts)
	}
	return visible, err
}

func (s *chatSplicer) addFragment(c *chatChoice, fragment gjson.Result) error {
	if !fragment.IsObject() {
		return brokenReply("the upstream sent a tool call that is not a JSON object")
	}
	s.holding = true
	if !c.addFragment(fragment) && !s.request.legacy() {
		s.backlog.spoil()
	}
	// The wrapping of a fragment is not kept, and does not count.
	const wrapping = len(`{"index":0,"function":{"arguments":""}}`)
	return s.hold(max(len(fragment.Raw)-wrapping, 1))
}

func (s *chatSplicer) addText(c *chatChoice, key string, value gjson.Result) {
	switch key {
	case "content":
		s.remember(&c.text, readContent(Assistant, value).Text)
	case "reasoning_content", "reasoning":
		if c.reasoning[key] == nil {
			c.reasoning[key] = &strings.Builder{}
		}
		s.remember(c.reasoning[key], value.Str)
	case "reasoning_details":
		c.addDetails(s.Reply, value)
	case "extra_content":
		c.extra = value.Raw
	}
}

// passed notes what the client learns from choices that reach it unchanged.
func (s *chatSplicer) passed(choices []gjson.Result) {
	for _, choice := range choices {
		index := s.indexOf(choice)
		s.greeted[index] = s.greeted[index] || choice.Get("delta.role").Str != ""
		s.choices[index].finished = s.choices[index].finish != ""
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
		if text := choice.Get("delta.content").Str; text != "" && s.choices[index].follows {
			chunk, s.choices[index].follows = setString(chunk, at+"delta.content", "\n\n"+text), false
		}
		if s.hidden() {
			chunk = setInt(chunk, at+"index", index)
		}
		if s.hidden() && s.source.Signed {
			for _, key := range reasoningKeys {
				chunk = remove(chunk, at+"delta."+key)
			}
		}
		if s.greeted[index] {
			chunk = remove(chunk, at+"delta.role")
		} else if s.hidden() || choice.Get("delta.role").Str != "" {
			chunk, s.greeted[index] = set(chunk, at+"delta.role", `"assistant"`), true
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

func (s *chatSplicer) end() (*Round, error) {
	unfinished := func(index int) bool { return s.choices[index].finish == "" }
	if len(s.seen) == 0 || s.done == "" && slices.ContainsFunc(s.seen, unfinished) {
		return nil, brokenReply("the upstream's stream ended before its reply did")
	}
	if slices.ContainsFunc(s.seen, func(index int) bool { return unfinished(index) || !s.choices[index].hasRole }) {
		s.backlog.spoil()
	}
	round := &Round{usage: s.usage}
	for _, index := range slices.Sorted(slices.Values(s.seen)) {
		turn := s.choices[index].turn(index)
		round.add(turn)
		if !slices.EqualFunc(turn.Calls, s.choices[index].calls, func(a Call, b *chatCall) bool { return a.ID == b.ID }) && !s.request.legacy() {
			s.backlog.spoil()
		}
	}
	return round, nil
}

func (s *chatSplicer) heartbeat() string { return ": keep-alive\n\n" }

func (s *chatSplicer) finish(turns []*Turn) string {
	var frames strings.Builder
	switch {
	case !s.holding:
	case !s.backlog.spoilt && !slices.ContainsFunc(turns, (*Turn).edited):
		for _, e := range s.backlog.events {
			frames.WriteString(e.raw)
		}
	default:
		for _, chunk := range s.ending(turns) {
			frames.WriteString(frame("", s.withID(chunk)))
		}
	}
	return frames.String() + cmp.Or(s.done, frame("", "[DONE]"))
}

// ending writes anew the chunks that were held.
func (s *chatSplicer) ending(turns []*Turn) []string {
	var chunks []string
	for _, turn := range turns {
		if c := s.choices[turn.Choice]; !c.finished || len(turn.asked) > 0 {
			chunks = append(chunks, s.deltas(turn)...)
			last := set(cmp.Or(remove(c.ending, "usage"), s.chunk(turn.Choice, "{}")), "choices.0.delta", "{}")
			last = setInt(last, "choices.0.index", turn.Choice)
			chunks = append(chunks, setString(last, "choices.0.finish_reason", s.request.chatFinish(turn)))
		}
	}
	switch usage := s.Reply.usage(); {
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
	if !s.greeted[turn.Choice] {
		chunks = append(chunks, s.chunk(turn.Choice, `{"role":"assistant"}`))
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

func (s *chatSplicer) fail(e *Error) string { return frame("", chat{}.errorBody(e)) }
