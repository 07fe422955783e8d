package explain

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"toolsift/internal/plan"
	"toolsift/internal/telemetry"
	"toolsift/routing"
)

const (
	runnersUp = 10 // dropped tools shown, and the ranks of a layer that are always shown
	maxWords  = 8  // matched words shown of one kind
)

// Write prints the choice as a table. Without all, it leaves out the dropped
// tools that no layer has near its top.
func (c Choice) Write(w io.Writer, all bool) error {
	var out bytes.Buffer
	unrouted := c.catalog.Fixed + len(c.catalog.Inline(c.request.Inline))
	fmt.Fprintf(&out, "Sends %d of %d tools", unrouted+len(c.Sent), unrouted+len(c.catalog.Tools))
	if c.SearchTool() != nil {
		fmt.Fprintf(&out, " and %s", c.catalog.SearchTool().Name)
	}
	fmt.Fprintf(&out, ", %d of %d bytes (%s).\n", c.Bytes, c.catalog.Bytes+c.catalog.FixedBytes, c.Reason)
	c.writeAlwaysSent(&out)
	switch {
	case c.Reason == plan.ClientSearch:
		out.WriteString("The client defers or searches its tools itself, so they are not ranked.\n")
	case c.Explanation == nil:
		out.WriteString("A catalog this small is not ranked. Lower routing.small_catalog to rank it.\n")
	default:
		fmt.Fprintf(&out, "Evidence: %s.\n", c.Explanation.Evidence)
		if reason := c.Explanation.Degraded; reason != routing.NotDegraded {
			fmt.Fprintf(&out, "Keywords alone ranked it, because %s\n", telemetry.Because(reason))
		}
		out.WriteString("\n")
		c.writeTable(&out, all)
	}
	_, err := out.WriteTo(w)
	return err
}

// writeAlwaysSent lists the application's own tools, and counts the others that are never routed.
func (c Choice) writeAlwaysSent(out io.Writer) {
	unlisted := c.catalog.Fixed
	if len(c.catalog.Own) > 0 {
		fmt.Fprintln(out, "\nThese are the application's own, and are always sent. A tools rule with `own: false` routes one.")
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		for _, name := range slices.Sorted(maps.Keys(c.catalog.Own)) {
			fmt.Fprintf(table, "+\t%s\t%s\n", Printable(name), c.catalog.Own[name].Explanation())
			if len(c.catalog.Positions(name)) == 0 {
				unlisted--
			}
		}
		_ = table.Flush() // out is a buffer
		fmt.Fprintln(out)
	}
	if unlisted > 0 {
		fmt.Fprintf(out, "%d are of a kind that is always sent, and are not listed.\n", unlisted)
	}
}

func (c Choice) writeTable(out io.Writer, all bool) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tTOOL\tLIKELIHOOD\tKEYWORDS\tEMBEDDING\tWHY\tMATCHED")
	dropped, hidden := 0, 0
	for _, s := range c.account().Standings(c.Explanation.Scores) {
		mark := "+"
		if !s.Sent {
			mark, dropped = "-", dropped+1
			if !all && !nearTop(s.Keyword) && !nearTop(s.Embedding) && (dropped > runnersUp || s.Likelihood == 0) {
				hidden++
				continue
			}
		}
		fmt.Fprintf(table, "%s\t%s\t%.3f\t%s\t%s\t%s\t%s\n", mark, Printable(s.Name),
			s.Likelihood, s.Keyword, s.Embedding, Printable(s.Why), matched(c.Explanation.Verdict(s.Tool)))
	}
	_ = table.Flush() // out is a buffer
	if hidden > 0 {
		fmt.Fprintf(out, "\n%d more tools were dropped; --all lists them.\n", hidden)
	}
}

// Account says in one line how a tool scored, and why it is sent or not. Its
// position is negative if it is not routed.
func (c Choice) Account(tool int) string {
	switch {
	case tool < 0:
		return "a tool of its kind always is"
	case c.Explanation == nil:
		return fmt.Sprintf("every tool is (%s)", c.Reason)
	}
	v := c.Explanation.Verdict(tool)
	scores := fmt.Sprintf("likelihood %.3f, keywords %s, embedding %s", v.Likelihood, v.Keyword, v.Embedding)
	return strings.TrimSuffix(scores+"; "+c.Why(tool)+"; "+matched(v), "; ")
}

// Why says why a tool is sent or not.
func (c Choice) Why(tool int) string { return c.account().Why(tool) }

// account is the plan's, with a ranking also if the plan has needed none.
func (c Choice) account() plan.Account {
	account := c.Plan.Account()
	account.Ranking = c.Explanation.Ranking
	return account
}

func nearTop(s routing.Score) bool { return s.Rank > 0 && s.Rank <= runnersUp }

func matched(v routing.Verdict) string {
	var parts []string
	add := func(label string, words []string) {
		if len(words) > maxWords {
			words = append(words[:maxWords:maxWords], "...")
		}
		if len(words) > 0 {
			parts = append(parts, label+" "+Printable(strings.Join(words, ", ")))
		}
	}
	add("terms", v.Terms)
	add("synonyms of", v.Synonyms)
	add("tags", v.Tags)
	add("avoids", v.Avoided)
	add("referred for", v.Referred)
	return strings.Join(parts, "; ")
}

// Printable escapes what a terminal would obey in a user's text.
func Printable(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}
