package embed

import (
	"os"
	"slices"

	"toolsift/routing/embed/hub"
)

// defaultModel chooses a model when the options name none.
func defaultModel(o Options) string {
	switch {
	case o.URL != "":
		// Earlier versions sent this name, and an endpoint may depend on it.
		return EnglishModel
	case !isOnDisk(o, DefaultModel) && isOnDisk(o, EnglishModel):
		// An upgrade must not need a download, which may not be possible.
		o.Logger.Info("using the embedding model that is already on this machine, which reads only English",
			"model", EnglishModel, "for_other_languages", "toolsift model pull "+DefaultModel)
		return EnglishModel
	default:
		return DefaultModel
	}
}

// isOnDisk reports whether a model is a folder, or is whole in the hub's cache.
func isOnDisk(o Options, model string) bool {
	if isFolder(model) {
		return true
	}
	repo, err := hub.Open(model, o.Logger)
	return err == nil && !slices.ContainsFunc(modelFiles, repo.Lacks)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
