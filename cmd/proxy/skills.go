package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/skills"
	"toolsift/rewrite"
)

func newSkillsCommand() *cobra.Command {
	scaffold := &cobra.Command{
		Use:     "init",
		Short:   "Write a skill to fill in for each tool that has none",
		Example: "  toolsift skills init --tools tools.json --skills skills",
		Args:    cobra.NoArgs,
		RunE:    initSkills,
	}
	addSettingsFlags(scaffold)
	scaffold.Flag("skills").Usage = "write to this `folder` (default: the configured one, or ./skills)"
	addToolsFlag(scaffold)
	return newGroup("skills", "Manage the skill registry", scaffold)
}

func initSkills(cmd *cobra.Command, _ []string) error {
	settings, err := loadSettings(cmd)
	if err != nil {
		return err
	}
	tools, err := loadTools(cmd)
	if err != nil {
		return err
	}
	if len(tools) == 0 {
		return errors.New("--tools is required: a JSON file with the application's tools")
	}
	dir := cmp.Or(settings.Skills, "skills")
	created, err := skills.Scaffold(dir, tools)
	if err == nil {
		fmt.Fprintf(cmd.OutOrStdout(), "New skills in %s: %d, for %d tools\n", dir, len(created), len(tools))
	}
	return err
}

func addToolsFlag(cmd *cobra.Command) {
	cmd.Flags().String("tools", "", "a JSON `file` of the application's tools, in the shape of any API or of MCP")
}

// loadTools returns the tools of the file that --tools names, if any.
func loadTools(cmd *cobra.Command) ([]rewrite.Tool, error) {
	path := cmd.Flag("tools").Value.String()
	if path == "" {
		return nil, nil
	}
	toolset, err := explain.ReadTools(path)
	if err != nil {
		return nil, err
	}
	tools := slices.DeleteFunc(slices.Clone(toolset.Tools), func(t rewrite.Tool) bool { return t.Name == "" })
	if len(tools) == 0 {
		return nil, fmt.Errorf("%s: holds no tool with a name", path)
	}
	return tools, nil
}
