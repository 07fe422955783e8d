package main

import (
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"toolsift/cmd/proxy/internal/demo"
	"toolsift/internal/telemetry"
)

func newDemoCommand() *cobra.Command {
	return &cobra.Command{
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
			return demo.Run(cmd.Context(), catalogs, out, colour)
		},
	}
}
