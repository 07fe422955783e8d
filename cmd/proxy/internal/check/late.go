package check

import (
	"context"

	"toolsift/rewrite"
	"toolsift/rewrite/messages"
)

// checkLateTools plays a conversation of two turns, and inserts a tool between them.
func (p *prober) checkLateTools(ctx context.Context, cache cacheResult) (*Late, error) {
	late := &Late{}
	deferring := rewrite.Edit{Late: &rewrite.LateTools{Opening: p.script.opening()}}
	first, err := p.send(ctx, p.script, puzzle, deferring)
	if err != nil {
		return nil, err
	}
	opening := deferring
	if first.refused() {
		late.Accepted = no("%v", first.refusal)
		opening = p.script.withoutLateTool()
		if first.Answer, err = p.sendOrdinary(ctx, p.script, puzzle, opening); err != nil {
			return nil, err
		}
	} else if p.client.Endpoint().Protocol.String() == messages.Protocol.String() {
		late.Deferred = deferral(first.Usage.Input, cache.openingTokens)
	}
	if len(first.Turn.Calls) == 0 {
		if !first.refused() {
			late.Accepted = unknown("the model did not make the call that it was asked for, so there was no place to insert a tool")
		}
		return late, nil
	}

	c := &conversation{prober: p, opening: opening, first: first.Answer}
	if !first.refused() {
		if err := c.checkInsertion(ctx, late, cache); err != nil {
			return late, err
		}
	}
	late.Unbound, err = c.checkChangedList(ctx)
	return late, err
}

// deferral compares the input of a request that defers the late tool with that of one which lacks it.
func deferral(deferring, lacking int) Finding {
	switch extra := deferring - lacking; {
	case deferring == 0 || lacking == 0:
		return unknown("the replies have no usage")
	case extra >= lateTokens:
		return no("a deferred tool added %d tokens to the bill", extra)
	}
	return yes("a deferred tool was not billed")
}

// checkInsertion sends the second turn with the late tool inserted ahead of it.
func (c *conversation) checkInsertion(ctx context.Context, late *Late, cache cacheResult) error {
	inserting := rewrite.Edit{Late: &rewrite.LateTools{Opening: c.script.opening(), AfterHidden: map[int][]int{0: {c.script.late()}}}}
	second, err := c.resume(ctx, inserting)
	if err != nil {
		return err
	}
	if second.refused() && !second.refusal.Complaint.Signature {
		late.Accepted, err = c.blame(ctx, second)
		return err
	}
	if late.Reasoning, err = c.fateOfReasoning(ctx, inserting, second); err != nil || second.refused() {
		return err
	}

	late.Accepted = yes("it answered a request with an inserted tool")
	if cache.Reported.Answer == Yes && cache.Caches.Answer == Yes {
		answer := no
		if isHit(second.Answer, c.first.Usage.Input) {
			answer = yes
		}
		late.Cached = answer("it read %d of the %d earlier tokens from the cache", min(second.Usage.CacheRead, c.first.Usage.Input), c.first.Usage.Input)
	}
	late.Shown, err = c.shown(ctx, second)
	return err
}

// blame finds out whether it was the insertion that the upstream has refused.
func (c *conversation) blame(ctx context.Context, refused result) (Finding, error) {
	plain, err := c.resume(ctx, c.opening)
	if plain.refused() {
		return unknown("it refuses the second turn even without an insertion: %v", plain.refusal), nil
	}
	return no("%v", refused.refusal), err
}

// shown finds out whether the inserted tool has reached the model.
func (c *conversation) shown(ctx context.Context, second result) (Finding, error) {
	if c.script.knowsLateTool(second.Turn) {
		return yes("the model knew the tool's random name"), nil
	}
	if second.Usage.Input-c.first.Usage.Input-c.first.Usage.Output >= lateTokens {
		return unknown("the tool was billed, but the model did not call it"), nil
	}
	// A model that cannot follow the errand must not be taken for an upstream that drops tools.
	listed, err := c.sendOrdinary(ctx, c.script, errand, rewrite.Edit{})
	if err != nil {
		return Finding{}, err
	}
	if c.script.knowsLateTool(listed.Turn) {
		return no("the model called the tool only when it was in the tool list"), nil
	}
	return unknown("the model did not call the tool even when it was in the tool list"), nil
}
