package status

import "fmt"

// figure is one headline number.
type figure struct {
	Label, Value, Detail string
	Tone                 string // gain, loss or empty
}

// figures tells what toolsift did.
func (t totals) figures() []figure {
	figures := []figure{
		t.saving("Net saving, estimated"),
		t.toolsSent("Tools sent"),
		t.recall(),
		{Label: "Searches", Value: whole(t.searches), Detail: "hidden rounds to find a tool that was held back"},
		{Label: "Repairs", Value: whole(t.repairs), Detail: fmt.Sprintf("%s, %s mended, %s rejected",
			counted(t.invalid, "invalid call"), whole(t.mended), whole(t.rejected))},
	}
	if t.reasoningLost > 0 {
		figures = append(figures, figure{
			Label: "Reasoning lost", Value: whole(t.reasoningLost), Detail: "requests in which the model lacked earlier reasoning", Tone: "loss",
		})
	}
	return figures
}

// shadowFigures tells what it would have done.
func (t totals) shadowFigures() []figure {
	return []figure{
		t.saving("Would save, estimated"),
		t.toolsSent("Would send"),
		t.recall(),
		{Label: "Would miss", Value: whole(t.missed), Detail: "of those tools, and need a hidden round to find them"},
		{Label: "Would catch", Value: whole(t.invalid), Detail: "of " + counted(t.calls, "call") + ", to mend, repair or reject"},
	}
}

func (t totals) saving(label string) figure {
	if t.without == 0 {
		return figure{Label: label, Value: none, Detail: "the upstream has reported no usage"}
	}
	saved := t.without - t.with
	f := figure{Label: label, Value: share(saved, t.without), Detail: compact(saved) + " of " + compact(t.without) + ", counted in input tokens"}
	switch {
	case saved > 0:
		f.Tone = "gain"
	case saved < 0:
		f.Tone = "loss"
	}
	return f
}

func (t totals) toolsSent(label string) figure {
	mean := func(sum int) string { return whole((sum + t.requests/2) / t.requests) }
	return figure{
		Label: label, Value: mean(t.sent) + " of " + mean(t.received),
		Detail: "on average; all sent in " + share(float64(t.whole), float64(t.requests)) + " of requests",
	}
}

func (t totals) recall() figure {
	hits := t.needed - t.missed
	return figure{
		Label: "First-try recall", Value: share(float64(hits), float64(t.needed)),
		Detail: whole(hits) + " of " + counted(t.needed, "called tool") + " in the first round",
	}
}
