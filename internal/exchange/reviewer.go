package exchange

import (
	"context"
	"slices"
	"strings"

	"toolsift/internal/catalog"
	"toolsift/internal/guard"
	"toolsift/internal/plan"
	"toolsift/internal/telemetry"
	"toolsift/rewrite"
)

const (
	unknownTool guard.Kind = "unknown_tool"
	unknownItem guard.Kind = "unknown_item"
	mendName    guard.Mend = "name"
	mendText    guard.Mend = "text"
)

// reviewer checks the model's calls against the declared tools, and mends those
// that it can.
type reviewer struct {
	request *request
	record  *telemetry.Request
	guard   *guard.Guard
	gate    *gate
	plan    *plan.Plan
	// reportOnly is set if faults are recorded, and calls are neither mended nor refused for them.
	reportOnly bool

	hidden []rewrite.Answer // These turns came before the one under review, in the same choice.
	called []int            // These are the routed tools that the model has called.
	lacked []int            // These were not sent, and the model has said that it lacks them.
	seen   map[string]bool  // These are the names of all tools that it has called.

	// attempt is the one in the record that made the turn under review, and firstAttempt the one that made every choice's first.
	attempt, firstAttempt int

	invented bool // It is set once the model has called a tool that was not declared.
}

func (x *Exchange) newReviewer(p *plan.Plan) *reviewer {
	return &reviewer{
		request: x.request, record: x.record, guard: x.service.guard, gate: x.gate, plan: p,
		reportOnly: x.service.settings.Guard.ReportOnly || x.request.shadow,
		seen:       map[string]bool{},
	}
}

// reviewTurn reviews each call of a turn. If the output was cut short, it removes
// the calls that cannot be delivered, since another round would meet the same limit.
func (r *reviewer) reviewTurn(ctx context.Context, turn *rewrite.Turn, hidden []rewrite.Answer, outputTokens int) review {
	if len(turn.Calls) == 0 {
		return nil
	}
	if len(turn.Calls) > 1 && !turn.Cut && !r.reportOnly && r.request.wire.AllowsOneCall {
		turn.Calls = turn.Calls[:1] // An upstream that kept to the request would have stopped here.
	}
	sentEmpty := turn.Calls[len(turn.Calls)-1].Arguments == "{}" // A mend may add nulls to it.
	r.hidden = hidden
	verdicts := make(review, len(turn.Calls))
	for i := range turn.Calls {
		verdicts[i] = r.reviewCall(ctx, &turn.Calls[i])
	}

	// vLLM reports a call that the limit cut off as a finished one:
	// https://github.com/vllm-project/vllm/issues/53269. Output past the limit
	// was not cut by it, since hosted tools allow more.
	last := len(verdicts) - 1
	trustLast := turn.CallsComplete || r.reportOnly
	if limit := r.request.wire.MaxOutput; limit > 0 && outputTokens == limit && !trustLast {
		emptied := (sentEmpty || turn.Calls[last].Arguments == "{}") && !verdicts[last].takesNothing()
		turn.Cut = turn.Cut || len(verdicts[last].faults) > 0 || emptied
	}
	if !turn.Cut {
		return verdicts
	}
	// Arguments that parse do not prove that the last call is complete.
	return verdicts.keep(turn, func(i int, v verdict) bool {
		return !v.search && len(v.faults) == 0 && (i < last || trustLast)
	})
}

// reviewLack returns the tools that were not sent and that a turn without calls
// says are not available.
func (r *reviewer) reviewLack(turn *rewrite.Turn) []int {
	ranker := r.request.catalog.Ranker
	if ranker == nil || len(turn.Calls) > 0 || turn.Cut {
		return nil
	}
	lacked := slices.DeleteFunc(ranker.Lacked(turn.Text), r.plan.InNextRound)
	r.lacked = append(r.lacked, lacked...)
	return lacked
}

// reviewCall checks one call, mends it in place, and notes it in the record.
func (r *reviewer) reviewCall(ctx context.Context, call *rewrite.Call) verdict {
	r.request.hideNamespace(call)
	if _, declared := r.request.tools.find(*call); !declared && !call.Unknown && r.callsSearchTool(call.Name) {
		v := r.reviewSearch(call)
		v.faults = append(v.faults, textFaults(*call)...)
		return v
	}
	var mends []guard.Mend
	if call.FromText {
		mends = append(mends, mendText)
	}
	mended, guess := r.mendName(call)
	if mended {
		mends = append(mends, mendName)
	}

	var v verdict
	tool, declared := r.request.tools.findAssumed(*call)
	blocked := r.gate.blocks(*call)
	refused := append(r.request.choiceFaults(*call), textFaults(*call)...)
	switch {
	case call.Unknown && blocked:
		v.faults = []guard.Fault{{Kind: unknownItem, Message: "Calls of this type are not permitted here: use the declared functions."}}
	case call.Unknown:
		v.unchecked = true
	case blocked || !declared:
		r.invented = r.invented || !declared
		v.faults = append([]guard.Fault{r.noSuchTool(call.Name)}, guess...)
	case len(refused) > 0:
		v.tool, v.faults = tool, refused
	default:
		var argumentMends []guard.Mend
		v, argumentMends = r.reviewArguments(ctx, tool, call)
		mends = append(mends, argumentMends...)
	}
	v.blocked = blocked
	r.note(*call, v, mends)
	if r.reportOnly && !blocked {
		v.faults = nil
	}
	return v
}

func (r *reviewer) callsSearchTool(name string) bool {
	searchTool := r.plan.Catalog().SearchTool()
	if searchTool == nil {
		return false
	}
	_, ok := guard.NewNames([]string{searchTool.Name}).Resolve(name)
	return ok
}

func (r *reviewer) reviewSearch(call *rewrite.Call) verdict {
	call.Name = r.plan.Catalog().SearchTool().Name
	if r.plan.SearchTool() != nil {
		return verdict{search: true}
	}
	fault := guard.Fault{Kind: unknownTool, Message: "There is nothing more to search: use the declared tools."}
	return verdict{search: true, faults: []guard.Fault{fault}}
}

// mendName gives a call of an undeclared name the name of the only tool that it
// can mean. If that is a guess which the model has yet to confirm, it returns the
// fault that tells the model instead.
func (r *reviewer) mendName(call *rewrite.Call) (mended bool, guess []guard.Fault) {
	if _, declared := r.request.tools.findAssumed(*call); declared || r.reportOnly {
		return false, nil
	}
	tool, ok := r.request.tools.resolve(*call)
	if !ok || tool.Forbidden {
		return false, nil
	}
	called := call.Name
	if call.Namespace != call.Name { // A tool that was loaded late is in a namespace of its own name.
		called = catalog.QualifiedName(call.Namespace, call.Name)
	}
	if fault, isGuess := guard.GuessAtName(called, catalog.QualifiedName(tool.Namespace, tool.Name)); isGuess && !repeats(r.hidden, *call) {
		return false, []guard.Fault{fault}
	}
	call.Namespace, call.Name = tool.Namespace, tool.Name
	return true, nil
}

func (r *reviewer) reviewArguments(ctx context.Context, tool catalog.Tool, call *rewrite.Call) (verdict, []guard.Mend) {
	if tool.Opaque && call.Flattened {
		return r.reviewStandIn(ctx, tool, call)
	}
	if tool.Opaque || call.Builtin {
		return verdict{tool: tool}, nil
	}
	checked := guard.Verdict{Arguments: call.Arguments}
	var err error
	if r.reportOnly {
		checked.Faults, err = r.guard.Valid(ctx, tool.Rules, call.Arguments)
	} else {
		checked, err = r.guard.Check(ctx, tool.Rules, call.Arguments, r.request.texts)
	}
	if err != nil {
		// The request was cancelled. The round loop ends on that, and delivers nothing.
		return verdict{tool: tool}, nil
	}
	if guess := checked.Guess; guess != nil && repeats(r.hidden, *call) {
		checked.Arguments, checked.Mends, checked.Faults = guess.Arguments, guess.Mends, nil
	}
	v := verdict{tool: tool, faults: checked.Faults, unchecked: checked.Unchecked}
	if len(v.faults) > 0 {
		return v, nil
	}
	call.Arguments = checked.Arguments
	return v, checked.Mends
}

// noSuchTool returns the fault of a call whose tool does not exist. A tool that
// policy hides gets the very same words.
func (r *reviewer) noSuchTool(name string) guard.Fault {
	message := "There is no tool of this name."
	var names []string
	for _, tool := range r.request.catalog.Nearest(name) {
		names = append(names, catalog.QualifiedName(tool.Namespace, tool.Name))
	}
	if len(names) > 0 {
		message += " Similar names: " + strings.Join(names, ", ") + "."
	}
	if search := r.request.catalog.ClientSearch; search != "" {
		message += " If the conversation lists it, first load it with " + search + "."
	}
	return guard.Fault{Kind: unknownTool, Message: message}
}

// note adds a call to the record, and to the tools that the planner learns from.
func (r *reviewer) note(made rewrite.Call, v verdict, mends []guard.Mend) {
	call := telemetry.Call{Mends: mends, Faults: v.faults, Unchecked: v.unchecked, Attempt: r.attempt, Forbidden: v.blocked}
	if v.blocked {
		tool, declared := r.request.tools.find(made)
		if !declared {
			tool, declared = r.request.tools.resolve(made)
		}
		if declared {
			call.ForbiddenTool = catalog.QualifiedName(tool.Namespace, tool.Name)
		}
	}
	if v.tool.Tool != nil {
		call.Tool = catalog.QualifiedName(v.tool.Namespace, v.tool.Name)
		call.Repeat = r.seen[call.Tool]
		r.seen[call.Tool] = true
		routed := v.tool.Position >= 0
		call.Missed = routed && !r.plan.InFirstRound(v.tool.Position)
		if routed && !call.Repeat {
			r.called = append(r.called, v.tool.Position)
		}
	}
	r.record.Calls = append(r.record.Calls, call)
}
