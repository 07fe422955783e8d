package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"toolsift/cmd/proxy/internal/report"
	"toolsift/internal/telemetry/trace"
)

type reportFlags struct {
	json, suggestions bool
	export            string
}

func newReportCommand() *cobra.Command {
	var flags reportFlags
	cmd := &cobra.Command{
		Use:     "report TRACE...",
		Short:   "Sum up a trace: savings, misses, repairs and suggested settings",
		Long:    "Sum up the traces that the setting trace.file wrote, each with its rotated predecessor.",
		Example: "  toolsift report trace.jsonl\n  toolsift report trace.jsonl --export misses && toolsift eval misses",
		Args:    explained(cobra.MinimumNArgs(1), "give the trace, which is the file that trace.file names"),
		RunE:    func(cmd *cobra.Command, paths []string) error { return writeReport(cmd, paths, flags) },
	}
	cmd.Flags().BoolVar(&flags.json, "json", false, "print the whole report as JSON")
	cmd.Flags().BoolVar(&flags.suggestions, "suggestions", false, "print only the suggested settings, as YAML")
	cmd.Flags().StringVar(&flags.export, "export", "", "also write the misses to this `folder`, as cases for toolsift eval")
	cmd.MarkFlagsMutuallyExclusive("json", "suggestions")
	return cmd
}

func writeReport(cmd *cobra.Command, paths []string, flags reportFlags) error {
	r, err := report.Build(withRotated(paths)...)
	if err != nil {
		return err
	}
	switch out := cmd.OutOrStdout(); {
	case flags.json:
		err = printJSON(cmd, r)
	case flags.suggestions:
		_, err = fmt.Fprint(out, cmp.Or(r.Suggestions.YAML(), "# Nothing to suggest.\n"))
	default:
		_, err = fmt.Fprint(out, r.Text())
	}
	if err != nil || flags.export == "" {
		return err
	}
	cases, err := r.Export(flags.export)
	if err == nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "Cases written to %s: %d\n", flags.export, cases)
	}
	return err
}

// withRotated puts each trace's predecessor before it, and lists no file twice.
func withRotated(paths []string) []string {
	var files []string
	for _, path := range paths {
		path = filepath.Clean(path)
		if _, err := os.Stat(trace.Rotated(path)); err == nil && !slices.Contains(files, trace.Rotated(path)) {
			files = append(files, trace.Rotated(path))
		}
		if !slices.Contains(files, path) {
			files = append(files, path)
		}
	}
	return files
}
