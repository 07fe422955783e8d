package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/spf13/cobra"

	"toolsift/cmd/proxy/internal/launch"
	"toolsift/internal/config"
	"toolsift/internal/telemetry/status"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command behind a proxy of its own",
		Long: `Run a command behind a proxy of its own, and say at the end what that saved and repaired.

The variables in which SDKs look for their API, such as OPENAI_BASE_URL, ANTHROPIC_BASE_URL,
GOOGLE_GEMINI_BASE_URL, AWS_ENDPOINT_URL_BEDROCK_RUNTIME and OLLAMA_HOST, point at the proxy if it
knows where to forward them: to --upstream, or else to where each pointed before. It never guesses.`,
		Example: "  toolsift run --upstream openai --mode shadow -- python agent.py\n" +
			"  toolsift run --upstream anthropic=https://gateway.example -- python agent.py",
		Args: explained(cobra.MinimumNArgs(1), "give the command to run, as in: toolsift run --upstream openai -- python agent.py"),
		// The signals are the command's, so this replaces stopOnSignal.
		PersistentPreRun: func(*cobra.Command, []string) {},
		RunE:             run,
	}
	// The command's own flags are not toolsift's, even without the two dashes.
	cmd.Flags().SetInterspersed(false)
	addProxyFlags(cmd)
	cmd.Flag("upstream").Usage = "the `API` that the command calls: openai, anthropic, gemini or ollama for its usual address, or else NAME=URL with one of those names, vertex or bedrock; repeatable"
	cmd.Flags().String("admin-listen", freePort, "the `address` of the metrics and the status page")
	cmd.Flags().String("log", "", "append the proxy's log to this `file`; otherwise only warnings are kept, in a temporary one")
	return cmd
}

const freePort = "127.0.0.1:0"

func run(cmd *cobra.Command, args []string) error {
	logPath := cmd.Flag("log").Value.String()
	var routes []launch.Route
	reloader, err := openProxySettings(cmd, func(settings *config.Config) error {
		settings.Listen, settings.AdminListen = freePort, cmd.Flag("admin-listen").Value.String()
		if logPath == "" {
			settings.LogLevel = "warn"
		}
		found, err := launch.Routes(settings, os.Getenv)
		if routes == nil { // Upstreams do not reload.
			routes = found
		}
		return err
	})
	if err != nil {
		return err
	}
	settings := reloader.Settings()

	// The terminal is the command's, so nothing is logged there while it runs.
	terminal := cmd.ErrOrStderr()
	log, err := openRunLog(logPath)
	if err != nil {
		return err
	}
	defer log.close(terminal)
	cmd.SetErr(log.file)

	summary := &status.Summary{Shadow: settings.Mode == config.Shadow}
	server, err := openServer(cmd, settings, summary.Record)
	if err != nil {
		return err
	}
	defer server.close()
	server.proxy.Reloader = reloader

	for _, route := range routes {
		fmt.Fprintln(terminal, "toolsift:", route)
	}
	ctx, stop := context.WithCancel(cmd.Context())
	served := make(chan error, 1)
	go func() { served <- server.serve(ctx) }()
	host, port, _ := net.SplitHostPort(server.traffic.Addr().String())
	exit, err := launch.Run(args, append(os.Environ(), launch.Variables(routes, host, port, os.Getenv)...))
	stop()
	if err := errors.Join(err, <-served); err != nil {
		return &exitError{max(exit, 1), err}
	}
	_ = summary.Write(terminal) // A closed terminal must not change the command's status.
	return &exitError{status: exit}
}

// runLog is the file that takes the proxy's log while a command runs.
type runLog struct {
	file      *os.File
	temporary bool
}

// openRunLog opens the file at path. Without a path it makes a temporary one.
func openRunLog(path string) (runLog, error) {
	if path != "" {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		return runLog{file: file}, err
	}
	file, err := os.CreateTemp("", "toolsift-*.log")
	return runLog{file: file, temporary: true}, err
}

// close removes a temporary file that is empty, and points to one that is not.
func (l runLog) close(terminal io.Writer) {
	info, err := l.file.Stat()
	_ = l.file.Close()
	switch {
	case !l.temporary:
	case err == nil && info.Size() == 0:
		_ = os.Remove(l.file.Name())
	default:
		fmt.Fprintln(terminal, "toolsift: warnings are in", l.file.Name())
	}
}
