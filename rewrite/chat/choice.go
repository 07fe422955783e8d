package chat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// streamedChoice gathers the deltas of one choice of one streamed round.
type streamedChoice struct {
	text      strings.Builder
	thinking  reasoningList // Mistral's, which is part of the content
	reasoning streamedReasoning
	extra     string // extra_content that belongs to no call
	calls     streamedCalls

	holdsText   bool // its text waits like its calls
	hasRole     bool
	finish      string
	finishChunk string // the chunk that held the finish reason
	finishSent  bool   // the client has that already
	// needsBreak is set while the client's last text is an earlier round's, from
	// which new text must be set apart.
	needsBreak bool
}

// newChoice starts a choice. earlier is the same choice in the last round, if any.
func newChoice(earlier *streamedChoice, holdsText bool) *streamedChoice {
	return &streamedChoice{
		holdsText:  holdsText,
		reasoning:  streamedReasoning{texts: map[string]*strings.Builder{}, lists: map[string]*reasoningList{}},
		needsBreak: earlier != nil && (earlier.needsBreak || earlier.text.Len() > 0),
	}
}

// addDelta reports whether the delta holds anything that the client should
// have at once, and whether it has something that must wait.
func (c *streamedChoice) addDelta(b *rewrite.Budget, delta gjson.Result) (visible, held bool, err error) {
	if !delta.IsObject() {
		return false, false, nil
	}
	for key, value := range delta.ForEach {
		var fragments []gjson.Result
		switch {
		case value.Type == gjson.Null, key.Str == "function_call" && isBlankFunction(value):
		case key.Str == "role":
			c.hasRole = true
		case key.Str == "tool_calls":
			fragments = value.Array()
		case key.Str == "function_call":
			fragments = append(fragments, gjson.Parse(wrapFunction(value.Raw)))
		case key.Str == "extra_content" && len(c.calls.calls) > 0:
			c.calls.sign(value.Raw)
			err = cmp.Or(err, b.Hold(len(value.Raw)))
		case key.Str == "content" && c.holds(value):
			text := usual.ReadContent(rewrite.Assistant, value).Text
			c.text.WriteString(text)
			c.addThinking(b, value)
			held, err = true, cmp.Or(err, b.Hold(len(text)))
		default:
			c.addText(b, key.Str, value)
			visible = visible || value.Raw != `""` && value.Raw != "[]"
		}
		for _, fragment := range fragments {
			held = true
			err = cmp.Or(err, c.addFragment(b, fragment))
		}
	}
	return visible, held, err
}

// holds reports whether a delta's content must wait.
func (c *streamedChoice) holds(content gjson.Result) bool {
	return c.holdsText && usual.ReadContent(rewrite.Assistant, content).Text != ""
}

// onlyThought reports whether the choice has reasoning and no words.
func (c *streamedChoice) onlyThought() bool {
	return len(c.reasoning.texts) > 0 && strings.TrimSpace(c.text.String()) == ""
}

func (c *streamedChoice) addFragment(b *rewrite.Budget, fragment gjson.Result) error {
	if !fragment.IsObject() {
		return rewrite.BrokenReply("the upstream sent a tool call that is not a JSON object")
	}
	if len(c.calls.calls) > rewrite.MaxParts {
		return rewrite.TooManyParts()
	}
	// The wrapping of a fragment is not kept, and does not count.
	const wrapping = len(`{"index":0,"function":{"arguments":""}}`)
	freed := c.calls.add(fragment)
	return b.Hold(max(len(fragment.Raw)-wrapping, 1) - freed)
}

func (c *streamedChoice) addText(b *rewrite.Budget, key string, value gjson.Result) {
	switch {
	case key == "content":
		b.Keep(&c.text, usual.ReadContent(rewrite.Assistant, value).Text)
		c.addThinking(b, value)
	case key == "extra_content" && b.MayKeep(len(value.Raw)):
		c.extra = value.Raw
	case slices.Contains(reasoningKeys, key):
		c.reasoning.add(b, key, value)
	}
}

// addThinking keeps the thinking parts of Mistral's content, each of which has
// a list of text parts: https://docs.mistral.ai/capabilities/reasoning.
func (c *streamedChoice) addThinking(b *rewrite.Budget, content gjson.Result) {
	for _, part := range rawjson.Elements(content) {
		if part.Get("type").Str == "thinking" {
			text := usual.ReadContent(rewrite.Assistant, part.Get("thinking")).Text
			c.thinking.add(b, gjson.Parse(rawjson.Set(part.Raw, "thinking", "["+usual.TextPart(text)+"]")), "thinking.0.text")
		}
	}
}

// turn returns the choice as if it had not been streamed.
func (c *streamedChoice) turn(index int) *rewrite.Turn {
	message := c.reasoning.addTo("{}")
	if c.extra != "" {
		message = rawjson.Set(message, "extra_content", c.extra)
	}
	if parts := c.thinking.whole(); len(parts) > 0 {
		if c.text.Len() > 0 {
			parts = append(parts, usual.TextPart(c.text.String()))
		}
		message = rawjson.Set(message, "content", rawjson.Array(parts))
	}
	said := rewrite.Message{Text: c.text.String(), Calls: c.calls.whole()}
	return newTurn(index, said, c.finish, `{"message":`+message+`,"finish_reason":`+rawjson.Quote(c.finish)+`}`)
}
