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
// tools that the next round needs. lastSearch says that the searches are used up,
// and repairFollows that the next round can still be followed by another.
func (a *answerer) answer(ctx context.Context, turn *rewrite.Turn, verdicts review, lastSearch, repairFollows bool) []string {
	results := make([]string, len(verdicts))
	searches := map[int]catalog.SearchResult{}
	var called, found []int
	for i, v := range verdicts {
		call := turn.Calls[i]
		switch {
		case v.answerable():
			searches[i] = a.plan.Catalog().Search(ctx, call.Arguments)
			found = append(found, searches[i].Found...)
			a.searches = append(a.searches, trace.Search{Query: searches[i].Query, Found: a.names(searches[i].Found)})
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
	foundNew := slices.ContainsFunc(found, func(tool int) bool { return !a.plan.InNextRound(tool) })
	if verdicts.hasSearch() {
		found = a.plan.Probe(found)
	}
	// If not all fit the budget, those that come first are kept.
	needed := slices.Concat(called, found)
	a.plan.Add(needed)
	if verdicts.hasSearch() && lastSearch {
		lastSearch = a.plan.EndSearch(needed, foundNew && repairFollows)
	}
	for i, search := range searches {
		results[i] = a.searchResult(search, lastSearch)
	}
	return results
}

// question answers a turn that has no calls. If the upstream has rejected one, the model is told
// why, and gets the tools that those words name, since an upstream rejects the call of a tool that it lacks.
func (a *answerer) question(turn *rewrite.Turn, question string) rewrite.Answer {
	if words := fmt.Sprintf("%.2000s", turn.Rejection); words != "" {
		var named []int
		for i, tool := range a.catalog.Tools {
			if strings.Contains(words, tool.Name) {
				named = append(named, i)
			}
		}
		a.plan.Add(named)
		question += " The server said: " + words
	}
	return rewrite.Answer{Turn: turn, Results: []string{question}}
}

// load adds the tools that a model has said it lacks, as if it had searched for them.
func (a *answerer) load(lacked []int, lastSearch bool) {
	a.plan.Add(lacked)
	if lastSearch {
		a.plan.EndSearch(lacked, false)
	}
}

// searchResult answers a call of toolsift's search tool, once the plan has the tools that it found.
func (a *answerer) searchResult(search catalog.SearchResult, last bool) string {
	// The best tool is named even if its definition has no room, since a valid call of it is delivered.
	declared := slices.DeleteFunc(slices.Clone(search.Found), func(tool int) bool { return tool != search.Found[0] && !a.plan.InNextRound(tool) })
	result := describeSearch(a.catalog, a.names(declared), search.Unknown)
	if last {
		return result + " There is no further search, so use the tools that are declared."
	}
	return result + " If none fits, search again in other words."
}

func (a *answerer) names(tools []int) []string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = a.catalog.Name(tool)
	}
	return names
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
		if v.blocked {
			// The model is told that there is no such tool. The application knows better.
			faults = append(faults, name+": toolsift's policy does not permit this call.")
			continue
		}
		for _, fault := range v.faults {
			faults = append(faults, name+": "+fault.Message)
			if fault.Kind == unknownTool && !v.search {
				faults = append(faults, "If the application runs this tool without declaring it, add its name to guard.undeclared.")
			}
		}
	}
	const mostFaults = 20
	list := strings.TrimSpace(strings.Join(faults[:min(len(faults), mostFaults)], " ") + " " + verdicts.hint())
	return invalidCall(repairs, list)
}

func invalidCall(repairs int, faults string) *rewrite.Error {
	return &rewrite.Error{
		Status: http.StatusUnprocessableEntity, Code: invalidToolCall,
		Message: fmt.Sprintf("the model made an invalid tool call, after %d tries at repair: %s", repairs, faults),
	}
}
