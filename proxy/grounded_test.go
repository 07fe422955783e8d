package proxy_test

import (
	"net/http"
	"testing"

	"toolsift/internal/config"
	"toolsift/internal/profile"
)

func TestGroundedValuesInChinese(t *testing.T) {
	table := behaviours{}
	for said, c := range map[string]struct{ given, invented string }{
		"给张三发张券":           {`"张三"`, `3`},
		"查一下上海天气":          {`"上海市"`, `1`},
		"预算1万2":            {`12000`, `7`},
		"三块五":              {`3.5`, `5`},
		"电话是138 0013 8000": {`"13800138000"`, `"13800138001"`},
	} {
		table[said] = func(s *scene) {
			s.configure(func(c *config.Config) {
				c.Tools = []profile.Rule{{Match: "put", Traits: profile.Traits{Grounded: []string{"k"}}}}
			})
			s.declare(tool{"put", "Store a value.", property(`{}`)})
			s.add("system", "今天是2027-07-09。本店支持7天无理由退货。")
			s.script(calling("put", `{"k":`+c.invented+`}`))
			s.say(said)
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
			s.script(calling("put", `{"k":`+c.given+`}`))
			s.send()
			s.expectCalls("put", `{"k":`+c.given+`}`)
		}
	}
	play(t, table, dialects...)
}
