package main

import (
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"toolsift/internal/config"
)

func newHealthCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Check that a running proxy is ready, for an image without a shell",
		Long:  "Ask the admin listener of a running proxy for /readyz, and exit 0 if it is ready. The address is found as `serve` finds it.",
		Args:  cobra.NoArgs,
		RunE:  checkHealth,
	}
	addConfigFlag(cmd)
	addSettingFlag(cmd, "admin-listen", config.Default().AdminListen, "the `address` that the proxy's admin listener has")
	return cmd
}

func checkHealth(cmd *cobra.Command, _ []string) error {
	// A probe that gives the address must not fail for a config file that was edited since the start.
	listen := cmd.Flag("admin-listen").Value.String()
	if !cmd.Flag("admin-listen").Changed {
		settings, err := loadSettings(cmd)
		if err != nil {
			return err
		}
		listen = settings.AdminListen
	}
	host, port, err := net.SplitHostPort(listen)
	if err != nil {
		return err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1" // a listener on every address has this one too
	}
	address := net.JoinHostPort(host, port)
	request, err := http.NewRequestWithContext(cmd.Context(), http.MethodGet, "http://"+address+"/readyz", nil)
	if err != nil {
		return err
	}
	// A transport of its own ignores HTTP_PROXY, which is meant for the upstream.
	client := http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("not ready: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("not ready: %s answered with status %d", address, response.StatusCode)
	}
	fmt.Fprintln(cmd.OutOrStdout(), "ready")
	return nil
}
