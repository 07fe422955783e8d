package rewrite

import (
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"toolsift/rewrite/textcall"
)

// textCalls turns the calls that one round has written as text into the
// protocol's own. It edits the upstream's body or events before anything else
// reads them, so the rest of the package meets only ordinary calls.
type textCalls struct {
	request   *Request
	tools     *textcall.Tools
	heldBytes int
	holding   int            // bytes in the holds of all choices
	found     map[int][]Call // by the upstream's index of the choice
}

// newTextCalls returns nil if text has to stay text.
func (r *Request) newTextCalls(options ReplyOptions) *textCalls {
	if options.TextCalls == nil || r.forbidsCalls() {
		return nil
	}
	// In a history that only the upstream writes, the result would answer no call.
	if r.UpstreamHistory || r.Protocol == Messages && r.stored() {
		return nil
	}
	return &textCalls{request: r, tools: options.TextCalls, heldBytes: options.HeldBytes}
}

func (r *Request) forbidsCalls() bool {
	choice := r.body.get("tool_choice")
	return choice.Str == "none" || choice.Get("type").Str == "none" || r.body.get("function_call").Str == "none"
}

// take ends the text of a choice. It returns the calls in it, if any, and their markup.
func (t *textCalls) take(choice int, scanner *textcall.Scanner) (markup string, calls []Call) {
	if scanner.Held() > t.heldBytes {
		return "", nil
	}
	markup, written := scanner.End()
	if len(written) == 0 || len(written) > 1 && t.request.legacy() {
		return "", nil
	}
	for _, call := range written {
		calls = append(calls, Call{ID: newID(), Name: call.Name, Arguments: call.Arguments, wire: "{}"})
	}
	if t.found == nil {
		t.found = map[int][]Call{}
	}
	t.found[choice] = calls
	return markup, calls
}

// takeWhole is like take, for the texts of a choice that was not streamed.
func (t *textCalls) takeWhole(choice int, texts []string) (markup string, calls []Call) {
	scanner := textcall.NewScanner(t.tools)
	for _, text := range texts {
		scanner.Flush()
		scanner.Write(text)
	}
	return t.take(choice, scanner)
}

// mark notes in the turns that were read which calls were text.
func (t *textCalls) mark(round *Round, hidden bool) {
	for _, turn := range round.Turns {
		found := t.found[turn.Choice]
		if hidden {
			found = t.found[0] // A hidden round has one choice, whichever it answers for.
		}
		if len(found) != len(turn.Calls) {
			continue
		}
		for i, call := range found {
			// A block of Messages could not carry malformed arguments.
			turn.Calls[i].FromText, turn.Calls[i].Arguments = true, call.Arguments
		}
		turn.asked = slices.Clone(turn.Calls)
	}
}

// lastTextPath returns the path of the text with which the content at path ends.
// The content is a string or a list of parts. The result is "" if it ends otherwise.
func lastTextPath(content gjson.Result, path string) string {
	if content.Type == gjson.String {
		return path
	}
	parts := elements(content)
	if len(parts) == 0 || !isTextPart(parts[len(parts)-1]) {
		return ""
	}
	return path + "." + strconv.Itoa(len(parts)-1) + ".text"
}

func isTextPart(part gjson.Result) bool {
	kind := part.Get("type").Str
	return kind == "text" || kind == "output_text"
}

// textsOf returns the texts of content, which is a string or a list of parts.
func textsOf(content gjson.Result) []string {
	if content.Type == gjson.String {
		return []string{content.Str}
	}
	var texts []string
	for _, part := range elements(content) {
		if isTextPart(part) {
			texts = append(texts, part.Get("text").Str)
		}
	}
	return texts
}
