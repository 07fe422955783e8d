package proxy_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/internal/model"
)

const cachePoint = `{"cachePoint":{"type":"default","ttl":"1h"}}`

// awsFailure is an error as Bedrock writes it.
func awsFailure(status int, exception, message string) turn {
	return turn{
		status: status, wire: `{"message":` + quoted(message) + `}`,
		sendHeader: http.Header{"X-Amzn-Errortype": {exception + ":http://internal.amazon.com/coral/com.amazon.bedrock/"}},
	}
}

// breakingOff returns a stream that ends in an exception inside its first block.
func (s *scene) breakingOff(exception, message string) turn {
	frames := s.frames(heard{}, turn{text: "Well, well."}, s.model.deltas)
	return turn{wire: strings.Join(frames[:len(frames)-3], "") + awsFrame("exception", exception, `{"message":`+quoted(message)+`}`)}
}

// exception returns the one that an SDK raises for the last reply.
func (s *scene) exception() string {
	if s.last.result.status == http.StatusOK {
		return s.last.failure.Get("type").Str
	}
	exception, _, _ := strings.Cut(s.last.header.Get("X-Amzn-ErrorType"), ":")
	return exception
}

// entries names those of the tool list that the upstream got last.
func (s *scene) entries() (names []string) {
	for _, entry := range gjson.Get(s.latest().body, "toolConfig.tools").Array() {
		names = append(names, entry.Get("[*.name,cachePoint.ttl].0").Str)
	}
	return names
}

func TestBedrock(t *testing.T) {
	play(t, behaviours{
		"toolsift's own errors raise the exceptions that fit": func(s *scene) {
			s.forbid()
			s.script(calling("get_weather", invented))
			s.say(aboutWeather)
			s.expect(s.exception() == map[bool]string{false: "ModelErrorException", true: "modelStreamErrorException"}[s.stream], "raised %s", s.exception())
			s.fields = `,"tool_choice":` + s.choice("delete_user")
			s.send()
			s.expect(s.exception() == "AccessDeniedException", "raised %s", s.exception())
			s.fields = `,"messages":[]`
			s.send()
			s.expect(s.exception() == "ValidationException", "raised %s", s.exception())
		},
		"an upstream's exception keeps its kind, also in a hidden round": func(s *scene) {
			throttled := awsFailure(http.StatusTooManyRequests, "ThrottlingException", "Too many tokens, please wait before trying again.")
			throttled.sendHeader.Set("X-Should-Retry", "false")
			s.script(calling("get_weather", invented), throttled)
			s.say(aboutWeather)
			s.expect(strings.EqualFold(s.exception(), "ThrottlingException"), "raised %s", s.exception())
			s.expect(s.logged().Get("error").Str == "ThrottlingException", "logged %s", s.logged())
			s.expectRounds(2)
		},
		"an exception in a stream reaches the client, under the client's names": func(s *scene) {
			s.onlyStreamed()
			s.script(s.breakingOff("serviceUnavailableException", "Try later."))
			s.say(aboutWeather)
			s.expect(s.exception() == "serviceUnavailableException" && s.last.failure.Get("message").Str == "Try later.", "raised %s", s.exception())
			s.script(s.breakingOff("validationException", "tools.1.name is odd"))
			s.history = nil
			s.expectIn(s.say(aboutWeather).failure.Raw, "tools.30.name is odd")
		},
		"a call that Bedrock rejects is repaired": func(s *scene) {
			const message = "Model produced invalid sequence as part of ToolUse. Please refer to the model tool use troubleshooting guide."
			rejection := awsFailure(http.StatusFailedDependency, "ModelErrorException", message)
			if s.stream {
				rejection = s.breakingOff("modelStreamErrorException", message)
			}
			s.script(rejection, calling("get_weather", paris))
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
			s.expectIn(s.latest().body, "invalid sequence")
		},
		"an overflow is answered with fewer tools": func(s *scene) {
			s.configure(func(c *config.Config) { c.Routing.OnNoMatch = config.SendEverything })
			s.script(awsFailure(http.StatusBadRequest, "ValidationException", "Input is too long for requested model."), turn{text: "Done."})
			s.expect(s.say(aboutNothing).text == "Done." && len(s.latest().tools) < len(s.asked()[0].tools), "sent %q", s.latest().tools)
		},
		"a name that Bedrock refuses gets an alias, in the history and the choice too": func(s *scene) {
			s.refusals = true
			s.declare(tool{"files.read", "Read a file.", `{"type":"object"}`})
			s.fields = `,"tool_choice":` + s.choice("files.read")
			s.script(awsFailure(http.StatusBadRequest, "ValidationException", "1 validation error detected: Value 'files.read' at "+
				"'toolConfig.tools.1.member.toolSpec.name' failed to satisfy constraint: Member must satisfy regular expression pattern: [a-zA-Z0-9_-]+"),
				calling("files_read", `{}`))
			for _, send := range []func(string) seen{s.say, s.answer} {
				send("Read it.")
				s.expectCalls("files.read", `{}`)
				s.expectNotIn(s.latest().body, "files.read")
			}
		},
		"a model has its price under any of its ids": func(s *scene) {
			const id = "anthropic.claude-sonnet-4-5-20250929-v1:0"
			for _, s.name = range []string{
				id, id + ":200k", "us." + id, "us-gov." + id, "global.anthropic.claude-sonnet-4-6", "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu." + id,
			} {
				s.history = nil
				s.say(aboutWeather)
				s.expect(s.latest().path == "/v1"+s.path() && s.logged().Get("model").Str == s.name, "%s got %s", s.latest().path, s.logged())
				s.expect(model.Lookup(s.name, nil).Price.PerMillion == 3, "%s has no price", s.name)
			}
		},
	}, converseDialect{}, invokeDialect{})
}

func TestConverse(t *testing.T) {
	play(t, behaviours{
		"a cachePoint stays behind the tools that it covers, and is no tool": func(s *scene) {
			s.configure(func(c *config.Config) {
				c.Routing.Planner, c.Routing.TopK, c.Routing.Pinned = false, 1, []string{"put", "rate_museum"}
			})
			s.tools = slices.Insert(s.tools, 40, cachePoint)
			got := s.say(aboutWeather)
			s.expect(slices.Equal(s.entries(), []string{"find_tools", "put", "get_weather", "1h", "rate_museum"}), "sent %q", s.entries())
			s.expect(got.header.Get("X-Toolsift-Tools-Received") == "60", "headers %v", got.header)
			s.tools, s.history = append(slices.Insert(s.tools, 1, `{"cachePoint":{"type":"default","ttl":"5m"}}`), cachePoint), nil
			s.say(aboutWeather)
			s.expect(slices.Equal(s.entries(), []string{"find_tools", "put", "5m", "get_weather", "1h", "rate_museum", "1h"}), "sent %q", s.entries())
		},
		"an error's place counts the cachePoints": func(s *scene) {
			s.configure(func(c *config.Config) { c.Routing.Planner, c.Routing.TopK = false, 1 })
			s.tools = slices.Insert(s.tools, 5, cachePoint, cachePoint)
			s.fields = `,"tool_choice":` + s.choice("get_weather")
			s.script(awsFailure(http.StatusForbidden, "AccessDeniedException", "Not toolConfig.tools.4.member.toolSpec."))
			s.expectIn(s.say(aboutWeather).body, "toolConfig.tools.33.member")
		},
		"an instruction follows the system prompt's cachePoint": func(s *scene) {
			s.configure(func(c *config.Config) { c.Routing.OnNoMatch = config.OutOfScope })
			s.fields = `,"system":[{"text":"Be brief."},` + cachePoint + `]`
			s.say(aboutNothing)
			s.expectIn(s.latest().body, cachePoint+`,{"text":"None of your tools`)
		},
		"a history with calls keeps a toolConfig when no tool is left": func(s *scene) {
			s.forbid()
			s.tools, s.fields = []string{s.tools[2], cachePoint}, `,"tool_choice":{"auto":{}}`
			s.say(aboutErasing)
			s.expectNotIn(s.latest().body, "toolConfig")
			s.add("user", "Do it.")
			s.recall("delete_user", eraseBob)
			s.script(calling("no_tool", `{}`), turn{text: "I cannot."})
			s.expect(s.send().text == "I cannot." && slices.Equal(s.entries(), []string{"no_tool"}), "sent %q", s.entries())
			s.history = nil
			s.script(calling("delete_user", eraseBob), turn{text: "I cannot."})
			s.expect(s.say(aboutErasing).text == "I cannot.", "a hidden call has no toolConfig")
		},
		"a malformed call is repaired": func(s *scene) {
			malformed := turn{wire: `{"output":{"message":{"role":"assistant","content":[]}},"stopReason":"malformed_tool_use"}`}
			if s.stream {
				malformed.wire = converseFrame("messageStart", `"role":"assistant"`) + converseFrame("messageStop", `"stopReason":"malformed_tool_use"`)
			}
			s.script(malformed, calling("get_weather", paris))
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
			s.history = nil
			s.script(malformed)
			s.say(aboutWeather)
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
		},
		"a hidden turn joins the one that the client has begun": func(s *scene) {
			s.add("user", aboutWeather)
			s.add("assistant", "I will")
			s.script(calling("get_weather", invented), calling("get_weather", paris))
			s.send()
			s.expect(gjson.Get(s.latest().body, "messages.#.role").Raw == `["user","assistant","user"]`, "sent %s", s.latest().body)
			s.expectIn(s.latest().body, `{"text":"I will"},{"toolUse"`)
		},
		"policy reaches system tools, the model's own fields and tool changes": func(s *scene) {
			s.configure(denying("nova_grounding", "bash", "delete_user"))
			s.tools = append(s.tools, `{"systemTool":{"name":"nova_grounding"}}`, `{"systemTool":{"name":"nova_code_interpreter"}}`)
			s.fields = `,"additionalModelRequestFields":{"tools":[{"type":"bash_20250124","name":"bash"},{"type":"computer_20250124","name":"computer"}]}`
			s.add("user", aboutWeather)
			for _, name := range []string{"delete_user", "rate_album"} {
				s.history = append(s.history, `{"role":"system","content":[{"toolAddition":{"tool":{"type":"tool_reference","name":"`+name+`"}}}]}`)
			}
			s.script(calling("bash", `{"command":"ls"}`), calling("computer", `{"action":"screenshot"}`))
			s.send()
			s.expectCalls("computer", `{"action":"screenshot"}`)
			s.expectNotIn(s.asked()[0].body, "nova_grounding", "bash", "delete_user")
			s.expect(s.latest().has("nova_code_interpreter") && s.latest().has("computer") && s.latest().has("rate_album"), "sent %q", s.latest().tools)
		},
		"a second tool list is refused": func(s *scene) {
			s.add("user", aboutWeather)
			s.receive(s.proxy().post(s.path(), strings.Replace(s.request(), `"toolConfig":{`, `"toolConfig":{"tools":[],`, 1)))
			s.expectError(http.StatusBadRequest, "repeated_key")
		},
		"cached tokens are part of the input that is billed": func(s *scene) {
			const usage = `"usage":{"inputTokens":5,"cacheReadInputTokens":700,"cacheWriteInputTokens":90,"outputTokens":3,"totalTokens":798}`
			reply := turn{wire: `{"output":{"message":{"role":"assistant","content":[]}},"stopReason":"end_turn",` + usage + `}`}
			if s.stream {
				reply.wire = converseFrame("messageStart", `"role":"assistant"`) + converseFrame("messageStop", `"stopReason":"end_turn"`) + converseFrame("metadata", usage)
			}
			s.script(reply)
			s.say(aboutWeather)
			s.expect(s.logged().Get("[input_tokens,cached_tokens,output_tokens]").Raw == "[795,700,3]", "logged %s", s.logged())
		},
		"a piece of a call does not pass inside a text block": func(s *scene) {
			s.onlyStreamed()
			frames := s.frames(heard{}, turn{text: "Well, well."}, s.model.deltas)
			stray := converseFrame("contentBlockDelta", `"contentBlockIndex":0,"delta":{"toolUse":{"input":"{\"stray\":1}"}}`)
			s.script(turn{wire: strings.Join(slices.Insert(frames, 2, stray), "")}, turn{text: "Done."})
			s.expectNotIn(s.exchange(aboutWeather), "stray")
		},
	}, converseDialect{})
}

func TestInvoke(t *testing.T) {
	play(t, behaviours{
		"late tools ask for their beta in the body": func(s *scene) {
			s.name, s.fields = "us.anthropic.claude-opus-5-5", `,"anthropic_beta":["own-beta"]`
			s.headers = []string{"Anthropic-Version", "2023-06-01"}
			s.rig = startAt(s.T, s.upstream.URL)
			s.script(calling("find_tools", findEmail), calling("send_email", `{"to":"ann"}`))
			s.say(aboutWeather)
			s.expectCalls("send_email", `{"to":"ann"}`)
			s.expectIn(s.latest().body, "tool_addition", `"anthropic_beta":["own-beta","mid-conversation-tool-changes-2026-07-01"]`)
			s.expect(s.latest().header.Get("Anthropic-Beta") == "" && s.latest().path == s.path(), "%s got %v", s.latest().path, s.latest().header)
		},
	}, invokeDialect{})
}

func TestOtherVendorsBodiesPassInvokeUntouched(t *testing.T) {
	t.Parallel()
	const profile = "/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A123456789012%3Aapplication-inference-profile%2Fa1b2c3"
	tools := make([]string, 60)
	for i, tool := range toolbox() {
		tools[i] = chatDialect{}.define(tool)
	}
	chat := fmt.Sprintf(`{"messages":[{"role":"user","content":%q}], "tools":%s}`, aboutWeather, jsonList(tools...))
	upstream, got := rawRecorder()
	open, shadow, restricted := start(t, upstream), start(t, upstream, shadowMode), start(t, upstream, denying("delete_user"))
	for path, body := range map[string]string{
		"/model/openai.gpt-oss-120b-1%3A0/invoke": chat, "/model/stability.sd3-5-large-v1:0/invoke": "\x89PNG",
		profile + "/invoke": chat, profile + "/invoke-with-response-stream": `{"inputText":"Hello."}`, "/model/a1b2c3/invoke": "\x89PNG",
	} {
		for _, r := range []*rig{open, shadow} {
			reply := r.post(path, body)
			if sent := await(t, path, got); sent.body != body || reply.header.Get("X-Toolsift-Reason") != "" {
				t.Errorf("%s: the upstream got %.200q, and the client %v", path, sent.body, reply)
			}
		}
		if reply := restricted.post(path, body); reply.status != http.StatusForbidden || !strings.Contains(reply.body, "route_forbidden") {
			t.Errorf("%s under a policy: %v", path, reply)
		}
	}
	if reply := restricted.post(profile+"/count-tokens", `{"input":{}}`); reply.status == http.StatusForbidden {
		t.Errorf("counting tokens under a policy: %v", reply)
	}
}
