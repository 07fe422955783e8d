package proxy_test

import (
	"net/http"
	"strings"
	"testing"
)

func limited(status int, header ...string) turn {
	t := failing(status, "Slow down.")
	t.sendHeader = http.Header{header[0]: header[1:]}
	return t
}

func TestRateLimitInAHiddenRound(t *testing.T) {
	invalid := turn{text: "Looking.", calls: []call{{name: "get_weather", args: invented}}}
	expectFailure := func(s *scene, rounds int) {
		s.expectIn(s.last.failure.Raw, "Slow down.")
		s.expectRounds(rounds)
	}
	play(t, behaviours{
		"is waited out only if the client can no longer retry": func(s *scene) {
			s.script(invalid, limited(429, "Retry-After", "0"), limited(529, "Retry-After-Ms", "1"), calling("get_weather", paris))
			s.say(aboutWeather)
			if !s.stream {
				s.expect(s.last.result.status == 429 && s.last.header.Get("Retry-After") == "0", "the limit did not reach the client")
				return
			}
			s.expectCalls("get_weather", paris)
			s.expect(s.logged().Get("recoveries").Raw == `["waited","waited"]`, "logged %s", s.logged())
		},
		"is not waited out for ever": func(s *scene) {
			s.script(invalid, limited(429, "Retry-After", "0"))
			s.say(aboutWeather)
			expectFailure(s, map[bool]int{false: 2, true: 4}[s.stream])
		},
		"is not waited out past the bound": func(s *scene) {
			for i, wait := range []string{"61", "1e300", "Fri, 31 Dec 2100 00:00:00 GMT"} {
				s.history = nil
				s.script(invalid, limited(429, "Retry-After", wait))
				s.say(aboutWeather)
				expectFailure(s, 2*(i+1))
			}
		},
		"is not waited out if the upstream says not to retry": func(s *scene) {
			s.script(invalid, limited(503, "X-Should-Retry", "false"))
			s.say(aboutWeather)
			expectFailure(s, 2)
		},
	}, dialects...)
}

// overloadedAfter returns the stream of t, which an overload breaks off after the
// first frame that holds part.
func (s *scene) overloadedAfter(t turn, part string) turn {
	t.serial = 9
	var wire strings.Builder
	for _, frame := range s.frames(heard{body: s.request()}, t, s.model.deltas) {
		wire.WriteString(frame)
		if strings.Contains(frame, part) {
			break
		}
	}
	const detail = `"error":{"type":"overloaded_error","code":"overloaded_error","message":"Overloaded."}`
	if s.is("chat") {
		return turn{wire: wire.String() + "data: {" + detail + "}\n\n"}
	}
	return turn{wire: wire.String() + typedFrame("error", ","+detail)}
}

func TestOverloadInsideAHiddenRound(t *testing.T) {
	invalid := turn{text: "Looking.", calls: []call{{name: "get_weather", args: invented}}}
	valid := calling("get_weather", paris)
	table := behaviours{}
	// Every frame holds the empty string, so that part breaks a stream off after its first.
	for when, part := range map[string]string{"before any output": "", "in a call that is held": "Paris"} {
		table[when+" is waited out"] = func(s *scene) {
			s.onlyStreamed()
			s.script(invalid, s.overloadedAfter(turn{calls: []call{{id: "c9", name: "get_weather", args: paris}}}, part), valid)
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
			s.expect(s.last.text == "Looking.", "the text is %q", s.last.text)
			s.expectRounds(3)
		}
	}
	for kind, broken := range map[string]turn{"text": {text: "Once more."}, "reasoning": {reasoning: "Once more."}} {
		table["after some "+kind+" has left reaches the client"] = func(s *scene) {
			s.onlyStreamed()
			s.script(invalid, s.overloadedAfter(broken, `"Once "`), valid)
			s.say(aboutWeather)
			s.expectError(http.StatusOK, "overloaded_error")
			s.expectRounds(2)
		}
	}
	table["after an empty block has left reaches the client"] = func(s *scene) {
		s.onlyStreamed()
		if s.is("chat") {
			s.Skip("Chat has no blocks")
		}
		s.script(invalid, s.overloadedAfter(turn{text: "Once more."}, `"text":""`), valid)
		s.say(aboutWeather)
		s.expectError(http.StatusOK, "overloaded_error")
		s.expectRounds(2)
	}
	play(t, table, dialects...)
}

func TestRejectionHasTheUpstreamsRequestID(t *testing.T) {
	play(t, behaviours{"in both vendors' headers": func(s *scene) {
		invalid := calling("get_weather", invented)
		invalid.sendHeader = http.Header{"X-Request-Id": {"req_1"}, "Request-Id": {"req_2"}}
		s.script(invalid)
		got := s.say(aboutWeather).header
		s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
		s.expect(got.Get("X-Request-Id") == "req_1" && got.Get("Request-Id") == "req_2", "headers %v", got)
	}}, dialects...)
}
