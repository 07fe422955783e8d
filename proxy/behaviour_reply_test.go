package proxy_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"toolsift/internal/config"
	"toolsift/internal/model"
)

const askUsage = `,"stream_options":{"include_usage":true}`

// searchAndRepair takes three rounds.
var searchAndRepair = []turn{
	{in: 100, out: 1, calls: []call{{name: "find_tools", args: findEmail}}},
	{in: 200, out: 20, calls: []call{{name: "send_email", args: `{}`}}},
	{in: 400, out: 300, calls: []call{{name: "send_email", args: `{"to":"ann"}`}}},
}

func (s *scene) onlyStreamed() {
	if !s.stream {
		s.Skip("this concerns streams")
	}
}

// holdUntil keeps the upstream waiting, and lets a test that would hang fail.
func (s *scene) holdUntil(what string, happened func() bool) {
	for deadline := time.Now().Add(patience / 2); !happened(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			s.Errorf("never happened: %s", what)
			return
		}
	}
}

func (s *scene) expectUnchanged(reply turn) {
	s.Helper()
	reply.in = 9
	s.script(reply)
	s.add("user", aboutWeather)
	want := s.direct(reply)
	s.expect(s.send().body == want, "want %.3000s", want)
}

var replying = behaviours{
	"text arrives byte for byte": func(s *scene) {
		s.expectUnchanged(turn{reasoning: "Hm <é>.", text: "Sunny, 晴.\n"})
	},
	"valid calls arrive byte for byte": func(s *scene) {
		s.fields = askUsage
		s.expectUnchanged(turn{reasoning: "Hm.", text: "Looking.", calls: []call{
			{name: "get_weather", args: `{ "days":1.0e1, "city":"P\u0061ris" }`}, {name: "put", args: goodPut},
		}})
	},
	"a valid call after silent reasoning arrives byte for byte": func(s *scene) {
		s.expectUnchanged(turn{reasoning: "Hm.", quiet: true, calls: []call{{name: "get_weather", args: paris}}})
	},
	"a line of two megabytes arrives whole": func(s *scene) {
		s.model.deltas = func(text string) []string { return []string{text} }
		args := `{"k":"` + strings.Repeat("x", 2<<20) + `"}`
		s.script(calling("put", args))
		s.add("user", "Store it.")
		s.last.result = s.proxy().post(s.path(), s.request())
		s.expectIn(s.last.body, args[6:len(args)-2])
	},
	"a line past the limit is an error that names it": func(s *scene) {
		s.configure(func(c *config.Config) { c.Limits.BodyBytes = 2 << 10 })
		s.declare(putTool)
		s.script(turn{text: strings.Repeat("x", 8<<10)})
		s.expectIn(s.say("Store it.").failure.Raw, "limits.body_bytes")
	},
	"calls past the limit are an error that names it": func(s *scene) {
		s.configure(func(c *config.Config) { c.Limits.HeldBytes = 1 << 10 })
		s.script(calling("put", `{"k":"`+strings.Repeat("x", 4<<10)+`"}`))
		s.expectIn(s.say("Store it.").failure.Raw, "limits.held_bytes")
	},
	"usage is the last round's input and all rounds' output": func(s *scene) {
		s.fields = askUsage
		s.script(searchAndRepair...)
		got := s.say(aboutWeather)
		s.expect(got.in == 400 && got.out == 321, "usage %d, %d", got.in, got.out)
		s.expect(s.logged().Get("[input_tokens,output_tokens,rounds]").Raw == "[700,321,3]", "logged %s", s.logged())
	},
	"usage can be the sum": func(s *scene) {
		s.configure(func(c *config.Config) { c.Replies.Usage = config.SumInput })
		s.fields = askUsage
		s.script(searchAndRepair...)
		got := s.say(aboutWeather)
		s.expect(got.in == 700 && got.out == 321, "usage %d, %d", got.in, got.out)
	},
	"usage that the client did not ask for is billed and hidden": func(s *scene) {
		s.script(searchAndRepair...)
		got := s.say(aboutWeather)
		s.expect((got.in > 0) != (s.stream && s.is("chat")) && (got.in > 0 || !strings.Contains(got.body, `"usage"`)), "wrong usage")
		s.expect(s.logged().Get("input_tokens").Int() == 700, "logged %s", s.logged())
	},
	"text and reasoning leave before the upstream continues": func(s *scene) {
		s.onlyStreamed()
		s.model.deltas = func(text string) []string { return []string{text} }
		var arrived atomic.Int32
		sent, isWord := int32(0), func(text string) bool { return strings.Contains(text, `word"`) }
		wait := func(frame string) {
			s.holdUntil("the client reads what was sent", func() bool { return arrived.Load() >= sent })
			if isWord(frame) && !strings.Contains(frame, "response.completed") {
				sent++
			}
		}
		s.script(
			turn{reasoning: "word", text: "word", before: wait, calls: []call{{name: "get_weather", args: invented}}},
			turn{text: "word", before: wait, calls: []call{{name: "get_weather", args: paris}}})
		s.follow(aboutWeather, func(line string) {
			if isWord(line) {
				arrived.Add(1)
			}
		})
		s.expectCalls("get_weather", paris)
	},
	"heartbeats flow while calls are held and repaired": func(s *scene) {
		s.onlyStreamed()
		s.needs(heartbeats)
		s.configure(func(c *config.Config) { c.Replies.Heartbeat = 2 * time.Millisecond })
		var beats atomic.Int32
		slow := func(frame string) {
			if from := beats.Load(); strings.Contains(frame, `\"city`) || strings.Contains(frame, `Paris"`) {
				s.holdUntil("three heartbeats", func() bool { return beats.Load() >= from+3 })
			}
		}
		s.script(turn{text: "Looking.", before: slow, calls: []call{{name: "get_weather", args: invented}}}, turn{before: slow, calls: []call{{name: "get_weather", args: paris}}})
		s.follow(aboutWeather, func(line string) {
			if strings.Contains(line, s.heartbeat()) {
				beats.Add(1)
			}
		})
		s.expectCalls("get_weather", paris)
	},
	"a stream that ends early is an error, and delivers no call": func(s *scene) {
		s.onlyStreamed()
		frames := s.frames(heard{}, turn{text: "Looking.", calls: []call{{id: "early", name: "get_weather", args: paris}}}, s.model.deltas)
		s.script(turn{wire: strings.Join(frames[:len(frames)-2], "")})
		s.expectNotIn(s.say(aboutWeather).body, `"early"`)
		s.expectError(http.StatusBadGateway, "upstream_broken_reply")
	},
	"lines may end in CRLF and lack their space": func(s *scene) {
		s.onlyStreamed()
		s.needs(serverEvents)
		s.model.packets = func(stream string) []string {
			return []string{strings.NewReplacer("\n", "\r\n", "data: ", "data:").Replace(stream)}
		}
		s.script(turn{text: "Looking.", calls: []call{{name: "get_weather", args: invented}}}, calling("get_weather", paris))
		s.say(aboutWeather)
		s.expectCalls("get_weather", paris)
	},
}

func shadowMode(c *config.Config) { c.Mode = config.Shadow }

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

var shadowing = behaviours{
	"shadow mode changes no byte, and records what would have happened": func(s *scene) {
		s.configure(shadowMode)
		s.expectUnchanged(turn{text: "Looking.", calls: []call{{name: "get_weather", args: invented}, {name: "send_email", args: `{"to":"ann"}`}}})
		s.history = s.history[:1]
		s.expect(s.latest().body == s.request(), "sent %s", s.latest().body)
		line := s.logged()
		s.expect(line.Get("[tools_received,missed,invalid]").Raw == `[60,["send_email"],["get_weather:invented"]]`, "logged %s", line)
		s.expect(line.Get("tools_sent").Int() < 15, "logged %s", line)
	},
	"shadow mode studies compressed traffic, and leaves it compressed": func(s *scene) {
		s.fields = askUsage
		s.add("user", aboutWeather)
		plain := s.direct(calling("get_weather", invented))
		request, reply := gzipped(s.request()), gzipped(plain)
		s.rig = start(s.T, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); string(body) != request || r.Header.Get("Accept-Encoding") != "gzip" {
				s.Errorf("the upstream got %q with %v", body, r.Header)
			}
			w.Header().Set("Content-Type", s.contentType(plain, s.stream))
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = io.WriteString(w, reply)
		}), shadowMode)
		s.last.result = s.rig.post(s.path(), request, "Content-Encoding", "gzip", "Accept-Encoding", "gzip")
		s.expect(s.last.body == reply && s.last.header.Get("Content-Encoding") == "gzip", "the reply changed")
		s.expect(s.logged().Get("invalid").Raw == `["get_weather:invented"]` && s.logged().Get("input_tokens_saved_estimate").Int() > 0, "logged %s", s.logged())
	},
}

// converseSigned holds a conversation on two topics, with every kind of edit,
// against a model that signs its reasoning. between runs after each reply.
func (s *scene) converseSigned(between func()) {
	s.Helper()
	s.needs(signedReasoning)
	s.model.signs = true
	thinking := func(name, args string) turn { return turn{reasoning: "Hm.", calls: []call{{name: name, args: args}}} }
	step := func(send func(string) seen, text string, want []string, script ...turn) {
		s.Helper()
		s.script(script...)
		send(text)
		s.expectCalls(want...)
		between()
	}
	done := turn{reasoning: "So.", text: "Done."}
	step(s.say, aboutWeather, []string{"get_weather", paris}, thinking("get_weather", invented), thinking("get_weather", paris))
	step(s.answer, "sunny", nil, done)
	step(s.say, "Store a value under a key.", []string{"put", `{"k":"a","n":7}`}, thinking("put", `{"k":"a","n":"7"}`))
	step(s.answer, "ok", []string{"send_email", `{"to":"ann"}`}, thinking("find_tools", findEmail), thinking("send_email", `{"to":"ann"}`))
	step(s.answer, "sent", nil, done)
	step(s.say, "Rate the album.", nil, done)
}

func (s *scene) signedTurns() int {
	return len(slices.DeleteFunc(slices.Clone(s.latest().entries), func(e entry) bool { return e.signatures == nil }))
}

var signing = behaviours{
	"a model that is known to sign, and takes no late tools, gets every tool and keeps its reasoning": func(s *scene) {
		s.name = "anthropic/claude-opus-5.5"
		s.configure(func(c *config.Config) { c.Models = []model.Rule{{Match: "*", LateTools: new(false)}} })
		s.converseSigned(s.restart)
		for _, request := range s.asked() {
			s.expect(slices.Equal(request.definitions, s.tools), "sent %q", request.tools)
		}
		s.expect(s.signedTurns() == 5, "%d of 5 turns kept their reasoning", s.signedTurns())
	},
	"a model that turns out to sign goes on working, and is remembered": func(s *scene) {
		s.refusals = true
		s.converseSigned(func() {})
		refusals := len(s.model.refusals)
		s.expect(refusals > 0 && refusals <= 3 && s.signedTurns() > 0, "%d refusals, and %d turns kept their reasoning", refusals, s.signedTurns())
		s.history = nil
		s.converseSigned(func() {})
		s.expect(len(s.model.refusals) == refusals && s.signedTurns() == 5, "the next conversation was refused too")
	},
	"a model that turns out to sign goes on working across restarts": func(s *scene) {
		s.refusals = true
		s.converseSigned(s.restart)
	},
}
