package proxy

import (
	"slices"
	"strconv"
	"strings"

	"toolsift/internal/catalog"
	"toolsift/internal/trace"
	"toolsift/rewrite"
	"toolsift/routing"
)

// conclude lets the planner and the memory of threads learn from the exchange,
// and completes its report. turns are what the client gets, if anything.
func (x *exchange) conclude(turns []*rewrite.Turn) {
	said := rewrite.Message{Role: rewrite.Assistant}
	if len(turns) > 0 {
		said.Text, said.Calls = strings.TrimSpace(turns[0].Text+"\n\n"+turns[0].Note), turns[0].Calls
		x.threads.Remember(x.callerID, x.request, x.reply.Thread(), said, turns[0].Note)
	}
	x.report.Bill = x.plan.Done(said, x.called)
	for _, tool := range x.plan.Subset() {
		x.report.Offered = append(x.report.Offered, x.catalog.Name(tool))
	}
	if x.trace != nil {
		x.trace.Write(x.traceRecord())
	}
}

var tracedRoles = map[rewrite.Role]string{rewrite.User: "user", rewrite.Assistant: "assistant"}

func (x *exchange) traceRecord() trace.Record {
	report := &x.report
	r := trace.Record{
		Time: report.Start, ID: report.ID, Tenant: report.Tenant, Model: report.Model, Protocol: report.Protocol, Mode: x.settings.Mode,
		Catalog:      x.catalog.Traced(),
		Conversation: strconv.FormatUint(x.plan.Conversation(), 16),
		Candidates:   x.traceCandidates(),
		Plan:         string(report.Reason),
		Sent:         report.Offered,
		SentAll:      x.plan.Subset() == nil,
		Searches:     x.searches,
		Cost:         report.Bill.With.Cost,
		CostWithout:  report.Bill.Without.Cost,
	}
	if x.plan.Ranking.Candidates != nil {
		r.Evidence = x.plan.Ranking.Evidence.String()
	}
	for _, call := range report.Calls {
		if call.Tool != "" && !call.Repeat {
			r.Called = append(r.Called, trace.Call{Name: call.Tool, Sent: !call.Missed})
		}
		for _, fault := range call.Faults {
			r.Repairs = append(r.Repairs, trace.Repair{Tool: call.Tool, Fault: string(fault.Kind), Parameter: fault.Parameter})
		}
	}
	messages := x.history.Messages
	for _, m := range messages {
		if role := tracedRoles[m.Role]; role != "" && m.Text != "" {
			r.Messages = append(r.Messages, trace.Message{Role: role, Content: m.Text})
		}
	}
	if last := len(messages) - 1; last > 0 && messages[last].Role == rewrite.User && routing.IsCorrection(messages[last].Text) {
		r.Correction = true
		for i := last - 1; i >= 0 && messages[i].Role != rewrite.User; i-- {
			for _, call := range messages[i].Calls {
				r.Followed = append(r.Followed, catalog.QualifiedName(call.Namespace, call.Name))
			}
		}
	}
	return r
}

// traceCandidates returns the best tools of each layer, and those that were picked or called.
func (x *exchange) traceCandidates() []trace.Candidate {
	const best = 20
	var candidates []trace.Candidate
	for i, c := range x.plan.Ranking.Candidates {
		picked := slices.Contains(x.plan.Ranking.Picked, c.Tool)
		leads := func(s routing.Score) bool { return s.Rank > 0 && s.Rank <= best }
		if i < best || leads(c.Keyword) || leads(c.Embedding) || picked || slices.Contains(x.called, c.Tool) {
			candidates = append(candidates, trace.Candidate{
				Name:       x.catalog.Name(c.Tool),
				Keywords:   trace.Standing{Score: c.Keyword.Value, Rank: c.Keyword.Rank},
				Embeddings: trace.Standing{Score: c.Embedding.Value, Rank: c.Embedding.Rank},
				Final:      trace.Standing{Score: c.Likelihood, Rank: i + 1},
				Picked:     picked,
			})
		}
	}
	return candidates
}
