package main

import (
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"toolsift/internal/config"
	"toolsift/proxy"
)

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the proxy",
		Long:  "Run the proxy. A setting comes from a flag, else a TOOLSIFT_* variable, else the config file.",
		Example: "  toolsift serve --upstream https://api.openai.com/v1\n" +
			"  toolsift serve --upstream openai=https://api.openai.com/v1 --upstream anthropic=https://api.anthropic.com",
		Args: cobra.NoArgs,
		RunE: serve,
	}
	defaults := config.Default()
	addSettingsFlags(cmd)
	addUpstreamFlag(cmd)
	addSettingFlag(cmd, "listen", defaults.Listen, "the `address` that the application calls")
	addSettingFlag(cmd, "admin-listen", defaults.AdminListen, "the `address` of the probes, the metrics and the status page")
	addSettingFlag(cmd, "mode", defaults.Mode, "enforce, or shadow to change nothing and record what would have changed")
	return cmd
}

func serve(cmd *cobra.Command, _ []string) error {
	settings, err := loadProxySettings(cmd)
	if err != nil {
		return err
	}
	if err := settings.RequireUpstream(); err != nil {
		return err
	}
	traffic, err := net.Listen("tcp", settings.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer traffic.Close()
	admin, err := net.Listen("tcp", settings.AdminListen)
	if err != nil {
		return fmt.Errorf("--admin-listen: %w", err)
	}
	defer admin.Close()
	catalogs, err := openCatalogs(cmd, settings)
	if err != nil {
		return err
	}
	defer catalogs.Close()
	return proxy.Serve(cmd.Context(), settings, catalogs, newLogger(cmd, settings), traffic, admin)
}
