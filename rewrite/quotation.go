package rewrite

import (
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
)

// input is all that the model has read, and so may quote. It is searched only
// once a reply has a call in its text.
type input struct {
	request *Request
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

// opaqueTypes are the types of the parts that give a model words which are not in the part as text.
var opaqueTypes = []string{
	"image", "image_url", "input_image", "computer_screenshot", "input_audio", "video_url", "file", "input_file", "document",
	"item_reference", "server_tool_use", "web_search_call", "file_search_call", "code_interpreter_call", "x_search_call",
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

func (in *input) readRequest() {
	in.seen = map[string]bool{}
	body := in.request.body
	in.opaque = body.get("prompt").IsObject() || body.get("web_search_options").IsObject()
	for _, m := range body.members {
		in.read(gjson.Parse(m.value), 0)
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
			in.opaque = in.opaque || key.Str == "type" && slices.Contains(opaqueTypes, member.Str)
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

// notePart takes a block or an item of the reply. The model has read those that it did not write.
func (in *input) notePart(part gjson.Result) {
	if part.IsObject() && !isTextPart(part) && !isMessageItem(part) && !isThinking(part.Raw) && !isReasoning(part.Raw) {
		in.pending = append(in.pending, part.Raw)
	}
}
