package check

import (
	"context"

	"toolsift/cmd/proxy/internal/llm"
	"toolsift/rewrite"
)

// conversation is the puzzle and the model's first turn, from which several second turns branch.
type conversation struct {
	*prober
	// opening is the edit of the first request.
	opening rewrite.Edit
	first   llm.Answer
	// undisturbed is the fate of the reasoning when nothing changes, once that is known.
	undisturbed Finding
}

// resume asks for a second turn.
func (c *conversation) resume(ctx context.Context, edit rewrite.Edit) (result, error) {
	return c.send(ctx, c.script, puzzle, afterTurn(edit, c.first.Turn))
}

// withoutReasoning returns an edit that also leaves the first turn's reasoning out.
func withoutReasoning(edit rewrite.Edit) rewrite.Edit {
	const allEntries = 1000
	edit.DropReasoning = allEntries
	return edit
}

// hasReasoning reports whether the first turn has reasoning that can be sent back.
func (c *conversation) hasReasoning() bool {
	request, err := c.client.Request(c.script.prompt(puzzle, c.reasons))
	edit := afterTurn(c.opening, c.first.Turn)
	return err == nil && !request.Write(edit).Body.Equal(request.Write(withoutReasoning(edit)).Body)
}

// checkChangedList sends the second turn with the late tool added to the tool list.
func (c *conversation) checkChangedList(ctx context.Context) (Finding, error) {
	if !c.hasReasoning() {
		return noReasoning, nil
	}
	second, err := c.resume(ctx, rewrite.Edit{})
	if err != nil {
		return Finding{}, err
	}
	return c.fateOfReasoning(ctx, rewrite.Edit{}, second)
}

var noReasoning = unknown("the model returned no reasoning")

// fateOfReasoning finds out whether the first turn's reasoning has survived an
// edit. A loss counts only if the reasoning survives without that edit.
func (c *conversation) fateOfReasoning(ctx context.Context, edit rewrite.Edit, second result) (Finding, error) {
	if !c.hasReasoning() {
		return noReasoning, nil
	}
	fate, err := c.reachedModel(ctx, edit, second)
	if err != nil || fate.Answer != No {
		return fate, err
	}
	if c.undisturbed.Answer == "" {
		plain, err := c.resume(ctx, c.opening)
		if err != nil {
			return Finding{}, err
		}
		if c.undisturbed, err = c.reachedModel(ctx, c.opening, plain); err != nil {
			return Finding{}, err
		}
	}
	if c.undisturbed.Answer == No {
		return unknown("reasoning is lost even when no tool changes: %s", c.undisturbed.Evidence), nil
	}
	return fate, nil
}

// reachedModel finds out whether the model had its reasoning in the second turn.
// An upstream that drops it in silence bills as much for the request without it.
func (c *conversation) reachedModel(ctx context.Context, edit rewrite.Edit, second result) (Finding, error) {
	switch {
	case second.refused() && second.refusal.Complaint.Signature:
		return no("the upstream refused its signature"), nil
	case second.refused():
		return unknown("%v", second.refusal), nil
	case second.LostReasoning:
		return no("the upstream said that it dropped the reasoning"), nil
	case second.Usage.Input == 0:
		return unknown("no loss was reported, but the replies have no usage to confirm that"), nil
	}
	bare, err := c.resume(ctx, withoutReasoning(edit))
	if err != nil {
		return Finding{}, err
	}
	if bare.refused() {
		return yes("no loss was reported, and the same request was refused without the reasoning"), nil
	}
	if tokens := second.Usage.Input - bare.Usage.Input; tokens > 0 {
		return yes("its %d tokens were in the prompt", tokens), nil
	}
	return no("the upstream billed as much without the reasoning"), nil
}
