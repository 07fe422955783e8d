package exchange

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolsift/internal/catalog/agent"
	"toolsift/internal/session"
	"toolsift/internal/telemetry"
	"toolsift/internal/telemetry/control"
	"toolsift/rewrite"
	"toolsift/routing"
)

// group returns the group in which the request counts, which is zero if it counts in none.
func (r *request) group() session.Group {
	if r.shadow {
		return session.Group{}
	}
	return r.session.Conversation.Group
}

// groupStep describes a finished exchange for the comparison with the control group. It
// is nil if the conversation takes no part in that, or the upstream answered no round.
func (x *Exchange) groupStep(r result) *control.Step {
	group, record := x.request.group(), x.record
	if group == (session.Group{}) || record.Rounds == 0 {
		return nil
	}
	step := &control.Step{
		Member:     control.Member{Conversation: strconv.FormatUint(group.Lot, 16), Control: group.Control, Share: group.Share},
		Cost:       record.Price.Of(record.Bill.With.Cost + record.Bill.ControlCost),
		ColdCost:   record.Price.Of(record.Bill.ColdCost),
		Currency:   record.Price.Currency,
		NoUsage:    slices.ContainsFunc(record.Attempts, func(a telemetry.Attempt) bool { return a.Error == "" && a.Usage.Input == 0 }),
		Correction: endsInCorrection(slices.Collect(agent.Unwrap(x.request.history.Messages))),
		Cut:        group.Control && r.plan.Subset() != nil,
	}
	for _, call := range record.Calls {
		if len(call.Faults) > 0 {
			step.InvalidCalls++
		}
	}
	start := record.Start
	if rehearsal := r.plan.Rehearsal(); rehearsal != nil {
		start, step.Called = start.Add(rehearsal.Took), len(r.called)
		for _, tool := range r.called {
			if rehearsal.Lacks(tool) {
				step.WouldMiss = append(step.WouldMiss, strings.Clone(x.request.catalog.Name(tool)))
			}
		}
	}
	// Calls and whole replies reach the client only now.
	if output := r.reply.FirstOutput(); !output.IsZero() || len(r.turns) > 0 {
		step.FirstToken = cmp.Or(output, time.Now()).Sub(start).Seconds()
	}
	return step
}

// endsInCorrection reports whether the last message is a user's that corrects the model.
func endsInCorrection(messages []rewrite.Message) bool {
	last := len(messages) - 1
	return last > 0 && messages[last].Role == rewrite.User && routing.IsCorrection(messages[last].Text)
}
