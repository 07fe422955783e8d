package proxy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
)

const aboutStoring = "Store a value under a key."

// snapshots cuts text into fragments that each repeat all before them.
func snapshots(step int) func(string) []string {
	return func(text string) (fragments []string) {
		for end := step; end < len(text); end += step {
			fragments = append(fragments, text[:end])
		}
		return append(fragments, text)
	}
}

func TestStreamedArguments(t *testing.T) {
	fragments := func(want string, cut func(string) []string) func(*scene) {
		return func(s *scene) {
			s.configure(func(c *config.Config) { c.Limits.HeldBytes = 256 << 10 })
			s.model.deltas = cut
			s.script(calling("put", want))
			s.say(aboutStoring)
			s.expectCalls("put", want)
			s.expectRounds(1)
		}
	}
	play(t, behaviours{
		"a placeholder comes first": fragments(`{"k":"a"}`, func(string) []string { return []string{`{}`, `{"k":`, `"a"}`} }),
		"each repeats the last":     fragments(`{"k":"a"}`, snapshots(3)),
		"the last repeats them all": fragments(`{"k":"a"}`, func(all string) []string { return []string{`{"k":`, `"a"}`, all} }),
		"repeats are not held":      fragments(`{"k":"`+strings.Repeat("a", 20_000)+`"}`, snapshots(400)),
		"a value that looks like a repeat stays": fragments(`{"meta":{"meta":1},"k":"a"}`,
			func(string) []string { return []string{`{"meta":`, `{"meta":1}`, `,"k":"a"}`} }),
	}, dialects...)
}

func TestChatVendors(t *testing.T) {
	// reasoned scripts an invalid call with the reasoning of a whole reply, or its
	// deltas, and returns the assistant message that the repair replays.
	reasoned := func(s *scene, message string, deltas ...string) gjson.Result {
		bad := s.callPart("c1", "put", `{}`)
		first := turn{wire: `{"id":"r1","choices":[{"message":` + withField(message, "tool_calls", jsonList(bad)) + `,"finish_reason":"tool_calls"}]}`}
		if s.stream {
			first = chatDeltas("r1", append(deltas, `{"tool_calls":[`+bad+`]}`)...)
		}
		s.script(first, calling("put", `{"k":"a"}`))
		s.exchange(aboutStoring)
		s.expectRounds(2)
		return gjson.Get(s.latest().body, "messages.1")
	}
	thinking := func(text string) string {
		return `{"type":"thinking","thinking":[{"type":"text","text":"` + text + `"}]}`
	}
	block := func(text, signature string) string {
		return fmt.Sprintf(`{"type":"thinking","thinking":%q,"signature":%q}`, text, signature)
	}
	play(t, behaviours{
		"Mistral's thinking is replayed": func(s *scene) {
			want := jsonList(thinking("Let me see."), `{"type":"text","text":"Storing."}`)
			got := reasoned(s, `{"content":`+want+`}`,
				`{"content":[`+thinking("Let me ")+`]}`, `{"content":[`+thinking("see.")+`]}`, `{"content":"Storing."}`)
			s.expect(got.Get("content").Raw == want, "replayed %s", got)
		},
		"LiteLLM's thinking blocks are replayed": func(s *scene) {
			const redacted = `{"type":"redacted_thinking","data":"x"}`
			want := jsonList(block("One two.", "s1"), block("Three.", "s2"), redacted)
			var deltas []string
			for _, piece := range []string{block("One ", ""), block("two.", ""), block("", "s1"), block("Three.", ""), block("Three.", "s2"), redacted} {
				deltas = append(deltas, `{"thinking_blocks":[`+piece+`]}`)
			}
			got := reasoned(s, `{"thinking_blocks":`+want+`}`, deltas...)
			s.expect(got.Get("thinking_blocks").Raw == want, "replayed %s", got)
		},
		"a prefix stays last, and the client gets it once": func(s *scene) {
			s.add("user", aboutStoring)
			s.history = append(s.history, `{"role":"assistant","content":"Aye,","prefix":true}`)
			history := s.history
			for text, want := range map[string]string{"": `["user","assistant","tool","assistant"] [true]`, "Aye, storing.": `["user","assistant","tool"] []`} {
				s.history = history[:len(history):len(history)]
				s.script(turn{text: text, calls: []call{{name: "put", args: `{}`}}}, calling("put", `{"k":"a"}`))
				s.send()
				messages := gjson.Get(s.latest().body, "messages")
				s.expect(messages.Get("#.role").Raw+" "+messages.Get("#.prefix").Raw == want && !messages.Get("1.prefix").Exists(), "sent %s", messages)
			}
		},
		"whole calls with one id and one index stay apart": func(s *scene) {
			calls := []string{s.callPart("c", "put", `{"k":"a"}`), s.callPart("c", "put", `{"k":"b"}`)}
			reply := s.saying("r1", calls...)
			reply.wire = strings.Replace(reply.wire, `"index":1`, `"index":0`, 1)
			s.script(reply)
			s.say(aboutStoring)
			s.expectCalls("put", `{"k":"a"}`, "put", `{"k":"b"}`)
		},
	}, chatDialect{})
}

// earlyError returns a stream that fails before it has said anything.
func (s *scene) earlyError(code string) string {
	detail := `{"type":"` + code + `","code":"` + code + `","message":"No.","x_vendor":1.50}`
	switch {
	case s.is("chat"):
		return `data: {"id":"r1","error":` + detail + "}\n\n"
	case s.is("messages"):
		return typedFrame("error", `,"error":`+detail+`,"request_id":"req_1"`)
	}
	return typedFrame("response.created", `,"sequence_number":0,"response":{"id":"r1","output":[]}`) +
		typedFrame("error", `,"sequence_number":1,"error":`+detail) +
		typedFrame("response.failed", `,"sequence_number":2,"response":{"id":"r1","status":"failed","error":`+detail+`,"output":[]}`)
}

func TestErrorsInStreams(t *testing.T) {
	play(t, behaviours{
		"an early one arrives as the upstream's own events": func(s *scene) {
			s.stream = true
			want := s.earlyError("context_length_exceeded")
			s.script(turn{wire: want})
			s.expect(s.exchange(aboutWeather) == want && s.last.result.status == http.StatusOK, "want %s", want)
		},
		"one in a hidden round keeps its code": func(s *scene) {
			s.stream = true
			s.script(turn{text: "Looking.", calls: []call{{name: "get_weather", args: invented}}}, turn{wire: s.earlyError("context_length_exceeded")})
			s.say(aboutWeather)
			s.expectError(http.StatusOK, "context_length_exceeded")
		},
	}, dialects...)
}

func TestResponsesRejections(t *testing.T) {
	play(t, behaviours{"Codex gets the code at which it stops": func(s *scene) {
		s.stream, s.headers = true, []string{"User-Agent", "codex_exec/0.177.3"}
		s.script(calling("get_weather", invented))
		s.say(aboutWeather)
		s.expectError(http.StatusOK, "invalid_prompt")
		s.expectIn(s.last.failure.Get("message").Str, "invalid_tool_call", "mood")
	}}, responsesDialect{})
}

func TestMessagesRejections(t *testing.T) {
	play(t, behaviours{
		"Claude Code gets a block before the error": func(s *scene) {
			s.stream, s.headers = true, []string{"User-Agent", "claude-cli/2.1.358 (external, cli)"}
			s.script(calling("get_weather", invented))
			s.say(aboutWeather)
			s.expectError(http.StatusOK, "invalid_tool_call")
			s.expectIn(s.last.body, "content_block_stop")
		},
		"the code is where the SDK reads it": func(s *scene) {
			s.script(calling("get_weather", invented))
			got := s.say(aboutWeather)
			s.expect(got.failure.Get("details.error_code").Str == "invalid_tool_call", "no error_code")
			s.expectNotIn(got.body, "content_block")
		},
	}, messagesDialect{})
}
