package exchange

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"toolsift/internal/catalog"
	"toolsift/internal/plan"
	"toolsift/internal/telemetry/trace"
	"toolsift/rewrite"
)

const notExecuted = "Not executed, because of another call in this turn. Make this call again if you still need it."

// answerer writes the results that the model gets for the calls of a hidden turn.
type answerer struct {
	catalog *catalog.Catalog
	plan    *plan.Plan

	searches []trace.Search // These are the searches so far.
}

// answer returns a result for each call of a hidden turn, and adds to the plan the
// tools that the next round needs. lastSearch says that no search may follow.
func (a *answerer) answer(ctx context.Context, turn *rewrite.Turn, verdicts review, lastSearch bool) []string {
	results := make([]string, len(verdicts))
	var called, found []int
	for i, v := range verdicts {
		call := turn.Calls[i]
		switch {
		case v.answerable():
			var tools []int
			results[i], tools = a.search(ctx, call, lastSearch)
			found = append(found, tools...)
		case len(v.faults) > 0:
			results[i] = faultResult(call, v)
		default:
			results[i] = notExecuted
		}
		if v.tool.Tool != nil && v.tool.Position >= 0 {
			called = append(called, v.tool.Position)
		} else if len(v.faults) > 0 {
			for _, near := range a.catalog.Nearest(call.Name) {
				found = append(found, a.catalog.Positions(near.Name)...)
			}
		}
	}
	if verdicts.hasSearch() {
		found = a.plan.Probe(found)
	}
	// If the upstream limits the number of tools, those that come first are kept.
	needed := slices.Concat(called, found)
	a.plan.Add(needed)
	if verdicts.hasSearch() && lastSearch {
		a.plan.EndSearch(needed)
	}
	return results
}

// load adds the tools that a model has said it lacks, as if it had searched for them.
func (a *answerer) load(lacked []int, lastSearch bool) {
	a.plan.Add(lacked)
	if lastSearch {
		a.plan.EndSearch(lacked)
	}
}

// search answers a call of toolsift's search tool, and returns the tools that it found.
func (a *answerer) search(ctx context.Context, call rewrite.Call, last bool) (result string, found []int) {
	search := a.plan.Catalog().Search(ctx, call.Arguments)
	found = search.Found
	names := make([]string, len(found))
	for i, tool := range found {
		names[i] = a.catalog.Name(tool)
	}
	a.searches = append(a.searches, trace.Search{Query: search.Query, Found: names})

	result = describeSearch(a.catalog, names, search.Unknown)
	if last {
		return result + " Other tools were added too, and there is no further search.", found
	}
	return result + " If none fits, search again in other words.", found
}

func faultResult(call rewrite.Call, v verdict) string {
	var text strings.Builder
	text.WriteString("Not executed: this call is invalid.\n")
	for _, fault := range v.faults {
		text.WriteString("- " + fault.Message + "\n")
	}
	// Arguments that do not parse are replayed as {}, so the model must see them here.
	const longestQuote = 2000
	fmt.Fprintf(&text, "You called %.200s with: %.*s\n", call.Name, longestQuote, call.Arguments)
	if kind := v.faults[0].Kind; kind != ruledOut && kind != unverified {
		text.WriteString("Correct the call and make it again. If you lack a value, ask the user instead of guessing.")
	}
	return text.String()
}

// rejection returns the error for a turn that repair did not make valid.
func rejection(turn *rewrite.Turn, verdicts review, repairs int) *rewrite.Error {
	var faults []string
	for i, v := range verdicts {
		name := fmt.Sprintf("%.200s", catalog.QualifiedName(turn.Calls[i].Namespace, turn.Calls[i].Name))
		if v.search {
			name = "unknown tool" // The client never hears of a tool that toolsift has added.
		}
		for _, fault := range v.faults {
			faults = append(faults, name+": "+fault.Message)
			if fault.Kind == unknownTool && !v.search {
				faults = append(faults, "If policy allows this tool and the application runs it without declaring it, add its name to guard.undeclared.")
			}
		}
	}
	const mostFaults = 20
	list := strings.TrimSpace(strings.Join(faults[:min(len(faults), mostFaults)], " ") + " " + verdicts.hint())
	return &rewrite.Error{
		Status: http.StatusUnprocessableEntity, Code: invalidToolCall,
		Message: fmt.Sprintf("the model made an invalid tool call, after %d tries at repair: %s", repairs, list),
	}
}
