package proxy

import (
	"slices"
	"strings"

	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/guard"
	"toolsift/internal/telemetry"
	"toolsift/rewrite"
)

const (
	unknownTool guard.Kind = "unknown_tool"
	mendName    guard.Mend = "name"
)

// review has a verdict for each call of a turn.
type review []verdict

type verdict struct {
	tool   catalog.Tool // zero for a search, or a call of nothing that was declared
	search bool
	// barred calls never reach the client, whatever the guard's settings.
	barred    bool
	unchecked bool // its schema cannot be compiled
	faults    []guard.Fault
}

func (r review) searches() bool {
	return slices.ContainsFunc(r, func(v verdict) bool { return v.search })
}

func (r review) faulty() bool {
	return slices.ContainsFunc(r, func(v verdict) bool { return len(v.faults) > 0 })
}

// review judges the calls of a turn, and mends those that it can. If output
// was cut short, it removes those that cannot be delivered: another round would
// only meet the same limit.
func (x *exchange) review(turn *rewrite.Turn, output int) review {
	r := make(review, len(turn.Calls))
	for i := range turn.Calls {
		r[i] = x.judge(&turn.Calls[i])
	}
	if len(r) == 0 {
		return r
	}
	// Some upstreams report a call that the limit cut off as a finished one.
	last := len(r) - 1
	if x.request.MaxOutput > 0 && output >= x.request.MaxOutput && !x.settings.Guard.ReportOnly {
		turn.Cut = turn.Cut || len(r[last].faults) > 0 || turn.Calls[last].Arguments == "{}"
	}
	if !turn.Cut {
		return r
	}
	// Arguments that parse do not prove that the last call is complete.
	return r.keep(turn, func(i int, v verdict) bool {
		return !v.search && len(v.faults) == 0 && (i < last || x.settings.Guard.ReportOnly)
	})
}

// keep removes from turn the calls that wanted refuses, and returns the review of the rest.
func (r review) keep(turn *rewrite.Turn, wanted func(i int, v verdict) bool) review {
	var kept review
	var calls []rewrite.Call
	for i, v := range r {
		if wanted(i, v) {
			kept, calls = append(kept, v), append(calls, turn.Calls[i])
		}
	}
	turn.Calls = calls
	return kept
}

// judge checks one call, and notes it in the report.
func (x *exchange) judge(call *rewrite.Call) verdict {
	reportOnly := x.settings.Guard.ReportOnly || x.shadow != nil
	tool, declared := x.lookUp(call.Namespace, call.Name)
	if !declared && x.callsFinder(call.Name) {
		call.Name = x.catalog.Finder().Name
		if x.plan.Searchable() {
			return verdict{search: true}
		}
		return verdict{barred: true, faults: []guard.Fault{{Kind: unknownTool, Message: "There is nothing more to search: use the declared tools."}}}
	}
	var mends []guard.Mend
	meant, resolved := tool, declared
	if !declared {
		if meant, resolved = x.catalog.Resolve(call.Namespace, call.Name); resolved && !meant.Forbidden && !reportOnly {
			tool, declared = meant, true
			call.Namespace, call.Name, mends = tool.Namespace, tool.Name, []guard.Mend{mendName}
		}
	}

	v := verdict{tool: tool}
	switch {
	case !declared || tool.Forbidden || tool.Confirm && x.request.Shared:
		// A name that nobody declared may still be one that the application runs.
		if !resolved {
			meant = x.catalog.Describe(rewrite.Tool{Namespace: call.Namespace, Name: call.Name})
		}
		v = verdict{barred: meant.Forbidden || meant.Confirm, faults: []guard.Fault{x.noSuchTool(call.Name)}}
	case tool.Opaque:
	case reportOnly:
		v.faults = x.guard.Valid(tool.Rules, call.Arguments)
	default:
		checked := x.guard.Check(tool.Rules, call.Arguments, x.said)
		if v.faults, v.unchecked = checked.Faults, checked.Unchecked; len(v.faults) == 0 {
			call.Arguments, mends = checked.Arguments, append(mends, checked.Mends...)
		}
	}
	x.noteCall(v, mends)
	if reportOnly && !v.barred {
		v.faults = nil
	}
	return v
}

// lookUp returns the tool that was declared under exactly this name.
func (x *exchange) lookUp(namespace, name string) (catalog.Tool, bool) {
	if tool, ok := x.catalog.Find(namespace, name); ok {
		return tool, true
	}
	if tool, ok := x.inline[[2]string{namespace, name}]; ok {
		return tool, true
	}
	if set, ok := x.request.Toolset.Families[namespace]; ok {
		return x.catalog.Find("", set)
	}
	// The client's own tool search may have declared it in messages that only the upstream has.
	if _, searches := x.catalog.Find("", "tool_search"); searches && x.history.Partial {
		return x.catalog.Describe(rewrite.Tool{Namespace: namespace, Name: name, Opaque: true}), true
	}
	return catalog.Tool{}, false
}

func (x *exchange) callsFinder(name string) bool {
	finder := x.catalog.Finder()
	if finder == nil {
		return false
	}
	_, ok := guard.NewNames([]string{finder.Name}).Resolve(name)
	return ok
}

// noSuchTool treats a forbidden tool exactly as one that does not exist.
func (x *exchange) noSuchTool(name string) guard.Fault {
	message := "There is no tool of this name."
	var names []string
	for _, tool := range x.catalog.Nearest(name) {
		names = append(names, catalog.QualifiedName(tool.Namespace, tool.Name))
	}
	if len(names) > 0 {
		message += " Similar names: " + strings.Join(names, ", ") + "."
	}
	return guard.Fault{Kind: unknownTool, Message: message}
}

// said returns the texts of the conversation, from which grounded values must come.
func (x *exchange) said() []string {
	texts := make([]string, len(x.history.Messages))
	for i, m := range x.history.Messages {
		texts[i] = m.Text
	}
	return texts
}

func (x *exchange) noteCall(v verdict, mends []guard.Mend) {
	call := telemetry.Call{Mends: mends, Faults: v.faults, Unchecked: v.unchecked}
	if v.tool.Tool != nil {
		call.Tool = catalog.QualifiedName(v.tool.Namespace, v.tool.Name)
		call.Repeat, x.noted[call.Tool] = x.noted[call.Tool], true
		if position := v.tool.Position; position >= 0 {
			if call.Missed = !x.plan.Had(position); !call.Repeat {
				x.called = append(x.called, position)
			}
		}
	}
	x.report.Calls = append(x.report.Calls, call)
}

// release decides what the client gets of a turn that no hidden round follows.
func (x *exchange) release(turn *rewrite.Turn, r review) error {
	lenient := x.settings.Guard.OnFailure == config.Pass || x.settings.Guard.ReportOnly
	passes := func(v verdict) bool { return !v.barred && !v.search }
	if (r.faulty() || r.searches()) && (!lenient || !slices.ContainsFunc(r, passes)) {
		err := x.rejection(turn, r)
		turn.Calls = nil
		x.retract(turn, !x.reply.Streamed())
		return err
	}
	x.confirm(turn, r.keep(turn, func(_ int, v verdict) bool { return passes(v) }))
	x.retract(turn, false)
	return nil
}
