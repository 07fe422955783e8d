package main

import (
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"toolsift/cmd/proxy/internal/demo"
	"toolsift/internal/telemetry"
)

func newDemoCommand() *cobra.Command {
	var measure, stay bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Show the proxy at work, with no key and no network",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			out := cmd.OutOrStdout()
			// A Windows console prints escape sequences unless it is told not to.
			colour := telemetry.IsTerminal(out) && os.Getenv("NO_COLOR") == "" && runtime.GOOS != "windows"
			catalogs, err := openCatalogs(cmd, demo.Settings())
			if err != nil {
				return err
			}
			defer catalogs.Close()
			if measure || stay {
				return demo.Measure(cmd.Context(), catalogs, out, stay)
			}
			return demo.Run(cmd.Context(), catalogs, out, colour)
		},
	}
	cmd.Flags().BoolVar(&measure, "measure", false, "play many conversations, and measure the saving against a control group")
	cmd.Flags().BoolVar(&stay, "stay", false, "measure, and then keep the status page up until Ctrl-C")
	return cmd
}
