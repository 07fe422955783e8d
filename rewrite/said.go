package rewrite

import (
	"slices"
	"strings"
)

// structured reports whether the request asks for an answer in JSON.
func (r *Request) structured() bool {
	formats := []string{
		r.body.get("response_format").Get("type").Str,
		r.body.get("text").Get("format.type").Str,
		r.body.get("output_config").Get("format.type").Str,
		r.body.get("output_format").Get("type").Str,
	}
	return slices.ContainsFunc(formats, func(kind string) bool { return strings.HasPrefix(kind, "json") })
}

// Unsay keeps the turn's text from the client, unless that has already left.
func (t *Turn) Unsay() { t.unsaid = !t.textLeft }

// planText decides, at the start of a round, what becomes of the text of that round
// and of those that it replaces. A stream holds text back if it may have to be unsaid:
//
//   - A structured answer must be one object, which is the last round's.
//   - Words are no answer to a request that demands a call.
//   - After a quotation the model is asked only whether it meant a call, and its answer stands.
func (r *Reply) planText() {
	request := r.request
	structured := request.structured()
	r.mutesText = false
	for _, earlier := range r.turnsOf(r.source.Choice) {
		if structured {
			earlier.Unsay()
		}
		r.mutesText = r.mutesText || earlier.Doubt == Quoted && !earlier.unsaid
	}
	mayBeReplaced := !request.UpstreamHistory && !request.Background && len(request.Toolset.Tools)+len(request.Inline) > 0
	r.holdsText = r.mutesText || mayBeReplaced && (structured || request.MustCall)
}

// turnsOf returns the turns of a choice so far, in order.
func (r *Reply) turnsOf(choice int) []*Turn {
	var turns []*Turn
	for _, round := range r.rounds {
		if i := slices.IndexFunc(round.Turns, func(t *Turn) bool { return t.Choice == choice }); i >= 0 {
			turns = append(turns, round.Turns[i])
		}
	}
	return turns
}

// unsayRepeated keeps from the client of a whole reply the text of each earlier turn that t says again.
func (r *Reply) unsayRepeated(t *Turn) {
	later := ""
	for _, turn := range slices.Backward(r.turnsOf(t.Choice)) {
		if turn != t && turn.Text != "" && strings.Contains(later, strings.TrimSpace(turn.Text)) {
			turn.Unsay()
		}
		later += turn.said()
	}
}

// said returns the text that the client gets of the turn.
func (t *Turn) said() string {
	if t.unsaid {
		return ""
	}
	return t.Text
}

// Text returns all that the model says to the client in t and in the turns that t has replaced.
func (r *Reply) Text(t *Turn) string {
	if !r.Streamed() {
		r.unsayRepeated(t)
	}
	return joinSaid(r.turnsOf(t.Choice))
}

func joinSaid(turns []*Turn) (text string) {
	for _, turn := range turns {
		if said := turn.said(); said != "" {
			text = paragraphs(text, said)
		}
	}
	return text
}

// note returns t's Note, apart from any text that the client has before it.
func (r *Reply) note(t *Turn) string {
	if r.Text(t) != "" {
		return "\n\n" + t.Note
	}
	return t.Note
}
