package eval

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"toolsift/cmd/proxy/internal/explain"
)

const shownMisses = 20

// Write prints the report for a person.
func (r *Report) Write(w io.Writer) error {
	var text bytes.Buffer
	out := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "%d requests need %d tools of a catalog of %d.\n", r.Requests, r.Needed, r.CatalogTools)
	switch {
	case len(r.Evidence) == 0:
		fmt.Fprintln(out, "A catalog this small is not ranked. Lower routing.small_catalog to rank it.")
	case !r.Embeddings:
		fmt.Fprintln(out, "Embeddings scored no request, so these figures are of keywords alone.")
	}
	if r.State != nil {
		fmt.Fprintln(out, r.State)
	}

	fmt.Fprintln(out, "\nSTRATEGY\tRECALL\tTOOLS\tBYTES\tSENT")
	results := []Result{r.Result}
	if r.Learning != nil {
		results = append(results, *r.Learning)
	}
	for _, s := range append(results, r.Baselines...) {
		fmt.Fprintf(out, "%s\t%s\t%.1f\t%.0f\t%.3f\n", s.Strategy, r.ofNeeded(s.Recall), s.Tools, s.Bytes, s.Sent)
	}
	if len(r.Evidence) > 0 {
		fmt.Fprintf(out, "\nEvidence: %s.\n", counts(r.Evidence))
	}
	if r.NoTool.Cases > 0 {
		fmt.Fprintf(out, "Of %d cases that need no tool, %d matched nothing.\n", r.NoTool.Cases, r.NoTool.NoMatch)
	}
	r.writeMisses(out)
	if r.Embeddings {
		fmt.Fprintln(out, "\nCOSINE FROM\tNEEDED TOOLS KEPT\tOTHER TOOLS A REQUEST")
	}
	for _, t := range r.Thresholds {
		fmt.Fprintf(out, "%.2f\t%s\t%.1f\n", t.Cosine, r.ofNeeded(t.Needed), t.Others)
	}
	_ = out.Flush() // Writing to a buffer cannot fail.
	r.writeFailures(&text)
	_, err := text.WriteTo(w)
	return err
}

// writeFailures comes last in the report, where a log of CI shows it.
func (r *Report) writeFailures(out io.Writer) {
	if r.Tests == 0 {
		return
	}
	failed := map[string]bool{}
	for _, f := range r.Failures {
		failed[f.Case] = true
		fmt.Fprintf(out, "\nFAIL %s: %s %s", explain.Printable(f.Case), f.Assertion, explain.Printable(f.Tool))
		if f.Winner != "" {
			fmt.Fprintf(out, ", but %s won", explain.Printable(f.Winner))
		}
		fmt.Fprintf(out, "\n  %s\n", strings.ReplaceAll(f.Why, "\n", "\n  "))
	}
	fmt.Fprintf(out, "\nSelection tests: %d passed, %d failed.\n", r.Tests-len(failed), len(failed))
}

// ofNeeded formats a share of the needed tools, which is undefined if there are none.
func (r *Report) ofNeeded(share float64) string {
	if r.Needed == 0 {
		return "-"
	}
	return fmt.Sprintf("%.3f", share)
}

func (r *Report) writeMisses(out io.Writer) {
	if len(r.Misses) == 0 {
		return
	}
	fmt.Fprintf(out, "Lost by: %s.\n\nCASE\tMISSED TOOL\tLOST BY\tKEYWORD RANK\tEMBEDDING RANK\tWHY\n", counts(r.LostBy))
	for _, m := range r.Misses[:min(len(r.Misses), shownMisses)] {
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\t%s\n",
			explain.Printable(m.Case), explain.Printable(m.Tool), m.LostBy, rank(m.KeywordRank), rank(m.EmbeddingRank), m.Reason)
	}
	if more := len(r.Misses) - shownMisses; more > 0 {
		fmt.Fprintf(out, "and %d more, which --json lists\n", more)
	}
}

func rank(n int) string {
	if n == 0 {
		return "-"
	}
	return strconv.Itoa(n)
}

func counts(byName map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		parts = append(parts, fmt.Sprint(name, " ", byName[name]))
	}
	return strings.Join(parts, ", ")
}
