package exchange

import (
	"slices"
	"strconv"

	"toolsift/internal/catalog"
	"toolsift/internal/catalog/agent"
	"toolsift/internal/plan"
	"toolsift/internal/telemetry/trace"
	"toolsift/rewrite"
	"toolsift/routing"
)

var tracedRoles = map[rewrite.Role]string{rewrite.User: "user", rewrite.Assistant: "assistant"}

// traceRecord describes a finished exchange for the trace.
func (x *Exchange) traceRecord(p *plan.Plan, called []int, searches []trace.Search) trace.Record {
	report := x.record
	r := trace.Record{
		Time: report.Start, ID: report.ID, Tenant: report.Tenant, Model: report.Model, Protocol: report.Protocol, Mode: x.service.settings.Mode,
		Catalog:      &trace.Catalog{ID: strconv.FormatUint(x.request.catalog.ID, 16), Tools: x.request.catalog.Tools},
		Conversation: strconv.FormatUint(x.request.session.Conversation.ID, 16),
		Candidates:   traceCandidates(x.request.catalog, p.Ranking, called),
		Plan:         string(report.Reason),
		Sent:         report.Offered,
		SentAll:      p.Subset() == nil,
		Own:          x.request.catalog.Own,
		Degraded:     string(report.Degraded),
		Lacked:       report.Lacked,
		Searches:     searches,
		Cost:         report.Bill.With.Cost,
		Price:        report.Price,
		Upstream:     report.Upstream,
		CostWithout:  report.Bill.Without.Cost,
		Group:        report.Group,
	}
	if p.Ranking.Candidates != nil {
		r.Evidence = p.Ranking.Evidence.String()
	}
	valid := map[string]bool{}
	for _, call := range report.Calls {
		valid[call.Tool] = valid[call.Tool] || len(call.Faults) == 0
	}
	for _, call := range report.Calls {
		if call.Tool != "" && !call.Repeat {
			r.Called = append(r.Called, trace.Call{Name: call.Tool, Sent: !call.Missed, Invalid: !valid[call.Tool]})
		}
		for _, fault := range call.Faults {
			r.Repairs = append(r.Repairs, trace.Repair{Tool: call.Tool, Fault: string(fault.Kind), Parameter: fault.Parameter})
		}
	}
	messages := slices.Collect(agent.Unwrap(x.request.history.Messages))
	for _, m := range messages {
		if role := tracedRoles[m.Role]; role != "" && m.Text != "" {
			r.Messages = append(r.Messages, trace.Message{Role: role, Content: m.Text})
		}
	}
	if endsInCorrection(messages) {
		r.Correction = true
		for i := len(messages) - 2; i >= 0 && messages[i].Role != rewrite.User; i-- {
			for _, call := range messages[i].Calls {
				r.Followed = append(r.Followed, catalog.QualifiedName(call.Namespace, call.Name))
			}
		}
	}
	return r
}

// traceCandidates returns the best tools of each layer, and those that were picked or called.
func traceCandidates(tools *catalog.Catalog, ranking routing.Ranking, called []int) []trace.Candidate {
	const best = 20
	var candidates []trace.Candidate
	for i, c := range ranking.Candidates {
		picked := slices.Contains(ranking.Picked, c.Tool)
		leads := func(s routing.Score) bool { return s.Rank > 0 && s.Rank <= best }
		if i < best || leads(c.Keyword) || leads(c.Embedding) || picked || slices.Contains(called, c.Tool) {
			candidates = append(candidates, trace.Candidate{
				Name:       tools.Name(c.Tool),
				Keywords:   trace.Standing{Score: c.Keyword.Value, Rank: c.Keyword.Rank},
				Embeddings: trace.Standing{Score: c.Embedding.Value, Rank: c.Embedding.Rank},
				Final:      trace.Standing{Score: c.Likelihood, Rank: i + 1},
				Picked:     picked,
			})
		}
	}
	return candidates
}
