package compare

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"toolsift/internal/telemetry/interval"
)

// Write writes the report for a person.
func (r *Report) Write(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "%s on %s. Cases: %d. Tools: %d. Ranges are 95%% intervals.\n\n", r.Model, r.Protocol, len(r.Cases), r.Tools)
	fmt.Fprintln(table, "\tDirect\tThrough toolsift\tDifference")
	writeShares(table, "Right tool", r.RightTool)
	writeShares(table, "Valid calls", r.ValidCalls)
	writeShares(table, "Errors", r.Errors)
	writeMeans(table, "Input tokens a case", r.InputTokens, 0)
	writeMeans(table, "Of those not cached", r.UncachedTokens, 0)
	writeMeans(table, "Output tokens a case", r.OutputTokens, 0)
	writeMeans(table, "Seconds a case", r.Seconds, 2)

	fmt.Fprintf(table, "\nRequests that toolsift filtered\t%s\n", shareText(r.Filtered))
	fmt.Fprintf(table, "Misses: no expected tool in the first round\t%s\n", shareText(r.Missed))
	fmt.Fprintf(table, "Misses after which the model searched\t%s\n", shareText(r.SearchedAfterMiss))
	fmt.Fprintf(table, "Requests with a repair\t%s\n", shareText(r.Repaired))

	fmt.Fprintf(table, "\n%s\n", r.conclusion())
	for _, caveat := range r.caveats() {
		fmt.Fprintln(table, caveat)
	}
	if i := slices.IndexFunc(r.Cases, func(p Pair) bool { return p.Direct.Error != "" }); i >= 0 {
		fmt.Fprintf(table, "The first direct error, in case %q: %s\n", r.Cases[i].ID, r.Cases[i].Direct.Error)
	}
	if i := slices.IndexFunc(r.Cases, func(p Pair) bool { return p.Proxied.Error != "" }); i >= 0 {
		fmt.Fprintf(table, "The first error through toolsift, in case %q: %s\n", r.Cases[i].ID, r.Cases[i].Proxied.Error)
	}
	return table.Flush()
}

func (r *Report) conclusion() string {
	switch difference := r.RightTool.Difference; {
	case difference.Low > 0:
		return "The model chose the right tool more often through toolsift."
	case difference.High < 0:
		return "The model chose the right tool less often through toolsift."
	}
	return "These cases cannot tell the two apart in the choice of tool."
}

// caveats explain the figures that are missing, or that say less than they seem to.
func (r *Report) caveats() []string {
	var caveats []string
	if r.ValidCalls.Direct.Of == 0 && r.Missed.Of > 0 {
		caveats = append(caveats, "The model made no call when asked directly. Check that it and its server support tool calls.")
	}
	if r.Filtered.Count == 0 {
		caveats = append(caveats, "toolsift filtered no request, so both sides had the same tools.")
	}
	switch {
	case r.Seconds == nil:
		caveats = append(caveats, "A mean needs at least two cases that both sides answered.")
	case r.InputTokens == nil:
		caveats = append(caveats, "The upstream did not report its tokens.")
	case r.InputTokens.Direct == r.UncachedTokens.Direct:
		caveats = append(caveats, "No direct request reported cached tokens. If the upstream caches unseen, those requests cost less than shown.")
	}
	if r.Seconds != nil && r.Seconds.Cases < len(r.Cases) {
		caveats = append(caveats, "A mean leaves out each case in which an error left either side without the figure.")
	}
	return caveats
}

func writeShares(w io.Writer, label string, s Shares) {
	difference := "-"
	if d := s.Difference; d != nil {
		difference = fmt.Sprintf("%+.0f points (%+.0f to %+.0f)", 100*d.Value, 100*d.Low, 100*d.High)
	}
	fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", label, shareText(s.Direct), shareText(s.Proxied), difference)
}

func writeMeans(w io.Writer, label string, m *Means, decimals int) {
	if m == nil {
		fmt.Fprintf(w, "%s\t-\t-\t-\n", label)
		return
	}
	text := func(e interval.Estimate, verb string) string {
		return fmt.Sprintf(verb+" ("+verb+" to "+verb+")", decimals, e.Value, decimals, e.Low, decimals, e.High)
	}
	fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", label, text(m.Direct, "%.*f"), text(m.Proxied, "%.*f"), text(m.Difference, "%+.*f"))
}

func shareText(s interval.Share) string {
	if s.Of == 0 {
		return "0 of 0"
	}
	return fmt.Sprintf("%d of %d, %.0f%% (%.0f to %.0f)", s.Count, s.Of, 100*s.Value, 100*s.Low, 100*s.High)
}
