package proxy_test

import "testing"

func TestTheToolChoiceHolds(t *testing.T) {
	wipe := calling("delete_user", eraseBob)
	// choose sets a member of the request that Messages spells otherwise.
	choose := func(s *scene, openAI, messages string) {
		s.fields = "," + map[bool]string{false: openAI, true: messages}[s.is("messages")]
	}
	play(t, behaviours{
		"a call of another tool than the chosen one is repaired": func(s *scene) {
			s.fields = `,"tool_choice":` + s.choice("put")
			s.script(wipe, calling("put", goodPut))
			s.say(aboutErasing)
			s.expectCalls("put", goodPut)
		},
		"no call is delivered under none": func(s *scene) {
			choose(s, `"tool_choice":"none"`, `"tool_choice":{"type":"none"}`)
			s.script(wipe, turn{text: "I cannot."}, wipe)
			s.expect(s.say(aboutErasing).text == "I cannot.", "the text is %q", s.last.text)
			s.expectCalls()
			s.say("Do it.")
			s.expectError(422, "invalid_tool_call")
		},
		"words give way to a call that is required": func(s *scene) {
			s.fields = `,"tool_choice":` + s.choice("")
			s.script(turn{reasoning: "Hm.", text: "It is stored."}, calling("put", goodPut))
			s.expect(s.say(aboutStoring).text == "", "the text is %q", s.last.text)
			s.expectCalls("put", goodPut)
		},
		"a model that never makes the required call is heard once": func(s *scene) {
			s.fields = `,"tool_choice":` + s.choice("")
			s.script(turn{text: "I will not."})
			s.expect(s.say(aboutStoring).text == "I will not.", "the text is %q", s.last.text)
			s.expectRounds(3)
		},
		"only the first call is delivered where parallel calls are off": func(s *scene) {
			choose(s, `"parallel_tool_calls":false`, `"tool_choice":{"type":"auto","disable_parallel_tool_use":true}`)
			s.script(turn{calls: []call{{name: "put", args: goodPut}, {name: "now", args: "{}"}}})
			s.say(aboutStoring)
			s.expectCalls("put", goodPut)
		},
	}, dialects...)
}
