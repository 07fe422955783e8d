package main

import (
	"github.com/spf13/cobra"

	"toolsift/internal/config"
)

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the proxy",
		Long:  "Run the proxy. A setting comes from a flag, else a TOOLSIFT_* variable, else the config file, which reloads when it changes.",
		Example: "  toolsift serve --upstream https://api.openai.com/v1\n" +
			"  toolsift serve --upstream openai=https://api.openai.com/v1 --upstream anthropic=https://api.anthropic.com",
		Args: cobra.NoArgs,
		RunE: serve,
	}
	defaults := config.Default()
	addProxyFlags(cmd)
	addSettingFlag(cmd, "listen", defaults.Listen, "the `address` that the application calls")
	addSettingFlag(cmd, "admin-listen", defaults.AdminListen, "the `address` of the probes, the metrics and the status page")
	return cmd
}

func serve(cmd *cobra.Command, _ []string) error {
	reloader, err := openProxySettings(cmd, func(settings *config.Config) error { return settings.RequireUpstream() })
	if err != nil {
		return err
	}
	server, err := openServer(cmd, reloader.Settings())
	if err != nil {
		return err
	}
	defer server.close()
	server.proxy.Reloader = reloader
	return server.serve(cmd.Context())
}
