package proxy_test

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/internal/model"
	"toolsift/internal/telemetry/control"
	"toolsift/internal/telemetry/trace"
)

func withControl(share float64) option {
	return func(c *config.Config) { c.ControlShare = share }
}

// traceSteps returns a function that stops the proxy, and returns the steps of both groups.
func (s *scene) traceSteps() func() []control.Step {
	path := filepath.Join(s.TempDir(), "trace")
	s.configure(func(c *config.Config) { c.Trace.File = path })
	return func() (steps []control.Step) {
		noError(s.T, s.rig.stop())
		_, err := trace.Read(path, func(r trace.Record) {
			if r.Group != nil {
				steps = append(steps, *r.Group)
			}
		})
		noError(s.T, err)
		return steps
	}
}

// redeploy stops the proxy, so that the next request meets one with another option.
func (s *scene) redeploy(o option) {
	noError(s.T, s.rig.stop())
	s.restart()
	s.configure(o)
}

func TestControlGroup(t *testing.T) {
	play(t, behaviours{
		"it has the client's own tools, and counts in no estimate": func(s *scene) {
			s.configure(withControl(1))
			s.configure(func(c *config.Config) { c.Routing.OnNoMatch, c.Routing.TopK = config.OutOfScope, 3 })
			s.script(calling("get_weather", paris))
			s.say("Zzz qqq.")
			s.expectReport("control", 60, 60)
			s.expect(slices.Equal(s.latest().definitions, s.tools) && s.latest().system == "", "the upstream got %v", s.latest().tools)
			for _, series := range []string{`cost_tokens_total{toolsift="with"}`, `cost_tokens_total{toolsift="without"}`, `called_tools_total{first_try="hit"}`} {
				s.expect(s.rig.metric("toolsift_"+series) == 0, "%s counts it", series)
			}
			s.expect(s.rig.metric(`toolsift_billed_tokens_total{kind="input"}`) > 0, "its usage is unknown")
			s.expect(s.rig.metric(`toolsift_control_too_few{currency="",figure="cost"}`) == 1, "one conversation is enough")
			s.expectIn(s.rig.adminGet("/").body, "Too few conversations", "0 of 0 called tools")
		},
		"without a share there is none": func(s *scene) {
			steps := s.traceSteps()
			s.say(aboutWeather)
			s.expectNotIn(s.rig.adminGet("/metrics").body+s.rig.adminGet("/").body, "toolsift_control_", "control group")
			s.expect(len(steps()) == 0, "the request has a group")
		},
		"policy and the guard hold, and hidden rounds are billed": func(s *scene) {
			s.configure(withControl(1))
			s.forbid()
			steps := s.traceSteps()
			s.script(
				turn{in: 1000, out: 10, calls: []call{{name: "get_weather", args: invented}}},
				turn{in: 2000, out: 20, calls: []call{{name: "get_weather", args: paris}}}, turn{text: "Done."})
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
			s.expectReport("control", 59, 60)
			s.answer("Sunny.")
			s.say("No, that's wrong. I meant Rome.")
			got := steps()
			s.expect(got[0].Cost == 3000+4*30 && got[0].InvalidCalls == 1 && got[0].FirstToken > 0 && !got[0].NoUsage, "got %+v", got[0])
			s.expect(got[2].Member == got[0].Member && got[2].Correction && !got[1].Correction, "got %+v", got)
		},
		"it keeps to the upstream's limits": func(s *scene) {
			s.configure(withControl(1))
			s.describeModel(model.Rule{MaxTools: new(20)})
			s.model.maxTools = 20
			steps := s.traceSteps()
			s.script(calling("get_weather", paris))
			s.say(aboutWeather)
			s.expect(s.reason() == "cut_to_fit", "the reason is %s", s.reason())
			got := steps()[0]
			s.expect(got.Control && got.Cut && got.Called == 0, "got %+v", got)
		},
		"its calls show what would have been missed": func(s *scene) {
			s.configure(withControl(1))
			s.script(calling("get_weather", paris), calling("rate_museum", "{}"), calling("rate_museum", "{}"))
			s.say(aboutWeather)
			s.answer("Sunny.")
			s.answer("ok")
			s.expectRounds(3)
			s.expectIn(s.rig.adminGet("/").body, "would have sent 2 of the 3 tools", "Would have been missed: <bdi>rate_museum</bdi>")
			recall := s.rig.metric(`toolsift_control_recall_ratio{bound="value"}`)
			s.expect(recall == 2.0/3, "the recall is %v", recall)
		},
		"a conversation keeps its group through a restart and a change of the share": func(s *scene) {
			s.configure(withState(s.TempDir()))
			s.configure(withControl(1e-9))
			s.say(aboutWeather)
			routed := s.history
			s.redeploy(withControl(1))
			s.history = nil
			s.say(aboutEmail)
			controlled := s.history
			s.history = routed
			s.say("And in Rome?")
			s.expect(s.reason() != "control", "a routed conversation has joined the control group")
			s.redeploy(withControl(0))
			s.history = controlled
			s.say("Thank you.")
			s.expect(s.reason() == "control", "the reason is %s", s.reason())
			for _, group := range []string{"control", "routed"} {
				s.expect(s.rig.metric(`toolsift_control_conversations{group="`+group+`"}`) == 1, "the %s group has not one conversation", group)
			}
		},
		"a new share holds without a restart": func(s *scene) {
			reload := s.configFile("")
			reload("control_share: 1")
			s.say(aboutWeather)
			s.expect(s.reason() == "control", "the reason is %s", s.reason())
			status := gjson.Get(s.rig.adminGet("/status.json").body, "control")
			s.expect(status.Get("conversations.control").Int() == 1 && status.Get("figures.0.verdict").Str == "too_few", "the status has %s", status)
		},
		"the first token is that of a stream's text": func(s *scene) {
			s.onlyStreamed()
			s.configure(withControl(1))
			steps := s.traceSteps()
			var waited atomic.Int64
			s.script(turn{text: "AAAABBBB", before: func(frame string) {
				if strings.Contains(frame, "BBBB") {
					s.holdUntil("the first text arrives", func() bool { return waited.Load() > 0 })
					time.Sleep(5 * time.Millisecond)
				}
			}})
			s.proxy()
			start := time.Now()
			s.follow(aboutWeather, func(line string) {
				if strings.Contains(line, "AAAA") {
					waited.CompareAndSwap(0, int64(time.Since(start)))
				}
			})
			got, seen := steps()[0].FirstToken, time.Duration(waited.Load()).Seconds()
			s.expect(got > 0 && got <= seen, "it took %v s, and the client had it after %v s", got, seen)
		},
		"shadow mode has none": func(s *scene) {
			s.configure(withControl(1))
			s.configure(func(c *config.Config) { c.Mode = config.Shadow })
			steps := s.traceSteps()
			s.say(aboutWeather)
			s.expect(len(steps()) == 0, "the request has a group")
		},
	}, dialects...)
}

func TestControlGroupAndLateTools(t *testing.T) {
	play(t, behaviours{"conversations with the same words keep their groups and their reasoning": func(s *scene) {
		v := s.withVendor()
		s.configure(withControl(0.5))
		histories := map[string][]string{}
		for len(histories) < 2 {
			s.history = nil
			s.use(v, aboutWeather, "get_weather")
			if histories[s.reason()] == nil {
				histories[s.reason()] = s.history
			}
		}
		s.history = histories["control"]
		s.use(v, aboutEmail, "send_email")
		s.expectOwnTools(v)
		s.expectThoughts(v, 3)
		s.history = histories["late_tools"]
		s.use(v, aboutEmail, "send_email")
		s.expectLate(v)
		s.expectThoughts(v, 3)
		recall := s.rig.metric(`toolsift_control_recall_ratio{bound="value"}`)
		s.expect(recall == 1, "the recall is %v", recall)
	}}, lateDialects...)
}

func TestConversationsAreAssignedAtRandom(t *testing.T) {
	prompt := strings.Repeat("Be brief and polite. ", 500)
	for name, test := range map[string]struct {
		open func(s *scene, number int)
		// apart is set if a replica that shares no store must agree.
		apart bool
	}{
		"after the same system prompt": {func(s *scene, n int) { s.add("system", prompt); s.add("user", fmt.Sprint(aboutWeather, n)) }, true},
		"after the same long words":    {func(s *scene, n int) { s.add("user", fmt.Sprint(prompt, n, prompt)) }, true},
		"with the same first message":  {func(s *scene, _ int) { s.add("user", aboutWeather) }, false},
		"after the same examples": {func(s *scene, n int) {
			s.add("user", "Hello.")
			s.add("assistant", "Hello!")
			s.add("user", fmt.Sprint(aboutWeather, n))
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const conversations = 80
			s := newScene(t, chatDialect{}, false)
			s.configure(withControl(0.5))
			var histories [conversations][]string
			var groups [conversations]bool
			controls := 0
			for n := range conversations {
				s.history = nil
				s.script(calling("get_weather", paris))
				test.open(s, n)
				s.send()
				histories[n] = slices.Concat(s.history, s.results(s.last.calls, "Sunny."))
				if groups[n] = s.reason() == "control"; groups[n] {
					controls++
				}
			}
			// A fair coin falls outside these bounds less than once in a million runs.
			s.expect(controls > 16 && controls < 64, "%d of %d are in the control group", controls, conversations)
			if test.apart {
				s.restart()
			}
			for n := range conversations {
				s.history = histories[n]
				s.send()
				s.expect(s.reason() == "control" == groups[n], "conversation %d has changed its group", n)
			}
		})
	}
}

func TestTheControlGroupTeachesRoutingNothing(t *testing.T) {
	t.Parallel()
	routedAfter := func(controls int) (sent [][]string, saved float64) {
		s := newScene(t, chatDialect{}, false)
		s.configure(withState(t.TempDir()))
		s.configure(withCache(model.SharedCache))
		s.say(aboutEmail)
		s.redeploy(withControl(1))
		s.proxy()
		s.script(calling("rate_museum", "{}"))
		for n := range controls {
			s.history = nil
			s.say(fmt.Sprint(aboutWeather, n))
		}
		s.redeploy(withControl(0))
		for n := range 3 {
			s.history = nil
			s.script(calling("get_weather", paris))
			s.say(fmt.Sprint(aboutWeather, " Day ", n))
			sent = append(sent, s.latest().tools)
		}
		return sent, s.rig.metric("toolsift_saved_cost_estimate_tokens")
	}
	alone, savedAlone := routedAfter(0)
	beside, savedBeside := routedAfter(20)
	if !slices.EqualFunc(alone, beside, slices.Equal) || savedAlone != savedBeside {
		t.Errorf("alone it sent %v and saved %v; beside a control group %v and %v", alone, savedAlone, beside, savedBeside)
	}
}

// oneSlot is an upstream whose cache holds only the latest request's tools, as a small server's does.
type oneSlot struct {
	caches bool
	mu     sync.Mutex
	tools  string
}

func (u *oneSlot) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	tools, cached := gjson.GetBytes(body, "tools").Raw, 0
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.caches && tools == u.tools {
		cached = len(tools) / 4
	}
	u.tools = tools
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"choices":[{"index":0,"message":{"role":"assistant","content":"Done."},"finish_reason":"stop"}],`+
		`"usage":{"prompt_tokens":%d,"completion_tokens":5,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}}`, len(body)/4, len(body)/4+5, cached)
}

func TestTheControlGroupsColderCacheDoesNotFlatterRouting(t *testing.T) {
	t.Parallel()
	for _, caches := range []bool{true, false} {
		s := newScene(t, chatDialect{}, false)
		s.rig = start(t, &oneSlot{caches: caches}, withControl(0.3), func(c *config.Config) { c.Routing.Planner = false })
		for n := range 150 {
			s.history = nil
			s.say(fmt.Sprint(aboutWeather, n))
		}
		// Without toolsift, every request but the first would find its tools in a cache.
		direct := float64(len(s.request())/4 + 4*5)
		if caches {
			direct -= 0.9 * float64(len(gjson.Get(s.request(), "tools").Raw)/4)
		}
		mean := func(figure string) float64 {
			return s.rig.metric(`toolsift_control_mean{bound="value",currency="",figure="` + figure + `",group="control"}`)
		}
		corrected, billed := mean("cost"), mean("billed_cost")
		s.expect(math.Abs(corrected/direct-1) < 0.1 && billed > 3*direct == caches, "caches: %t; %v corrected and %v billed, against %v", caches, corrected, billed, direct)
	}
}

func TestAStreamWithoutUsageHasNoCost(t *testing.T) {
	t.Parallel()
	s := newScene(t, chatDialect{}, true)
	s.configure(withControl(1))
	s.script(turn{wire: `data: {"id":"a","choices":[{"index":0,"delta":{"role":"assistant","content":"Done."},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"})
	s.say(aboutWeather)
	s.logged()
	page := s.rig.adminGet("/").body
	s.expectIn(page, "did not report all usage: 1 in the control group")
	s.expectNotIn(page, "Measured saving")
}
