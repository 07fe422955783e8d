package rewrite

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite/textcall"
)

// textCalls turns the calls that one round has written as text into the
// protocol's own. It edits the upstream's body or events before anything else
// reads them, so the rest of the package meets only ordinary calls.
type textCalls struct {
	request   *Request
	tools     *textcall.Tools
	input     *input
	heldBytes int
	// asked is set if the model has just been asked to repeat an Unverified call.
	asked bool
	// followsQuotation is set if it has been asked whether it meant a Quoted one.
	followsQuotation bool

	holding int // bytes in the holds of all choices
	// found and quoted are by the upstream's index of the choice.
	found  map[int][]Call
	quoted map[int]bool
}

// newTextCalls returns nil if the next round's text has to stay text.
func (r *Reply) newTextCalls() *textCalls {
	request := r.request
	if r.options.TextCalls == nil || request.ForbidsCalls() {
		return nil
	}
	// In a history that only the upstream writes, the result would answer no call.
	if request.UpstreamHistory || request.Protocol == Messages && request.stored() {
		return nil
	}
	tools, earlier := *r.options.TextCalls, r.turnsOf(r.source.Choice)
	tools.AnswersInJSON = request.structured()
	return &textCalls{
		request: request, tools: &tools, input: &r.input, heldBytes: r.options.HeldBytes,
		asked: len(earlier) > 0 && slices.ContainsFunc(earlier[len(earlier)-1].asked, func(c Call) bool { return c.Unverified }),
		found: map[int][]Call{}, quoted: map[int]bool{}, followsQuotation: r.mutesText,
	}
}

// AllowsOneCall reports whether the request has turned parallel calls off.
func (r *Request) AllowsOneCall() bool {
	return r.body.get("parallel_tool_calls").Type == gjson.False || r.body.get("tool_choice").Get("disable_parallel_tool_use").Bool()
}

// ForbidsCalls reports whether the tool choice is none.
func (r *Request) ForbidsCalls() bool {
	choice := r.body.get("tool_choice")
	return choice.Str == "none" || choice.Get("type").Str == "none" || r.body.get("function_call").Str == "none"
}

// take ends the text of a choice. It returns the calls in it, if any, and their
// markup. What may be a quotation is no call.
func (t *textCalls) take(choice int, scanner *textcall.Scanner) (markup string, calls []Call) {
	if scanner.Held() > t.heldBytes {
		return "", nil
	}
	markup, written := scanner.End()
	if len(written) == 0 || len(written) > 1 && t.request.legacy() {
		return "", nil
	}
	// Where the input cannot all be searched, the model vouches for a call by repeating it alone.
	if t.input.mayHold(written) || t.asked && scanner.Spoke() || t.input.opaque && t.followsQuotation {
		t.quoted[choice] = true
		return "", nil
	}
	for _, call := range written {
		calls = append(calls, Call{
			ID: newID(), Name: call.Name, Arguments: call.Arguments, wire: "{}",
			Broken: call.Broken, Unverified: t.input.opaque && !t.asked,
		})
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

// mark notes in the turns that were read which calls were text, and which turns are in doubt.
func (t *textCalls) mark(round *Round, hidden bool) {
	for _, turn := range round.Turns {
		choice := turn.Choice
		if hidden {
			choice = 0 // A hidden round has one choice, whichever it answers for.
		}
		switch found := t.found[choice]; {
		case t.quoted[choice]:
			turn.Doubt = Quoted
		case len(turn.Calls) == 0:
			t.markThought(turn)
		case len(found) == len(turn.Calls):
			for i, call := range found {
				// A block of Messages could not carry malformed arguments.
				c := &turn.Calls[i]
				c.FromText, c.Arguments, c.Broken, c.Unverified = true, call.Arguments, call.Broken, call.Unverified
			}
			turn.asked = slices.Clone(turn.Calls)
		}
	}
}

// markThought notes a call at the end of the reasoning of a turn that has nothing
// else. A server leaves it there if the model has not closed its reasoning first.
func (t *textCalls) markThought(turn *Turn) {
	if turn.Cut || strings.TrimSpace(turn.Text) != "" {
		return
	}
	scanner := textcall.NewScanner(t.tools)
	scanner.Write(formats[t.request.Protocol].lastThought(turn))
	if markup, written := scanner.End(); written != nil && !t.input.mayHold(written) {
		turn.Doubt, turn.thought = OnlyThought, strings.TrimSpace(markup)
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
