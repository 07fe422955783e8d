// Command proxy builds to the binary toolsift.
package main

import (
	"context"
	"errors"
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
	err := newRootCommand().Execute()
	status := 1
	if exit, ok := errors.AsType[*exitError](err); ok {
		status, err = exit.status, exit.cause
	} else if err == nil {
		status = 0
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "toolsift:", err)
	}
	os.Exit(status)
}

// exitError ends the process with a status of its own. Its cause may be nil.
type exitError struct {
	status int
	cause  error
}

func (e *exitError) Error() string { return fmt.Sprintf("exit status %d", e.status) }

// stopOnSignal ends a command's context on the first signal. A second one ends the
// process at once, unless it is SIGHUP, which a closing terminal may send twice.
func stopOnSignal(cmd *cobra.Command, _ []string) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // Under nohup it must stay ignored.
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), signals...)
	context.AfterFunc(ctx, func() {
		signal.Ignore(syscall.SIGHUP)
		stop()
	})
	cmd.SetContext(ctx)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:              "toolsift",
		Short:            "A proxy that sends an LLM only the tools it needs, and lets back only valid calls",
		Version:          version,
		SilenceUsage:     true,
		SilenceErrors:    true,
		PersistentPreRun: stopOnSignal,
	}
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		root.Version = info.Main.Version
	}
	root.AddCommand(
		newServeCommand(),
		newRunCommand(),
		newDemoCommand(),
		newHealthCommand(),
		newCheckCommand(),
		newExplainCommand(),
		newEvalCommand(),
		newSkillsCommand(),
		newLintCommand(),
		newReportCommand(),
		newModelCommand(),
		&cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs, Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintln(cmd.OutOrStdout(), "toolsift version", root.Version)
		}},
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
