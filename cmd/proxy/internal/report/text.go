package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/model/money"
	"toolsift/internal/telemetry"
)

// These limits say how much of a long list the text shows. The JSON form has it all.
const (
	maxRows   = 40
	maxFaults = 3
)

// Text returns the report for a terminal.
func (r *Report) Text() string {
	var b strings.Builder
	if r.Requests == 0 {
		b.WriteString("The trace holds no requests.\n")
	} else {
		r.writeTotals(&b)
		r.writeCosts(&b)
		if r.Control != nil {
			b.WriteString("\n" + r.Control.Text(printable))
		}
		r.writeTools(&b)
		r.writeAdvice(&b)
	}
	if r.Skipped > 0 {
		fmt.Fprintf(&b, "\nDamaged lines skipped: %d\n", r.Skipped)
	}
	return b.String()
}

func (r *Report) writeTotals(b *strings.Builder) {
	fmt.Fprintf(b, "Requests: %d, from %s to %s\n", r.Requests, r.From.Format(time.RFC3339), r.To.Format(time.RFC3339))
	for _, mode := range slices.Sorted(maps.Keys(r.Savings)) {
		if s := r.Savings[mode]; s.CostWithout > 0 {
			fmt.Fprintf(b, "Estimated saving in %s mode: %.1f%% (a cost of %s input tokens with toolsift, %s without)\n",
				printable(mode), 100*s.Saved/s.CostWithout, humanize.Commaf(math.Round(s.Cost)), humanize.Commaf(math.Round(s.CostWithout)))
			for _, total := range s.accounts.Totals() {
				if total.Currency != "" {
					fmt.Fprintf(b, "  In money: %s of %s\n", amount(total.Saved(), total), amount(total.Without, total))
				}
			}
		}
	}
	fmt.Fprintf(b, "Called tools sent on the first try: %d of %d (%s)\n", r.Calls-r.Misses, r.Calls, percent(share(r.Calls-r.Misses, r.Calls), r.Calls))
	fmt.Fprintf(b, "Searches: %d\n", r.Searches)
	if r.Misses > 0 {
		fmt.Fprintf(b, "Misses lost by: %s\n", layers(r.LostBy))
	}
	for _, reason := range telemetry.Degradations {
		if n := r.Degraded[reason]; n > 0 {
			fmt.Fprintf(b, "Keywords alone ranked %d of the requests, because %s\n", n, telemetry.Because(reason))
		}
	}
}

func (r *Report) writeCosts(b *strings.Builder) {
	for _, mode := range slices.Sorted(maps.Keys(r.Savings)) {
		entries := r.Savings[mode].ByModel
		if len(entries) == 0 {
			continue
		}
		table := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "\nMODE\tMODEL\tUPSTREAM\tTENANT\tREQUESTS\tWITHOUT\tWITH\tSAVED")
		for _, e := range entries[:min(len(entries), maxRows)] {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%s\t%s\t%s\n", printable(mode),
				cmp.Or(printable(e.Model), "-"), cmp.Or(printable(e.Upstream), "-"), cmp.Or(printable(e.Tenant), "-"),
				e.Requests, amount(e.Without, e), amount(e.With, e), amount(e.Saved(), e))
		}
		_ = table.Flush() // It writes into memory.
		b.WriteString(more(len(entries)))
	}
}

// amount writes a value in an entry's currency.
func amount(value float64, e money.Entry) string { return money.Format(value, printable(e.Currency)) }

func (r *Report) writeTools(b *strings.Builder) {
	tried := slices.DeleteFunc(slices.Clone(r.Tools), func(t *Tool) bool { return t.Called+t.Repaired == 0 })
	if len(tried) == 0 {
		return
	}
	table := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nTOOL\tCALLS\tCALLED\tMISSED\tUNUSED\tCORRECTED\tREPAIRED\tLOST BY\tFAULTS")
	for _, t := range tried[:min(len(tried), maxRows)] {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", printable(t.Name), t.Called,
			percent(t.CallRate, t.Declared), percent(t.MissRate, t.Called), percent(t.UnusedRate, t.Sent),
			percent(t.CorrectionRate, t.Called), percent(t.RepairRate, 1), layers(t.LostBy), faults(t.Faults))
	}
	_ = table.Flush() // Writing to memory cannot fail.
	b.WriteString(more(len(tried)))
}

func (r *Report) writeAdvice(b *strings.Builder) {
	if n := len(r.NeverCalled); n > 0 {
		var names []string
		for _, name := range r.NeverCalled[:min(n, maxRows)] {
			names = append(names, printable(name))
		}
		fmt.Fprintf(b, "\nNever called (%d): %s\n%s", n, strings.Join(names, ", "), more(n))
	}
	for _, l := range r.Suggestions.Loosened {
		fmt.Fprintf(b, "\nMost calls of %s were refused. If its schema is wrong, add to the config: tools: [{match: %q, validate: %s}]\n",
			printable(l.Tool), l.Tool, l.Validate)
	}
	if lost := r.LostBy[explain.Planner]; lost > 0 {
		fmt.Fprintf(b, "\nIn %d of the %d misses the ranker had picked the tool and the planner left it out, so keywords and skills will not help.\n"+
			"The planner holds to tools that it has sent before, for the cache's sake, and to the model's limits. Pin the tools that it lost,\n"+
			"or set routing.planner to false, which may raise the bill. To try either first, run toolsift eval or explain with --state.\n", lost, r.Misses)
	}
	if suggestions := r.Suggestions.YAML(); suggestions != "" {
		fmt.Fprintf(b, "\n# Suggested for the config:\n%s", suggestions)
	}
	if r.Misses > r.LostBy[explain.Planner] && len(r.questions.list) == 0 {
		b.WriteString("\nKeywords can be suggested only from a trace that was recorded with trace.text set to true.\n")
	}
}

func more(rows int) string {
	if rows <= maxRows {
		return ""
	}
	return fmt.Sprintf("... and %d more; --json lists all\n", rows-maxRows)
}

func percent(rate float64, of int) string {
	if of == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*rate)
}

func layers(lost map[explain.Layer]int) string {
	var parts []string
	for _, layer := range []explain.Layer{explain.BothLayers, explain.Keywords, explain.Embeddings, explain.Selection, explain.NoMatch, explain.Planner} {
		if lost[layer] > 0 {
			parts = append(parts, fmt.Sprintf("%s %d", layer, lost[layer]))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}

func faults(list []Fault) string {
	var parts []string
	for _, f := range list[:min(len(list), maxFaults)] {
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s %s %d", printable(f.Parameter), printable(f.Kind), f.Count)))
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}

// printable shortens a name from the trace, and escapes what a terminal would obey.
func printable(name string) string { return explain.Printable(fmt.Sprintf("%.80s", name)) }
