package exchange

import (
	"toolsift/internal/catalog"
	"toolsift/internal/policy"
	"toolsift/rewrite"
)

// confirmedCalls returns the calls that the user's latest message said yes to,
// less those that have been made since. It needs nothing but the history.
func confirmedCalls(messages []rewrite.Message) []policy.Call {
	user := len(messages) - 1
	for user > 0 && messages[user].Role != rewrite.User {
		user--
	}
	if user < 1 || messages[user-1].Role != rewrite.Assistant {
		return nil
	}
	confirmed := policy.Confirmed(messages[user-1].Text, messages[user].Text)
	if confirmed == nil {
		return nil
	}
	unanswered := 0
	for _, m := range messages[user:] {
		for _, call := range m.Calls {
			confirmed, _ = policy.Take(confirmed, policyCall(call))
		}
		unanswered += len(m.Calls)
		if m.Role == rewrite.Result {
			unanswered--
		}
		if unanswered < 0 {
			// The history only refers to some call, which may be the confirmed one.
			return nil
		}
	}
	return confirmed
}

func policyCall(call rewrite.Call) policy.Call {
	return policy.Call{Name: catalog.QualifiedName(call.Namespace, call.Name), Arguments: call.Arguments}
}
