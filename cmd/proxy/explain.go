package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"toolsift/cmd/proxy/internal/eval"
	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/config"
	"toolsift/internal/policy"
	"toolsift/internal/text/textfile"
	"toolsift/rewrite"
)

func newExplainCommand() *cobra.Command {
	var toolsFile, requestFile, tenantName, casesDir string
	var all bool
	cmd := &cobra.Command{
		Use:   "explain [TEXT]",
		Short: "Show which tools a request would be sent with, and why",
		Example: `  toolsift explain --tools tools.json "will it rain in Leeds?"
  toolsift explain --request request.json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := loadSettings(cmd)
			if err != nil {
				return err
			}
			request, err := requestToExplain(requestFile, strings.Join(args, " "), settings)
			if err != nil {
				return err
			}
			toolset := request.Toolset
			if toolsFile != "" {
				if toolset, err = explain.ReadTools(toolsFile); err != nil {
					return err
				}
			}
			if len(toolset.Tools) == 0 {
				return errors.New("there are no tools to choose from: name a file of them with --tools")
			}
			tenant, err := policy.New(settings.Policy).Named(tenantName)
			if err != nil {
				return fmt.Errorf("--tenant: %w", err)
			}
			store, err := openCatalogs(cmd, settings)
			if err != nil {
				return err
			}
			defer store.Close()
			tools := store.Of(toolset, tenant)
			if err := explain.Await(cmd.Context(), store, progressWriter(cmd)); err != nil {
				return err
			}
			if casesDir != "" {
				tools, err = eval.Learn(cmd.Context(), casesDir, settings, tools)
				if err != nil {
					return fmt.Errorf("--learn-from: %w", err)
				}
			}
			return explain.Choose(cmd.Context(), settings, tools, request).Write(cmd.OutOrStdout(), all)
		},
	}
	addSettingsFlags(cmd)
	cmd.Flags().StringVar(&toolsFile, "tools", "", "read tools from this `file`, in OpenAI, Anthropic or MCP shape")
	cmd.Flags().StringVar(&requestFile, "request", "", "explain the whole request in this `file`, in place of TEXT")
	cmd.Flags().StringVar(&tenantName, "tenant", "", "apply the policy of the tenant of this `name`, in place of that for unknown callers")
	cmd.Flags().StringVar(&casesDir, "learn-from", "", "first learn from the cases in this `folder`, which has the form that eval reads")
	cmd.Flags().BoolVar(&all, "all", false, "list every dropped tool")
	return cmd
}

func requestToExplain(file, text string, settings config.Config) (*rewrite.Request, error) {
	if (file == "") == (strings.TrimSpace(text) == "") {
		return nil, errors.New("give either a user's text or --request FILE")
	}
	if file == "" {
		return &rewrite.Request{Toolset: &rewrite.Toolset{}, Messages: []rewrite.Message{{Role: rewrite.User, Text: text}}}, nil
	}
	body, err := textfile.Read(file)
	if err != nil {
		return nil, err
	}
	request, err := explain.ReadRequest(body, settings)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if len(request.Messages) == 0 {
		return nil, fmt.Errorf(`%s: the request has no "messages" or "input"`, file)
	}
	return request, nil
}
