package rewrite

import (
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"toolsift/rewrite/textcall"
)

// Doubt says why a turn that has no call may have meant to make one.
type Doubt int

// The doubts.
const (
	NoDoubt Doubt = iota
	// Quoted is for text that ends in a call which the model may have copied from its input.
	Quoted
	// OnlyThought is for a turn without text, whose reasoning ends in a call.
	OnlyThought
	// Unparsed is for a call that the upstream could not parse, and so has left out. A codec sets it.
	Unparsed
)

// input is all that the model has read, and so may quote. It is searched only
// once a reply has a call in its text.
type input struct {
	request *Request
	codec   TextCallReader
	// recalled returns the texts that the request's body may lack, and whether
	// the upstream holds still others. It may be nil.
	recalled func() (texts []string, partial bool)
	// pending are the parts of the reply that have yet to be read, such as the results of hosted tools.
	pending []string

	sources textcall.Sources
	seen    map[string]bool // It is nil until the request has been read.
	partial bool
	// opaque is set if the model has read something whose words toolsift cannot see.
	opaque bool
}

// mayHold reports whether any of the calls may have been copied from the input's text.
func (in *input) mayHold(calls []textcall.Call) bool {
	if in.seen == nil {
		in.readRequest()
	}
	for _, part := range in.pending {
		in.read(gjson.Parse(part), 0)
	}
	in.pending = nil
	return in.partial || in.sources.MayHold(calls)
}

// mayHaveInspired reports whether the calls may come from the input although mayHold
// has not found them: from words that toolsift cannot see, or from a message with
// such a call in other words. The examples in a system prompt do not count. If the
// model has introduced the calls with words, encoded text counts too, since the
// model may have decoded it.
func (in *input) mayHaveInspired(calls []textcall.Call, introduced bool) bool {
	return in.opaque || slices.ContainsFunc(in.request.Messages, func(m Message) bool {
		return (m.Role == User || m.Role == Result) && (textcall.Resembles(m.Text, calls) || introduced && encoded.MatchString(m.Text))
	})
}

// encoded matches base64, hexadecimal or percent-encoded text that is long enough to hold a call.
var encoded = regexp.MustCompile(`[A-Za-z0-9+/%]{48}`)

func (in *input) readRequest() {
	in.seen = map[string]bool{}
	in.opaque = in.request.HiddenInput
	for _, value := range in.request.Body.All {
		in.read(gjson.Parse(value), 0)
	}
	if in.recalled != nil {
		var texts []string
		texts, in.partial = in.recalled()
		for _, text := range texts {
			in.add(text)
		}
	}
}

// read adds every string in value, so that no kind of part is overlooked.
func (in *input) read(value gjson.Result, depth int) {
	const deepest = 16 // Each level scans all that it holds, so deeper ones are taken as one text.
	switch {
	case value.Type != gjson.JSON:
		in.add(value.Str)
	case depth == deepest:
		in.add(value.Raw)
	default:
		for key, member := range value.ForEach {
			in.opaque = in.opaque || in.codec.IsOpaque(key.Str, member)
			in.read(member, depth+1)
		}
	}
}

func (in *input) add(text string) {
	if !in.seen[text] {
		in.seen[text] = true
		in.sources.Add(text)
	}
}
