// Command proxy builds to the binary toolsift.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// version is set by the release build.
var version = ""

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "toolsift:", err)
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "toolsift",
		Short:         "A proxy that sends an LLM only the tools it needs, and lets back only valid calls",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		root.Version = info.Main.Version
	}
	root.AddCommand(
		newServeCommand(),
		newDemoCommand(),
		newHealthCommand(),
		newExplainCommand(),
		newEvalCommand(),
		newSkillsCommand(),
		newLintCommand(),
		newReportCommand(),
		newModelCommand(),
	)
	return root
}

// newGroup returns a command that only holds others. A misspelt one of those is an error.
func newGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	group.AddCommand(commands...)
	return group
}

// explained replaces the error of a check on arguments by advice.
func explained(check cobra.PositionalArgs, advice string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return fmt.Errorf("%s: %s", cmd.Name(), advice)
		}
		return nil
	}
}
