package proxy

import (
	"fmt"
	"net/http"
	"slices"

	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/policy"
	"toolsift/internal/telemetry"
	"toolsift/rewrite"
)

// admit checks a request before the upstream sees it.
func (x *exchange) admit() error {
	if err := x.checkChoice(); err != nil {
		return err
	}
	x.released = x.confirmed()
	return x.checkHistory()
}

// checkChoice refuses a request that makes no sense without a forbidden tool.
func (x *exchange) checkChoice() error {
	permitted := func(name string) bool {
		named := x.catalog.Named(name)
		for _, tool := range x.history.Inline {
			if tool.Name == name {
				named = append(named, x.catalog.Describe(tool))
			}
		}
		return len(named) == 0 || slices.ContainsFunc(named, func(tool catalog.Tool) bool { return !tool.Forbidden })
	}
	forbidden := func(format string, args ...any) error {
		return &rewrite.Error{Status: http.StatusForbidden, Code: "tool_forbidden", Message: fmt.Sprintf(format, args...)}
	}
	for _, name := range x.request.Named {
		if !permitted(name) {
			return forbidden("the request depends on the tool %q, which this caller may not use", name)
		}
	}
	noneLeft := x.hasTools() && len(x.catalog.Tools)+x.catalog.Fixed+len(x.history.Inline) == 0
	if x.request.MustCall && noneLeft || len(x.request.Allowed) > 0 && !slices.ContainsFunc(x.request.Allowed, permitted) {
		return forbidden("tool_choice leaves only tools that this caller may not use")
	}
	return nil
}

// checkHistory counts the calls in the history that break their tool's schema.
// Those have already run, and refusing them strands the conversation, so that
// is not the default.
func (x *exchange) checkHistory() error {
	for _, m := range x.request.Messages {
		for _, call := range m.Calls {
			tool, declared := x.lookUp(call.Namespace, call.Name)
			if !declared || tool.Opaque {
				continue
			}
			faults := x.guard.Valid(tool.Rules, call.Arguments)
			if len(faults) == 0 {
				continue
			}
			if x.report.InvalidHistory++; x.settings.Guard.History == config.Refuse && x.shadow == nil {
				return &rewrite.Error{
					Status: http.StatusBadRequest, Code: invalidToolCall,
					Message: fmt.Sprintf("the call %.100q of %q in the history is invalid: %s", call.ID, call.Name, faults[0].Message),
				}
			}
		}
	}
	return nil
}

// permittedEdit returns the least that toolsift changes in any request. If the
// user cannot be asked, tools that need confirming are left out too.
func (x *exchange) permittedEdit(canAsk bool) rewrite.Edit {
	e := x.history.Edit
	e.Keep = x.catalog.Keep(func(int) bool { return true }, canAsk)
	e.Forbidden = func(declared rewrite.Tool) bool {
		tool := x.catalog.Describe(declared)
		// A tool choice names a tool without its namespace.
		if named := x.catalog.Named(declared.Name); declared.Namespace == "" && len(named) == 1 {
			tool = named[0]
		}
		return tool.Forbidden || tool.Confirm && !canAsk
	}
	return e
}

// confirmed returns the calls that the user's latest message released, less
// those that have been made since. It needs nothing but the history.
func (x *exchange) confirmed() []policy.Call {
	messages := x.history.Messages
	user := len(messages) - 1
	for user > 0 && messages[user].Role != rewrite.User {
		user--
	}
	if user < 1 || messages[user-1].Role != rewrite.Assistant || !x.catalog.Confirms && len(x.history.Inline) == 0 {
		return nil
	}
	released := policy.Confirmed(messages[user-1].Text, messages[user].Text)
	for _, m := range messages[user:] {
		for _, call := range m.Calls {
			released, _ = policy.Take(released, policyCall(call))
		}
	}
	return released
}

// confirm withholds the calls of a turn if one of them lacks the user's yes,
// and asks for that instead.
func (x *exchange) confirm(turn *rewrite.Turn, r review) {
	released, ask := x.released, false
	var calls []policy.Call
	for i, v := range r {
		if v.tool.Confirm {
			var ok bool
			calls = append(calls, policyCall(turn.Calls[i]))
			released, ok = policy.Take(released, calls[len(calls)-1])
			ask = ask || !ok
		}
	}
	if ask {
		turn.Calls, turn.Note, x.report.Outcome = nil, policy.Prompt(calls), telemetry.Withheld
	}
}

func policyCall(call rewrite.Call) policy.Call {
	return policy.Call{Name: catalog.QualifiedName(call.Namespace, call.Name), Arguments: call.Arguments}
}
