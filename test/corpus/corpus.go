// Package corpus gives tests the public data that may lie beside the checkout.
package corpus

import (
	"os"
	"path/filepath"
	"testing"
)

// Files returns the files in ../shared/data that match a glob. The test is skipped
// if that folder is absent, and fails if the folder is there and nothing matches.
func Files(t testing.TB, pattern string) []string {
	t.Helper()
	root, err := os.Getwd()
	for err == nil && !exists(filepath.Join(root, "go.mod")) && root != filepath.Dir(root) {
		root = filepath.Dir(root)
	}
	folder := filepath.Join(root, "..", "shared", "data")
	if !exists(folder) {
		t.Skipf("%s is absent", folder)
	}
	files, err := filepath.Glob(filepath.Join(folder, pattern))
	if len(files) == 0 {
		t.Fatalf("nothing in %s matches %s: %v", folder, pattern, err)
	}
	return files
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
