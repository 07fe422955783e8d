package gemini

import (
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// streamedCandidate gathers the parts of one candidate of one streamed round.
type streamedCandidate struct {
	parts []*streamedPart
	calls int
	// open is the latest call, if its arguments arrive in pieces.
	open *streamedPart
	// finish is the candidate of the chunk that had the finish reason.
	finish     string
	finishSent bool
}

// streamedPart is a part, with those that have continued it.
type streamedPart struct {
	part
	sent      bool // The client has it.
	joined    strings.Builder
	arguments *argument
}

// joins reports whether a part is only a piece of text. One that has a signature must stay as it came.
func (p part) joins() bool { return p.isText() && p.signature == "" }

// add keeps a part that the client lacks or, if there is room, one that it has.
func (c *streamedCandidate) add(b *rewrite.Budget, p part, sent bool) error {
	if p.call.Exists() {
		return c.addCall(b, p)
	}
	var last *streamedPart
	if len(c.parts) > 0 {
		last = c.parts[len(c.parts)-1]
	}
	continues := last != nil && last.joins() && p.joins() && last.thought == p.thought && last.sent == sent
	size := len(p.raw)
	if continues {
		size = len(p.text)
	}
	if p.isBlank() || sent && !b.MayKeep(size) {
		return nil
	}
	if !continues {
		last = &streamedPart{part: p, sent: sent}
		c.parts = append(c.parts, last)
	}
	last.joined.WriteString(p.text)
	if sent {
		return nil
	}
	return b.Hold(size)
}

// addCall takes a call, or a piece of one. Only the first piece has the name.
func (c *streamedCandidate) addCall(b *rewrite.Budget, p part) error {
	pieces, args := partialArgs.of(p.call).Array(), p.call.Get("args")
	if len(pieces) > 0 && args.Type != gjson.Null && args.Raw != "{}" {
		return rewrite.BrokenReply("the upstream sent a call's arguments both whole and in pieces")
	}
	if p.call.Get("name").Str != "" || args.Type != gjson.Null || c.open == nil {
		if c.calls++; c.calls > rewrite.MaxParts {
			return rewrite.TooManyParts()
		}
		call := &streamedPart{part: p}
		c.parts, c.open = append(c.parts, call), nil
		if len(pieces) > 0 || willContinue.of(p.call).Bool() && (args.Type == gjson.Null || args.Raw == "{}") {
			call.arguments, c.open = &argument{}, call
		}
	} else if p.signature != "" && c.open.signature == "" {
		c.open.signature = p.signature
		c.open.raw = sign([]string{c.open.raw}, p.signature)[0]
	}
	for _, piece := range pieces {
		if err := c.open.arguments.add(piece); err != nil {
			return err
		}
	}
	return b.Hold(len(p.raw))
}

// whole returns the candidate as if it had not been streamed.
func (c *streamedCandidate) whole() gjson.Result {
	parts := make([]string, len(c.parts))
	for i, p := range c.parts {
		switch parts[i] = p.raw; {
		case p.arguments != nil:
			parts[i] = p.arguments.wholeCall(p.raw)
		case p.joins():
			parts[i] = rawjson.SetString(p.raw, "text", p.joined.String())
		}
	}
	return gjson.Parse(rawjson.Set(c.finish, "content", writeContent("model", parts...)))
}

func (c *streamedCandidate) isSent(slot int) bool { return c.parts[slot].sent }
