package telemetry

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Go cannot list a type's constants, so this test reads them from the source.
func TestEveryConstantIsAKnownLabelValue(t *testing.T) {
	for _, test := range []struct {
		typeName, folders string
		known             []string
	}{
		{"Outcome", "telemetry", outcomes},
		{"Skip", "telemetry", skips},
		{"Reason", "plan", reasons},
		{"Kind", "guard guard/schema exchange", faults},
		{"Mend", "guard exchange", mends},
	} {
		var source strings.Builder
		for folder := range strings.FieldsSeq(test.folders) {
			files, _ := filepath.Glob(filepath.Join("..", folder, "*.go"))
			for _, file := range files {
				text, err := os.ReadFile(file)
				if err != nil {
					t.Fatal(err)
				}
				source.Write(text)
			}
		}
		var declared []string
		for _, match := range regexp.MustCompile(`\b`+test.typeName+` += "(\w+)"`).FindAllStringSubmatch(source.String(), -1) {
			declared = append(declared, match[1])
		}
		if got, want := slices.Sorted(slices.Values(test.known)), slices.Compact(slices.Sorted(slices.Values(declared))); !slices.Equal(got, want) {
			t.Errorf("labels.go lists these values of %s:\n%q\nand the constants are:\n%q", test.typeName, got, want)
		}
	}
}
