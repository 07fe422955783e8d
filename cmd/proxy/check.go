package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"toolsift/cmd/proxy/internal/check"
	"toolsift/cmd/proxy/internal/llm"
)

func newCheckCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check --upstream URL --model NAME",
		Short: "Ask an upstream whether it caches, takes late tools and keeps reasoning",
		Long: `Find out whether an upstream caches prompts, takes tools inside a conversation and keeps the
model's reasoning, and print any setting that toolsift needs for it.

It makes a few requests with invented tools. Your key, from the environment, pays for them.`,
		Example: "  toolsift check --upstream https://api.anthropic.com --model claude-sonnet-5-5",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := loadSettings(cmd)
			if err != nil {
				return err
			}
			target, err := readTarget(cmd)
			if err != nil {
				return err
			}
			client, err := llm.New(target, settings)
			if err != nil {
				return err
			}
			defer client.Close()
			client.Notices = cmd.ErrOrStderr()

			fmt.Fprintf(cmd.ErrOrStderr(), "Checking %s.\nThis makes at most %d requests, of up to about %d input tokens each.\n\n",
				target, check.MaxRequests(target), check.TokensPerRequest)
			report, err := check.Run(cmd.Context(), client, settings.Spec(target.Model))
			if report == nil {
				return err
			}
			return errors.Join(err, printReport(cmd, report, asJSON))
		},
	}
	addTargetFlags(cmd)
	addConfigFlag(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	return cmd
}
