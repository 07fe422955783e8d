package proxy_test

import (
	"net/http"
	"testing"

	"toolsift/internal/config"
)

func TestARenamedToolKeepsItsProtection(t *testing.T) {
	const renamed, warning = "send_money", "protect"
	payByTheNewName := func(s *scene) {
		s.declare(putTool, tool{renamed, "Transfer money.", toolbox()[3].schema})
		s.script(calling(renamed, payAnn))
		s.say(aboutPaying)
	}
	play(t, behaviours{
		"without an alias, the log and the status page say so": func(s *scene) {
			s.teach("transfer_money/SKILL.md", "---\nrisk: confirm_required\n---\nPays.")
			payByTheNewName(s)
			s.expectIn(s.rig.log.String(), "protects nothing", "transfer_money")
			s.expectIn(s.rig.adminGet("/").body, "protect nothing", "transfer_money")
		},
		"an alias keeps the confirmation": func(s *scene) {
			s.teach("transfer_money/SKILL.md", "---\nrisk: confirm_required\naliases: [send_money]\n---\nPays.")
			payByTheNewName(s)
			s.expectCalls()
			s.say("yes")
			s.expectCalls(renamed, payAnn)
			s.expectNotIn(s.rig.log.String()+s.rig.adminGet("/").body, warning)
		},
		"an alias keeps a tenant's deny": func(s *scene) {
			s.configure(denying("transfer_money"))
			s.teach("send_money/SKILL.md", "---\naliases: [transfer_money]\n---\nPays.")
			payByTheNewName(s)
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
			s.expect(!s.latest().has(renamed), "the tool was sent")
		},
	}, dialects...)
}

func TestGuidanceKeepsItsPointer(t *testing.T) {
	play(t, behaviours{"to a tool that the tenant may use": func(s *scene) {
		s.configure(func(c *config.Config) { c.Routing.Guidance = true })
		s.teach("get_weather/SKILL.md", "天气。\n\n## 不适用场景\n\n- 发邮件请使用 send_email\n")
		s.say(aboutWeather)
		s.expectIn(s.latest().definition("get_weather"), "发邮件 (use send_email instead)")
	}}, dialects...)
}
