package hub

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// setEnvironment gives the test a home folder and no settings but the given
// ones, which have the form NAME=VALUE.
func setEnvironment(t *testing.T, home, settings string) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "HF_") || strings.HasPrefix(name, "HUGGING") || name == "XDG_CACHE_HOME" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

func TestWhereTheCacheIs(t *testing.T) {
	home := t.TempDir()
	for settings, want := range map[string]string{
		"":                                home + "/.cache/huggingface/hub",
		"XDG_CACHE_HOME=~/c":              home + "/c/huggingface/hub",
		"HF_HOME=~/hf XDG_CACHE_HOME=/c":  home + "/hf/hub",
		"HF_HOME=~":                       home + "/hub",
		"HF_HOME=/a/~/$NOT_SET_ANYWHERE":  "/a/~/$NOT_SET_ANYWHERE/hub",
		"HF_HUB_CACHE=~/m HF_HOME=/hf":    home + "/m",
		"HUGGINGFACE_HUB_CACHE=/old/name": "/old/name",
	} {
		setEnvironment(t, home, settings)
		if got, err := cacheDir(); filepath.Clean(got) != filepath.Clean(want) {
			t.Errorf("%s: got %q and error %v, want %q", settings, got, err, want)
		}
	}
}

func TestWhichTokenIsUsed(t *testing.T) {
	home := t.TempDir()
	for file, content := range map[string]string{".cache/huggingface/token": "login\n", "hf/token": "moved\r\n"} {
		if err := WriteFile(filepath.Join(home, file), strings.NewReader(content)); err != nil {
			t.Fatal(err)
		}
	}
	for settings, want := range map[string]string{
		"":                                "login",
		"HF_HUB_CACHE=/elsewhere":         "login",
		"HF_HOME=~/hf":                    "moved",
		"HF_TOKEN_PATH=~/hf/token":        "moved",
		"HF_HOME=~/absent":                "",
		"HF_HUB_DISABLE_IMPLICIT_TOKEN=1": "",
		"HUGGING_FACE_HUB_TOKEN=old":      "old",
		"HF_TOKEN=set HUGGING_FACE_HUB_TOKEN=old": "set",
	} {
		setEnvironment(t, home, settings)
		if got := findToken(); got != want {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}
}
