package status

import (
	"fmt"

	"toolsift/internal/model/money"
)

// figure is one headline number.
type figure struct {
	Label, Value, Detail string
	Tone                 string // It is gain, loss or empty.
}

// figures tells what toolsift did or, in shadow mode, what it would have done.
func (c counts) figures(sums []cost, shadow bool) []figure {
	if shadow {
		return append(savings("Would save, estimated", sums),
			c.toolsSent("Would send"),
			c.recall(),
			figure{Label: "Would miss", Value: whole(c.Missed), Detail: "of those tools, and need a hidden round to find them"},
			figure{Label: "Would catch", Value: whole(c.Invalid), Detail: "of " + counted(c.Calls, "call") + ", to mend, repair or reject"})
	}
	figures := append(savings("Net saving, estimated", sums),
		c.toolsSent("Tools sent"),
		c.recall(),
		figure{Label: "Searches", Value: whole(c.Searches), Detail: "by the model, for a tool that was held back"},
		figure{Label: "Repairs", Value: whole(c.Repairs), Detail: fmt.Sprintf("%s, %s mended, %s rejected",
			counted(c.Invalid, "invalid call"), whole(c.Mended), whole(c.Rejected))})
	if c.ReasoningLost > 0 {
		figures = append(figures, figure{
			Label: "Reasoning lost", Value: whole(c.ReasoningLost), Detail: "requests in which the model lacked earlier reasoning", Tone: "loss",
		})
	}
	return figures
}

// savings returns a figure for each currency, and one for the models without a price.
func savings(label string, sums []cost) []figure {
	var figures []figure
	for _, total := range sums {
		percentage := share(total.Saved(), total.Without)
		f := figure{
			Label: label, Value: money.Format(total.Saved(), total.Currency), Tone: tone(total.Saved()),
			Detail: percentage + " of " + money.Format(total.Without, total.Currency),
		}
		if total.Currency == "" {
			f.Value = percentage
			f.Detail = compact(total.Saved()) + " of " + compact(total.Without) + " input tokens, on models without a known price"
		}
		figures = append(figures, f)
	}
	if figures == nil {
		return []figure{{Label: label, Value: none, Detail: "no routed request has reported its usage"}}
	}
	return figures
}

func tone(saved float64) string {
	switch {
	case saved > 0:
		return "gain"
	case saved < 0:
		return "loss"
	}
	return ""
}

func (c counts) toolsSent(label string) figure {
	mean := func(sum int) string { return whole((sum + c.Requests/2) / c.Requests) }
	return figure{
		Label: label, Value: mean(c.Sent) + " of " + mean(c.Received),
		Detail: "on average; all sent in " + share(float64(c.SentAll), float64(c.Requests)) + " of requests",
	}
}

func (c counts) recall() figure {
	hits := c.Needed - c.Missed
	return figure{
		Label: "First-try recall", Value: share(float64(hits), float64(c.Needed)),
		Detail: whole(hits) + " of " + counted(c.Needed, "called tool") + " in the first round",
	}
}
