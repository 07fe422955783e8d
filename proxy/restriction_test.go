package proxy_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"toolsift/internal/config"
	"toolsift/internal/profile"
)

func TestRestrictionsHold(t *testing.T) {
	const prefixed = "mcp__bank__transfer_money"
	behindPrefix := func(s *scene, args string) {
		s.declare(putTool, tool{prefixed, "Transfer money.", toolbox()[3].schema})
		s.script(calling(prefixed, args))
		s.say(aboutPaying)
	}
	readOnly := func(names ...string) option {
		return func(c *config.Config) {
			denying()(c)
			c.Policy.Tenants[0].MaxRisk = profile.ReadOnly
			for _, name := range names {
				c.Tools = append(c.Tools, profile.Rule{Match: name, Traits: profile.Traits{Risk: profile.ReadOnly}})
			}
		}
	}
	refusedBy := func(o option) func(*scene) {
		return func(s *scene) {
			s.configure(o)
			behindPrefix(s, payAnn)
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
			s.expect(!s.latest().has(prefixed), "the tool was sent")
		}
	}
	play(t, behaviours{
		"a tool of no declared risk is not read-only": func(s *scene) {
			s.configure(readOnly("get_weather"))
			s.script(calling("delete_user", eraseBob))
			s.say(aboutErasing)
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
			s.expect(slices.Equal(s.latest().tools, []string{"get_weather"}), "sent %q", s.latest().tools)
		},
		"deny matches behind a prefix": refusedBy(denying("transfer_money")),
		"read_only does not":           refusedBy(readOnly("put", "transfer_money")),
		"allow does not": refusedBy(func(c *config.Config) {
			denying()(c)
			c.Policy.Tenants[0].Allow = []string{"put", "transfer_money"}
		}),
		"a rule asks for confirmation behind a prefix": func(s *scene) {
			s.configure(riskyTransfers)
			behindPrefix(s, payAnn)
			s.expectCalls()
			s.say("yes")
			s.expectCalls(prefixed, payAnn)
		},
		"a skill's schema holds behind a prefix": func(s *scene) {
			s.teach("transfer_money/SKILL.md", "Pays.")
			s.teach("transfer_money/schema.json", `{"properties":{"amount":{"maximum":5}}}`)
			behindPrefix(s, payAnn)
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
		},
		"a skill holds while its folder is replaced": func(s *scene) {
			s.teach("transfer_money/SKILL.md", "---\nscope: [bankers]\n---\nPays.")
			s.say(aboutPaying)
			if err := os.RemoveAll(filepath.Join(s.skills, "transfer_money")); err != nil {
				s.Fatal(err)
			}
			eventually(s, "the look at the folder", func() bool { return strings.Contains(s.rig.log.String(), "last good version stays") })
			s.say(aboutPaying)
			s.expect(!s.latest().has("transfer_money"), "the tool was sent")
		},
	}, dialects...)
}
