package proxy_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const (
	summaryBlock = `{"type":"compaction","content":"So far, so good.","encrypted_content":"c3Vt"}`
	searchBlock  = `{"type":"server_tool_use","id":"srv_1","name":"web_search","input":{"query":"Paris"}}`
	foundBlock   = `{"type":"web_search_tool_result","tool_use_id":"srv_1","content":[]}`
	smallUsage   = `{"input_tokens":5,"output_tokens":5}`
	stopsForTool = `"stop_reason":"tool_use"`
)

func thinkingBlock(signature string) string {
	return `{"type":"thinking","thinking":"Hm.","signature":"` + signature + `"}`
}

// blockTypes returns the types of the blocks that the client got.
func (s *scene) blockTypes() string { return gjson.Get(s.last.replay[0], "content.#.type").Raw }

func TestMessagesHostedWork(t *testing.T) {
	play(t, behaviours{
		"a summary survives a repair": func(s *scene) {
			usage := `{"input_tokens":5,"output_tokens":5,"iterations":[{"type":"compaction","input_tokens":900,"output_tokens":70}]}`
			s.script(s.messaging("m1", stopsForTool, usage, summaryBlock, s.callPart("c1", "get_weather", invented)), calling("get_weather", paris))
			got := s.exchange(aboutWeather)
			s.expectIn(got, "So far, so good.", `"input_tokens":900`, "Paris")
			replayed := gjson.Get(s.latest().body, "messages.1.content.0")
			s.expect(replayed.Raw == summaryBlock, "replayed %s", replayed)
		},
		"server tools survive a repair, between their signed thinking": func(s *scene) {
			s.name = "claude-opus-5-5"
			first := s.saying("m1", thinkingBlock("a"), searchBlock, foundBlock, thinkingBlock("b"), s.callPart("c1", "get_weather", invented), thinkingBlock("late"))
			s.script(first, turn{reasoning: "Again.", calls: []call{{name: "get_weather", args: paris}}})
			s.say(aboutWeather)
			s.expect(s.blockTypes() == `["thinking","server_tool_use","web_search_tool_result","thinking","tool_use"]`, "got %s", s.blockTypes())
		},
		"a repair runs in the same container, without the token of a pause": func(s *scene) {
			s.fields = `,"resumption":{"type":"enabled","token":"t"}`
			s.script(s.messaging("m1", stopsForTool+`,"container":{"id":"box"}`, smallUsage, s.callPart("c1", "get_weather", invented)), calling("get_weather", paris))
			s.say(aboutWeather)
			sent := gjson.Get(s.latest().body, "[container,resumption]").Raw
			s.expect(sent == `["box",{"type":"enabled"}]`, "sent %s", sent)
		},
		"server tools may use up the token limit": func(s *scene) {
			s.fields = `,"max_tokens":5`
			s.script(s.saying("m1", searchBlock, foundBlock, s.callPart("c1", "now", `{}`)))
			s.say("Tell the clock's reading.")
			s.expectCalls("now", `{}`)
		},
		"with resumption, a call before the limit is complete": func(s *scene) {
			s.fields = `,"resumption":{"type":"enabled"}`
			reply := s.messaging("m1", `"stop_reason":"max_tokens"`, smallUsage, s.callPart("c1", "get_weather", paris))
			unfinished := typedFrame("content_block_start", `,"index":1,"content_block":`+s.callPart("c2", "now", `{}`)) +
				typedFrame("content_block_stop", `,"index":1,"incomplete":true`)
			reply.wire = strings.Replace(reply.wire, "event: message_delta", unfinished+"event: message_delta", 1)
			s.script(reply)
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
		},
		"the block after an incomplete one has its index": func(s *scene) {
			s.stream = true
			reply := s.saying("m1", `{"type":"fallback"}`, s.callPart("c1", "get_weather", paris))
			unfinished := typedFrame("content_block_start", `,"index":0,"content_block":{"type":"text","text":"I"}`) +
				typedFrame("content_block_stop", `,"index":0,"incomplete":true`)
			reply.wire = strings.Replace(reply.wire, "event: content_block_start", unfinished+"event: content_block_start", 1)
			s.script(reply)
			s.expect(s.exchange(aboutWeather) == reply.wire, "want %s", reply.wire)
		},
	}, messagesDialect{})
}

func TestMessagesThreads(t *testing.T) {
	continued := func(s *scene, id string) gjson.Result {
		s.history, s.fields = nil, `,"thread":{"type":"continue","previous_message_id":`+quoted(id)+`}`
		s.say("Thanks.")
		return gjson.Parse(s.latest().body)
	}
	repaired := func(text string, restart bool) func(*scene) {
		return func(s *scene) {
			s.fields = `,"thread":{"type":"create"}`
			s.script(turn{text: text, calls: []call{{name: "get_weather", args: invented}}}, calling("get_weather", paris), turn{text: "Sunny."})
			id := s.say(aboutWeather).id
			if restart {
				s.restart()
			}
			sent := continued(s, id).Get("thread.previous_message_id").Str
			s.expect(sent == "msg_2", "the client knows %s, and continued %s", id, sent)
			s.expect(s.latest().has("get_weather") && (len(s.latest().tools) == 60) == restart, "sent %q", s.latest().tools)
		}
	}
	play(t, behaviours{
		"a repair continues from its last round":            repaired("Looking.", false),
		"a silent repair continues from it after a restart": repaired("", true),
	}, messagesDialect{})
}

func TestResponsesHostedWork(t *testing.T) {
	play(t, behaviours{
		"a compaction and a search survive a repair": func(s *scene) {
			compaction, search := `{"type":"compaction","id":"cmp_1","encrypted_content":"c3Vt"}`, `{"type":"web_search_call","id":"ws_1"}`
			s.script(s.saying("r1", compaction, search, s.callPart("c1", "get_weather", invented)), calling("get_weather", paris))
			got := s.exchange(aboutWeather)
			if s.stream {
				got = gjson.Get(lastData(got), "response").Raw
			}
			types := gjson.Get(got, "output.#.type").Raw
			s.expect(types == `["compaction","web_search_call","function_call"]`, "got %s", types)
		},
	}, responsesDialect{})
}

func TestOutputPastTheLimit(t *testing.T) {
	play(t, behaviours{
		"is not taken for a cut": func(s *scene) {
			_, limit := s.keys()
			s.fields = `,"` + limit + `":100`
			s.script(turn{calls: []call{{name: "now", args: `{"zone":1}`}}, out: 300}, turn{calls: []call{{name: "now", args: `{}`}}, out: 300})
			s.say("Tell the clock's reading.")
			s.expectCalls("now", `{}`)
		},
	}, dialects...)
}
