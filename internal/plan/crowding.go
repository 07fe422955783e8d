package plan

import "toolsift/internal/model"

// Crowded reports whether the tools that are always sent are past the upstream's known
// limits, and it would help to route those of them that are only guessed to be the
// application's own. It would not if the history is larger than they are: the
// client must then get the error, so that an agent compacts.
func (p *Plan) Crowded(limits model.Limits) bool {
	s := p.step
	if s.Catalog.GroupBytes <= s.lists.budget.historyBytes || s.Unfiltered != "" {
		return false
	}
	least := p.LeastPromptBytes()
	return limits.MaxTools > 0 && s.Catalog.Fixed >= limits.MaxTools ||
		limits.RefusedPrompt > 0 && least >= limits.RefusedPrompt-limits.RefusedPrompt/8 ||
		limits.ContextWindow > 0 && float64(least)*s.lists.budget.tokensPerByte() > windowShare*float64(limits.ContextWindow)
}

// LeastPromptBytes is the size of the history and of the tools that are always sent.
func (p *Plan) LeastPromptBytes() int {
	return p.step.Catalog.FixedBytes + p.step.lists.budget.historyBytes
}
