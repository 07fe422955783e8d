package exchange

import (
	"slices"

	"toolsift/internal/catalog"
	"toolsift/internal/catalog/adapt"
	"toolsift/internal/plan"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

// adaptation translates between the client's tools and the forms in which the upstream
// takes them. The rest of an exchange knows only the client's names, keys and schemas.
type adaptation struct {
	request *request
	// quirks is nil for a request that has nothing to adapt.
	quirks *upstream.LearntQuirks

	viewed  adapt.Dialect
	current *catalog.View
}

// dialect returns how the upstream takes tools, by its host, its replies and its refusals so far.
func (a *adaptation) dialect() adapt.Dialect {
	if a.quirks == nil {
		return adapt.Dialect{}
	}
	needs := a.quirks.Needs
	host, _ := a.request.upstream.Address()
	d := adapt.Dialect{Changes: adapt.Recognise(needs.Backend, host).Changes | adapt.Changes(needs.Changes), MaxDescription: a.quirks.MaxDescription}
	if len(needs.Tools) > 0 {
		d.Tools = convertValues[adapt.Changes](needs.Tools)
	}
	if a.request.wire.UpstreamHistory || a.request.wire.Background {
		d.Barred = adapt.Aliases | adapt.Flat // The client would read them in what the upstream keeps.
	}
	return d
}

// try makes d the dialect. It outlives the exchange if the upstream then answers.
func (a *adaptation) try(d adapt.Dialect) {
	a.quirks.Needs.Changes, a.quirks.Needs.Tools = uint32(d.Changes), convertValues[uint32](d.Tools)
}

func convertValues[To, From ~uint32](from map[uint64]From) map[uint64]To {
	to := make(map[uint64]To, len(from))
	for key, value := range from {
		to[key] = To(value)
	}
	return to
}

func (a *adaptation) view() *catalog.View {
	if d := a.dialect(); a.current == nil || !d.Equal(a.viewed) {
		a.viewed, a.current = d, a.request.catalog.View(d, a.request.history.Inline)
	}
	return a.current
}

// leavesOut reports whether the upstream takes a tool in no form, and the request can do without it.
func (a *adaptation) leavesOut(tool rewrite.Tool) bool {
	return a.current.Made(tool.Namespace, tool.Name).Has(adapt.LeaveOut) && !slices.Contains(a.request.wire.Chosen, tool.Name)
}

// flattens reports whether the upstream lacks the protocol's own schemes for tools.
func (a *adaptation) flattens() bool {
	d := a.dialect()
	return (d.Changes &^ d.Barred).Has(adapt.Flat)
}

// apply completes an edit, so that the upstream gets the forms and the aliases.
func (a *adaptation) apply(edit *rewrite.Edit) {
	view := a.view()
	edit.Flatten = a.flattens()
	edit.Adapter = view.Adapter(a.request.wire.Messages, edit.Late != nil)
	if !view.Changes() {
		return
	}
	for i, tool := range a.request.wire.Toolset.Tools {
		edit.Keep[i] = edit.Keep[i] && !a.leavesOut(tool)
	}
	forbidden := edit.Forbidden
	edit.Forbidden = func(inline rewrite.Tool) bool { return forbidden(inline) || a.leavesOut(inline) }

	edit.Instruction = view.Names().ToAliases(edit.Instruction)
	edit.Hidden = slices.Clone(edit.Hidden)
	for i, answer := range edit.Hidden {
		results := make([]string, len(answer.Results))
		for j, result := range answer.Results {
			if results[j] = view.Names().ToAliases(result); j < len(answer.Turn.Calls) {
				results[j] = view.Keys(answer.Turn.Calls[j]).ToAliases(results[j])
			}
		}
		edit.Hidden[i].Results = results
	}
}

// restore gives the calls of a round the client's own names and keys.
func (a *adaptation) restore(round *rewrite.Round, sent rewrite.Outgoing) {
	view := a.view()
	for _, turn := range round.Turns {
		for i, call := range turn.Calls {
			if sent.Restore != nil {
				call = sent.Restore(call)
			}
			turn.Calls[i] = view.Restore(call)
		}
	}
}

// changed names the tools of a plan's next round that are sent in another form, and those that are left out.
func (a *adaptation) changed(p *plan.Plan) (adapted, leftOut []string) {
	view := a.view()
	if !view.Changes() {
		return nil, nil
	}
	for tool := range a.request.tools.all() {
		name := catalog.QualifiedName(tool.Namespace, tool.Name)
		switch {
		case tool.Forbidden || tool.Position >= 0 && !p.InNextRound(tool.Position):
		case a.leavesOut(*tool.Tool):
			leftOut = append(leftOut, name)
		case view.Made(tool.Namespace, tool.Name)&^adapt.LeaveOut != 0:
			adapted = append(adapted, name)
		}
	}
	return adapted, leftOut
}

// sizedFor returns the request's catalog with the sizes that its tools have for an upstream.
func (r *request) sizedFor(quirks *upstream.LearntQuirks) *catalog.Catalog {
	return r.catalog.Sized((&adaptation{request: r, quirks: quirks}).view())
}

// mayNeedForms reports whether a request has tools, or calls that a backend may refuse by their names or their types.
func (r *request) mayNeedForms() bool {
	return !r.tools.empty() || r.wire.HasSchemes() || adapt.Dialect{Changes: adapt.Aliases}.RenamesCalls(r.wire.Messages)
}
