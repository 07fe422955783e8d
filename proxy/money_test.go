package proxy_test

import (
	"math"
	"testing"
)

func TestCostsInMoney(t *testing.T) {
	t.Parallel()
	s := newScene(t, messagesDialect{}, false)
	s.configure(denying())
	s.name = "claude-sonnet-4-6-20260101"
	// At $3 for a million tokens, these five kinds cost $3, $0.30, $3.75, $6 and $15.
	s.script(s.messaging("m1", `"stop_reason":"end_turn"`, `{"input_tokens":1000000,"cache_read_input_tokens":1000000,"cache_creation_input_tokens":2000000,`+
		`"cache_creation":{"ephemeral_5m_input_tokens":1000000,"ephemeral_1h_input_tokens":1000000},"output_tokens":1000000}`, `{"type":"text","text":"Hi."}`))
	s.say(aboutWeather)
	s.name = "a-model-without-a-price"
	s.say(aboutWeather)

	billed := s.rig.metric(`toolsift_cost_total{currency="USD",model="claude-sonnet-4-6",tenant="staff",toolsift="with",upstream=""}`)
	s.expect(math.Abs(billed-28.05) < 1e-9, "billed $%v", billed)
	s.expectNotIn(s.rig.adminGet("/metrics").body, s.name)
	s.expectIn(s.rig.adminGet("/").body, "claude-sonnet-4-6-20260101", "for staff", "$", s.name)
}
