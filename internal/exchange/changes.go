package exchange

import (
	"maps"
	"slices"

	"toolsift/rewrite"
)

// changes is what recovery has changed in an exchange's upstream requests, besides
// tightening the plan's budget. Only recovery writes it, and its zero value changes nothing.
type changes struct {
	// unfiltered asks for the client's own request, less the tools that policy hides.
	unfiltered bool
	// dropReasoning removes all reasoning, that of the hidden turns too.
	dropReasoning bool
	// The rest makes the history fit what the upstream has stored, as in rewrite.Edit.
	dropItems          []string
	callsWithoutResult []rewrite.Call
	resultsWithoutCall []string
}

// applyTo returns the edit that the session began, with the changes to the history.
func (c changes) applyTo(edit rewrite.Edit) rewrite.Edit {
	if len(c.dropItems) > 0 {
		known := edit.DropItems
		edit.DropItems = map[string]bool{}
		maps.Copy(edit.DropItems, known)
		for _, id := range c.dropItems {
			edit.DropItems[id] = true
		}
	}
	edit.CallsWithoutResult = slices.Concat(edit.CallsWithoutResult, c.callsWithoutResult)
	edit.ResultsWithoutCall = slices.Concat(edit.ResultsWithoutCall, c.resultsWithoutCall)
	return edit
}
