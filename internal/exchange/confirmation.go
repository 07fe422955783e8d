package exchange

import (
	"slices"

	"toolsift/internal/catalog"
	"toolsift/internal/catalog/agent"
	"toolsift/internal/policy"
	"toolsift/rewrite"
)

// confirmedCalls returns the calls that the user's latest message said yes to,
// less those that may have been made since. It needs nothing but the history.
func confirmedCalls(messages []rewrite.Message) []policy.Call {
	// Applications wrap the user's answer in reminders, and put system messages
	// anywhere, also between a question and its answer.
	messages = slices.DeleteFunc(agent.Unwrap(messages), func(m rewrite.Message) bool { return m.Role == rewrite.System })
	answer := len(messages) - 1
	for answer > 0 && messages[answer].Role != rewrite.User {
		answer--
	}
	if answer < 1 || messages[answer-1].Role != rewrite.Assistant {
		return nil
	}
	confirmed := policy.Confirmed(messages[answer-1].Text, messages[answer].Text)
	since := messages[answer+1:]
	if confirmed == nil || !showsEveryCall(since) {
		return nil
	}
	for _, m := range since {
		for _, call := range m.Calls {
			confirmed = policy.Spend(confirmed, policyCall(call))
		}
	}
	return confirmed
}

// showsEveryCall reports whether messages, among which is none of the user's, hold
// all the calls that were made in them. A result without its call shows that they
// do not. So does a model's turn without a call, after which only a user could
// have gone on.
func showsEveryCall(messages []rewrite.Message) bool {
	unanswered := 0
	for i, m := range messages {
		unanswered += len(m.Calls)
		if m.Role == rewrite.Result {
			unanswered--
		}
		endsTurn := m.Role == rewrite.Assistant && (i+1 == len(messages) || messages[i+1].Role != rewrite.Assistant)
		if unanswered < 0 || endsTurn && unanswered == 0 {
			return false
		}
	}
	return true
}

func policyCall(call rewrite.Call) policy.Call {
	return policy.Call{Name: catalog.QualifiedName(call.Namespace, call.Name), Arguments: call.Arguments}
}
