package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/eval"
)

func newEvalCommand() *cobra.Command {
	var asJSON bool
	var minRecall float64
	cmd := &cobra.Command{
		Use:   "eval DIR",
		Short: "Measure routing on labelled cases",
		Long: `Measure how many of the tools that cases need are sent on the first try.

DIR holds tools.json, and one or both of:
  cases.jsonl          {"id":"...","messages":[...],"expect":["tool", ...]}
  conversations.jsonl  {"id":"...","messages":[...]}, where each assistant turn is a case`,
		Example: "  toolsift eval ./cases --skills ./skills --min-recall 0.95",
		Args:    explained(cobra.ExactArgs(1), "give the folder that holds tools.json and the cases"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !(minRecall >= 0 && minRecall <= 1) {
				return fmt.Errorf("--min-recall is %v, and must be from 0 to 1", minRecall)
			}
			settings, err := loadSettings(cmd)
			if err != nil {
				return err
			}
			open := func(settings config.Config) (*catalog.Store, error) { return openCatalogs(cmd, settings) }
			report, err := eval.Run(cmd.Context(), args[0], eval.Options{Settings: settings, OpenCatalogs: open, Progress: progressWriter(cmd)})
			if err != nil {
				return err
			}
			if asJSON {
				encoder := json.NewEncoder(cmd.OutOrStdout())
				encoder.SetIndent("", "  ")
				err = encoder.Encode(report)
			} else {
				err = report.Write(cmd.OutOrStdout())
			}
			return errors.Join(err, report.Require(minRecall))
		},
	}
	addSettingsFlags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	cmd.Flags().Float64Var(&minRecall, "min-recall", 0, "fail if recall is below this `share`")
	return cmd
}
