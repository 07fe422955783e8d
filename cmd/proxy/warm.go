package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/config"
	"toolsift/internal/state"
	"toolsift/proxy"
)

// addStateFlags adds the flags with which a command shows a warm proxy. The
// command must also have --model and --key-env. The state setting does not count,
// so that a test gives the same result wherever it runs.
func addStateFlags(cmd *cobra.Command) {
	cmd.Flags().String("state", "", "start from what a proxy has learnt at this `location`, which is only read")
	cmd.Flags().String("upstream-name", "", "with --state, the `name` under which the proxy serves the upstream, if it has one")
}

// openOrigin returns the records that the flags name. The caller must call done.
func openOrigin(cmd *cobra.Command, settings config.Config) (origin explain.Origin, done func(), err error) {
	flag := func(name string) string { return cmd.Flag(name).Value.String() }
	origin = explain.Origin{Upstream: flag("upstream-name"), Model: flag("model")}
	if flag("state") == "" {
		return origin, func() {}, nil
	}
	key := cmp.Or(os.Getenv("OPENAI_API_KEY"), os.Getenv("ANTHROPIC_API_KEY"))
	if flag("key-env") != "" {
		key = os.Getenv(flag("key-env"))
	}
	origin.Caller = proxy.CallerWithKey(key)
	if origin.State, err = state.OpenReadOnly(flag("state"), newLogger(cmd, settings)); err != nil {
		return origin, nil, fmt.Errorf("--state: %w", err)
	}
	return origin, func() { _ = origin.State.Close() }, nil // Nothing was written, so nothing can be lost.
}
