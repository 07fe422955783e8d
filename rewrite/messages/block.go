package messages

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/splice"
	"toolsift/rewrite/internal/usual"
)

// block is a content block whose deltas are still arriving.
type block struct {
	index    int64  // the upstream's
	start    string // its JSON in content_block_start
	class    usual.PartClass
	position int  // the client's index; -1 until it has one
	withheld bool // the client never gets it
	closed   bool
	backlog  splice.Backlog

	textKey         string // the member that text continues
	text, signature strings.Builder
	input           splice.Arguments
	citations       []string
}

// waits reports whether the block is held back from the client.
func (b *block) waits() bool { return b.position < 0 && !b.withheld }

// addDelta applies a delta, and returns the number of bytes that it freed.
func (b *block) addDelta(delta gjson.Result) (freed int) {
	// A compaction delta has whole values, and no pieces. See accumulate_event in
	// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/lib/streaming/_beta_messages.py.
	replaces := delta.Get("type").Str == "compaction_delta" && gjson.Get(b.start, "type").Str == "compaction"
	for key, value := range delta.ForEach {
		switch {
		case key.Str == "type":
		case replaces:
			b.start = rawjson.Set(b.start, gjson.Escape(key.Str), value.Raw)
		case key.Str == "text" || key.Str == "thinking":
			b.textKey = key.Str
			b.text.WriteString(value.Str)
		case key.Str == "signature":
			b.signature.WriteString(value.Str)
		case key.Str == "partial_json":
			freed += b.input.Add(value.Str, false)
		case key.Str == "citation":
			b.citations = append(b.citations, value.Raw)
		}
	}
	return freed
}

// payloadBytes returns the size of what a delta adds to its block.
func payloadBytes(delta gjson.Result) (bytes int) {
	for key, value := range delta.ForEach {
		if key.Str != "type" {
			bytes += len(value.Raw)
		}
	}
	return bytes
}

// whole returns b as if it had not been streamed.
func (b *block) whole() string {
	content := b.start
	if b.text.Len() > 0 {
		content = rawjson.SetString(content, b.textKey, gjson.Get(content, b.textKey).Str+b.text.String())
	}
	if b.signature.Len() > 0 {
		content = rawjson.SetString(content, "signature", b.signature.String())
	}
	if b.citations != nil {
		content = rawjson.Set(content, "citations", rawjson.Array(b.citations))
	}
	if input := b.input.Value(); rawjson.IsObject(input) && b.class != usual.UnknownPart {
		content = rawjson.Set(content, "input", input)
	}
	return content
}

// joinsTo reports whether a client that joins the block's events gets this call.
func (b *block) joinsTo(call rewrite.Call) bool {
	if call.Unknown {
		return true
	}
	started := readToolUse(gjson.Parse(b.start))
	sameArguments := b.input.JoinTo(call.Arguments) || b.input.JoinTo("") && started.Arguments == call.Arguments
	return sameArguments && started.ID == call.ID && started.Name == call.Name && started.Namespace == call.Namespace
}

// frame returns one of b's events under the client's index.
func (b *block) frame(e rewrite.Event) string {
	if b.index == int64(b.position) {
		return e.Raw
	}
	return e.With(rawjson.SetInt(e.Data, "index", b.position))
}

// blockEvent returns an event of toolsift's own. fields is empty or starts with a comma.
func blockEvent(f rewrite.Framing, kind string, index int, fields string) rewrite.Event {
	return rewrite.NewEvent(f, kind, `{"type":"`+kind+`","index":`+strconv.Itoa(index)+fields+`}`)
}
