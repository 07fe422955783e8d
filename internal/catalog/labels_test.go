package catalog_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolsift/internal/catalog/catalogtest"
	"toolsift/internal/config"
	"toolsift/rewrite"
)

func TestTheIndexHasTheSummariesOfChineseSkills(t *testing.T) {
	settings := config.Default()
	settings.Embeddings.Enabled, settings.Skills = false, t.TempDir()
	var definitions, labels []string
	for i := range 113 {
		name, summary := fmt.Sprint("service_", i), fmt.Sprintf("办理第%d项业务", i)
		definitions, labels = append(definitions, fmt.Sprintf(`{"name":%q}`, name)), append(labels, name+"("+summary)
		folder := filepath.Join(settings.Skills, name)
		skill := []byte(summary + "，并把结果告诉提出申请的用户。")
		if err := errors.Join(os.Mkdir(folder, 0o755), os.WriteFile(filepath.Join(folder, "SKILL.md"), skill, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	toolset, err := rewrite.ReadTools("[" + strings.Join(definitions, ",") + "]")
	if err != nil {
		t.Fatal(err)
	}
	index := catalogtest.Open(t, settings, slog.New(slog.DiscardHandler)).Of(toolset, nil).SearchTool().Description
	for _, label := range labels {
		if !strings.Contains(index, label) {
			t.Fatalf("%s is not in:\n%s", label, index)
		}
	}
}
