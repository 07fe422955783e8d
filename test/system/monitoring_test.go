package system

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const monitoring = repository + "/deploy/monitoring/"

type rule struct {
	Record string `json:"record"`
	Expr   string `json:"expr"`
}

type ruleFile struct {
	Groups []struct {
		Rules []rule `json:"rules"`
	} `json:"groups"`
}

func alertQueries(t *testing.T) (queries []string) {
	text, err := os.ReadFile(monitoring + "alerts.yaml")
	check(t, err)
	var file ruleFile
	check(t, yaml.Unmarshal(text, &file))
	for _, rule := range file.Groups[0].Rules {
		queries = append(queries, rule.Expr)
	}
	return queries
}

func dashboardQueries(t *testing.T) (queries []string) {
	text, err := os.ReadFile(monitoring + "dashboard.json")
	check(t, err)
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	check(t, json.Unmarshal(text, &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.NewReplacer("$__rate_interval", "5m", "$__range", "1d").Replace(target.Expr))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return queries
}

func TestAlertRules(t *testing.T) {
	run(t, tool(t, "promtool", "test", "rules", monitoring+"alerts_test.yaml"))
}

func TestDashboardQueriesParse(t *testing.T) {
	var rules []rule
	for i, query := range dashboardQueries(t) {
		rules = append(rules, rule{Record: "query" + strings.Repeat("_", i), Expr: query})
	}
	text, err := json.Marshal(map[string]any{"groups": []any{map[string]any{"name": "dashboard", "rules": rules}}})
	check(t, err)
	file := filepath.Join(t.TempDir(), "rules.json")
	check(t, os.WriteFile(file, text, 0o600))
	run(t, tool(t, "promtool", "check", "rules", file))
}

// TestQueriesUseMetricsThatExist relies on the list of metrics and labels that
// the proxy's own tests compare with its /metrics.
func TestQueriesUseMetricsThatExist(t *testing.T) {
	exported, err := os.ReadFile(repository + "/proxy/testdata/golden/metrics.txt")
	check(t, err)
	labelsOf := map[string][]string{}
	for series := range strings.FieldsSeq(string(exported)) {
		name, labels, _ := strings.Cut(strings.TrimSuffix(series, "}"), "{")
		labelsOf[name] = append(strings.Split(labels, ","), "job", "instance") // Prometheus adds these two.
	}

	selector := regexp.MustCompile(`(?:by \(([^)]*)\) \((?:\w+\()?)?(toolsift_\w+)(?:\{([^}]*)\})?`)
	labelName := regexp.MustCompile(`(?:^|, *)(\w+)`)
	for _, query := range append(alertQueries(t), dashboardQueries(t)...) {
		for _, match := range selector.FindAllStringSubmatch(query, -1) {
			grouping, name, matchers := match[1], match[2], match[3]
			if labelsOf[name] == nil {
				t.Errorf("there is no metric %s, in %s", name, query)
				continue
			}
			for _, label := range labelName.FindAllStringSubmatch(grouping+","+matchers, -1) {
				if !slices.Contains(labelsOf[name], label[1]) {
					t.Errorf("%s has no label %s, in %s", name, label[1], query)
				}
			}
		}
	}
}
