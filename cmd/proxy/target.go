package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"toolsift/cmd/proxy/internal/llm"
	"toolsift/internal/config"
)

// addTargetFlags adds the flags of every command that calls a model itself.
func addTargetFlags(cmd *cobra.Command) {
	cmd.Flags().String("upstream", "", "the LLM API's base `URL`")
	cmd.Flags().String("model", "", "the model's `name`, as your application sends it")
	cmd.Flags().String("protocol", "", "the `API` to use: "+llm.Protocols+" (default: by the URL and the model)")
	cmd.Flags().String("key-env", "", "read the key from this `variable` (default: that of the API's own SDK, such as OPENAI_API_KEY)")
}

// readTarget returns the model that the flags and the environment name.
func readTarget(cmd *cobra.Command) (llm.Target, error) {
	flag := func(name string) string { return strings.TrimSpace(cmd.Flag(name).Value.String()) }
	if flag("upstream") == "" || flag("model") == "" {
		return llm.Target{}, errors.New("give both the API and the model, as in: --upstream https://api.openai.com/v1 --model gpt-5.4")
	}
	var parsed config.Config
	name, err := parsed.AddUpstream(flag("upstream"))
	if err != nil {
		return llm.Target{}, fmt.Errorf("--upstream: %w", err)
	}
	target := llm.Target{BaseURL: parsed.AllUpstreams()[name], Model: flag("model")}
	if target.Protocol, err = llm.ChooseProtocol(flag("protocol"), target.BaseURL, target.Model); err != nil {
		return llm.Target{}, fmt.Errorf("--protocol: %w", err)
	}
	if target.Key, err = llm.FindKey(flag("key-env"), target.BaseURL, target.Protocol, os.Getenv); err != nil {
		return llm.Target{}, fmt.Errorf("--key-env: %w", err)
	}
	return target, nil
}
