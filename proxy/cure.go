package proxy

import (
	"errors"
	"net/http"
	"slices"

	"toolsift/internal/plan"
	"toolsift/rewrite"
)

// cure changes the next try so that the upstream's error should not recur. It
// reports whether it found something to change.
func (x *exchange) cure(e *rewrite.Error, hidden []rewrite.Answer) bool {
	// 502 is an error inside a reply that began well.
	if e.Status != http.StatusBadRequest && e.Status != http.StatusUnprocessableEntity && e.Status != http.StatusBadGateway {
		return false
	}
	complaint, edit := e.Complaint(), &x.history.Edit
	kind := ""
	switch {
	case complaint.MaxTools > 0 && x.plan.LimitTools(complaint.MaxTools):
		kind = "too_many_tools"
	case complaint.Missing != "" && x.plan.Add(x.catalog.Positions(complaint.Missing)):
		kind = "missing_tool"
	case complaint.Usage && slices.Contains(x.last.Edited, "stream_options"):
		kind = "usage_refused"
		x.plan.RefusesUsage()
	case complaint.Signature && !x.plan.Signed():
		kind = "signed_reasoning"
		x.plan.Sign()
		if x.request.Write(x.edit(hidden)).Body == x.last.Body {
			return x.cure(e, hidden)
		}
	case complaint.Signature && !x.dropReasoning:
		kind = "reasoning_dropped"
		x.dropReasoning = true
		x.plan.Unsign(x.request.Entries)
	case complaint.Orphan != "" && !edit.DropItems[complaint.Orphan]:
		kind = "orphaned_reasoning"
		edit.DropItems[complaint.Orphan] = true
		x.threads.Remember(x.callerID, x.request, rewrite.Thread{Orphans: []string{complaint.Orphan}}, rewrite.Message{}, "")
	case complaint.Unanswered.ID != "" && x.forgotPrevious() && !slices.Contains(edit.Unanswered, complaint.Unanswered):
		kind = "withheld_call"
		edit.Unanswered = append(slices.Clip(edit.Unanswered), complaint.Unanswered)
	case complaint.Unasked != "" && x.forgotPrevious() && !slices.Contains(edit.Unasked, complaint.Unasked):
		kind = "forgotten_call"
		edit.Unasked = append(edit.Unasked, complaint.Unasked)
	default:
		return false
	}
	x.report.Recoveries = append(x.report.Recoveries, kind)
	return true
}

// forgotPrevious reports whether the request continues a stored reply that
// toolsift does not remember, whose calls may not be those that the client got.
func (x *exchange) forgotPrevious() bool {
	return x.request.Previous != "" && x.history.Edit.Previous == ""
}

// mayFallBack reports whether the upstream refused a request that toolsift had
// changed, while the client has seen nothing.
func (x *exchange) mayFallBack(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	if !ok || r.cause.Status != http.StatusBadRequest && r.cause.Status != http.StatusUnprocessableEntity {
		return false
	}
	x.client.stopHeartbeat()
	x.own = true
	return !x.client.opened() && x.plan.CanSendAll() && x.request.Write(x.edit(nil)).Body != x.last.Body
}

// fallBack tries the client's own request, still under policy and the guard.
func (x *exchange) fallBack(first error) ([]*rewrite.Turn, error) {
	x.report.Recoveries = append(x.report.Recoveries, "own_request")
	x.plan.SendAll(plan.Refused)
	x.notePlan()
	turns, err := x.converse()
	if _, refused := errors.AsType[*refusal](err); refused {
		return nil, first
	}
	if err == nil {
		x.plan.StopFiltering()
	}
	return turns, err
}
