package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"toolsift/routing/embed"
)

func newModelCommand() *cobra.Command {
	pull := &cobra.Command{
		Use:     "pull [NAME]",
		Short:   "Download the embedding model, for an image or an offline machine",
		Long:    "Download the configured embedding model, or the one named, check that it loads, and print its folder.",
		Example: "  toolsift model pull --to ./model\n  toolsift model pull " + embed.DefaultModel,
		Args:    cobra.MaximumNArgs(1),
		RunE:    pullModel,
	}
	addConfigFlag(pull)
	pull.Flags().String("to", "", "also copy the model to this `folder`, which then serves as embeddings.model")
	return newGroup("model", "Manage the embedding model", pull)
}

func pullModel(cmd *cobra.Command, args []string) error {
	settings, err := loadSettings(cmd)
	if err != nil {
		return err
	}
	options := embed.Options{Model: settings.Embeddings.Model, Progress: progressWriter(cmd), Logger: newLogger(cmd, settings)}
	if len(args) > 0 {
		options.Model = args[0]
	} else if settings.Embeddings.URL != "" {
		return errors.New("embeddings.url is set, so there is no model to pull")
	}
	dir := cmd.Flag("to").Value.String()
	if dir != "" {
		err = embed.Export(cmd.Context(), options, dir)
	} else {
		dir, err = embed.Pull(cmd.Context(), options)
	}
	if err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), dir)
	}
	return err
}
