package exchange

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"toolsift/internal/plan"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

// recovery changes the plan or the edit so that an upstream's error should not recur.
type recovery struct {
	request *request
	plan    *plan.Plan
	quirks  *upstream.LearntQuirks
	editor  *editor
	late    *lateMonitor
}

// recoverFrom acts on the error that answered the request last. It returns the
// kind of change that it made, as logs and metrics name it, or "" if it made none.
func (r *recovery) recoverFrom(ctx context.Context, err error, last rewrite.Outgoing, hidden []rewrite.Answer) string {
	e, ok := errors.AsType[*rewrite.Error](err)
	// An error inside a reply that began well has the status 502.
	if !ok || !slices.Contains([]int{http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusBadGateway}, e.Status) {
		return ""
	}
	complaint := e.Complaint()
	if complaint.MaxTools > 0 && r.plan.Declared() > complaint.MaxTools {
		r.quirks.MaxTools = complaint.MaxTools
		if r.plan.LimitTools(complaint.MaxTools) {
			return "too_many_tools"
		}
	}
	if complaint.MaxDescription > 0 && r.plan.LimitDescription(complaint.MaxDescription) {
		r.quirks.MaxDescription = complaint.MaxDescription
		return "description_too_long"
	}
	if complaint.Missing != "" && r.plan.Add(r.request.catalog.Positions(complaint.Missing)) {
		return "missing_tool"
	}
	if complaint.Usage && slices.Contains(last.Edited, "stream_options") {
		r.quirks.RefusesUsage = true
		return "usage_refused"
	}
	if complaint.Signature {
		return r.recoverSignature(ctx, last, hidden)
	}
	return r.recoverStoredHistory(complaint)
}

// recoverSignature handles reasoning that was signed over other tools or another
// history. It first restores the client's own tools, and then drops the reasoning.
// A conversation with late tools keeps them, since its reasoning never had the client's own.
func (r *recovery) recoverSignature(ctx context.Context, last rewrite.Outgoing, hidden []rewrite.Answer) string {
	if !r.quirks.Spec().SignedReasoning {
		r.quirks.SignsReasoning = true
		if r.plan.Layout() == nil {
			r.plan.SendAll(plan.Signed)
		}
		if r.editor.write(hidden).Body != last.Body {
			return "signed_reasoning"
		}
	}
	if r.editor.dropReasoning {
		return ""
	}
	r.editor.dropReasoning = true
	r.request.session.Conversation.StaleReasoning = r.request.wire.Entries
	r.plan.OpenLate(ctx)
	return "reasoning_dropped"
}

// recoverStoredHistory handles a history that does not fit what the upstream has
// stored, because the client did not get all of an earlier reply.
func (r *recovery) recoverStoredHistory(complaint rewrite.Complaint) string {
	edit := &r.editor.history
	// The calls of a stored reply that toolsift has forgotten may not be those that the client got.
	forgotten := r.request.wire.Previous != "" && edit.Previous == ""
	switch {
	case complaint.Orphan != "" && !edit.DropItems[complaint.Orphan]:
		edit.DropItems[complaint.Orphan] = true
		r.request.session.SaveOrphans(complaint.Orphan)
		return "orphaned_reasoning"
	case complaint.CallWithoutResult.ID != "" && forgotten && !slices.Contains(edit.CallsWithoutResult, complaint.CallWithoutResult):
		edit.CallsWithoutResult = append(slices.Clip(edit.CallsWithoutResult), complaint.CallWithoutResult)
		return "withheld_call"
	case complaint.ResultWithoutCall != "" && forgotten && !slices.Contains(edit.ResultsWithoutCall, complaint.ResultWithoutCall):
		edit.ResultsWithoutCall = append(edit.ResultsWithoutCall, complaint.ResultWithoutCall)
		return "forgotten_call"
	}
	return ""
}

// restoreOwnRequest undoes the routing, after a refusal that nothing else has
// helped. It reports whether the request then differs from last, the one refused.
func (r *recovery) restoreOwnRequest(last rewrite.Outgoing) bool {
	if !r.plan.CanSendAll() {
		return false
	}
	r.editor.unrouted = true
	if r.editor.write(nil).Body == last.Body {
		return false
	}
	r.quirks.Discard() // Nothing that the errors suggested has helped.
	r.quirks.FailsLateTools = r.quirks.FailsLateTools || r.late.explainsRefusal()
	r.plan.SendAll(plan.Refused)
	return true
}
