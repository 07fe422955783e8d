package explain

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"toolsift/internal/catalog/catalogtest"
	"toolsift/internal/config"
	"toolsift/internal/profile"
)

// explained routes body, whose TOOLS are written in the given shape.
func explained(t *testing.T, settings config.Config, shape, body string) string {
	t.Helper()
	var tools []string
	for name := range strings.FieldsSeq(`get_weather send_email order_taxi play_song read_file clock evil\u001b[2J_weather`) {
		tools = append(tools, fmt.Sprintf(shape, name, strings.Repeat("x", 900)))
	}
	settings.Embeddings.Enabled, settings.Routing.SmallCatalog = false, 0
	request, err := ReadRequest(strings.Replace(body, "TOOLS", strings.Join(tools, ","), 1), settings)
	if err != nil {
		t.Fatal(err)
	}
	store := catalogtest.Open(t, settings, slog.New(slog.DiscardHandler))
	var out strings.Builder
	if err := NewProxy(settings, nil, Origin{}).Choose(t.Context(), nil, store.Of(request.Toolset, nil), request).Write(&out, true); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantLines(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern).MatchString(text) {
			t.Errorf("no line is like %s in:\n%s", pattern, text)
		}
	}
}

const chatShape = `{"type":"function","function":{"name":"%s","description":"%s"}}`

func TestEveryProtocolIsExplained(t *testing.T) {
	settings := config.Default()
	settings.Routing.Pinned, settings.Routing.TopK = []string{"clock"}, 1
	for shape, body := range map[string]string{
		chatShape: `{"tools":[TOOLS],"messages":[{"role":"assistant","tool_calls":[{"id":"1","type":"function","function":{"name":"play_song","arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"1","content":"ok"},{"role":"user","content":"order a taxi if it rains"}]}`,
		`{"name":"%s","description":"%s","input_schema":{}}`: `{"tools":[TOOLS],"messages":[{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"play_song","input":{}}]},
			{"role":"user","content":"order a taxi if it rains"}]}`,
		`{"type":"function","name":"%s","description":"%s"}`: `{"tools":[TOOLS],"input":[{"type":"function_call","call_id":"1","name":"play_song","arguments":"{}"},
			{"role":"user","content":"order a taxi if it rains"}]}`,
	} {
		wantLines(t, explained(t, settings, shape, body),
			`Sends 3 of 7 tools and find_tools`,
			`\+ +order_taxi .* #1 .*terms order, taxi`,
			`\+ +clock .*pinned`,
			`\+ +play_song .*already called`,
			`- +get_weather .*likelier tools took the places +synonyms of rains`,
			`- +read_file .*too unlikely`,
			`- +evil\\x1b\[2J_weather `)
	}
}

func TestReadTools(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tools.json")
	for text, want := range map[string]string{
		"\ufeff[\r\n  { \"name\": \"a b\" }\r\n]": `[{"name":"a b"}]`,
		"[\n{},\n]": "tools.json:3: malformed JSON",
		"":          "tools.json:1: malformed JSON",
		`{"result":{"tools":[{"name":"a"}],"nextCursor":"2"}}`: "one page of a longer list",
		`{"tools":[{"name":"a"}],"nextCursor":null}`:           `[{"name":"a"}]`,
		`[1, {}]`: "holds no tool",
		`[{"type":"Function","function":{"name":"a"}}]`: `has the type "Function"`,
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		toolset, err := ReadTools(path)
		if err == nil && toolset.Raw != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v and %v, want %s", text, toolset, err, want)
		}
	}
}

func TestNoMatchFollowsTheSetting(t *testing.T) {
	const body = `{"tools":[TOOLS],"messages":[{"role":"user","content":"who painted this portrait?"}]}`
	settings := config.Default()
	wantLines(t, explained(t, settings, chatShape, body), `Sends 0 of 7`, `Evidence: no_match`, `- +clock .*nothing matches`)
	settings.Routing.OnNoMatch = config.SendEverything
	wantLines(t, explained(t, settings, chatShape, body), `Sends 7 of 7 tools,`)
}

func TestOwnToolsAreListedWithTheirReason(t *testing.T) {
	const body = `{"tools":[{"name":"bash"},TOOLS],"messages":[{"role":"user","content":"order a taxi"}]}`
	settings := config.Default()
	settings.Tools = []profile.Rule{{Match: "clock", Traits: profile.Traits{Own: new(true), Requires: []string{"play_song"}}}}
	wantLines(t, explained(t, settings, chatShape, body),
		`\+ +bash +runs commands`,
		`\+ +clock +a tools rule`,
		`\+ +clock +\d.*the application's own`, // It is ranked too, since another tool depends on it.
	)
}
