package skills

import (
	"strings"
	"testing"

	"toolsift/internal/profile"
)

func agentSkill(keys ...string) string {
	return front(append([]string{"name: pdf", "description: Fills in forms."}, keys...)...)
}

func TestOtherPeoplesSkillsLoad(t *testing.T) {
	for text, ignored := range map[string]string{
		agentSkill("metadata:\n  scope: implementation\n  risk: low"): `scope is not enforced under "metadata"`,
		agentSkill("requires: {bins: [git]}"):                         "requires: want a list",
		agentSkill("steps: [{run: make}]"):                            "steps: want a single value",
		agentSkill("tags: {topic: x}"):                                `unknown key "topic"`,
		agentSkill("required: true"):                                  `unknown key "required"`,
		agentSkill() + "\nscope: the whole repository":                "is not enforced here",
		front("name: pdf", "description: Use when: a form"):           "mapping values are not allowed",
	} {
		dir := files{"pdf/SKILL.md": text, "vendor/pdf/SKILL.md": text}.write(t, t.TempDir())
		got := open(t, dir).For("", "pdf")
		if _, limits := got.Limits(); limits || got.Hints.Summary == "" {
			t.Errorf("%q: got %+v", text, got)
		}
		if notes := strings.Join(Inspect(dir).Ignored, "\n"); !strings.Contains(notes, ignored) || !strings.Contains(notes, "has the same name") {
			t.Errorf("%q: what is ignored is\n%s", text, notes)
		}
	}
}

func TestARestrictionInAnAgentSkillFailsClosed(t *testing.T) {
	for _, text := range []string{
		agentSkill("risk: high"),
		agentSkill("rsik: write"),
		agentSkill("scpe: [ops]"),
		agentSkill("scope: {ops: true}"),
		agentSkill("metadata: {risk: confirm_required}"),
		agentSkill("metadata:\n  risk: write"),
		agentSkill("metadata: {toolsift: {scope: ops}}"),
		agentSkill("tags: {risk: confirm_required}"),
		agentSkill("scope: [ops]", "alias: [new_name]"),
		agentSkill() + "\nrisk: confirm_required",
		front("name: pdf", "description: Use when: a form", "scope: [ops]"),
	} {
		if got, err := parse(text); err == nil {
			t.Errorf("%q: got %+v", text, got)
		}
	}
	got, err := parse(agentSkill("risk: confirm_required", "metadata: {scope: implementation}"))
	if err != nil || got.Risk != profile.ConfirmRequired || got.Scope != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}
