package skills

import (
	"reflect"
	"strings"
	"testing"

	"toolsift/internal/profile"
	"toolsift/routing"
)

const weather = `---
version: 1.10
risk: read_only
tags: {domain: [weather]}
grounded: [city]
---

# get_weather

The forecast
for a city.

## Use when

- rain or **snow**
- 带伞

## Do not use when

- smog: use ` + "`air_quality`" + `

## Parameters

- city: as the user names it

## Examples

- Will it rain?

` + "```json\n## Use when\n{}\n```" + `

## Notes

Ask the platform team.
`

func parse(text string) (profile.Profile, error) {
	s, err := parseSkill(source{folder: "get_weather", file: "SKILL.md", text: text})
	if err != nil {
		return profile.Profile{}, err
	}
	return s.profile(func(name string) bool { return name == "air" || name == "air_quality" }), nil
}

func TestASkillAsPeopleWriteIt(t *testing.T) {
	want := profile.Profile{Risk: profile.ReadOnly, Grounded: []string{"city"}, Hints: routing.Hints{
		Summary: "The forecast for a city.", Version: "1.10", Tags: routing.Tags{Domain: []string{"weather"}},
		UseWhen: []string{"rain or snow", "带伞"}, Avoid: []routing.Avoid{{When: "smog", Instead: "air_quality"}},
		Parameters: "city: as the user names it", Examples: []string{"Will it rain?"},
	}}
	for name, edits := range map[string][]string{
		"clean":            nil,
		"CRLF":             {"\n", "\r\n"},
		"trailing spaces":  {"\n", "  \n"},
		"leading blank":    {"---\nversion", "\n\n---\nversion"},
		"letter case":      {"risk: read_only", "Risk: READ_ONLY", "## Use when\n\n", "## USE  WHEN:\n\n"},
		"Chinese headings": {"## Use when\n\n", "##适用场景：\n\n", "## Do not use when", "## 不适用场景", "Parameters", "参数", "Examples", "示例", "Notes", "注意事项"},
		"setext headings":  {"## Parameters", "Parameters\n---", "# get_weather", "Get weather\n==="},
		"bold headings":    {"\n## Do not use when\n", "**Don’t use when:**"},
		"other bullets":    {"- rain", "• rain", "- 带伞", "-带伞", "- Will", "1. Will"},
		"indented bullets": {"- rain", "    - rain or snow\n    - 带伞\n\n<!--", "- 带伞", "-->"},
		"sub-heading":      {"- 带伞", "\n### In Chinese\n\n带伞"},
		"unknown section":  {"## Notes", "## Owner"},
		"fenced examples":  {"- Will it rain?", "~~~\nWill it rain?\n~~~"},
		"escapes":          {"`air_quality`", `air\_quality`},
		"plain lists":      {"{domain: [weather]}", "[weather]", "[city]", "city"},
		"foreign keys":     {"risk:", "license: MIT\nallowed-tools: [Bash]\ndate: 2026-01-01\nbackground: true\nmetadata: {author: x, audit: {risk: low, scope: all}}\nrisk:"},
		"foreign summary":  {"The forecast\nfor a city.", "", "risk:", "description: The forecast for a city.\nrisk:"},
	} {
		got, err := parse(strings.NewReplacer(edits...).Replace(weather))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v\ngot  %+v\nwant %+v", name, err, got, want)
		}
	}
}

func TestAHeadingAndProseAreEnough(t *testing.T) {
	if got, err := parse("# 天气查询\n查询城市的天气。"); err != nil || got.Hints.Summary != "天气查询\n查询城市的天气。" {
		t.Errorf("got %q, %v", got.Hints.Summary, err)
	}
}

func TestARestrictionIsNeverSilentlyIgnored(t *testing.T) {
	for text, want := range map[string]string{
		"---\nrisks: write\n---\n":                            `SKILL.md:2: unknown key "risks"; did you mean "risk"?`,
		"\n---\nrsik: write\n---\n":                           `SKILL.md:3: unknown key "rsik"`,
		"---\nrisk_level: write\n---\n":                       `unknown key "risk_level"`,
		"---\nscpe: [a]\n---\n":                               `did you mean "scope"?`,
		"---\ngrounding: [a]\n---\n":                          `did you mean "grounded"?`,
		"---\nconfirm_required: true\n---\n":                  "unknown key",
		"---\nrisk：write\n---\n":                              `want "key: value" lines`,
		"```markdown\n---\nrisk: write\n---\n```":             "at the very top",
		"---\nrisk:\n---\n":                                   "is not one of",
		"---\nrisk: high\n---\n":                              "read_only, write, confirm_required",
		"---\nrisk: write\nRisk: read_only\n---\n":            "already set",
		"---\nmetadata:\n  Scope: [a]\n---\n":                 "move it to the top level",
		"---\nmetadata:\n  toolsift:\n    risk: write\n---\n": "toolsift.risk is not enforced",
		"---\nmetadata: {toolsift-grounded: a}\n---\n":        "move it to the top level",
		"---\nx: [{y: {level: confirm-required}}]\n---\n":     "move it to the top level",
		"---\ngrounded: a；b\n---\n":                           "is not one name",
		"---\ntoolsift_format: 2\n---\nText.":                 "toolsift_format",
		"---\nrisk: write\n# Title\n":                         "no closing ---",
		"# Title\n\n---\nrisk: confirm_required\n---\n":       "at the very top",
		"name: a\nscope: [ops]\n---\n":                        "at the very top",
		"---\nsteps: [a]\nrisk: confirm_required\n---\n":      "would not be enforced",
		" \n": "empty",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestPointers(t *testing.T) {
	for item, want := range map[string]routing.Avoid{
		"Going for a run — use the `aqi` tool instead.": {When: "Going for a run", Instead: "aqi"},
		"running (see [air](../air/SKILL.md))":          {When: "running", Instead: "air"},
		"running -> get_aqi":                            {When: "running", Instead: "get_aqi"},
		"Use `air` for running":                         {When: "for running", Instead: "air"},
		"running, which air_quality covers":             {When: "running, which covers", Instead: "air_quality"},
		"适不适合跑步，请使用 air_quality 工具。":                    {When: "适不适合跑步", Instead: "air_quality"},
		"跑步（改用`air`）":                                   {When: "跑步", Instead: "air"},
		"questions about air pollution":                 {When: "questions about air pollution"},
		"查询历史天气数据请使用 history_weather_query":             {When: "查询历史天气数据", Instead: "history_weather_query"},
		"历史数据请使用「nope_tool」":                            {When: "历史数据", Instead: "nope_tool"},
		"历史数据应该调用工具【nope】。":                             {When: "历史数据", Instead: "nope"},
		`the past: use "nope_tool"`:                     {When: "the past", Instead: "nope_tool"},
		"the past; use `air`":                           {When: "the past", Instead: "air"},
		"the past; use judgement":                       {When: "the past; use judgement"},
		"there is no `city_id` to use":                  {When: "there is no city_id to use"},
	} {
		got, err := parse("## Do not use when\n- " + item)
		if err != nil || got.Hints.Avoid[0] != want {
			t.Errorf("%q: got %+v, %v", item, got.Hints.Avoid, err)
		}
	}
}

func TestABulletWithSeveralPointers(t *testing.T) {
	for item, want := range map[string][]routing.Avoid{
		"smog: use `a` or b_c": {{When: "smog", Instead: "a"}, {When: "smog", Instead: "b_c"}},
		"雾霾请用「a」；潮汐请用 b_c。":    {{When: "雾霾", Instead: "a"}, {When: "潮汐", Instead: "b_c"}},
	} {
		if got, err := parse("## Do not use when\n- " + item); err != nil || !reflect.DeepEqual(got.Hints.Avoid, want) {
			t.Errorf("%q: got %+v, %v", item, got.Hints.Avoid, err)
		}
	}
}

func TestADescriptionCountsBesideTheText(t *testing.T) {
	if got, err := parse("---\ndescription: Rain.\n---\nWind."); err != nil || got.Hints.Summary != "Rain.\nWind." {
		t.Errorf("got %q, %v", got.Hints.Summary, err)
	}
}

func TestALimitOfNullIsRefused(t *testing.T) {
	if err := checkSchema(`{"properties":{"amount":{"maximum":null}}}`); err == nil || !strings.Contains(err.Error(), `"maximum" is null`) {
		t.Errorf("got %v", err)
	}
}

func FuzzSkill(f *testing.F) {
	f.Add(weather)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse(text); err != nil && !strings.HasPrefix(err.Error(), "SKILL.md") {
			t.Errorf("%v names no file", err)
		}
	})
}
