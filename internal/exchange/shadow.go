package exchange

import (
	"bytes"
	"context"
	"io"
	"time"

	"toolsift/internal/telemetry"
	"toolsift/rewrite"
)

// IsShaped reports whether a request continues a conversation that has late
// tools. It is asked ahead of the upstream, so it rules most requests out early.
func (s *Service) IsShaped(in Input) bool {
	r, err := s.parseRequest(in)
	if err != nil || r.wire.Opens() {
		return false
	}
	spec := s.settings.Spec(r.wire.Model)
	if !r.takesLateTools(spec) {
		return false
	}
	s.complete(r, in)
	return r.openJournal(spec).Shaped()
}

// OpenShaped returns about how many conversations with late tools are still open.
func (s *Service) OpenShaped() int { return s.sessions.OpenShaped(time.Now()) }

// Analyze plans the request and reviews the reply that the client has already
// had, and records what toolsift would have done. body is that reply, decoded.
func (x *Exchange) Analyze(ctx context.Context, body []byte, contentType string) error {
	quirks := x.service.openQuirks(x.request)
	x.record.Shadow, x.record.Price = true, quirks.Spec().Price
	p := x.service.makePlan(ctx, x.request, x.gate, quirks.Spec(), x.request.catalog)
	x.record.Sent, x.record.Reason = x.request.countSent(p), p.Reason

	limit := int(x.service.settings.Limits.BodyBytes)
	reply := x.request.wire.NewReply(rewrite.ReplyOptions{HeldBytes: limit, EventBytes: limit}, io.Discard)
	var round *rewrite.Round
	var err error
	if wire := x.request.wire; wire.Framing.IsStream(contentType, wire.Stream) {
		round, err = reply.ReadStream(bytes.NewReader(body), rewrite.RoundOptions{})
	} else {
		round, err = reply.ReadBody(string(body), rewrite.RoundOptions{})
	}
	if err != nil {
		return err
	}
	p.Answered(round.Usage)
	quirks.Confirm(round.Fingerprint)
	x.record.Rounds = 1
	x.record.Attempts = []telemetry.Attempt{
		{Purpose: telemetry.FirstRound, Start: x.record.Start, End: x.record.Start.Add(x.record.Duration), Tools: x.record.Received, Usage: round.Usage},
	}
	x.record.Outcome = telemetry.Answered

	reviewer := x.newReviewer(p)
	for _, turn := range round.Turns {
		for i := range turn.Calls {
			reviewer.reviewCall(ctx, &turn.Calls[i])
		}
	}
	result := result{plan: p, reply: reply, turns: round.Turns, called: reviewer.called}
	result.finish() // That notes the reply's id, for a request that continues it.
	x.conclude(result)
	return nil
}
