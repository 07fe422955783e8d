package exchange

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"strings"

	"toolsift/internal/catalog"
	"toolsift/internal/catalog/agent"
	"toolsift/internal/policy"
	"toolsift/rewrite"
)

// confirmedCall is a call that the user has seen and said yes to.
type confirmedCall struct {
	rewrite.Call
	tool catalog.Tool
	// token is the same whenever the same yes is sent, and makes the call's id.
	token string
}

// confirmation holds the calls that the reply to a yes owes the client. It needs
// nothing but the history. A yes counts only at the end of that, so it counts once.
type confirmation struct {
	request *request
	calls   []confirmedCall
}

func readConfirmation(r *request, wording policy.Wording) confirmation {
	c := confirmation{request: r}
	before, message, answer := lastAnswer(r.history.Messages)
	question, asked := wording.Asked(message)
	if !asked || !policy.IsYes(answer, languageOf(before)) {
		return c
	}
	history := sha256.New()
	for _, m := range before {
		if m.Role == rewrite.System {
			continue // It may hold the time.
		}
		if m.Role != rewrite.Assistant && strings.Contains(m.Text, question.ID) {
			return c // The model has only quoted the question.
		}
		fmt.Fprintln(history, len(m.Text), m.Text)
	}
	for _, shown := range question.Calls {
		fmt.Fprintln(history, question.ID, shown)
		if call, tool, ok := r.tools.findShown(shown); ok && tool.Confirm && !tool.Forbidden {
			c.calls = append(c.calls, confirmedCall{call, tool, base32.StdEncoding.EncodeToString(history.Sum(nil))})
		}
	}
	return c
}

// lastAnswer splits a history that ends in text of the user's into that text, the
// assistant's message that it answers, and the messages before those. System
// messages may stand anywhere. For any other history, all are empty.
func lastAnswer(messages []rewrite.Message) (before []rewrite.Message, message, answer string) {
	var texts []string
	for i, m := range slices.Backward(messages) {
		switch {
		case m.Role == rewrite.System:
		case m.Role == rewrite.User && !m.Opaque:
			texts = append(texts, m.Text)
		case m.Role == rewrite.Assistant && len(m.Calls) == 0:
			slices.Reverse(texts)
			return messages[:i], m.Text, strings.Join(texts, "\n")
		default:
			return nil, "", ""
		}
	}
	return nil, "", ""
}

// languageOf returns the language of the user's own words.
func languageOf(messages []rewrite.Message) *policy.Language {
	var texts []string
	for m := range agent.Unwrap(messages) {
		if m.Role == rewrite.User {
			texts = append(texts, m.Text)
		}
	}
	return policy.LanguageOf(texts)
}

// findShown returns the call that a question shows, and its tool.
func (d declarations) findShown(shown policy.Call) (rewrite.Call, catalog.Tool, bool) {
	call := rewrite.Call{Name: shown.Name, Arguments: shown.Arguments, FreeText: shown.FreeText}
	if namespace, name, ok := strings.Cut(shown.Name, "."); ok {
		if tool, ok := d.find(rewrite.Call{Namespace: namespace, Name: name}); ok {
			call.Namespace, call.Name = namespace, name
			return call, tool, true
		}
	}
	tool, ok := d.findAssumed(call)
	return call, tool, ok
}

// dropInvalid forgets the calls that are not valid as they stand, since a model can
// imitate a question, and those that the request's tool choice rules out.
func (c *confirmation) dropInvalid(ctx context.Context, r *reviewer) {
	c.calls = slices.DeleteFunc(c.calls, func(confirmed confirmedCall) bool {
		mended := confirmed.Call
		v, _ := r.reviewArguments(ctx, confirmed.tool, &mended)
		invalid := len(v.faults) > 0 || !policyCall(confirmed.Call).Same(policyCall(mended))
		return invalid && !r.reportOnly || c.request.choiceFaults(confirmed.Call) != nil
	})
}

// restore gives the model's calls of a confirmed tool the arguments that the user
// saw. It returns a reminder of the confirmed calls that the turn still lacks, if any.
func (c *confirmation) restore(turn *rewrite.Turn) (reminder string) {
	if len(c.calls) == 0 || turn.Cut {
		return ""
	}
	made, owed := c.match(turn)
	for i, call := range turn.Calls {
		at := slices.IndexFunc(owed, func(o confirmedCall) bool {
			return policyCall(o.Call).Name == c.meant(call).Name && o.FreeText == call.FreeText
		})
		if _, same := made[i]; !same && at >= 0 && !call.Builtin {
			turn.Calls[i].Arguments = owed[at].Arguments
			owed = slices.Delete(owed, at, at+1)
		}
	}
	if len(owed) == 0 {
		return ""
	}
	reminder = "The user has confirmed these calls, and they have not run yet. Make them now, with exactly these arguments:"
	for _, call := range c.calls {
		reminder += "\n" + policyCall(call.Call).Name + " " + call.Arguments
	}
	return reminder
}

// match returns the confirmed calls that a turn has, by their place in it, and those that it lacks.
func (c *confirmation) match(turn *rewrite.Turn) (made map[int]confirmedCall, owed []confirmedCall) {
	made, owed = map[int]confirmedCall{}, slices.Clone(c.calls)
	for i, call := range turn.Calls {
		meant := c.meant(call)
		if at := slices.IndexFunc(owed, func(o confirmedCall) bool { return policyCall(o.Call).Same(meant) }); at >= 0 {
			made[i] = owed[at]
			owed = slices.Delete(owed, at, at+1)
		}
	}
	return made, owed
}

// meant returns a call under the name that its review leaves it with.
func (c *confirmation) meant(call rewrite.Call) policy.Call {
	c.request.hideNamespace(&call)
	if _, known := c.request.tools.findAssumed(call); !known {
		if tool, ok := c.request.tools.resolve(call); ok {
			call.Namespace, call.Name = tool.Namespace, tool.Name
		}
	}
	return policyCall(call)
}

// release makes a turn hold the confirmed calls, and no other that needs a yes. It
// reports whether it could deliver any. That uses up the yes, also for further choices.
func (c *confirmation) release(turn *rewrite.Turn, needsYes func(rewrite.Call) bool) bool {
	if len(c.calls) == 0 {
		return false
	}
	made, owed := c.match(turn)
	// Only the model knows the form of a call that no schema describes.
	owed = slices.DeleteFunc(owed, func(o confirmedCall) bool { return turn.Cut || o.tool.Opaque || o.FreeText })
	if len(made)+len(owed) == 0 {
		return false
	}
	var calls []rewrite.Call
	for i, call := range turn.Calls {
		if confirmed, ok := made[i]; ok {
			c.request.wire.FixID(&call, confirmed.token)
		} else if len(made) == 0 || needsYes(call) {
			continue
		}
		calls = append(calls, call)
	}
	turn.Calls, c.calls = calls, nil
	for _, confirmed := range owed {
		turn.Add(confirmed.Call)
		c.request.wire.FixID(&turn.Calls[len(turn.Calls)-1], confirmed.token)
	}
	return true
}

func policyCall(call rewrite.Call) policy.Call {
	return policy.Call{Name: catalog.QualifiedName(call.Namespace, call.Name), Arguments: call.Arguments, FreeText: call.FreeText}
}
