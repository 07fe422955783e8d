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
