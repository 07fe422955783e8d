package proxy_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/internal/model"
)

// narrow stands in front of a scene's model, and refuses what is past its limits.
// A token is four bytes of a body, in which a deferred tool counts once it is added.
type narrow struct {
	next             http.Handler
	window, maxTools int // 0 for no limit
	// refusal is the error for a prompt of this many tokens. The default is OpenAI's.
	refusal func(tokens int) turn

	mu    sync.Mutex
	tries []try
}

// try is one request that reached the upstream.
type try struct {
	tokens, tools    int
	tooLong, tooMany bool
}

func (s *scene) narrowTo(window int) *narrow {
	n := &narrow{next: s.upstream.Config.Handler, window: window}
	n.refusal = func(tokens int) turn {
		return failing(400, fmt.Sprintf("This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.", window, tokens))
	}
	s.upstream.Config.Handler = n
	return n
}

func (n *narrow) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	tools := gjson.GetBytes(body, "tools")
	t := try{tokens: (len(body) - len(tools.Get("#(defer_loading==true)#").Raw)) / 4, tools: len(tools.Array())}
	t.tokens += 80 * bytes.Count(body, []byte("tool_addition"))
	t.tooMany = n.maxTools > 0 && t.tools > n.maxTools
	t.tooLong = !t.tooMany && n.window > 0 && t.tokens > n.window
	n.mu.Lock()
	n.tries = append(n.tries, t)
	n.mu.Unlock()
	refusal := n.refusal(t.tokens)
	switch {
	case t.tooMany:
		refusal = turn{status: 400, wire: fmt.Sprintf(`[{"error":{"message":"tools[0].function_declarations: At most %d function declarations can be specified."}}]`, n.maxTools)}
	case !t.tooLong:
		r.Body = io.NopCloser(bytes.NewReader(body))
		n.next.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refusal.status)
	_, _ = io.WriteString(w, refusal.wire)
}

func (n *narrow) seen() []try {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.tries)
}

func (n *narrow) refused() int {
	return len(slices.DeleteFunc(n.seen(), func(t try) bool { return !t.tooLong && !t.tooMany }))
}

func (s *scene) describeModel(rule model.Rule) {
	rule.Match = "*"
	s.configure(func(c *config.Config) { c.Models = append(c.Models, rule) })
}

// askApart opens n conversations about different tools, and expects each to be answered.
func (s *scene) askApart(n int) {
	s.Helper()
	nouns := strings.Fields("invoice ticket album recipe vehicle lecture parcel garden museum contract")
	for i := range n {
		s.history = nil
		s.expect(s.say("Please archive the "+nouns[i%len(nouns)]+".").text == "Done.", "request %d was not served", i)
	}
}

// cheapCache makes the whole toolbox the cheapest choice.
var cheapCache = model.Rule{Cache: new(model.SharedCache), CacheReadPrice: new(0.01)}

func (s *scene) searchTwice() {
	s.Helper()
	s.history = nil
	s.script(calling("find_tools", findEmail), calling("find_tools", `{"names":["list_podcast"]}`), turn{text: "Done."})
	s.expect(s.say(aboutWeather).text == "Done." && s.latest().has("list_podcast"), "sent %q", s.latest().tools)
}

func TestEveryRoundFits(t *testing.T) {
	table := behaviours{
		"the cheapest list yields to a refusal, and that outlives a restart": func(s *scene) {
			folder := s.TempDir()
			s.configure(func(c *config.Config) { c.State = folder })
			s.describeModel(cheapCache)
			n := s.narrowTo(3000)
			s.askApart(8)
			s.expect(n.refused() == 1, "tried %v", n.seen())
			s.expect(s.proxy().stop() == nil, "the proxy did not stop")
			s.restart()
			s.askApart(2)
			s.expect(n.refused() == 1, "tried %v", n.seen())
		},
		"the cheapest list yields to a refusal in any words": func(s *scene) {
			s.describeModel(cheapCache)
			n := s.narrowTo(3000)
			n.refusal = func(int) turn { return failing(500, "Cannot build a grammar.") }
			s.askApart(8)
			s.expect(n.refused() == 1 || n.refused() == 2, "tried %v", n.seen()) // A working set may be too large as well.
		},
		"a configured window is never passed": func(s *scene) {
			s.describeModel(model.Rule{ContextWindow: new(1500)})
			n := s.narrowTo(1500)
			s.searchTwice()
			s.expect(n.refused() == 0, "tried %v", n.seen())
		},
		"the output that is asked for counts, and an image's bytes do not": func(s *scene) {
			s.describeModel(model.Rule{ContextWindow: new(9000)})
			image := `{"type":"image_url","image_url":{"url":"data:image/png;base64,` + strings.Repeat("A", 100_000) + `"}}`
			for _, output := range []int{100, 4000} {
				_, limit := s.keys()
				s.fields, s.history = fmt.Sprintf(`,%q:%d`, limit, output), []string{`{"role":"user","content":[` + image + `]}`}
				s.script(calling("find_tools", findEmail), calling("find_tools", findEmail), turn{text: "Done."})
				s.say(aboutWeather)
				s.expect(len(s.latest().tools) == 60 == (output == 100), "%d tools beside %d tokens of output", len(s.latest().tools), output)
			}
		},
		"an overflow is answered with fewer tools and a shorter index": func(s *scene) {
			n := s.narrowTo(1000)
			s.expect(s.say("Please archive the invoice.").text == "Done." && s.latest().has("archive_invoice") && s.latest().has("find_tools"), "sent %q", s.latest().tools)
			tries := n.seen()
			s.expect(len(tries) > 1 && slices.IsSortedFunc(tries, func(a, b try) int { return cmp.Compare(b.tokens, a.tokens) }), "tried %v", tries)
		},
		"an overflow of the history reaches the client, and teaches nothing": func(s *scene) {
			n := s.narrowTo(3000)
			got := s.say(aboutWeather + strings.Repeat(" Please.", 5000))
			s.expect(len(n.seen()) == 1 && got.result.status == 400 && got.body == n.refusal(n.seen()[0].tokens).wire, "tried %v", n.seen())
			n.refusal = func(int) turn { return failing(400, "Your input exceeds the context window of this model.") }
			s.expect(s.send().body == n.refusal(0).wire && len(n.seen()) <= 5, "tried %v", n.seen())
			s.history = nil
			s.say(aboutWeather)
			s.expect(s.latest().has("get_weather") && s.latest().has("find_tools"), "sent %q", s.latest().tools)
		},
		"top_k is a ceiling after searches, and where all tools are cheaper": func(s *scene) {
			s.configure(func(c *config.Config) { c.Routing.TopK = 5 })
			s.describeModel(cheapCache)
			s.searchTwice()
			s.askApart(8)
			for _, h := range s.asked() {
				s.expect(len(h.tools) <= 5+1, "sent %q", h.tools)
			}
		},
		"a search names only the tools that had room": func(s *scene) {
			s.configure(func(c *config.Config) { c.Routing.TopK = 1 })
			s.script(calling("find_tools", `{"names":["list_album","rate_garden"]}`), turn{text: "Done."})
			s.say(aboutWeather)
			s.expect(s.latest().has("list_album"), "sent %q", s.latest().tools)
			s.expectNotIn(s.latest().result("call_1_0"), "rate_garden")
		},
		"token_budget is a ceiling after searches": func(s *scene) {
			s.configure(func(c *config.Config) { c.Routing.TokenBudget = 250 })
			s.searchTwice()
			for _, h := range s.asked() {
				s.expect(len(strings.Join(h.definitions, ""))-len(h.definition("find_tools")) <= 4*250, "sent %q", h.tools)
			}
		},
		"max_tools cuts a small catalog, which can then be searched": func(s *scene) {
			s.declare(toolbox()[20:32]...)
			s.describeModel(model.Rule{MaxTools: new(6)})
			s.script(calling("find_tools", `{"names":["list_recipe"]}`), turn{text: "Done."})
			s.expect(s.say(aboutWeather).header.Get("X-Toolsift-Reason") == "cut_to_fit", "the reason is wrong")
			first, last := s.asked()[0], s.latest()
			s.expect(len(first.tools) <= 6 && first.has("get_weather") && len(last.tools) <= 6 && last.has("list_recipe"), "sent %q, then %q", first.tools, last.tools)
		},
	}
	for name, refusal := range map[string]turn{
		"of the window":   failing(400, "This model's maximum context length is 3000 tokens"),
		"with no number":  failing(400, "The specified schema produces a constraint that has too many states for serving."),
		"with status 500": failing(500, "Internal error."),
		"that is no JSON": {status: 413, wire: "<html>Too large</html>"},
	} {
		table["the last search survives a refusal "+name] = func(s *scene) {
			n := s.narrowTo(3000)
			n.refusal = func(int) turn { return refusal }
			for range 2 {
				s.searchTwice()
				s.expect(s.latest().has("send_email") && n.refused() == 1, "tried %v", n.seen())
			}
		}
	}
	play(t, table, dialects...)
}

func TestLateToolsFit(t *testing.T) {
	play(t, behaviours{
		"a conversation whose journal is lost is answered": func(s *scene) {
			v := s.withVendor()
			s.refusals = true
			s.narrowTo(3000)
			s.use(v, aboutWeather, "get_weather")
			s.restart()
			s.use(v, aboutEmail, "send_email")
			s.expect(len(v.latest().visible) < 40, "the model has %d tools", len(v.latest().visible))
		},
		"late tools that are refused give way to a subset, where the whole list does not fit": func(s *scene) {
			s.describeModel(model.Rule{ContextWindow: new(3000)})
			s.name = map[string]string{"messages": "claude-opus-5-5", "responses": "gpt-6.2"}[s.String()]
			s.script(failing(400, "Unknown parameter: 'tools[0].defer_loading'."), turn{text: "Done."})
			s.expect(s.say(aboutWeather).text == "Done." && s.latest().has("get_weather") && len(s.latest().tools) < 40, "sent %q", s.latest().tools)
			s.expect(s.last.header.Get("X-Toolsift-Reason") == "cut_to_fit", "the reason is %s", s.last.header.Get("X-Toolsift-Reason"))
		},
		"they do so too if only the client's own request shows the window": func(s *scene) {
			s.name = map[string]string{"messages": "claude-opus-5-5", "responses": "gpt-6.2"}[s.String()]
			s.script(failing(400, "Unknown parameter: 'tools[0].defer_loading'."), failing(400, "prompt is too long: 5000 tokens > 3000 maximum"), turn{text: "Done."})
			s.expect(s.say(aboutWeather).text == "Done." && s.latest().has("get_weather") && len(s.latest().tools) < 40, "sent %q", s.latest().tools)
		},
		"a limit on tools that counts the deferred ones is kept": func(s *scene) {
			v := s.withVendor()
			n := s.narrowTo(0)
			n.maxTools = 30
			s.use(v, aboutWeather, "get_weather")
			s.expect(n.refused() <= 1, "tried %v", n.seen())
		},
		"what the last search has loaded is taken back, and the reasoning stays": func(s *scene) {
			v := s.withVendor()
			n := s.narrowTo(2500)
			s.use(v, aboutWeather, "get_weather")
			v.aim("rate_contract", searchFor("list_garden"))
			s.say("Go on.")
			s.expectCalls("rate_contract", "{}")
			s.expectLate(v)
			s.expect(n.refused() > 0 && v.latest().lost == 0, "tried %v", n.seen())
		},
	}, lateDialects...)
}
