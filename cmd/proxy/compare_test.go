//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/test/llmtest"
)

const testKey = "sk-not-a-real-key"

// runToolsift runs a command with no environment but a key for each vendor, and the given variables.
func runToolsift(t *testing.T, variables []string, args ...string) (stdout, stderr string, err error) {
	command := exec.CommandContext(t.Context(), os.Args[0], args...)
	command.Env = append([]string{
		"TOOLSIFT_TEST_AS_MAIN=1", "TOOLSIFT_EMBEDDINGS_ENABLED=false", "OPENAI_API_KEY=" + testKey, "ANTHROPIC_API_KEY=" + testKey,
		"GOOGLE_API_KEY=" + testKey, "AWS_BEARER_TOKEN_BEDROCK=" + testKey, "OLLAMA_API_KEY=" + testKey,
	}, variables...)
	var out, log strings.Builder
	command.Stdout, command.Stderr = &out, &log
	err = command.Run()
	return out.String(), log.String(), err
}

// writeCases returns a folder with 61 tools and the given lines of cases.
func writeCases(t *testing.T, lines ...string) string {
	tools := []string{`{"name":"get_weather","description":"Get the weather.","input_schema":{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}}`}
	for i := range 60 {
		tools = append(tools, fmt.Sprintf(`{"name":"ledger_%d","description":"Read ledger %[1]d. %s"}`, i, strings.Repeat("It lists accounts. ", 20)))
	}
	dir := t.TempDir()
	for name, text := range map[string]string{"tools.json": "[" + strings.Join(tools, ",") + "]", "cases.jsonl": strings.Join(lines, "\n")} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func caseLine(id, question, expect string) string {
	return fmt.Sprintf(`{"id":%q,"messages":[{"role":"user","content":%q}],"expect":[%s]}`, id, question, expect)
}

// carelessModel forgets the city until it is corrected, and searches for the one ledger that it wants.
func carelessModel(view llmtest.View) llmtest.Turn {
	switch {
	case view.Last == "Thanks for the weather":
		return llmtest.Turn{Text: "You are welcome."}
	case view.Last == "How is the weather?":
		return llmtest.Turn{Tool: "get_weather", Arguments: `{}`}
	case strings.Contains(view.Last, "city"):
		return llmtest.Turn{Tool: "get_weather", Arguments: `{"city":"Oslo"}`}
	case slices.Contains(view.Tools, "ledger_47"):
		return llmtest.Turn{Tool: "ledger_47", Arguments: `{}`}
	}
	return llmtest.Turn{Tool: "find_tools", Arguments: `{"names":["ledger_47"]}`}
}

func TestEvalComparesAModelWithAndWithoutTheProxy(t *testing.T) {
	t.Parallel()
	dir := writeCases(t,
		caseLine("repair", "How is the weather?", `"get_weather"`),
		caseLine("miss", "What did the weather cost us?", `"ledger_47"`),
		caseLine("talk", "Thanks for the weather", ""))
	for _, target := range [][2]string{
		{"chat", "m"}, {"responses", "m"}, {"messages", "m"}, {"responses", "gpt-6.2"}, {"messages", "claude-opus-5-5"},
		{"gemini", "m"}, {"vertex", "m"}, {"converse", "arn:aws:bedrock:eu-west-1:1:inference-profile/m"}, {"invoke", "anthropic.claude"}, {"ollama", "m:405b"},
	} {
		upstream := llmtest.Start(t, llmtest.Behaviour{Key: testKey}, carelessModel)
		state := t.TempDir()
		stdout, stderr, err := runToolsift(t, []string{"XDG_STATE_HOME=" + state},
			"eval", dir, "--upstream", upstream.URL, "--protocol", target[0], "--model", target[1], "--json")
		if err != nil || !strings.Contains(stderr, "This makes 6 requests") || upstream.Requests() != 8 {
			t.Errorf("%s: %v after %d requests, and %q", target, err, upstream.Requests(), stderr)
		}
		for path, want := range map[string]int64{
			"right_tool.direct.count": 3, "right_tool.toolsift.count": 3, "errors.toolsift.count": 0,
			"valid_calls.direct.count": 1, "valid_calls.toolsift.count": 2, "valid_calls.direct.of": 2,
			"filtered.count": 3, "missed.count": 1, "missed.of": 2, "searched_after_miss.count": 1, "repaired.count": 1,
			`cases.#(id=="repair").direct.output_tokens`: 20, `cases.#(id=="repair").toolsift.output_tokens`: 40,
		} {
			if got := gjson.Get(stdout, path); !got.Exists() || got.Int() != want {
				t.Errorf("%s: %s is %q, want %d", target, path, got, want)
			}
		}
		if gjson.Get(stdout, "input_tokens.difference.value").Num >= 0 {
			t.Errorf("%s: no tokens were saved: %s", target, gjson.Get(stdout, "input_tokens"))
		}
		if left, _ := os.ReadDir(state); len(left) > 0 {
			t.Errorf("%s: the run left %v in the user's state", target, left)
		}
	}
}

func TestEvalTellsOfAModelThatDoesNotSearch(t *testing.T) {
	t.Parallel()
	upstream := llmtest.Start(t, llmtest.Behaviour{}, func(view llmtest.View) llmtest.Turn {
		if slices.Contains(view.Tools, "ledger_47") {
			return llmtest.Turn{Tool: "ledger_47", Arguments: `{}`}
		}
		return llmtest.Turn{Tool: "get_weather", Arguments: `{"city":"Oslo"}`}
	})
	var lines []string
	for i := range 20 {
		lines = append(lines, caseLine("", "What did the weather cost us"+strings.Repeat("?", i+1), `"ledger_47"`))
	}
	stdout, stderr, err := runToolsift(t, nil, "eval", writeCases(t, lines...), "--upstream", upstream.URL, "--model", "m", "--limit", "8")
	if err != nil || upstream.Requests() != 16 {
		t.Fatalf("%v after %d requests, and %q", err, upstream.Requests(), stderr)
	}
	for _, want := range []string{"Right tool 8 of 8, 100% (68 to 100) 0 of 8, 0% (0 to 32) -100 points", "searched 0 of 8", "less often through toolsift"} {
		if !strings.Contains(strings.Join(strings.Fields(stdout), " "), want) {
			t.Errorf("%q is not in:\n%s", want, stdout)
		}
	}
}

func TestEvalStopsBeforeItSpendsMuch(t *testing.T) {
	t.Parallel()
	good := caseLine("", "How is the weather?", `"get_weather"`)
	image := `{"id":"photo","messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:,"}}]}],"expect":[]}`
	for _, test := range []struct {
		flags    []string
		last     string
		requests int
		says     string
	}{
		{[]string{"--model", "m"}, good, 2, "check the key in OPENAI_API_KEY"},
		{[]string{"--model", "claude"}, image, 0, `case "photo"`},
		{[]string{"--model", "m"}, caseLine("", "Hello", `"get_wether"`), 0, "cases.jsonl:3"},
		{[]string{"--model", "m", "--key-env", testKey}, good, 0, "--key-env: that variable is not set"},
		{[]string{"--model", "m", "--protocol", "grpc"}, good, 0, "--protocol"},
		{nil, good, 0, "give both"},
	} {
		upstream := llmtest.Start(t, llmtest.Behaviour{Key: "another-key"}, carelessModel)
		stdout, stderr, err := runToolsift(t, nil, append([]string{"eval", writeCases(t, good, good, test.last), "--upstream", upstream.URL}, test.flags...)...)
		if err == nil || stdout != "" || upstream.Requests() != test.requests || !strings.Contains(stderr, test.says) || strings.Contains(stderr, testKey) {
			t.Errorf("%q: %v after %d requests, with %q and %q", test.flags, err, upstream.Requests(), stdout, stderr)
		}
	}
}
