package proxy_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// chunks returns a Chat stream with no [DONE]. Each part is the fields of a
// choice, or a whole chunk if it starts with a brace, or a comment.
func chunks(parts ...string) (stream string) {
	for _, part := range parts {
		switch part[0] {
		case ':':
			stream += part + "\n\n"
		case '{':
			stream += "data: " + part + "\n\n"
		default:
			stream += `data: {"id":"odd","object":"chat.completion.chunk","choices":[` + withIndex(`{`+part+`}`) + "]}\n\n"
		}
	}
	return stream
}

func withIndex(choice string) string {
	if gjson.Get(choice, "index").Exists() {
		return choice
	}
	return withField(choice, "index", "0")
}

func fragments(list string) string { return `"delta":{"tool_calls":[` + list + `]}` }

const (
	chunkRole     = `"delta":{"role":"assistant"}`
	chunkFinish   = `"delta":{},"finish_reason":"tool_calls"`
	streamDone    = "data: [DONE]\n\n"
	putA          = `"function":{"name":"put","arguments":"{\"k\":\"a\"}"}`
	putB          = `"function":{"name":"put","arguments":"{\"k\":\"b\"}"}`
	putOpens      = `{"index":0,"id":"a","type":"function","function":{"name":"put","arguments":"{\"k\":"}}`
	putWhole      = `{"index":0,"id":"a","type":"function",` + putA + `}`
	chunkUsage    = `"usage":{"prompt_tokens":7,"completion_tokens":3,"total_tokens":10}`
	callSignature = `"extra_content":{"google":{"thought_signature":"c2ln"}}`
)

// deviations are streams as "OpenAI-compatible" upstreams send them. Each calls
// put with "a", and then with "b" if it has that.
var deviations = map[string]string{
	"no index, an empty id, a separate signature and a plain stop": chunks(chunkRole, fragments(`{"id":"","type":"function",`+putA+`}`),
		`"delta":{`+callSignature+`}`, fragments(`{"id":"",`+putB+`}`), `"delta":{},"finish_reason":"stop"`) + streamDone,
	"whole calls that share index 0": chunks(chunkRole, fragments(putWhole), fragments(`{"index":0,"id":"b","type":"function",`+putB+`}`), chunkFinish) + streamDone,
	"no id":                          chunks(chunkRole, fragments(`{"index":0,"type":"function",`+putA+`}`), chunkFinish) + streamDone,
	"arguments as an object":         chunks(chunkRole, fragments(`{"index":0,"id":"a","type":"function","function":{"name":"put","arguments":{"k":"a"}}}`), chunkFinish) + streamDone,
	"usage on the finish":            chunks(chunkRole, fragments(putWhole), `{"id":"odd","choices":[{"index":0,`+chunkFinish+`}],`+chunkUsage+`}`) + streamDone,
	"empty ids, and a last fragment with nothing": chunks(chunkRole, fragments(putOpens), fragments(`{"index":0,"id":"","function":{"arguments":"\"a\"}"}}`),
		fragments(`{"index":0,"id":"","function":{"arguments":""}}`), fragments(`{"index":1,"id":"","type":"function","function":{"arguments":""}}`), chunkFinish) + streamDone,
	"no finish reason": chunks(chunkRole, fragments(putWhole)) + streamDone,
	"the last chunk repeats the id and the name": chunks(chunkRole, fragments(putOpens),
		fragments(`{"index":0,"id":"a","type":"function","function":{"name":"put","arguments":"\"a\"}"}}`)+`,"finish_reason":"tool_calls"`) + streamDone,
	"no role, and empty names": chunks(fragments(putOpens), fragments(`{"index":0,"function":{"name":"","arguments":"\"a\"}"}}`), chunkFinish) + streamDone,
	"no index or type, and everything in one chunk": chunks(`{"id":"odd","choices":[{"index":0,"delta":{"role":"assistant","content":"",`+
		`"tool_calls":[{"id":"aB3dE6gH9",`+putA+`},{"id":"bB3dE6gH9",`+putB+`}]},"finish_reason":"tool_calls"}],`+chunkUsage+`,"x_groq":{}}`) + streamDone,
	"comments, and usage alone": chunks(": OPENROUTER PROCESSING", chunkRole, fragments(putWhole), ": OPENROUTER PROCESSING", chunkFinish, `{"id":"odd","choices":[],`+chunkUsage+`}`) + streamDone,
	"an empty first chunk, and filter chunks": chunks(`{"id":"","object":"","choices":[],"prompt_filter_results":[]}`, chunkRole, fragments(putWhole),
		`"content_filter_results":{}`, chunkFinish) + streamDone,
	"the name in every chunk": chunks(chunkRole, fragments(putOpens), fragments(`{"index":0,"function":{"name":"put","arguments":"\"a\"}"}}`), chunkFinish) + streamDone,
	"a first index of 1":      chunks(chunkRole, fragments(withField(putWhole, "index", "1")), chunkFinish) + streamDone,
	"null arguments first": chunks(chunkRole, fragments(`{"index":0,"id":"a","type":"function","function":{"name":"put","arguments":null}}`),
		fragments(`{"index":0,"function":{"arguments":"{\"k\":\"a\"}"}}`), chunkFinish) + streamDone,
	"no DONE":          chunks(chunkRole, fragments(putWhole), chunkFinish),
	"no DONE, in CRLF": strings.ReplaceAll(chunks(chunkRole, fragments(putWhole), chunkFinish), "\n", "\r\n"),
	"calls that interleave": chunks(chunkRole, fragments(putOpens), fragments(`{"index":1,"id":"b","type":"function",`+putB+`}`),
		fragments(`{"index":0,"function":{"arguments":"\"a\"}"}}`), chunkFinish) + streamDone,
}

// Each deviation is read as the first round, as a hidden round, and as a round that needs repair.
func TestChatDeviations(t *testing.T) {
	table := behaviours{}
	for name, stream := range deviations {
		want := []string{"put", goodPut}
		if strings.Contains(stream, `\"b\"`) {
			want = append(want, "put", `{"k":"b"}`)
		}
		table[name] = func(s *scene) {
			s.onlyStreamed()
			s.fields = askUsage
			broken := strings.NewReplacer(`\"k\"`, `\"x\"`, `"k"`, `"x"`).Replace(stream)
			for _, script := range [][]turn{{{wire: stream}}, {calling("put", `{}`), {wire: stream}}, {{wire: broken}, {wire: stream}}} {
				s.history = nil
				s.script(script...)
				got := s.say("Store a value.")
				s.expectCalls(want...)
				s.expect(strings.Contains(stream, chunkUsage) == (got.in == 7), "usage %d", got.in)
				s.expect(strings.Contains(stream, callSignature) == strings.Contains(got.body, callSignature), "the signature is lost")
			}
			s.expectRounds(5)
			s.expect(strings.Contains(stream, callSignature) == strings.Contains(s.latest().body, callSignature), "the signature is not replayed")
		}
	}
	play(t, table, chatDialect{})
}

// choices returns a Chat reply, streamed or not, with a choice for each turn.
func (s *scene) choices(turns ...turn) turn {
	var whole []string
	var streams [][]string
	for i, t := range turns {
		whole = append(whole, withField(gjson.Get(s.body(heard{}, t), "choices.0").Raw, "index", fmt.Sprint(i)))
		frames := s.frames(heard{}, t, s.model.deltas)
		for j := range frames {
			frames[j] = strings.Replace(frames[j], `"choices":[{"index":0`, fmt.Sprintf(`"choices":[{"index":%d`, i), 1)
		}
		streams = append(streams, frames[:len(frames)-1])
	}
	if !s.stream {
		return turn{wire: withField(s.body(heard{}, turn{}), "choices", jsonList(whole...))}
	}
	var interleaved strings.Builder
	for j := range len(slices.Concat(streams...)) {
		for _, frames := range streams {
			if j < len(frames) {
				interleaved.WriteString(frames[j])
			}
		}
	}
	return turn{wire: interleaved.String() + streamDone}
}

func (s *scene) declareFunctions(tools ...tool) {
	var functions []string
	for _, t := range tools {
		functions = append(functions, t.flat("parameters"))
	}
	s.fields += `,"functions":` + jsonList(functions...)
}

func TestChat(t *testing.T) {
	play(t, behaviours{
		"legacy functions are routed, searched and repaired": func(s *scene) {
			s.tools, s.fields = nil, `,"function_call":"auto"`
			s.declareFunctions(toolbox()...)
			s.script(searchAndRepair...)
			s.expectNotIn(s.say(aboutWeather).body, "tool_calls")
			s.expectCalls("send_email", `{"to":"ann"}`)
			s.expect(len(s.latest().tools) < 20, "sent %q", s.latest().tools)
			s.expectNotIn(s.latest().body, `"tools"`, "tool_calls")
		},
		"a valid legacy call arrives byte for byte, and its choice is kept": func(s *scene) {
			s.tools, s.fields = nil, `,"function_call":{"name":"rate_album"}`
			s.declareFunctions(toolbox()...)
			s.expectUnchanged(calling("rate_album", `{ }`))
		},
		"functions beside tools cannot carry a forbidden one": func(s *scene) {
			s.forbid()
			s.tools, s.fields = s.tools[:2], `,"function_call":"auto"`
			s.declareFunctions(toolbox()[2])
			s.say(aboutErasing)
			s.expectRounds(1)
		},
		"each of several choices is guarded": func(s *scene) {
			s.fields = `,"n":3`
			good, bad := call{id: "good", name: "put", args: goodPut}, call{id: "bad", name: "get_weather", args: invented}
			s.script(s.choices(turn{text: "Sunny."}, turn{calls: []call{bad}}, turn{calls: []call{good}}), calling("get_weather", paris))
			got := s.say(aboutWeather)
			s.expectRounds(2)
			s.expect(got.text == "Sunny." && len(got.others) == 2 && got.others[0].calls[0].args == paris && got.others[1].calls[0] == good, "choices %+v", got.others)
			s.expect(gjson.Get(s.latest().body, "n").Int() == 1, "the repair asked for several choices")
		},
		"the output of several choices is not taken for a cut": func(s *scene) {
			s.fields = `,"n":2,"max_tokens":50`
			reply := s.choices(turn{calls: []call{{id: "a", name: "now", args: `{}`}}}, turn{text: "Late."})
			reply.wire = strings.Replace(strings.Replace(reply.wire, `"completion_tokens":0,"total_tokens":0`, `"completion_tokens":60,"total_tokens":60`, 1),
				streamDone, chunks(`{"id":"chatcmpl-0","choices":[],"usage":{"completion_tokens":60}}`)+streamDone, 1)
			s.script(reply)
			s.say("Tell the clock's reading.")
			s.expectCalls("now", `{}`)
		},
		"a hidden round adds no choice": func(s *scene) {
			if s.stream {
				s.Skip("a stream's further choices are merged, and so guarded")
			}
			s.script(calling("put", `{}`), s.choices(turn{text: "Which?"}, turn{calls: []call{{id: "bad", name: "get_weather", args: invented}}}))
			s.expectNotIn(s.say(aboutWeather).body, "gloomy")
		},
		"a custom tool is routed, and its input is not JSON": func(s *scene) {
			s.tools = append(s.tools, `{"type":"custom","custom":{"name":"run_sql","description":"Run a database query."}}`)
			s.say(aboutWeather)
			s.expect(!s.latest().has("run_sql"), "sent %q", s.latest().tools)
			sql := call{name: "run_sql", args: "SELECT {", custom: true}
			s.script(turn{calls: []call{sql, {name: "put", args: `{}`}}}, turn{calls: []call{sql}})
			s.say("Run a database query.")
			s.expectCalls("run_sql", "SELECT {")
			s.expectIn(s.latest().body, `"input":"SELECT {"`)
		},
		"allowed tools are sent, less the forbidden": func(s *scene) {
			s.forbid()
			allow := func(tools ...string) {
				s.fields = `,"tool_choice":{"type":"allowed_tools","allowed_tools":{"mode":"auto","tools":` + jsonList(tools...) + `}}`
				s.say(aboutWeather)
			}
			allow(s.choice("delete_user"), s.choice("rate_album"))
			s.expect(slices.Equal(s.latest().chosen, []string{"rate_album"}), "allowed %q", s.latest().chosen)
			allow(s.choice("delete_user"))
			s.expectError(http.StatusForbidden, "tool_forbidden")
		},
		"a repair replays the reasoning whole": func(s *scene) {
			s.script(turn{reasoning: "First this, then that.", calls: []call{{name: "put", args: `{}`}}}, calling("put", goodPut))
			s.say("Store a value.")
			s.expectIn(s.latest().body, `"reasoning_content":"First this, then that."`)
		},
		"a repair keeps ids, and makes up missing ones as Mistral wants them": func(s *scene) {
			s.declare(putTool)
			reply := s.choices(turn{calls: []call{{id: "aB3dE6gH9", name: "put", args: `{}`}, {id: "functions.put:1", name: "put", args: `{}`}, {name: "put", args: `{}`}}})
			s.script(reply, calling("put", goodPut))
			s.say("Store a value.")
			ids := gjson.Get(s.latest().body, "messages.#.tool_call_id").Raw
			s.expect(regexp.MustCompile(`^\["aB3dE6gH9","functions.put:1","[A-Za-z0-9]{9}"\]$`).MatchString(ids), "ids %s", ids)
		},
		"arguments that arrive as an object leave as a string": func(s *scene) {
			reply := s.choices(turn{calls: []call{{id: "a", name: "put"}}})
			s.script(turn{wire: strings.Replace(reply.wire, `"arguments":""`, `"arguments":`+goodPut, 1)})
			s.say("Store a value.")
			s.expectCalls("put", goodPut)
		},
		"an error inside a success reaches the client": func(s *scene) {
			const failure = `{"error":{"code":502,"message":"Provider is down."}}`
			if s.script(turn{wire: failure}); s.stream {
				s.script(turn{wire: chunks(chunkRole, failure)})
			}
			s.add("user", aboutWeather)
			s.expectIn(s.proxy().post(s.path(), s.request()).body, failure)
		},
		"an upstream that refuses to count usage is not asked again": func(s *scene) {
			s.onlyStreamed()
			s.script(failing(422, "stream_options: extra inputs are not permitted"), turn{text: "Done."})
			s.say(aboutWeather)
			s.say(aboutWeather)
			s.expectRounds(3)
			s.expectNotIn(s.asked()[1].body+s.latest().body, "stream_options", "rate_album\",")
		},
	}, chatDialect{})
}
