package proxy_test

import (
	"cmp"
	"strings"
	"testing"
)

// askForJSON makes the request ask for a structured answer.
func (s *scene) askForJSON() {
	s.fields += cmp.Or(map[string]string{
		"responses": `,"text":{"format":{"type":"json_object"}}`,
		"messages":  `,"output_config":{"format":{"type":"json_schema","schema":{"type":"object"}}}`,
	}[s.String()], `,"response_format":{"type":"json_object"}`)
}

func TestTheClientHearsWhatTheModelSaid(t *testing.T) {
	invalid := []call{{name: "get_weather", args: invented}}
	play(t, behaviours{
		"an answer beside an invalid call is kept": func(s *scene) {
			s.script(turn{reasoning: "Hm.", text: "It is 391.", calls: invalid}, calling("get_weather", paris), turn{text: "Done."})
			s.expect(s.say(aboutWeather).text == "It is 391.", "the text is %q", s.last.text)
			s.expectCalls("get_weather", paris)
			s.expect(s.answer("Sunny.").text == "Done.", "the conversation is stuck")
		},
		"a whole reply has an answer once that is said twice": func(s *scene) {
			s.stream = false
			s.script(turn{text: "It is 391.", calls: invalid}, turn{text: "It is 391.", calls: []call{{name: "get_weather", args: paris}}})
			s.expect(s.say(aboutWeather).text == "It is 391.", "the text is %q", s.last.text)
		},
		"a structured answer is the last round's object": func(s *scene) {
			s.askForJSON()
			s.script(turn{reasoning: "Hm.", text: `{"answer":"searching"}`, calls: []call{{name: "find_tools", args: findEmail}}}, turn{text: `{"answer":"no"}`})
			s.expect(s.say(aboutWeather).text == `{"answer":"no"}`, "the text is %q", s.last.text)
			s.expect(s.say("Sure?").text == `{"answer":"no"}`, "the conversation is stuck")
		},
		"a structured answer of one round is unchanged": staysText(turn{reasoning: "Hm.", text: `{"answer":"no"}`}, (*scene).askForJSON),
		"a structured answer in more events than are kept is whole": func(s *scene) {
			answer := `{"answer":"` + strings.Repeat("x", 12_000) + `"}`
			s.askForJSON()
			s.model.deltas, s.model.packets = byRune, func(stream string) []string { return []string{stream} }
			s.script(turn{text: answer})
			s.expect(s.say(aboutWeather).text == answer, "the text has %d bytes", len(s.last.text))
		},
		"prose about a task is no sign of a missing tool": func(s *scene) {
			const answer = "Your function does not find the album because it rates albums in the wrong folder."
			s.script(turn{text: answer}, turn{text: "Something else."})
			s.expect(s.say(aboutWeather).text == answer, "the text is %q", s.last.text)
			s.expectRounds(1)
		},
		"a call of a tool without parameters is whole at the token limit": func(s *scene) {
			s.limitOutput(50)
			s.script(turn{out: 50, calls: []call{{name: "now", args: "{}"}}})
			s.expect(!s.say("Tell the clock's reading.").cut, "the reply is marked as cut")
			s.expectCalls("now", "{}")
		},
	}, withOllama...)
}
