package exchange

import "toolsift/internal/plan"

// countReceived counts the tools that the client declares, in its tool list or inside the conversation.
func (r *request) countReceived() int {
	return len(r.wire.Toolset.Tools) + len(r.catalog.Inline(r.history.Inline))
}

// countSent counts those of the client's tools that the plan's next round declares.
func (r *request) countSent(p *plan.Plan) int {
	sent := p.Count()
	for _, tool := range r.catalog.Inline(r.history.Inline) {
		if !tool.Forbidden {
			sent++
		}
	}
	return sent
}
