package exchange

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"toolsift/internal/model"
	"toolsift/internal/plan"
	"toolsift/internal/telemetry"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

// recovery owns the retries of one exchange. It answers an upstream's error by
// tightening the plan's budget, by changing a refused tool or by adding to its
// changes. What an error suggests outlives the exchange only if a later try is answered.
type recovery struct {
	request *request
	record  *telemetry.Request
	plan    *plan.Plan
	quirks  *upstream.LearntQuirks
	editor  *editor
	stream  *stream

	remedies remedies
	changes  changes
	backoff  backoff
	// leftOut counts the tools that the upstream has refused in every form.
	leftOut int
	// repeated is set once a refused request has been sent again as it was.
	repeated bool
	// shrunk is set once the upstream has refused a request for its size, or one
	// with every tool. The client's own request is then no fallback.
	shrunk bool
	// firstRefusal is the one that made toolsift fall back to the client's own request.
	firstRefusal error
}

// failedRound is an upstream request that ended in an error.
type failedRound struct {
	err    error
	sent   rewrite.Outgoing
	hidden []rewrite.Answer
}

// decision says what follows a failed round: it is sent again, at once or after
// a wait, unless stop is set.
type decision struct {
	wait time.Duration
	// stop is the error that ends the rounds. It is errStartOver, or the one for the client.
	stop error
}

// decide acts on a failed round, and notes in the record what it has done.
func (r *recovery) decide(ctx context.Context, f failedRound) decision {
	if errors.Is(f.err, errMisread) {
		r.record.Recoveries = append(r.record.Recoveries, "backend_recognised")
		return decision{}
	}
	e, ok := errors.AsType[*rewrite.Error](f.err)
	_, refused := errors.AsType[*refusal](f.err)
	if !ok || !refused && !e.FromUpstream() {
		return decision{stop: f.err}
	}
	blame := r.restate(e, f)
	complaint := e.Complaint()
	kind := r.mend(ctx, e, complaint, f)
	if kind == "" && complaint.Rejection != "" {
		return decision{stop: f.err} // The request is sound, and the round loop has the call repaired.
	}
	// An error that names no tool may be about their number, so fewer are tried first.
	refusesTool := complaint.Definition && blame.sent != nil && isAboutRequest(e) && !e.AfterOutput
	if kind == "" && !e.AfterOutput && (!refusesTool || blame.culprit == nil) {
		kind = r.shrink(ctx, e, complaint)
	}
	if kind == "" && refusesTool {
		var stop error
		if kind, stop = r.mendTool(e, blame, f.err); stop != nil {
			return decision{stop: stop}
		}
	}
	var next decision
	switch {
	case kind != "":
	case isInvalidRequest(f.err) && !complaint.TooLarge:
		kind, next.stop = r.undo(ctx, e, complaint, f)
	case len(f.hidden) > 0 && r.stream.opened():
		// The client can no longer get the error and retry by itself.
		if next.wait, ok = r.backoff.next(f.err); ok {
			kind = "waited"
		}
	}
	if kind != "" {
		r.record.Recoveries = append(r.record.Recoveries, kind)
		return next
	}
	if refused {
		return decision{stop: cmp.Or(r.firstRefusal, f.err)}
	}
	return decision{stop: f.err}
}

// recognise notes the backend that a reply shows, if any, and reports whether it has
// misread the request that was sent.
func (r *recovery) recognise(backend string, sent rewrite.Outgoing, hidden []rewrite.Answer) bool {
	if backend == "" || backend == r.quirks.Needs.Backend {
		return false
	}
	r.quirks.Recognise(backend)
	return !r.request.wire.UpstreamHistory && r.differsFrom(failedRound{sent: sent, hidden: hidden})
}

// differsFrom reports whether a failed round would now be sent with another body.
func (r *recovery) differsFrom(f failedRound) bool {
	return !r.editor.write(r.changes, f.hidden).Body.Equal(f.sent.Body)
}

// confirm keeps what the errors so far have suggested, now that the upstream has answered a round.
func (r *recovery) confirm(round *rewrite.Round) {
	if r.plan.PromptBytes() >= r.quirks.RefusedPrompt {
		r.quirks.RefusedPrompt = 0 // Something else made that prompt too large.
	}
	if r.changes.unfiltered {
		r.request.session.Conversation.Unfiltered = true
	}
	r.quirks.Confirm(round.Fingerprint)
}

// mend makes the change that an error asks for. Like the methods below, it returns
// the kind of change, as logs and metrics name it, or "" if it has made none.
func (r *recovery) mend(ctx context.Context, e *rewrite.Error, complaint rewrite.Complaint, f failedRound) string {
	if !isAboutRequest(e) {
		return ""
	}
	switch {
	case complaint.MaxTools > 0 && r.limitTools(ctx, complaint.MaxTools):
		return "too_many_tools"
	case complaint.MaxDescription > 0 && r.limitDescriptions(ctx, complaint.MaxDescription, f):
		return "description_too_long"
	case complaint.Missing != "" && r.plan.Add(r.request.catalog.Positions(complaint.Missing)):
		return "missing_tool"
	case e.RefusesSchemes() && r.flatten(f):
		return "flattened"
	case e.RefusesUsage(f.sent):
		r.quirks.RefusesUsage = true
		return "usage_refused"
	case complaint.Signature:
		return r.mendSignature(ctx, f)
	}
	return r.mendStoredHistory(complaint)
}

// isAboutRequest reports whether an error's status lets its words be taken for a fault
// of the request. An error inside a reply that began well has the status 502.
func isAboutRequest(e *rewrite.Error) bool {
	return e.Status == http.StatusBadRequest || e.Status == http.StatusUnprocessableEntity || e.Status == http.StatusBadGateway
}

// limitDescriptions shortens the search tool's description and those of the client's
// tools, and reports whether that changes the request.
func (r *recovery) limitDescriptions(ctx context.Context, limit int, f failedRound) bool {
	limits := model.Limits{MaxDescription: limit}
	r.plan.Tighten(ctx, limits)
	r.quirks.Limits = r.quirks.Tightened(limits)
	return r.differsFrom(f)
}

// tighten lowers the budget, and reports whether the next round is smaller for it.
func (r *recovery) tighten(ctx context.Context, limits model.Limits) bool {
	if !r.plan.Tighten(ctx, limits) {
		return false
	}
	r.quirks.Limits = r.quirks.Tightened(limits)
	return true
}

func (r *recovery) limitTools(ctx context.Context, limit int) bool {
	leavesLate := r.plan.Layout() != nil && r.request.declaresTooMany(limit)
	if leavesLate {
		r.plan.LeaveLate(ctx)
	}
	return r.tighten(ctx, model.Limits{MaxTools: limit}) || leavesLate
}

// shrink answers a refusal for size with a smaller request. An error in other
// words counts as one if the request had tools that it did not need.
func (r *recovery) shrink(ctx context.Context, e *rewrite.Error, complaint rewrite.Complaint) string {
	refused := model.Limits{ContextWindow: complaint.Window, RefusedPrompt: r.plan.PromptBytes()}
	if r.plan.HasSurplus() {
		refused.RefusedList = r.plan.ListBytes()
	}
	wasWhole := r.plan.Subset() == nil || r.plan.AfterLastSearch()
	aboutRequest := !complaint.Unrelated && !isTransient(e) && !slices.Contains(notAboutContent, e.Status)
	switch {
	case complaint.TooLarge:
		// A window that is new to toolsift says best what to leave out.
		if !r.plan.CouldShed(complaint.Excess) || !r.tighten(ctx, model.Limits{ContextWindow: complaint.Window}) && !r.plan.Shrink(ctx) {
			return ""
		}
		r.quirks.Limits, r.shrunk = r.quirks.Tightened(refused), true
		return "prompt_too_long"
	case (aboutRequest || r.plan.AfterLastSearch()) && r.plan.DropSurplus(ctx):
		if aboutRequest {
			r.quirks.Limits = r.quirks.Tightened(model.Limits{RefusedList: refused.RefusedList})
		}
		r.shrunk = r.shrunk || wasWhole
		return "surplus_refused"
	}
	return ""
}

// notAboutContent are the statuses of errors that another body would meet too.
var notAboutContent = []int{
	http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusNotFound, http.StatusTooManyRequests,
}

// mendSignature handles reasoning that was signed over other tools or another
// history. It first restores the client's own tools, and then drops the reasoning.
// A conversation with late tools keeps them, since its reasoning never had the client's own.
func (r *recovery) mendSignature(ctx context.Context, f failedRound) string {
	if !r.quirks.Spec().SignedReasoning {
		r.quirks.SignsReasoning = true
		if r.plan.Layout() == nil && r.plan.CanSendAll() {
			r.plan.SendAll(ctx, plan.Signed)
		}
		if r.differsFrom(f) {
			return "signed_reasoning"
		}
	}
	if r.changes.dropReasoning {
		return ""
	}
	r.changes.dropReasoning = true
	r.request.session.Conversation.StaleReasoning = r.request.wire.Entries
	r.plan.OpenLate(ctx)
	return "reasoning_dropped"
}

// mendStoredHistory handles a history that does not fit what the upstream has
// stored, because the client did not get all of an earlier reply.
func (r *recovery) mendStoredHistory(complaint rewrite.Complaint) string {
	c, edit := &r.changes, r.changes.applyTo(r.request.history.Edit)
	// The calls of a stored reply that toolsift has forgotten may not be those that the client got.
	forgotten := r.request.wire.Previous != "" && edit.Previous == ""
	switch {
	case complaint.Orphan != "" && !edit.DropItems[complaint.Orphan]:
		c.dropItems = append(c.dropItems, complaint.Orphan)
		r.request.session.SaveOrphans(complaint.Orphan)
		return "orphaned_reasoning"
	case complaint.CallWithoutResult.ID != "" && forgotten && !slices.Contains(edit.CallsWithoutResult, complaint.CallWithoutResult):
		c.callsWithoutResult = append(c.callsWithoutResult, complaint.CallWithoutResult)
		return "withheld_call"
	case complaint.ResultWithoutCall != "" && forgotten && !slices.Contains(edit.ResultsWithoutCall, complaint.ResultWithoutCall):
		c.resultsWithoutCall = append(c.resultsWithoutCall, complaint.ResultWithoutCall)
		return "forgotten_call"
	}
	return ""
}

// undo handles a refusal that nothing else has helped, and that toolsift's edits
// may have caused. To undo them costs the conversation its filtering, and with
// late tools its reasoning, so in doubt the same request gets a second try first.
func (r *recovery) undo(ctx context.Context, e *rewrite.Error, complaint rewrite.Complaint, f failedRound) (kind string, stop error) {
	late := r.plan.Layout() != nil
	switch {
	case !r.repeated && !r.plan.Unfiltered() && (complaint.Unrelated || late && !e.MentionsEdits()):
		r.repeated = true
		return "repeated", nil
	case complaint.Unrelated:
		return "", nil
	case late && (r.stream.opened() || !r.plan.CanSendAll()):
		r.leaveLate(ctx)
		return "late_tools_refused", nil
	case r.stream.opened() || r.shrunk || r.changes.unfiltered || !r.plan.CanSendAll():
		return "", nil
	}
	own := r.changes
	own.unfiltered = true
	if r.editor.write(own, nil).Body.Equal(f.sent.Body) {
		return "", nil
	}
	r.changes, r.firstRefusal = own, f.err
	r.quirks.Discard() // Nothing that the errors suggested has helped.
	r.quirks.FailsLateTools = r.quirks.FailsLateTools || r.request.blamesLateTools(r.plan.Layout())
	r.plan.SendAll(ctx, plan.Refused)
	return "own_request", errStartOver
}

// checkInsertion gives up late tools if the upstream has dropped an insertion: its
// usage lacks the tools, and the model has searched again or given up.
func (r *recovery) checkInsertion(ctx context.Context, verdicts review) {
	if len(verdicts) > 0 && !verdicts.hasSearch() || !r.plan.InsertionDropped() {
		return
	}
	r.record.Recoveries = append(r.record.Recoveries, "insertion_dropped")
	r.leaveLate(ctx)
	r.quirks.Confirm("")
}

// leaveLate puts the tools into the tool list, here and in the conversations that
// open later. The upstream's next answer confirms that.
func (r *recovery) leaveLate(ctx context.Context) {
	r.quirks.FailsLateTools = true
	r.plan.LeaveLate(ctx)
}
