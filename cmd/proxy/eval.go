package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"toolsift/cmd/proxy/internal/eval"
	"toolsift/internal/catalog"
	"toolsift/internal/config"
)

func newEvalCommand() *cobra.Command {
	var asJSON, replay bool
	var minRecall float64
	var onModel compareFlags
	cmd := &cobra.Command{
		Use:   "eval DIR",
		Short: "Measure routing on labelled cases, or compare a model with and without toolsift",
		Long: `Measure how many of the tools that cases need are sent on the first try.

A case with "first", "forbid" or "tenant" is a selection test, and the command fails if one does.
With --state or --replay, the tools are those that a warm proxy would send.

With --upstream and --model, ask that model each case directly and through toolsift instead,
and compare the tool chosen, valid calls, tokens and time. Your key pays for those requests.

DIR holds tools.json, and one or both of:
  cases.jsonl          {"id":"...","messages":[...],"expect":["tool", ...],
                        "first":"tool","forbid":["tool", ...],"tenant":"name"}
  conversations.jsonl  {"id":"...","messages":[...]}, where each assistant turn is a case`,
		Example: "  toolsift eval ./cases --skills ./skills --min-recall 0.95\n" +
			"  toolsift eval ./cases --upstream https://api.openai.com/v1 --model gpt-5.4 --limit 100",
		Args: explained(cobra.ExactArgs(1), "give the folder that holds tools.json and the cases"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !(minRecall >= 0 && minRecall <= 1) {
				return fmt.Errorf("--min-recall is %v, and must be from 0 to 1", minRecall)
			}
			settings, err := loadSettings(cmd)
			if err != nil {
				return err
			}
			if onModel.given(cmd) && !replay && !cmd.Flags().Changed("state") {
				report, err := onModel.compare(cmd, args[0], settings)
				if report == nil {
					return err
				}
				return errors.Join(err, printReport(cmd, report, asJSON))
			}
			open := func(settings config.Config) (*catalog.Store, error) { return openCatalogs(cmd, settings) }
			origin, done, err := openOrigin(cmd, settings)
			if err != nil {
				return err
			}
			defer done()
			options := eval.Options{Settings: settings, OpenCatalogs: open, Progress: progressWriter(cmd), Origin: origin, Replay: replay}
			report, err := eval.Run(cmd.Context(), args[0], options)
			if err != nil {
				return err
			}
			return errors.Join(printReport(cmd, report, asJSON), report.Require(minRecall))
		},
	}
	addSettingsFlags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	cmd.Flags().Float64Var(&minRecall, "min-recall", 0, "fail if recall is below this `share`")
	onModel.add(cmd)
	addStateFlags(cmd)
	cmd.Flags().BoolVar(&replay, "replay", false, "serve the cases in order, as one proxy that learns from each")
	for _, offline := range []string{"min-recall", "state", "replay"} {
		for _, online := range []string{"upstream", "protocol", "limit", "seed"} {
			cmd.MarkFlagsMutuallyExclusive(offline, online)
		}
	}
	return cmd
}

func printReport(cmd *cobra.Command, report interface{ Write(io.Writer) error }, asJSON bool) error {
	if asJSON {
		return printJSON(cmd, report)
	}
	return report.Write(cmd.OutOrStdout())
}

func printJSON(cmd *cobra.Command, report any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}
