package hub

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// This file reads the environment as the hub's own client does:
// https://huggingface.co/docs/huggingface_hub/package_reference/environment_variables

func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func isTrue(value string) bool {
	return slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(value))
}

// inHome returns the path of a file or folder in HF_HOME.
func inHome(name string) string {
	cache := cmp.Or(env("XDG_CACHE_HOME"), filepath.Join("~", ".cache"))
	home := cmp.Or(env("HF_HOME"), filepath.Join(cache, "huggingface"))
	return filepath.Join(home, name)
}

func cacheDir() (string, error) {
	dir, err := expand(cmp.Or(env("HF_HUB_CACHE"), env("HUGGINGFACE_HUB_CACHE"), inHome("hub")))
	if err != nil {
		return "", fmt.Errorf("no folder for the model cache, so set HF_HOME: %w", err)
	}
	return dir, nil
}

// findToken returns the token that the environment sets, or else the one that
// `hf auth login` saved. It is empty if there is none.
func findToken() string {
	if token := cmp.Or(env("HF_TOKEN"), env("HUGGING_FACE_HUB_TOKEN")); token != "" {
		return token
	}
	if isTrue(env("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
		return ""
	}
	path, err := expand(cmp.Or(env("HF_TOKEN_PATH"), inHome("token")))
	if err != nil {
		return ""
	}
	saved, _ := os.ReadFile(path) // Most users have not logged in, and public models need no token.
	return strings.TrimSpace(string(saved))
}

// expand replaces ~ at the start of a path with the user's home folder.
func expand(path string) (string, error) {
	rest, ok := strings.CutPrefix(path, "~")
	if !ok || rest != "" && !os.IsPathSeparator(rest[0]) {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return home + rest, err
}
