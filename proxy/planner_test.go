package proxy_test

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/internal/model"
)

var (
	billingVerbs = strings.Fields("create delete export approve archive")
	billingNouns = strings.Fields("invoice ticket shipment calendar playlist recipe contract payroll vehicle patient " +
		"lecture warehouse podcast mortgage greenhouse passport telescope tournament manuscript aquarium " +
		"vineyard orchestra satellite museum bakery glacier lighthouse carnival monastery submarine")
)

// billingCatalog returns 150 tools whose descriptions are padded by the given bytes.
func billingCatalog(padding int) string {
	var tools []string
	for _, noun := range billingNouns {
		for _, verb := range billingVerbs {
			tools = append(tools, fmt.Sprintf(`{"type":"function","function":{"name":"%s_%s","description":"%[1]s one %[2]s.%[3]s"}}`,
				verb, noun, strings.Repeat(" .", padding/2)))
		}
	}
	return "[" + strings.Join(tools, ",") + "]"
}

// billingMeter bills a token for four bytes, with a prefix cache as providers describe theirs.
type billingMeter struct {
	seen map[string]bool // nil for a provider with no cache
	cost float64
}

func (m *billingMeter) charge(request gjson.Result) (usage string) {
	tools := request.Get("tools").Raw
	tokens, cached, prefix := 0, 0, ""
	for _, block := range append([]gjson.Result{{Raw: tools}}, request.Get("messages").Array()...) {
		tokens, prefix = tokens+len(block.Raw)/4, prefix+block.Raw
		if m.seen[prefix] && tokens >= 1024 {
			cached = tokens
		}
		if m.seen != nil {
			m.seen[prefix] = true
		}
	}
	if m.seen == nil {
		m.cost += float64(tokens)
		return fmt.Sprintf(`{"prompt_tokens":%d}`, tokens)
	}
	m.cost += 0.1*float64(cached) + 1.25*float64(tokens-cached)
	return fmt.Sprintf(`{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d}}`, tokens, cached, tokens-cached)
}

// billingProvider calls the tool that a step needs, and searches if it lacks it.
type billingProvider struct {
	t        *testing.T
	catalog  string
	maxTools int
	// maxDescription limits the length of descriptions, unless it is 0.
	maxDescription int

	mu             sync.Mutex
	billed, direct billingMeter
	need           string
	rounds         []string // the tool lists of the current step
	bodies         []string // every request that was answered
	calls          int
}

func newBillingProvider(t *testing.T, padding int, caches bool) *billingProvider {
	p := &billingProvider{t: t, catalog: billingCatalog(padding), maxTools: math.MaxInt}
	p.setCache(caches)
	return p
}

// setCache empties the cache, or removes it.
func (p *billingProvider) setCache(on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.billed.seen, p.direct.seen = nil, nil
	if on {
		p.billed.seen, p.direct.seen = map[string]bool{}, map[string]bool{}
	}
}

func (p *billingProvider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := gjson.ParseBytes(body)
	p.mu.Lock()
	defer p.mu.Unlock()
	tools := request.Get("tools")
	if n := len(tools.Array()); n > p.maxTools {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error":{"message":"Invalid 'tools': array too long. Expected an array with maximum length %d, but got an array with length %d instead."}}`, p.maxTools, n)
		return
	}
	for i, description := range tools.Get("#.function.description").Array() {
		if p.maxDescription > 0 && len(description.Str) > p.maxDescription {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"error":{"message":"Invalid 'tools[%d].function.description': string too long. `+
				`Expected a string with maximum length %d, but got a string with length %d instead."}}`, i, p.maxDescription, len(description.Str))
			return
		}
	}
	p.bodies = append(p.bodies, string(body))
	p.rounds, p.calls = append(p.rounds, tools.Raw), p.calls+1
	name, arguments := p.need, "{}"
	if !billingHas(tools.Raw, p.need) {
		name, arguments = "find_tools", `{\"names\":[\"`+p.need+`\"]}`
	}
	rawJSON(w, fmt.Sprintf(`{"choices":[{"message":{"role":"assistant","tool_calls":[{"id":"call_%d","type":"function",`+
		`"function":{"name":"%s","arguments":"%s"}}]}}],"usage":%s}`, p.calls, name, arguments, p.billed.charge(request)))
}

func billingHas(tools, name string) bool { return strings.Contains(tools, `"name":"`+name+`"`) }

// billingTalk is one conversation.
type billingTalk struct {
	provider *billingProvider
	key      string
	messages []string
}

func (p *billingProvider) talk(key, system string) *billingTalk {
	return &billingTalk{p, key, []string{`{"role":"system","content":"` + system + `"}`}}
}

// step says something that needs a tool, checks that the call arrives, and
// returns the tools of the first round.
func (c *billingTalk) step(r *rig, text, need string) string {
	p := c.provider
	p.t.Helper()
	c.messages = append(c.messages, `{"role":"user","content":"`+text+`"}`)
	request := `{"model":"m","messages":[` + strings.Join(c.messages, ",") + `],"tools":` + p.catalog + `}`
	p.mu.Lock()
	p.need, p.rounds = need, nil
	p.direct.charge(gjson.Parse(request))
	p.mu.Unlock()

	got := r.post(rawPath, request, "Authorization", "Bearer "+c.key)
	message := gjson.Get(got.body, "choices.0.message")
	if message.Get("tool_calls.0.function.name").Str != need {
		p.t.Fatalf("%q needs %s, but got %d %s", text, need, got.status, got.body)
	}
	c.messages = append(c.messages, message.Raw, `{"role":"tool","tool_call_id":`+message.Get("tool_calls.0.id").Raw+`,"content":"Done."}`)
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.rounds[0]
}

// ask plays the nth of many unrelated conversations, of two steps each.
func (p *billingProvider) ask(r *rig, n int) string {
	verb, noun := billingVerbs[n%len(billingVerbs)], billingNouns[n*7%len(billingNouns)]
	c := p.talk("key", "Be brief.")
	first := c.step(r, fmt.Sprintf("Please %s the %s number %d.", verb, noun, n), verb+"_"+noun)
	c.step(r, "Once more.", verb+"_"+noun)
	return first
}

func TestConversationKeepsItsToolsAndOnlyGrows(t *testing.T) {
	t.Parallel()
	p := newBillingProvider(t, 1500, true)
	r := start(t, p)
	// Both open with the same words, and then differ.
	a, b := p.talk("key", "Be brief."), p.talk("key", "Be brief.")
	opening := a.step(r, "Export the invoice.", "export_invoice")
	b.step(r, "Export the invoice.", "export_invoice")
	grown := b.step(r, "Now archive the submarine.", "archive_submarine")
	if kept := a.step(r, "Yes, go ahead.", "export_invoice"); kept != opening {
		t.Errorf("the tools changed from %.200s to %.200s", opening, kept)
	}
	if kept := b.step(r, "Yes, go ahead.", "archive_submarine"); kept != grown {
		t.Error("the grown set was not kept")
	}
	if grown == opening || grown == p.catalog || !billingHas(grown, "archive_submarine") {
		t.Errorf("grew to %s", gjson.Get(grown, "#.function.name").Raw)
	}
	for _, tool := range gjson.Parse(opening).Array() {
		if !strings.Contains(grown, tool.Raw) {
			t.Errorf("growing lost %s", tool.Get("function.name").Str)
		}
	}
}

func TestOneReplyWithoutCacheFiguresChangesNothing(t *testing.T) {
	t.Parallel()
	p := newBillingProvider(t, 1500, true)
	r := start(t, p)
	c := p.talk("key", "Be brief.")
	c.step(r, "Export the invoice.", "export_invoice")
	grown := c.step(r, "Now archive the submarine.", "archive_submarine")
	p.setCache(false)
	p.talk("key", "Be brief.").step(r, "Create a recipe.", "create_recipe")
	if c.step(r, "Yes, go ahead.", "archive_submarine") != grown {
		t.Error("the conversation lost its set")
	}
}

func TestWorkingSetIsLearntPerCallerAndPromptAndForgotten(t *testing.T) {
	t.Parallel()
	const (
		desk = "You work at the front desk of a small hotel. Greet each guest warmly, answer briefly, and never promise a refund. " +
			"Today is 2026-03-%02d, the guest is %s, and notes are under /home/%[2]s/notes."
		lab = "Assist researchers with their experiments. Cite a source for every claim, and prefer metric units throughout."
	)
	p := newBillingProvider(t, 200, false)
	r := start(t, p)
	hasIt := func(key, system, need string) bool {
		return billingHas(p.talk(key, system).step(r, "Yes, go ahead.", need), "approve_monastery")
	}
	for day, guest := range []string{"Ada", "Bo", "Cy", "Di"} {
		hasIt("hotel", fmt.Sprintf(desk, day, guest), "approve_monastery")
		hasIt("hotel", lab, "export_glacier")
	}
	if !hasIt("hotel", fmt.Sprintf(desk, 9, "Eve"), "approve_monastery") {
		t.Error("the working set was not learnt")
	}
	if hasIt("hotel", lab, "export_glacier") {
		t.Error("another system prompt got it")
	}
	if hasIt("stranger", fmt.Sprintf(desk, 9, "Eve"), "approve_monastery") {
		t.Error("another caller got it")
	}
	if first := p.talk("hotel", fmt.Sprintf(desk, 9, "Eve")).step(r, "Delete the podcast.", "delete_podcast"); !billingHas(first, "delete_podcast") {
		t.Error("the working set displaced a tool that was plainly asked for")
	}
	for range 70 {
		hasIt("hotel", fmt.Sprintf(desk, 10, "Flo"), "create_bakery")
	}
	if hasIt("hotel", fmt.Sprintf(desk, 11, "Gus"), "create_bakery") {
		t.Error("a tool that is no longer called was not forgotten")
	}
}

func TestEverythingIsSentWhileThatIsCheaper(t *testing.T) {
	t.Parallel()
	p := newBillingProvider(t, 0, true)
	r := start(t, p)
	const conversations = 120
	last := ""
	for n := range conversations {
		last = p.ask(r, n)
	}
	if ratio := p.billed.cost / p.direct.cost; last != p.catalog || ratio > 1.1 {
		t.Errorf("with a warm cache, sent %d of %d bytes for %.2f of the direct bill", len(last), len(p.catalog), ratio)
	}
	p.setCache(false)
	p.ask(r, conversations)
	p.ask(r, conversations+1)
	if first := p.ask(r, conversations+2); first == p.catalog {
		t.Error("still sends everything, though the cache is gone")
	}
}

func TestBillIsLowerUnderEveryCache(t *testing.T) {
	t.Parallel()
	for _, cache := range []string{"none", "per conversation", "shared"} {
		t.Run(cache, func(t *testing.T) {
			t.Parallel()
			p := newBillingProvider(t, 1000, cache != "none")
			r := start(t, p)
			for n := range 25 {
				if cache == "per conversation" {
					p.setCache(true)
				}
				if p.ask(r, n) == p.catalog {
					t.Errorf("conversation %d got every tool", n)
				}
			}
			if ratio := p.billed.cost / p.direct.cost; ratio >= 1 {
				t.Errorf("billed %.2f of the direct cost", ratio)
			}

			// The ledger has the bill exactly, and estimates the direct one well. As no
			// two conversations had the same tools, it must assume that a cache is shared.
			with, without := r.metric(`toolsift_cost_tokens_total{toolsift="with"}`), r.metric(`toolsift_cost_tokens_total{toolsift="without"}`)
			estimate := without / p.direct.cost
			if math.Abs(with-p.billed.cost) > 1 || estimate > 1.15 || estimate < 0.85 && cache != "per conversation" {
				t.Errorf("the ledger has %.0f and %.0f, the provider %.0f and %.0f", with, without, p.billed.cost, p.direct.cost)
			}
			if saved := r.metric("toolsift_saved_cost_estimate_tokens"); math.Abs(saved-(without-with)) > 1 {
				t.Errorf("saved %.0f", saved)
			}
		})
	}
}

func TestShadowModeForetellsTheBill(t *testing.T) {
	t.Parallel()
	var foretold, billed float64
	for _, mode := range []string{config.Shadow, config.Enforce} {
		p := newBillingProvider(t, 1000, true)
		r := start(t, p, func(c *config.Config) { c.Mode = mode })
		for n := range 25 {
			p.ask(r, n)
			eventually(t, "the analysis", func() bool { return strings.Count(r.log.String(), `"msg":"request"`) == 2*(n+1) })
		}
		billed = p.billed.cost
		if mode == config.Shadow {
			foretold = r.metric(`toolsift_cost_tokens_total{toolsift="with"}`)
		}
	}
	if math.Abs(foretold/billed-1) > 0.25 {
		t.Errorf("shadow mode foretold %.0f, and enforcing cost %.0f", foretold, billed)
	}
}

func TestToolLimitIsLearntOrSet(t *testing.T) {
	t.Parallel()
	for _, configured := range []bool{false, true} {
		p := newBillingProvider(t, 0, true)
		p.maxTools = 128
		r := start(t, p, func(c *config.Config) {
			c.Routing.Pinned = []string{"*"}
			if configured {
				c.Models = []model.Rule{{Match: "*", MaxTools: &p.maxTools}}
			}
		})
		for n := range 3 {
			if first := gjson.Parse(p.ask(r, 29-n)).Array(); len(first) != 128 || first[0].Get("function.name").Str != "find_tools" {
				t.Errorf("sent %d tools, first %s", len(first), first[0].Get("function.name").Str)
			}
		}
		if refusals := r.metric(`toolsift_recoveries_total{kind="too_many_tools"}`); refusals != map[bool]float64{false: 1}[configured] {
			t.Errorf("configured %t: %v refusals", configured, refusals)
		}
		if got := r.post(rawPath, `{"model":"m","messages":[],"tools":`+p.catalog+`}`, "Authorization", "Bearer key", "X-Toolsift-Routing", "off"); got.status != 400 {
			t.Errorf("a request with routing off was cut: %+v", got)
		}
	}
}

func TestDescriptionLimitIsLearntOnce(t *testing.T) {
	t.Parallel()
	for _, limit := range []int{400, 100} {
		p := newBillingProvider(t, 0, false)
		p.maxDescription = limit
		r := start(t, p)
		for n := range 3 {
			if first := p.ask(r, n); !billingHas(first, "find_tools") {
				t.Errorf("conversation %d was not filtered", n)
			}
		}
		p.talk("key", "Be brief.").step(r, "Yes, that one.", "archive_glacier") // Only a search finds this.
		if refusals := r.metric(`toolsift_recoveries_total{kind="description_too_long"}`); refusals != 1 {
			t.Errorf("a limit of %d took %v refusals", limit, refusals)
		}
	}
}

func TestPlannerOffIsPlainTopK(t *testing.T) {
	t.Parallel()
	p := newBillingProvider(t, 0, true)
	r := start(t, p, func(c *config.Config) { c.Routing.Planner, c.Routing.TopK = false, 3 })
	for n := range 40 {
		if sent := gjson.Parse(p.ask(r, n)).Array(); len(sent) != 4 {
			t.Fatalf("conversation %d got %d tools", n, len(sent))
		}
	}
}

func TestReplicasAndRestartsGiveRightAnswers(t *testing.T) {
	t.Parallel()
	p := newBillingProvider(t, 1000, true)
	replicas := []*rig{start(t, p), start(t, p)}
	c := p.talk("key", "Be brief.")
	var used []string
	for i, noun := range billingNouns[:8] {
		if i == 5 {
			replicas[1] = start(t, p)
		}
		text := "Approve the " + noun + "."
		if i%3 == 2 {
			text = "Yes, do that one too." // only a search finds this
		}
		first := c.step(replicas[i%2], text, "approve_"+noun)
		if slices.ContainsFunc(used, func(name string) bool { return !billingHas(first, name) }) {
			t.Errorf("step %d lacks a tool that was called before", i)
		}
		used = append(used, "approve_"+noun)
	}
}
