package main

import (
	"cmp"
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
			tenants := policy.New(settings.Policy)
			tenant, err := tenants.Named(tenantName)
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
			origin, done, err := openOrigin(cmd, settings)
			if err != nil {
				return err
			}
			defer done()
			origin.Model = cmp.Or(origin.Model, request.Model)
			proxy := explain.NewProxy(settings, tenants, origin)
			if origin.State != nil {
				var known explain.Knowledge
				known.Add(proxy.Choose(cmd.Context(), tenant, tools, request))
				if err := known.Check(); err != nil {
					return fmt.Errorf("--state: %w", err)
				}
				fmt.Fprintln(cmd.OutOrStdout(), known)
			}
			if casesDir != "" {
				if err := eval.Teach(cmd.Context(), casesDir, settings, proxy, tenant, tools); err != nil {
					return fmt.Errorf("--learn-from: %w", err)
				}
			}
			return proxy.Choose(cmd.Context(), tenant, tools, request).Write(cmd.OutOrStdout(), all)
		},
	}
	addSettingsFlags(cmd)
	cmd.Flags().StringVar(&toolsFile, "tools", "", "read tools from this `file`, in the shape of any API or of MCP")
	cmd.Flags().StringVar(&requestFile, "request", "", "explain the whole request in this `file`, in place of TEXT")
	cmd.Flags().StringVar(&tenantName, "tenant", "", "apply the policy of the tenant of this `name`, in place of that for unknown callers")
	cmd.Flags().StringVar(&casesDir, "learn-from", "", "first serve the cases in this `folder`, which has the form that eval reads")
	addStateFlags(cmd)
	cmd.Flags().String("model", "", "plan for the model of this `name`, in place of the request's")
	cmd.Flags().String("key-env", "", "with --state, the `variable` that holds the application's key (default: OPENAI_API_KEY, or ANTHROPIC_API_KEY)")
	cmd.Flags().BoolVar(&all, "all", false, "list every dropped tool")
	return cmd
}

func requestToExplain(file, text string, settings config.Config) (*rewrite.Request, error) {
	if (file == "") == (strings.TrimSpace(text) == "") {
		return nil, errors.New("give either a user's text or --request FILE")
	}
	if file == "" {
		return explain.RequestOf([]map[string]string{{"role": "user", "content": text}}, settings)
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
		return nil, fmt.Errorf(`%s: the request has no "messages", "input" or "contents"`, file)
	}
	return request, nil
}
