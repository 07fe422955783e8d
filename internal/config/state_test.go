package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyAStateFolderIsRelativeToTheFile(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "c.yaml")
	for given, want := range map[string]string{"": "", "memory": "memory", "valkey://host": "valkey://host", "kept": filepath.Join(folder, "kept")} {
		if err := os.WriteFile(path, []byte("state: "+given), 0o600); err != nil {
			t.Fatal(err)
		}
		if c, err := Load(path, func(string) string { return "" }, nil); err != nil || c.State != want {
			t.Errorf("%q gives %q, %v", given, c.State, err)
		}
	}
}

func TestAMalformedStateURLIsRefusedWithoutItsPassword(t *testing.T) {
	_, err := Load("", func(string) string { return "" }, map[string]string{"state": "redis://:s3c/ret@host"})
	if err == nil || !strings.HasPrefix(err.Error(), "--state: ") || strings.Contains(err.Error(), "s3c") {
		t.Errorf("got %v", err)
	}
}
