package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"toolsift/cmd/proxy/internal/lint"
)

func newLintCommand() *cobra.Command {
	var strict bool
	cmd := &cobra.Command{
		Use:     "lint",
		Short:   "Check the config, the skills and an application's tools",
		Example: "  toolsift lint --skills skills --tools tools.json",
		Args:    explained(cobra.NoArgs, "name what to check with --config, --skills and --tools"),
		RunE:    func(cmd *cobra.Command, _ []string) error { return runLint(cmd, strict) },
	}
	addSettingsFlags(cmd)
	addToolsFlag(cmd)
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}

func runLint(cmd *cobra.Command, strict bool) error {
	settings, err := loadSettings(cmd)
	if err != nil {
		return err
	}
	tools, err := loadTools(cmd)
	if err != nil {
		return err
	}
	if cmp.Or(settings.Skills, cmd.Flag("config").Value.String(), os.Getenv("TOOLSIFT_CONFIG")) == "" && tools == nil {
		return errors.New("nothing to check: give --config, --skills or --tools")
	}
	counts := map[string]int{}
	for _, finding := range lint.Check(settings, tools) {
		level := "warning"
		if finding.Error {
			level = "error"
		}
		counts[level]++
		fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", level, finding.Message)
	}
	for _, note := range lint.Notes(tools) {
		fmt.Fprintf(cmd.OutOrStdout(), "note: %s\n", note)
	}
	summary := fmt.Sprintf("%s, %s", english.Plural(counts["error"], "error", ""), english.Plural(counts["warning"], "warning", ""))
	if counts["error"] > 0 || strict && counts["warning"] > 0 {
		return errors.New(summary)
	}
	fmt.Fprintln(cmd.OutOrStdout(), summary)
	return nil
}
