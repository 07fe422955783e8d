package rewrite

import (
	"slices"
	"strings"
)

// Unsay keeps the turn's text from the client, unless that has already left.
func (t *Turn) Unsay() { t.Unsaid = !t.TextLeft }

// planText decides, at the start of a round, what becomes of the text of that round
// and of those that it replaces. A stream holds text back if it may have to be unsaid:
//
//   - A structured answer must be one object, which is the last round's.
//   - Words are no answer to a request that demands a call.
//   - After a quotation the model is asked only whether it meant a call, and its answer stands.
func (d *Draft) planText() {
	request := d.request
	structured := request.Structured
	d.mutesText = false
	for _, earlier := range d.TurnsOf(d.Source.Choice) {
		if structured {
			earlier.Unsay()
		}
		d.mutesText = d.mutesText || earlier.Doubt == Quoted && !earlier.Unsaid
	}
	mayBeReplaced := !request.UpstreamHistory && !request.Background && len(request.Toolset.Tools)+len(request.Inline) > 0
	d.HoldsText = d.mutesText || mayBeReplaced && (structured || request.MustCall)
}

// unsayRepeated keeps from the client of a whole reply the text of each earlier turn that t says again.
func (d *Draft) unsayRepeated(t *Turn) {
	later := ""
	for _, turn := range slices.Backward(d.TurnsOf(t.Choice)) {
		if turn != t && turn.Text != "" && strings.Contains(later, strings.TrimSpace(turn.Text)) {
			turn.Unsay()
		}
		later += turn.Said()
	}
}

// Said returns the text that the client gets of the turn.
func (t *Turn) Said() string {
	if t.Unsaid {
		return ""
	}
	return t.Text
}

// Text returns all that the model says to the client in t and in the turns that t has replaced.
func (r *Reply) Text(t *Turn) string { return r.draft.text(t) }

func (d *Draft) text(t *Turn) string {
	if !d.streamed {
		d.unsayRepeated(t)
	}
	return JoinSaid(d.TurnsOf(t.Choice))
}

// JoinSaid returns the text that the client gets of turns, as paragraphs.
func JoinSaid(turns []*Turn) (text string) {
	for _, turn := range turns {
		if said := turn.Said(); said != "" {
			text = Paragraphs(text, said)
		}
	}
	return text
}

// Note returns t's Note, apart from any text that the client has before it.
func (d *Draft) Note(t *Turn) string {
	if d.text(t) != "" {
		return "\n\n" + t.Note
	}
	return t.Note
}
