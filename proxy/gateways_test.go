package proxy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// numbered returns a Responses stream of these events, each given as its type and its further members.
func numbered(events ...[2]string) turn {
	var wire strings.Builder
	for i, e := range events {
		wire.WriteString(typedFrame("response."+e[0], fmt.Sprintf(`,"sequence_number":%d%s`, i, e[1])))
	}
	return turn{wire: wire.String()}
}

// expectStreamedOnce requires a Responses stream to add one call, to finish it, and to list it at its end.
func (s *scene) expectStreamedOnce(stream string) {
	s.Helper()
	counts := map[string]int{}
	for line := range strings.Lines(stream) {
		event := gjson.Parse(strings.TrimPrefix(line, "data: "))
		if event.Get("item.type").Str == "function_call" {
			counts[event.Get("type").Str]++
		}
	}
	listed := gjson.Get(lastData(stream), `response.output.#(type=="function_call")#.call_id`).Raw
	s.expect(counts["response.output_item.added"] == 1 && counts["response.output_item.done"] == 1 && listed == `["c1"]`, "events %v, listed %s", counts, listed)
}

func TestResponsesStreamsOfGateways(t *testing.T) {
	const message = `{"id":"msg_1","type":"message","role":"assistant","content":[{"type":"output_text","text":""}]}`
	const reasoning = `{"id":"rs_1","type":"reasoning"}`
	// around returns a behaviour in which a call is streamed at index 1, between other events.
	around := func(before, after [][2]string, output func(call string) []string) func(*scene) {
		return func(s *scene) {
			s.onlyStreamed()
			call := s.callPart("c1", "put", goodPut)
			events := append([][2]string{{"created", `,"response":{"id":"r","output":[]}`}}, before...)
			events = append(events, [2]string{"output_item.added", `,"output_index":1,"item":` + call}, [2]string{"output_item.done", `,"output_index":1,"item":` + call})
			events = append(append(events, after...), [2]string{"completed", `,"response":{"id":"r","status":"completed","output":` + jsonList(output(call)...) + `}`})
			s.script(numbered(events...))
			s.expectStreamedOnce(s.exchange(aboutStoring))
		}
	}
	unadded := [][2]string{
		{"output_text.done", `,"output_index":0,"item_id":"msg_1","text":""`},
		{"content_part.done", `,"output_index":0,"item_id":"msg_1","part":{"type":"output_text","text":""}`},
		{"output_item.done", `,"output_index":0,"item":` + message},
	}
	play(t, behaviours{
		"a call that the last event lists elsewhere is delivered once": around(nil, nil, func(call string) []string { return []string{call} }),
		"a call that the last event gives a new item id is delivered once": around(nil, nil, func(call string) []string {
			return []string{withField(call, "id", `"other"`)}
		}),
		"a message may end without having been added": around(nil, unadded, func(call string) []string { return []string{message, call} }),
		"such a message may have the index of the reasoning": func(s *scene) {
			added := [][2]string{{"output_item.added", `,"output_index":0,"item":` + reasoning}}
			around(added, unadded, func(call string) []string { return []string{reasoning, message, call} })(s)
			s.expect(strings.Count(s.last.body, "event: response.output_item.added") == 3, "want each of three items added once")
		},
		"a search that xAI has run passes": func(s *scene) {
			search := `{"id":"ctc_1","type":"custom_tool_call","call_id":"xs_call_1","name":"x_keyword_search","input":"","status":"completed"}`
			s.script(s.saying("r", search, s.callPart("c1", "put", goodPut)))
			s.expectIn(s.exchange(aboutStoring), "xs_call_1", `"c1"`)
			s.expectRounds(1)
		},
	}, responsesDialect{})
}

func TestEmptyCallsOfChatGateways(t *testing.T) {
	// chatReply returns a reply whose message, or whose only delta, has these members.
	chatReply := func(s *scene, members string) turn {
		if s.stream {
			return chatDeltas("c", `{`+members+`}`)
		}
		return turn{wire: `{"id":"c","choices":[{"index":0,"message":{"role":"assistant",` + members + `},"finish_reason":"tool_calls"}]}`}
	}
	const blankFunction = `"function_call":{"name":"","arguments":""}`
	play(t, behaviours{
		"an empty function_call beside text is no call": func(s *scene) {
			s.script(chatReply(s, `"content":"Hello.",`+blankFunction))
			s.expect(s.say(aboutStoring).text == "Hello.", "the answer is lost")
			s.expectRounds(1)
		},
		"an empty custom object does not hide a function": func(s *scene) {
			call := withField(withField(s.callPart("c1", "put", goodPut), "index", "0"), "custom", `{"name":"","input":""}`)
			s.script(chatReply(s, `"tool_calls":[`+call+`]`))
			s.say(aboutStoring)
			s.expectCalls("put", goodPut)
			s.expectRounds(1)
		},
		"empty names in later fragments are not passed on": func(s *scene) {
			s.onlyStreamed()
			s.script(chatDeltas("c",
				`{"tool_calls":[{"index":0,"id":"c1","type":"function","function":{"name":"put","arguments":""}}]}`,
				`{"tool_calls":[{"index":0,"id":"","function":{"name":"","arguments":`+quoted(goodPut)+`}}]}`))
			s.expectNotIn(s.say(aboutStoring).body, `"name":""`, `"id":""`)
			s.expectCalls("put", goodPut)
		},
	}, chatDialect{})
}

func TestHabitsOfGatewaysOnEveryProtocol(t *testing.T) {
	// repairedThrough requires a hidden round to work when each stream is cut and edited by packets.
	repairedThrough := func(packets func(string) []string) func(*scene) {
		return func(s *scene) {
			s.onlyStreamed()
			s.model.packets = packets
			s.script(turn{text: "Looking.", calls: []call{{name: "get_weather", args: invented}}}, calling("get_weather", paris))
			s.exchange(aboutWeather)
			// The SDKs for Go read neither a lone CR nor a ping of plain text.
			s.last.body = strings.NewReplacer("\r\n", "\n", "\r", "\n", textPing, "").Replace(s.last.body)
			s.receive(s.last.result)
			s.expectCalls("get_weather", paris)
			s.expect(s.last.text == "Looking.", "the text is %q", s.last.text)
		}
	}
	play(t, behaviours{
		"an entry with no name and no arguments is no call": func(s *scene) {
			s.script(turn{calls: []call{{name: "put", args: goodPut}, {args: map[bool]string{true: "{}"}[s.is("messages")]}}})
			s.say(aboutStoring)
			s.expectCalls("put", goodPut)
			s.expectRounds(1)
		},
		"lines may end in CR alone": repairedThrough(func(stream string) []string {
			return strings.SplitAfter(strings.ReplaceAll(stream, "\n", "\r"), "\r")
		}),
		"a packet may end between CR and LF": repairedThrough(func(stream string) []string {
			return strings.SplitAfter(strings.ReplaceAll(stream, "\n", "\r\n"), "\r")
		}),
		"a ping may have text as its data": repairedThrough(func(stream string) []string {
			return []string{strings.ReplaceAll(stream, "\n\n", "\n\n"+textPing)}
		}),
	}, dialects...)
}

const textPing = "event: ping\ndata: 2027-01-01 00:00:00\n\n"

func TestHiddenRoundAfterAFallback(t *testing.T) {
	play(t, behaviours{"what the first model began is left out": func(s *scene) {
		s.script(s.saying("m1",
			`{"type":"thinking","thinking":"Declined thought.","signature":"s1"}`,
			`{"type":"text","text":"Partial words."}`,
			s.callPart("declined_call", "put", goodPut),
			`{"type":"server_tool_use","id":"unanswered","name":"web_search","input":{}}`,
			`{"type":"fallback","from":{"model":"a"},"to":{"model":"b"}}`,
			s.callPart("later_call", "get_weather", invented),
		), calling("get_weather", paris))
		s.exchange(aboutWeather)
		s.expectRounds(2)
		s.expectIn(s.latest().body, "Partial words.", `"fallback"`, "later_call")
		s.expectNotIn(s.latest().body, "Declined thought.", "declined_call", "unanswered")
	}}, messagesDialect{})
}
