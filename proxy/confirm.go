package proxy

import (
	"toolsift/internal/catalog"
	"toolsift/internal/policy"
	"toolsift/internal/telemetry"
	"toolsift/rewrite"
)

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
	if released == nil {
		return nil
	}
	unanswered := 0
	for _, m := range messages[user:] {
		for _, call := range m.Calls {
			released, _ = policy.Take(released, policyCall(call))
		}
		if unanswered += len(m.Calls); m.Role == rewrite.Result {
			unanswered--
		}
		if unanswered < 0 {
			return nil // a call that the history only refers to may be the one that was released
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
