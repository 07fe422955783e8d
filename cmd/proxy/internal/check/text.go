package check

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"toolsift/internal/text/glob"
)

// Write writes the report for a person.
func (r *Report) Write(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	open := false
	row := func(question string, f Finding) {
		if f.Answer != "" {
			fmt.Fprintf(table, "%s\t%s\t%s\n", question, f.Answer, f.Evidence)
		}
		open = open || f.Answer == Unknown
	}
	row("Caches prompts", r.Cache.Caches)
	row("Reports its cache", r.Cache.Reported)
	if r.Late != nil {
		row("Accepts late tools", r.Late.Accepted)
		row("Holds deferred tools back", r.Late.Deferred)
		row("Shows late tools to the model", r.Late.Shown)
		row("Keeps the cache across an insertion", r.Late.Cached)
		row("Keeps reasoning across an insertion", r.Late.Reasoning)
		row("Keeps reasoning when the tool list changes", r.Late.Unbound)
	}

	if r.InputTokens > 0 {
		fmt.Fprintf(table, "\nThat took %d requests, and the upstream counted %d input tokens.\n", r.Requests, r.InputTokens)
	} else {
		fmt.Fprintf(table, "\nThat took %d requests. The upstream did not report their tokens.\n", r.Requests)
	}
	if r.Late == nil && !r.Stopped {
		fmt.Fprintf(table, "The protocol %s has no late tools. If your application uses another, name it with --protocol.\n", r.Protocol)
	}
	switch {
	case r.Settings != Settings{}:
		fmt.Fprintf(table, "Add this to your config, ahead of any other entry that matches the model:\n\n%s", r.Settings.yaml(r.Model))
	case open || r.Stopped:
		fmt.Fprintln(table, "Nothing that was found calls for a setting, but some questions are still open.")
	default:
		fmt.Fprintln(table, "No setting is needed.")
	}
	return table.Flush()
}

func (s Settings) yaml(model string) string {
	// A glob cannot hold every character that a name can, as in "claude-opus-5-5[1m]".
	pattern := strings.Map(func(r rune) rune {
		if r == '*' || glob.Check("a"+string(r)+"a") != nil {
			return '?'
		}
		return r
	}, model)
	text := fmt.Sprintf("models:\n  - match: %q\n", pattern)
	if s.Cache != "" {
		text += fmt.Sprintf("    cache: %s\n", s.Cache)
	}
	if s.LateTools != nil {
		text += fmt.Sprintf("    late_tools: %t\n", *s.LateTools)
	}
	if s.SignedReasoning != nil {
		text += fmt.Sprintf("    signed_reasoning: %t\n", *s.SignedReasoning)
	}
	return text
}
