package rewrite

import "slices"

// Draft is a Reply as its codec sees it: the rounds so far, and what the client may get of them.
type Draft struct {
	Options ReplyOptions
	Source  RoundOptions // of the latest round
	Rounds  []*Round
	Budget  Budget
	// Thread is filled in by the codec, as it ends the reply.
	Thread Thread
	// TextCalls is that of the latest round. It is nil if text stays text.
	TextCalls *TextCalls
	// HoldsText says that the latest round's text must wait for its end.
	HoldsText bool

	request   *Request
	input     input
	streamed  bool
	mutesText bool // The client never gets the latest round's text.
}

func (d *Draft) startRound(source RoundOptions) {
	d.Source = source
	d.Budget.held = 0
	d.planText()
	d.TextCalls = d.newTextCalls()
}

func (d *Draft) add(round *Round) *Round {
	if len(d.Rounds) > 0 {
		round.Turns = round.Turns[:1]
		round.Turns[0].Choice = d.Source.Choice
	}
	for _, turn := range round.Turns {
		turn.TextLeft, turn.Unsaid = d.streamed && !d.HoldsText && turn.Text != "", d.mutesText
	}
	if d.TextCalls != nil {
		d.TextCalls.mark(round, d.Hidden())
	}
	d.Rounds = append(d.Rounds, round)
	return round
}

// Hidden reports whether the round being read follows a hidden turn.
func (d *Draft) Hidden() bool { return len(d.Rounds) > 0 }

// ReplacedTurns returns the turns that t took the place of.
func (d *Draft) ReplacedTurns(t *Turn) []*Turn {
	turns := d.TurnsOf(t.Choice)
	return turns[:max(slices.IndexFunc(turns, func(other *Turn) bool { return other.Round == t.Round }), 0)]
}

// NoteStored notes that the client knows the reply as clientID, and the upstream
// has stored its last turn, t, as upstreamID.
func (d *Draft) NoteStored(t *Turn, clientID, upstreamID string) {
	if !d.request.Stored || upstreamID == "" {
		return
	}
	if clientID != "" && clientID != upstreamID {
		d.Thread.IDs = append(d.Thread.IDs, clientID)
	}
	d.Thread.IDs = append(d.Thread.IDs, upstreamID)
	d.Thread.UpstreamIDs = t.fixedIDs()
	for _, call := range t.withheld() {
		if !call.FromText {
			d.Thread.CallsWithoutResult = append(d.Thread.CallsWithoutResult, call)
		}
	}
	for _, call := range t.Calls {
		if call.FromText {
			d.Thread.ResultsWithoutCall = append(d.Thread.ResultsWithoutCall, call.ID)
		}
	}
}

// TurnsOf returns the turns of a choice so far, in order.
func (d *Draft) TurnsOf(choice int) []*Turn {
	var turns []*Turn
	for _, round := range d.Rounds {
		if i := slices.IndexFunc(round.Turns, func(t *Turn) bool { return t.Choice == choice }); i >= 0 {
			turns = append(turns, round.Turns[i])
		}
	}
	return turns
}
