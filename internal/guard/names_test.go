package guard_test

import (
	"slices"
	"testing"

	"toolsift/internal/guard"
)

var declared = []string{"put", "Get-Item", "list_files", "listFiles", "tools.run", "get_weather", "get_weather_alerts", "put",
	"mcp__store__put_value", "mcp__a__drop", "b_drop", "undo_delete", "crm.lookup", "mcp__store__put"}

func TestResolve(t *testing.T) {
	names := guard.NewNames(declared)
	for called, want := range map[string]int{
		"put": 0, "PUT": 0, "put\n": 0, "functions.put": 0, "default_api:put": 0,
		"get_item": 1, "Functions.getItem": 1, "listFiles": 3, "functions.list_files": 2,
		"tools.run": 4, "tools_run": 4,
		"put<|channel|>commentary": 0, "functions.put<|channel|>analysis <|constrain|>json": 0, "put\n</function>": 0, "put()": 0,
		"put_value": 8, "store__put_value": 8, "functions.put_value<|call|>": 8, "lookup": 12,
		"put<|message|>{}": -1, "put(k=1)": -1, "put<|sep|>key": -1, "value": -1, "drop": -1, "delete": -1, "other__put_value": -1,
		"list-files": -1, "admin.put": -1, "multi_tool_use.parallel": -1, "puts": -1, "": -1, "functions.": -1,
	} {
		if got, ok := names.Resolve(called); ok != (want >= 0) || ok && got != want {
			t.Errorf("%q: got %d, %t, want %d", called, got, ok, want)
		}
	}
}

func TestNearest(t *testing.T) {
	names := guard.NewNames(declared)
	for called, want := range map[string][]string{
		"weather":          {"get_weather", "get_weather_alerts"},
		"list-files":       {"list_files", "listFiles"},
		"functions.puts":   {"put"},
		"launch_submarine": nil,
	} {
		if got := names.Nearest(called); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", called, got, want)
		}
	}
}
