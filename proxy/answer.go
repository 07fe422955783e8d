package proxy

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"toolsift/internal/trace"
	"toolsift/rewrite"
)

const invalidToolCall = "invalid_tool_call"

// answer returns toolsift's result for each call of a hidden turn, and adds to
// the plan the tools that the next round needs.
func (x *exchange) answer(turn *rewrite.Turn, r review, lastSearch bool) []string {
	results := make([]string, len(r))
	var called, needed []int
	for i, v := range r {
		call := turn.Calls[i]
		switch {
		case v.search:
			query, found := x.catalog.Search(x.ctx, call.Arguments)
			results[i], needed = x.searchResult(query, found, lastSearch), append(needed, found...)
		case len(v.faults) > 0:
			results[i] = faultResult(call, v)
		default:
			results[i] = "Not executed, because of another call in this turn. Make this call again if you still need it."
		}
		if v.tool.Tool != nil && v.tool.Position >= 0 {
			called = append(called, v.tool.Position)
		} else if len(v.faults) > 0 {
			for _, near := range x.catalog.Nearest(call.Name) {
				needed = append(needed, x.catalog.Positions(near.Name)...)
			}
		}
	}
	needed = append(called, needed...) // first come those that matter most
	if x.plan.Add(needed); r.searches() && lastSearch {
		x.plan.EndSearch(needed)
	}
	return results
}

func (x *exchange) searchResult(query string, found []int, last bool) string {
	names := make([]string, len(found))
	for i, tool := range found {
		names[i] = x.catalog.Name(tool)
	}
	x.searches = append(x.searches, trace.Search{Query: query, Found: names})
	result := "No tool matches."
	if len(names) > 0 {
		result = "These tools are now declared, and you can call them: " + strings.Join(names, ", ") + "."
	}
	if last {
		return result + " Other tools were added too, and there is no further search."
	}
	return result + " If none fits, search again in other words."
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
	text.WriteString("Correct the call and make it again. If you lack a value, ask the user instead of guessing.")
	return text.String()
}

// rejection is the error for a turn that repair did not make valid.
func (x *exchange) rejection(turn *rewrite.Turn, r review) *rewrite.Error {
	var faults []string
	for i, v := range r {
		for _, fault := range v.faults {
			name := "unknown tool"
			if v.tool.Tool != nil {
				name = turn.Calls[i].Name
			}
			faults = append(faults, name+": "+fault.Message)
		}
	}
	const longest = 20
	return &rewrite.Error{
		Status: http.StatusUnprocessableEntity, Code: invalidToolCall,
		Message: fmt.Sprintf("the model made an invalid tool call, after %d tries at repair: %s", x.report.Repairs, strings.Join(faults[:min(len(faults), longest)], " ")),
	}
}

// retract deletes from a history that the upstream keeps what the client did
// not get of a turn. A call left there unanswered would block every later request.
func (x *exchange) retract(turn *rewrite.Turn, all bool) {
	if !x.request.Shared {
		return
	}
	base, _ := x.upstream.url(x.target, false) // the request itself went there
	for _, path := range slices.Backward(x.request.Retractions(turn, all)) {
		request := &http.Request{Method: http.MethodDelete, Header: x.roundHeader(), URL: base.JoinPath("..", path)}
		response, err := x.call(request)
		if err == nil {
			_ = response.Body.Close()
			if response.StatusCode/100 == 2 {
				continue
			}
			err = fmt.Errorf("status %d", response.StatusCode)
		}
		x.logger.Warn("a call that the client never saw remains in its conversation", "id", x.report.ID, "item", path, "error", err)
	}
}
