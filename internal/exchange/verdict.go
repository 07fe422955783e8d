package exchange

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"toolsift/internal/catalog"
	"toolsift/internal/guard"
	"toolsift/rewrite"
)

// review has a verdict for each call of a turn, in the same order.
type review []verdict

// verdict is what the reviewer found of one call.
type verdict struct {
	// tool is zero for a search, and for a call of a tool that was not declared.
	tool catalog.Tool
	// search is set for a call of toolsift's own search tool. If the call also has a
	// fault, the model was not offered that tool.
	search bool
	// blocked is set if policy refuses the call. Its fault then says that there is no such tool.
	blocked bool
	// unchecked is set if the tool's schema cannot be compiled.
	unchecked bool
	faults    []guard.Fault
}

func (v verdict) answerable() bool { return v.search && len(v.faults) == 0 }

// takesNothing reports whether the tool's schema describes no parameter, so that a call without any is whole.
func (v verdict) takesNothing() bool {
	if v.tool.Tool == nil || v.tool.Opaque {
		return false
	}
	schema := gjson.Parse(v.tool.Schema)
	describes := func(keyword string) bool {
		value := schema.Get(gjson.Escape(keyword))
		return value.Type == gjson.True || value.Str != "" || len(value.Map()) > 0 || value.Get("0").Exists()
	}
	return !slices.ContainsFunc([]string{"properties", "patternProperties", "additionalProperties", "$ref", "allOf", "anyOf", "oneOf"}, describes)
}

// hasSearch reports whether the turn has a search that toolsift can answer.
func (r review) hasSearch() bool {
	return slices.ContainsFunc(r, func(v verdict) bool { return v.answerable() })
}

func (r review) hasFault() bool {
	return slices.ContainsFunc(r, func(v verdict) bool { return len(v.faults) > 0 })
}

// hint tells the operator how to loosen the first tool whose schema refused a
// call. It is empty if there is none. A tool that the operator has given limits gets no such advice.
func (r review) hint() string {
	for _, v := range r {
		var kinds []guard.Kind
		for _, fault := range v.faults {
			kinds = append(kinds, fault.Kind)
		}
		if validation := guard.LooseningFor(kinds...); validation != "" && v.tool.Rules.Validation != guard.ValidateOff && v.tool.Rules.Extra == "" {
			return fmt.Sprintf("If the tool's schema is wrong, add to toolsift's config: tools: [{match: %.128q, validate: %s}]",
				catalog.QualifiedName(v.tool.Namespace, v.tool.Name), validation)
		}
	}
	return ""
}

// keep removes from turn the calls that wanted refuses, and returns the review of the rest.
func (r review) keep(turn *rewrite.Turn, wanted func(i int, v verdict) bool) review {
	var kept review
	var calls []rewrite.Call
	for i, v := range r {
		if wanted(i, v) {
			kept = append(kept, v)
			calls = append(calls, turn.Calls[i])
		}
	}
	turn.Calls = calls
	return kept
}
