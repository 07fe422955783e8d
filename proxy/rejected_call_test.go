package proxy_test

import (
	"net/http"
	"regexp"
	"testing"

	"toolsift/internal/config"
)

var (
	groqRejection = turn{status: http.StatusBadRequest, wire: `{"error":{"type":"invalid_request_error","code":"tool_use_failed",` +
		`"message":"tool call validation failed: parameters for tool get_weather did not match schema","failed_generation":"{\"town\":7}"}}`}
	ollamaRejection = turn{status: http.StatusInternalServerError, wire: `{"error":{"type":"api_error",` +
		`"message":"error parsing tool call: raw='{\"town\":7}]', err=invalid character ']' after top-level value"}}`}
)

func TestAnUpstreamsRejectionOfACallStartsARepair(t *testing.T) {
	table := behaviours{
		"within the limit": func(s *scene) {
			s.script(groqRejection, calling("get_weather", invented), groqRejection, calling("get_weather", paris))
			s.say(aboutWeather)
			s.expectRounds(3)
			s.expectError(http.StatusBadRequest, "tool_use_failed")
		},
		"not if the guard only reports": func(s *scene) {
			s.configure(func(c *config.Config) { c.Guard.ReportOnly = true })
			s.script(groqRejection)
			s.say(aboutWeather)
			s.expectRounds(1)
			s.expectError(http.StatusBadRequest, "tool_use_failed")
		},
		"inside a stream that has begun": func(s *scene) {
			if !s.stream {
				return
			}
			whole := s.direct(turn{text: "Let me look."})
			end := regexp.MustCompile(`data: .*"finish_reason":"stop"|event: response.completed|event: message_delta`).FindStringIndex(whole)
			begun := whole[:end[0]]
			failure := `event: error` + "\n" + `data: {"type":"error",` + groqRejection.wire[1:] + "\n\n"
			s.script(turn{wire: begun + failure}, calling("get_weather", paris))
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
		},
	}
	for server, rejection := range map[string]turn{"Groq": groqRejection, "Ollama": ollamaRejection} {
		table[server+", with few tools"] = func(s *scene) {
			s.declare(tool{"get_weather", "Get the weather.", citySchema})
			s.script(rejection, calling("get_weather", paris))
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
			entries := s.latest().entries
			s.expectIn(entries[len(entries)-1].text, "not run", `{"town":7}`)
			s.expect(s.logged().Get("repairs").Int() == 1, "logged %s", s.logged())
		}
		table[server+", and the conversation stays filtered"] = func(s *scene) {
			s.script(rejection, rejection, calling("get_weather", paris), turn{text: "Sunny."})
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
			s.answer("sunny")
			for _, h := range s.asked() {
				s.expect(h.has("find_tools"), "sent %q", h.tools)
			}
		}
	}
	play(t, table, dialects...)
}

func TestACallThatGeminiLeavesOutStartsARepair(t *testing.T) {
	malformed := func(s *scene) turn {
		const finish = `"finish_reason":"function_call_filter: MALFORMED_FUNCTION_CALL"`
		if s.stream {
			return turn{wire: `data: {"id":"g","choices":[{"index":0,"delta":{"role":"assistant"},` + finish + "}]}\n\ndata: [DONE]\n\n"}
		}
		return turn{wire: `{"id":"g","choices":[{"index":0,"message":{"role":"assistant"},` + finish + `}]}`}
	}
	play(t, behaviours{
		"that succeeds": func(s *scene) {
			s.script(malformed(s), calling("get_weather", paris))
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
			s.expectNotIn(s.last.body, "MALFORMED")
		},
		"that fails": func(s *scene) {
			s.script(malformed(s))
			s.say(aboutWeather)
			s.expectRounds(3)
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
		},
	}, chatDialect{})
}
