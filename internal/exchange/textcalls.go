package exchange

import (
	"context"
	"maps"
	"slices"

	"toolsift/internal/catalog"
	"toolsift/internal/guard"
	"toolsift/rewrite"
	"toolsift/rewrite/textcall"
)

// textCallTools describes the request's tools to the reader of calls that are
// written as text. It returns nil if text has to stay text.
func (r *reviewer) textCallTools(ctx context.Context, enabled bool, aliases *adaptation) *textcall.Tools {
	if !enabled || r.reportOnly || r.request.tools.empty() {
		return nil
	}
	find := func(name string) (catalog.Tool, bool) {
		call := rewrite.Call{Name: aliases.view().Original(name)}
		if tool, ok := r.request.tools.find(call); ok {
			return tool, true
		}
		return r.request.tools.resolve(call)
	}
	return &textcall.Tools{
		Declares: func(name string) bool {
			_, declared := find(name)
			return declared || r.callsSearchTool(name)
		},
		Types: func(name, key string) []string {
			tool, declared := find(name)
			if !declared && r.callsSearchTool(name) {
				tool.Rules.Schema = catalog.SearchToolSchema
			}
			if declared {
				key = aliases.view().Keys(rewrite.Call{Namespace: tool.Namespace, Name: tool.Name}).Original(key)
			}
			return r.guard.Types(ctx, tool.Rules, key)
		},
	}
}

// recalled returns what the model may have read that is no single string of the
// client's request: messages whole, those of a stored chain, and the operator's guidance.
func (r *request) recalled() (texts []string, partial bool) {
	for _, m := range r.history.Messages {
		texts = append(texts, m.Text)
	}
	texts = append(texts, r.catalog.Instruction(func(int) bool { return true }))
	return slices.AppendSeq(texts, maps.Values(r.catalog.Guidance())), r.history.Partial
}

// unverified is the kind of fault of a call in text that may be a quotation whose source toolsift cannot match.
const unverified guard.Kind = "unverified"

// textFaults returns what is wrong with the way in which a call was written as text.
func textFaults(call rewrite.Call) []guard.Fault {
	switch {
	case call.Broken:
		return []guard.Fault{{Kind: guard.Syntax, Message: "The call could not be read, because a tag is missing or wrong."}}
	case call.Unverified:
		return []guard.Fault{{Kind: unverified, Message: "The call was written as text, and could be a quotation. " +
			"If you decided on it yourself, make it again with no other words. If you were quoting it, put it in a code fence."}}
	}
	return nil
}

// questions are what the model is asked about a turn that is in doubt.
var questions = map[rewrite.Doubt]string{
	rewrite.Quoted: "Your reply ends in text that has the form of a tool call, and may be copied from the conversation. It was shown, and not run. " +
		"If you only quoted it, reply with the word done. Only if you decided on that call yourself, make it as a real tool call.",
	rewrite.OnlyThought: "That call was inside your reasoning, so it was not run. End your reasoning first, and then make the call or give your answer.",
	rewrite.Unparsed:    "Your tool call could not be parsed, so it was not run. Make it again, with arguments that are valid JSON.",
}

// question returns what the model must be asked about a turn that has no call, or "".
func (r *reviewer) question(turn *rewrite.Turn, hidden []rewrite.Answer) string {
	quoted := func(a rewrite.Answer) bool { return a.Turn.Doubt == rewrite.Quoted }
	switch {
	case r.reportOnly:
	case turn.Doubt == rewrite.OnlyThought, turn.Doubt == rewrite.Unparsed, turn.Doubt == rewrite.Quoted && !slices.ContainsFunc(hidden, quoted):
		return questions[turn.Doubt]
	case r.request.owesCall(turn):
		return callRequired
	}
	return ""
}
