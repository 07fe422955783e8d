package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"toolsift/internal/profile"
	"toolsift/internal/text/strictyaml"
)

type values = map[string]string

func write(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "c.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t testing.TB, text string, env, flags values) (Config, error) {
	t.Helper()
	return Load(write(t, text), func(name string) string { return env[name] }, flags)
}

func mustLoad(t *testing.T, text string, env, flags values) Config {
	t.Helper()
	c, err := load(t, text, env, flags)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestFlagsOutrankVariablesWhichOutrankTheFile(t *testing.T) {
	c := mustLoad(t, "upstream: http://file\nlisten: :1\nadmin_listen: :2\nrouting: {top_k: 3}",
		values{
			"TOOLSIFT_LISTEN": ":11", "TOOLSIFT_ADMIN_LISTEN": ":12", "TOOLSIFT_UPSTREAM": "",
			"TOOLSIFT_ROUTING_CASCADE_THRESHOLD": "0.3", "TOOLSIFT_ROUTING_PINNED": "a, b_*", "TOOLSIFT_MODE": "wrong",
			"TOOLSIFT_VERSION": "v2.1.0", "TOOLSIFT_PORT": "tcp://10.0.0.1:8484",
		},
		values{"admin-listen": ":22", "mode": "shadow"})
	want := Default()
	want.Upstream, want.Listen, want.AdminListen, want.Mode = "http://file", ":11", ":22", Shadow
	want.Routing.TopK, want.Routing.Cascade.Threshold, want.Routing.Pinned = 3, 0.3, []string{"a", "b_*"}
	if !reflect.DeepEqual(c, want) {
		t.Errorf("got  %+v\nwant %+v", c, want)
	}
}

func TestPathsInTheFileAreRelativeToIt(t *testing.T) {
	path := write(t, "skills: skills\ntrace: {file: file.jsonl}")
	env := values{"TOOLSIFT_CONFIG": path, "TOOLSIFT_TRACE_FILE": "env.jsonl"}
	c, err := Load("", func(name string) string { return env[name] }, nil)
	if err != nil || c.Skills != filepath.Join(filepath.Dir(path), "skills") || c.Trace.File != "env.jsonl" {
		t.Errorf("got %q, %q, %v", c.Skills, c.Trace.File, err)
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	for want, flags := range map[string]map[string]string{
		"base URL":            {"upstream": "https://api.example/v1/chat/completions"},
		"routing.cascade.top": {"routing.top-k": "2", "routing.strategy": "cascade"},
	} {
		if _, err := Load("", func(string) string { return "" }, flags); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: %v", flags, err)
		}
	}
}

func TestOnlyServingNeedsAnUpstream(t *testing.T) {
	if mustLoad(t, "# nothing\n", nil, nil).RequireUpstream() == nil {
		t.Error("no upstream was accepted")
	}
	if err := mustLoad(t, "", nil, values{"upstream": "https://example.com/v1"}).RequireUpstream(); err != nil {
		t.Error(err)
	}
}

func TestAFileAsPeopleTypeIt(t *testing.T) {
	c := mustLoad(t, "\ufeff---\r\nMode : ' Shadow '\r\n\r\nRouting:\r\n  Planner:\u00a0No\r\n  pinned: a, b\r\nguard:\r\n"+
		"limits:\r\n  tools: 2_000\r\n  drain: 5 S\r\n  held_bytes: 1 mb\r\ntools:\r\n- match: x\r\n  Risk: Read-Only\r\n  tags: [mail]\r\n-\r\n---\r\n", nil, nil)
	want := Default()
	want.Mode, want.Routing.Planner, want.Routing.Pinned = Shadow, false, []string{"a", "b"}
	want.Limits.Tools, want.Limits.Drain, want.Limits.HeldBytes = 2000, 5*time.Second, 1_000_000
	want.Tools = []profile.Rule{{Match: "x", Traits: profile.Traits{Risk: profile.ReadOnly, Tags: profile.Tags{Domain: []string{"mail"}}}}}
	if !reflect.DeepEqual(c, want) {
		t.Errorf("got  %+v\nwant %+v", c, want)
	}
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	hash := strings.Repeat("ab", 32)
	for text, want := range (values{
		"\nupstrem: x":                            `c.yaml:2: unknown key "upstrem"; did you mean "upstream"?`,
		"routing:\n  top-k: 3":                    `c.yaml:2: routing: unknown key "top-k"; did you mean "top_k"?`,
		"top_k: 3":                                `indent it under "routing"`,
		"guard: {zzz: 1}":                         "the keys here are report_only, invented",
		"mode: shadows":                           `c.yaml:1: mode: "shadows" is not one of enforce, shadow`,
		"mode: shadow\nMODE: enforce":             "c.yaml:2: mode: already set on line 1",
		"mode:\nlisten: :1":                       `c.yaml:1: mode: "" is not one of`,
		"mode: [shadow]":                          "want a single value",
		"routing: off":                            `want "key: value" lines`,
		"routing: {top_k: -1}":                    "-1 is not between 0 and 10000",
		"routing: {top_k: 2.5}":                   "not a whole number",
		"routing: {planner: maybe}":               "not true or false",
		"routing: {cascade: {threshold: NaN}}":    "not a number",
		"routing:\n cascade:\n  top: 30":          "c.yaml:3: routing.cascade.top: 30 is more than the 20 candidates",
		"routing: {synonyms: [a, b]}":             "needs a second word",
		"routing: {pinned: [*_x]}":                "quote a glob",
		"routing: {pinned: ['a{b,c}']}":           "only * and ? are special",
		"routing:\n\ttop_k: 1":                    "not tabs",
		"limits: {drain: 30}":                     "not a duration",
		"limits: {body_bytes: '1,5MB'}":           "not a size",
		"limits: {body_bytes: 512MiB}":            "less than limits.body_bytes",
		"upstream: api.openai.com":                "c.yaml:1: upstream: must be a URL",
		"upstream: http://h:70000":                "port",
		"upstream: http://u:secret@h":             "must not hold a user",
		"listen: 8484":                            "not an address",
		"listen: 127.0.0.1:8485":                  "same address",
		"embeddings: {api_key_env: sk-secret}":    "not the key",
		"version: 2\nnew_key: 1":                  "needs a newer toolsift",
		"mode: shadow\n---\nmode: enforce":        "second YAML document",
		"models:\n- output_price: 2":              "c.yaml:2: models: match: a name or glob is missing",
		"models: [{match: a, output_price: -1}]":  "not between",
		"tools: {match: a}":                       "want a list",
		"tools:\n- match: a\n  risks: write":      `c.yaml:3: tools: unknown key "risks"; did you mean "risk"?`,
		"tools: [{match: a, risk: high}]":         "read_only, write, confirm_required",
		"tools: [{match: a, scope: }]":            "scope is empty",
		"policy: {unknown: reject}":               "at least one entry",
		"policy: {tenants: [{key_sha256: [ab]}]}": "name",

		"tools: [{match: a, tags: {risk: confirm_required}}]":                                           "tags only rank",
		"policy: {tenant_header: X-T, tenants: [{name: a}]}":                                            "one of reject, a",
		"policy: {tenant_header: X-T, tenants: [{name: a}, {name: A}]}":                                 "already taken",
		"policy: {unknown: reject, tenants: [{name: a}]}":                                               "no caller can be",
		"policy: {unknown: a, tenants: [{name: a, key_sha256: sk-secret}]}":                             "64 hex digits",
		"policy: {tenants: [{name: a, key_sha256: " + hash + "}, {name: b, key_sha256: " + hash + "}]}": "the same key",
	}) {
		_, err := load(t, text, nil, nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q:\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestErrorsNameTheVariableOrFlag(t *testing.T) {
	if _, err := load(t, "", values{"TOOLSIFT_LIMITS_REPAIRS": "99"}, nil); err == nil || !strings.HasPrefix(err.Error(), "TOOLSIFT_LIMITS_REPAIRS: 99") {
		t.Errorf("got %v", err)
	}
	if _, err := load(t, "upstream: http://a", nil, values{"upstream": "a"}); err == nil || !strings.HasPrefix(err.Error(), "--upstream: must") {
		t.Errorf("got %v", err)
	}
}

func TestAnEmptiedAllowListStaysAList(t *testing.T) {
	c := mustLoad(t, "policy:\n unknown: a\n tenants:\n - name: a\n   allow:\n   # - get_*\n", nil, nil)
	if c.Policy.Tenants[0].Allow == nil {
		t.Error("commenting out the last entry allowed every tool")
	}
}

func example(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../../config.example.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestTheExampleHasEverySettingAtItsDefault(t *testing.T) {
	text := example(t)
	got, _ := yaml.Marshal(mustLoad(t, text, nil, nil))
	if want, _ := yaml.Marshal(Default()); string(got) != string(want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	doc, err := strictyaml.Parse("", text)
	if err != nil || doc.Decode(new(Config)) != nil {
		t.Fatal("the example does not decode")
	}
	for _, key := range strictyaml.Keys(new(Config)) {
		if doc.Position(key) == "" {
			t.Errorf("%s is missing", key)
		}
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if regexp.MustCompile(`^ *\w+: `).MatchString(line) && !strings.HasPrefix(strings.TrimSpace(lines[i-1]), "# ") {
			t.Errorf("%q has no comment", line)
		}
	}
}

func TestTheExamplesCommentedEntriesWork(t *testing.T) {
	text := regexp.MustCompile(`(?m): \[\]\n#  `).ReplaceAllString(example(t), ":\n  ")
	text = strings.ReplaceAll(text, "\n#  ", "\n  ")
	c := mustLoad(t, strings.Replace(text, `unknown: ""`, "unknown: reject", 1), nil, nil)
	if len(c.Models) != 1 || len(c.Tools) != 2 || len(c.Policy.Tenants) != 1 {
		t.Errorf("got %+v", c)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("routing: &a {pinned: [a], cascade: *a}\ntools: [{match: a, tags: b}]\nmodels: [{match: a, max_tools: 1}]")
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := strictyaml.Parse("file", text)
		if c := Default(); err == nil {
			err = doc.Decode(&c)
		}
		if err != nil && !strings.HasPrefix(err.Error(), "file:") {
			t.Errorf("%v names no file", err)
		}
	})
}
