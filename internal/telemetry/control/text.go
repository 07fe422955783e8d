package control

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"toolsift/internal/model/money"
	"toolsift/internal/telemetry/interval"
)

// shownMisses is how many of the missed tools a person is shown. The JSON form has them all.
const shownMisses = 10

var (
	labels = map[Name]string{
		Cost: "Cost", BilledCost: "Cost as billed", Steps: "Steps", InvalidCalls: "Invalid calls",
		Corrections: "Users' corrections", FirstToken: "Time to first token, ms",
	}
	verdicts = map[Verdict]string{Lower: "lower", Higher: "higher", Unclear: "no clear difference"}
)

// Amount is an estimate in words.
type Amount struct{ Value, Range string }

func (a Amount) String() string { return strings.TrimSpace(a.Value + " " + a.Range) }

func newAmount(e *interval.Estimate, format func(float64) string) Amount {
	if e == nil {
		return Amount{Value: "–"}
	}
	return Amount{format(e.Value), "(" + format(e.Low) + " to " + format(e.High) + ")"}
}

// Headline is a main result in words. Verdict is empty unless it compares the groups.
type Headline struct {
	Label, Detail string
	Amount
	Verdict Verdict
}

// Headlines returns the saving in each currency, and the recall.
func (c *Comparison) Headlines() []Headline {
	var headlines []Headline
	for _, f := range c.Figures {
		if f.Name != Cost {
			continue
		}
		h := Headline{Label: "Measured saving", Amount: newAmount(f.Saving, percent), Verdict: f.Verdict}
		h.Detail = "of the cost in " + cmp.Or(f.Currency, "input tokens, on models without a known price")
		if f.Verdict == TooFew {
			h.Detail = "too few conversations so far"
		}
		headlines = append(headlines, h)
	}
	return append(headlines, Headline{
		Label: "True first-try recall", Amount: newAmount(c.Recall.Estimate, percent),
		Detail: fmt.Sprintf("toolsift would have sent %s of the %s that the control group called", whole(c.Recall.Count), counted(c.Recall.Of, "tool")),
	})
}

// Row is a Figure in words.
type Row struct {
	Label                       string
	Control, Routed, Difference Amount
	Verdict                     Verdict
	Finding                     string
}

// Rows returns the figures, less each billed cost that needed no correction.
func (c *Comparison) Rows() []Row {
	var rows []Row
	for _, f := range c.Figures {
		if f.Name == BilledCost && c.coldShare(f) == 0 {
			continue
		}
		row := Row{
			Label: labels[f.Name], Verdict: f.Verdict, Finding: verdicts[f.Verdict],
			Control: newAmount(f.Control, f.format), Routed: newAmount(f.Routed, f.format), Difference: newAmount(f.Difference, f.format),
		}
		if f.isCost() {
			row.Label += ", " + cmp.Or(f.Currency, "input tokens")
		}
		if f.Verdict == TooFew {
			row.Finding = fmt.Sprintf("too few: %s and %s", whole(f.Conversations.Control), whole(f.Conversations.Routed))
		}
		rows = append(rows, row)
	}
	return rows
}

func (f Figure) isCost() bool { return f.Name == Cost || f.Name == BilledCost }

func (f Figure) format(value float64) string {
	switch {
	case f.isCost():
		// A conversation costs cents, and fewer digits would hide its interval. The label has the unit.
		number, _, _ := strings.Cut(money.FormatDigits(value, f.Currency, 3), " ")
		return number
	case f.Name == FirstToken:
		return decimal(1000*value, 1)
	}
	return decimal(value, 2)
}

// coldShare returns the share of the control group's billed cost that the correction takes off.
func (c *Comparison) coldShare(billed Figure) float64 {
	corrected := c.Figures[slices.IndexFunc(c.Figures, func(f Figure) bool { return f.Name == Cost && f.Currency == billed.Currency })]
	if billed.Saving == nil || corrected.Saving == nil {
		return 0
	}
	return math.Round(1000*(1-corrected.Control.Value/billed.Control.Value)) / 1000
}

// Notes returns what a reader must know in order to judge the figures.
func (c *Comparison) Notes() []string {
	var notes []string
	if slices.ContainsFunc(c.Figures, func(f Figure) bool { return f.Verdict == TooFew }) {
		notes = append(notes, fmt.Sprintf("Too few conversations for a verdict: a figure needs %d in each group, begun while control_share was below 1.", minConversations))
	}
	for _, f := range c.Figures {
		if f.Name == BilledCost && c.coldShare(f) > 0 {
			notes = append(notes, fmt.Sprintf("The control group has only a part of the traffic, so it missed the provider's cache where all of it "+
				"would have hit. That flatters toolsift: as billed, the saving is %s. The measured saving takes those misses, %s of "+
				"the group's bill, as hits. Its time to the first token is not corrected.", newAmount(f.Saving, percent), percent(c.coldShare(f))))
		}
	}
	if c.NoUsage != (Counts{}) {
		notes = append(notes, fmt.Sprintf("The cost leaves out the conversations for which the upstream did not report all usage: %s in the control group and %s routed.",
			whole(c.NoUsage.Control), whole(c.NoUsage.Routed)))
	}
	if c.Cut > 0 {
		notes = append(notes, fmt.Sprintf("The upstream had no room for every tool in %s of the control group. Those count in the comparison, and not in the recall.", counted(c.Cut, "request")))
	}
	return notes
}

// Scope says what is compared.
func (c *Comparison) Scope() string {
	return fmt.Sprintf("%s with every tool, and %s routed. Figures are means per conversation, with 95%% intervals.",
		counted(c.Conversations.Control, "conversation"), whole(c.Conversations.Routed))
}

// MostMissed returns the first of WouldMiss.
func (c *Comparison) MostMissed() []Miss { return c.WouldMiss[:min(len(c.WouldMiss), shownMisses)] }

// Text returns the comparison for a terminal. printable makes a tool's name safe for one.
func (c *Comparison) Text(printable func(string) string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Control group: %s\n\n", c.Scope())
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tCONTROL\tROUTED\tDIFFERENCE\tVERDICT")
	for _, r := range c.Rows() {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", r.Label, r.Control, r.Routed, r.Difference, r.Finding)
	}
	_ = table.Flush() // It writes into memory.
	b.WriteString("\n")
	for _, h := range c.Headlines() {
		fmt.Fprintf(&b, "%s: %s, %s\n", h.Label, h.Amount, h.Detail)
	}
	var missed []string
	for _, miss := range c.MostMissed() {
		missed = append(missed, printable(miss.Tool)+" "+whole(miss.Requests))
	}
	if missed != nil {
		fmt.Fprintf(&b, "Would have been missed: %s\n", strings.Join(missed, ", "))
	}
	for _, note := range c.Notes() {
		fmt.Fprintln(&b, note)
	}
	return b.String()
}

func whole(n int) string { return humanize.Comma(int64(n)) }

func counted(n int, noun string) string { return whole(n) + " " + english.PluralWord(n, noun, "") }

func percent(share float64) string { return decimal(100*share, 1) + "%" }

// decimal writes a number, with no sign if it rounds to zero.
func decimal(value float64, decimals int) string {
	text := fmt.Sprintf("%.*f", decimals, math.Abs(value))
	if value < 0 && strings.Trim(text, "0.") != "" {
		return "−" + text
	}
	return text
}
