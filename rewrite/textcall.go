package rewrite

import (
	"slices"
	"strings"

	"toolsift/rewrite/textcall"
)

// TextCalls turns the calls that one round has written as text into the
// protocol's own. It edits the upstream's body or events before anything else
// reads them, so the rest of the package meets only ordinary calls.
type TextCalls struct {
	Tools     *textcall.Tools
	HeldBytes int
	// Holding counts the bytes in the holds of all choices.
	Holding int
	// Quoted says whose text may be a quotation, by the upstream's index of the choice.
	Quoted map[int]bool

	codec TextCallReader
	input *input
	found map[int][]Call // by choice, like Quoted
	// asked is set if the model has just been asked to repeat an Unverified call.
	asked bool
	// followsQuotation is set if it has been asked whether it meant a Quoted one.
	followsQuotation bool
}

// newTextCalls returns nil if the next round's text has to stay text.
func (d *Draft) newTextCalls() *TextCalls {
	request := d.request
	codec := d.input.codec
	// In a history that only the upstream writes, the result would answer no call.
	if codec == nil || d.Options.TextCalls == nil || request.ForbidsCalls || request.UpstreamHistory || codec.MaxTextCalls() == 0 {
		return nil
	}
	tools, earlier := *d.Options.TextCalls, d.TurnsOf(d.Source.Choice)
	tools.AnswersInJSON = request.Structured
	return &TextCalls{
		codec: codec, Tools: &tools, input: &d.input, HeldBytes: d.Options.HeldBytes,
		asked: len(earlier) > 0 && slices.ContainsFunc(earlier[len(earlier)-1].Asked, func(c Call) bool { return c.Unverified }),
		found: map[int][]Call{}, Quoted: map[int]bool{}, followsQuotation: d.mutesText,
	}
}

// NoteRead takes a part of the reply that the model has read and not written, such as
// the result of a hosted tool.
func (t *TextCalls) NoteRead(part string) { t.input.pending = append(t.input.pending, part) }

// Take ends the text of a choice. It returns the calls in it, if any, and their
// markup. What may be a quotation is no call.
func (t *TextCalls) Take(choice int, scanner *textcall.Scanner) (markup string, calls []Call) {
	if scanner.Held() > t.HeldBytes {
		return "", nil
	}
	markup, written := scanner.End()
	if len(written) == 0 || len(written) > t.codec.MaxTextCalls() {
		return "", nil
	}
	copied := t.input.mayHold(written)
	// Where the input leaves a doubt, the model vouches for a call by repeating it alone.
	doubtful := !copied && t.input.mayHaveInspired(written, scanner.Spoke())
	if copied || t.asked && scanner.Spoke() || doubtful && t.followsQuotation {
		t.Quoted[choice] = true
		return "", nil
	}
	for _, call := range written {
		calls = append(calls, Call{
			ID: NewID(), Name: call.Name, Arguments: call.Arguments, Wire: "{}",
			Broken: call.Broken, Unverified: doubtful && !t.asked,
		})
	}
	t.found[choice] = calls
	return markup, calls
}

// TakeWhole is like take, for the texts of a choice that was not streamed.
func (t *TextCalls) TakeWhole(choice int, texts []string) (markup string, calls []Call) {
	scanner := textcall.NewScanner(t.Tools)
	for _, text := range texts {
		scanner.Flush()
		scanner.Write(text)
	}
	return t.Take(choice, scanner)
}

// mark notes in the turns that were read which calls were text, and which turns are in doubt.
func (t *TextCalls) mark(round *Round, hidden bool) {
	for _, turn := range round.Turns {
		choice := turn.Choice
		if hidden {
			choice = 0 // A hidden round has one choice, whichever it answers for.
		}
		switch found := t.found[choice]; {
		case t.Quoted[choice]:
			turn.Doubt = Quoted
		case len(turn.Calls) == 0 && turn.Doubt == NoDoubt:
			t.markThought(turn)
		case len(found) == len(turn.Calls):
			for i, call := range found {
				// Some protocols cannot carry malformed arguments.
				c := &turn.Calls[i]
				c.FromText, c.Arguments, c.Broken, c.Unverified = true, call.Arguments, call.Broken, call.Unverified
			}
			turn.Asked = slices.Clone(turn.Calls)
		}
	}
}

// markThought notes a call at the end of the reasoning of a turn that has nothing
// else. A server leaves it there if the model has not closed its reasoning first.
func (t *TextCalls) markThought(turn *Turn) {
	if turn.Cut || strings.TrimSpace(turn.Text) != "" {
		return
	}
	scanner := textcall.NewScanner(t.Tools)
	scanner.Write(t.codec.LastThought(turn))
	if markup, written := scanner.End(); written != nil && !t.input.mayHold(written) {
		turn.Doubt, turn.Thought = OnlyThought, strings.TrimSpace(markup)
	}
}
