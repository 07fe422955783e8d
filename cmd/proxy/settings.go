package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"toolsift/cmd/proxy/internal/launch"
	"toolsift/internal/config"
	"toolsift/internal/state"
	"toolsift/internal/telemetry"
)

// overridesSetting marks the flags that outrank the setting of their name.
const overridesSetting = "setting"

// addSettingsFlags adds the flags of every command that reads the settings.
func addSettingsFlags(cmd *cobra.Command) {
	addConfigFlag(cmd)
	addSettingFlag(cmd, "skills", "", "read skills from this `folder`")
}

func addConfigFlag(cmd *cobra.Command) {
	cmd.Flags().String("config", "", "read settings from this YAML `file`")
}

// addSettingFlag adds a flag for the setting of the same name.
func addSettingFlag(cmd *cobra.Command, name, defaultValue, usage string) {
	cmd.Flags().String(name, defaultValue, usage)
	cmd.Flags().Lookup(name).Annotations = map[string][]string{overridesSetting: nil}
}

// loadSettings returns the settings that the flags, the environment and the file give.
func loadSettings(cmd *cobra.Command) (config.Config, error) {
	return config.Load(cmd.Flag("config").Value.String(), os.Getenv, settingFlags(cmd))
}

// settingFlags returns the flags that were given and that outrank a setting.
func settingFlags(cmd *cobra.Command) map[string]string {
	given := map[string]string{}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if _, ok := flag.Annotations[overridesSetting]; ok {
			given[flag.Name] = flag.Value.String()
		}
	})
	return given
}

// addProxyFlags adds the flags of every command that runs the proxy.
func addProxyFlags(cmd *cobra.Command) {
	addSettingsFlags(cmd)
	addSettingFlag(cmd, "state", state.UserFolder(), "the `location` of what is learnt: a folder, a valkey:// or redis:// URL, or memory")
	addSettingFlag(cmd, "mode", config.Default().Mode, "enforce, or shadow to change nothing and record what would have changed")
	cmd.Flags().StringArray("upstream", nil, "the LLM API's base `URL`; repeat it as NAME=URL to serve several, each under /NAME/")
}

// openProxySettings reads the settings of a command that runs the proxy, and logs
// what looks like a mistake. Each time that they are read, the flags add their
// upstreams, and finish then has the last word.
func openProxySettings(cmd *cobra.Command, finish func(*config.Config) error) (*config.Reloader, error) {
	source := config.Source{Path: cmd.Flag("config").Value.String(), Getenv: os.Getenv, Flags: settingFlags(cmd)}
	source.Finish = func(settings *config.Config) error {
		logger := newLogger(cmd, *settings)
		given := map[string]bool{}
		for _, value := range cmd.Flag("upstream").Value.(pflag.SliceValue).GetSlice() {
			name, err := settings.AddUpstream(launch.ExpandUpstream(value))
			if err != nil {
				return fmt.Errorf("--upstream: %w", err)
			}
			if given[name] {
				logger.Warn("--upstream is given twice, and the last one wins; to serve several, give each a name of its own, as NAME=URL")
			}
			given[name] = true
		}
		for _, warning := range settings.Warnings(os.Environ()) {
			logger.Warn(warning)
		}
		return finish(settings)
	}
	return source.Open()
}

func newLogger(cmd *cobra.Command, settings config.Config) *slog.Logger {
	return telemetry.NewLogger(cmd.ErrOrStderr(), settings.Level())
}

// progressWriter returns where a progress bar may be drawn, or nil.
func progressWriter(cmd *cobra.Command) io.Writer {
	if telemetry.IsTerminal(cmd.ErrOrStderr()) {
		return cmd.ErrOrStderr()
	}
	return nil
}
