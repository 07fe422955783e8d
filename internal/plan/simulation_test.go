package plan

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zeebo/xxh3"

	"toolsift/internal/catalog"
	"toolsift/internal/model"
	"toolsift/internal/session"
	"toolsift/internal/skills"
	"toolsift/internal/state"
	"toolsift/rewrite"
	"toolsift/routing"
)

// provider bills a token for four bytes, and caches prefixes as providers
// describe it: 0.1 for a read of 1,024 tokens or more, and 1.25 for the rest.
type provider struct {
	cache string // a value of model.Rule.Cache
	ttl   time.Duration
	// silent is set if usage has no cache figures. Writes then cost nothing extra.
	silent bool

	used map[uint64]time.Time
	cost float64
}

// block is a tool list or a message.
type block struct {
	id    uint64
	bytes int
}

func (p *provider) charge(conversation int, blocks []block) rewrite.Usage {
	var prefix uint64
	if p.cache == model.ConversationCache {
		prefix = uint64(conversation)
	}
	if p.used == nil {
		p.used = map[uint64]time.Time{}
	}
	tokens, cached := 0, 0
	for _, b := range blocks {
		prefix = prefix*1099511628211 + b.id
		tokens += b.bytes / 4
		if p.cache != model.NoCache && tokens >= 1024 && time.Since(p.used[prefix]) < p.ttl {
			cached = tokens
		}
		p.used[prefix] = time.Now()
	}
	if p.cache == model.NoCache || p.silent {
		p.cost += 0.1*float64(cached) + float64(tokens-cached)
		return rewrite.Usage{Input: tokens}
	}
	p.cost += 0.1*float64(cached) + 1.25*float64(tokens-cached)
	return rewrite.Usage{Input: tokens, CacheRead: cached, CacheWrite: tokens - cached, ReportsCache: true}
}

// simulation plays conversations through a planner, in the time of a synctest
// bubble. Its ranker is scripted. Its model searches for a tool that it lacks, and finds it.
type simulation struct {
	t        *testing.T
	spec     model.Spec
	catalog  *catalog.Catalog
	planner  *Planner
	sessions *session.Store
	// ranking is what the scripted ranker says of the next request.
	ranking routing.Ranking
	// late is set if the model takes tools inside a conversation.
	late bool
	// beforeRequest, if set, is called before each request is planned.
	beforeRequest func()

	// billed gets the planned requests, and direct the client's own.
	billed, direct provider
	conversations  int
	needed, missed int
	// with and without sum the ledger's costs.
	with, without float64
}

func newSimulation(t *testing.T, toolCount, toolBytes int, p provider) *simulation {
	s := &simulation{t: t, spec: model.Lookup("m", nil), billed: p, direct: p}
	if p.silent {
		s.spec.Cache = p.cache
	}
	tools := make([]string, toolCount)
	for i := range tools {
		tools[i] = fmt.Sprintf(`{"name":"tool_%03d","description":"%s"}`, i, strings.Repeat(".", toolBytes-36))
	}
	toolset, err := rewrite.ReadTools("[" + strings.Join(tools, ",") + "]")
	if err != nil {
		t.Fatal(err)
	}
	logger := slog.New(slog.DiscardHandler)
	registry, err := skills.Open("", nil, logger)
	if err != nil {
		t.Fatal(err)
	}
	options := catalog.Options{SmallCatalog: 12, Searchable: true, IndexTokens: 4000, CacheBytes: 64 << 20}
	catalogs := catalog.NewStore(options, registry, routing.NewRouter(routing.Options{TokenBudget: 6000, CacheBytes: 1 << 20, Logger: logger}))
	t.Cleanup(catalogs.Close)
	s.catalog = catalogs.Of(toolset, nil)
	s.start(state.Memory())
	return s
}

// start replaces the planner with one that knows only what store holds.
func (s *simulation) start(store *state.Store) {
	s.planner, s.sessions = New(Options{Enabled: true, TokenBudget: 6000}, store), session.NewStore(store)
	s.planner.rank = func(*routing.Catalog, context.Context, []routing.Message) routing.Ranking { return s.ranking }
}

func (s *simulation) bill() float64 { return s.billed.cost / s.direct.cost }

func (s *simulation) recall() float64 { return 1 - float64(s.missed)/float64(s.needed) }

// estimate returns the ledger's figure for the direct bill, as a share of the true one.
func (s *simulation) estimate() float64 { return s.without / s.direct.cost }

func (s *simulation) resetFigures() {
	s.billed.cost, s.direct.cost, s.with, s.without, s.needed, s.missed = 0, 0, 0, 0, 0, 0
}

// talk is one conversation of a simulation.
type talk struct {
	sim      *simulation
	number   int
	messages []rewrite.Message
	// blocks has one for each message, and steps one for each reply so far.
	blocks []block
	steps  []rewrite.Step
}

func (s *simulation) open(system string) *talk {
	s.conversations++
	c := &talk{sim: s, number: s.conversations}
	c.add(rewrite.Message{Role: rewrite.System, Text: system})
	return c
}

func (c *talk) add(m rewrite.Message) {
	text := m.Text
	if len(m.Calls) > 0 {
		text = m.Calls[0].ID + m.Calls[0].Name
	}
	c.messages = append(c.messages, m)
	c.blocks = append(c.blocks, block{xxh3.HashString(text), 32 + len(text)})
}

// say adds a user message, of which the ranker says ranking.
func (c *talk) say(ranking routing.Ranking) {
	c.add(rewrite.Message{Role: rewrite.User, Text: fmt.Sprintf("Message %d of conversation %d.", len(c.messages), c.number)})
	c.sim.ranking = ranking
}

// turn plays a user message, a call of the tool need, its result, and the model's answer.
func (c *talk) turn(ranking routing.Ranking, need, resultBytes int) {
	c.say(ranking)
	c.call(c.plan(), need)
	c.add(rewrite.Message{Role: rewrite.Result, Text: strings.Repeat("x", resultBytes)})
	c.reply(c.plan(), rewrite.Message{Role: rewrite.Assistant, Text: "Done."})
}

func (c *talk) plan() *Plan {
	s := c.sim
	if s.beforeRequest != nil {
		s.beforeRequest()
	}
	wire := &rewrite.Request{Model: "m", Messages: c.messages, Steps: append(slices.Clip(c.steps), c.nextStep(""))}
	request := Request{
		Session: s.sessions.Open(session.Scope{Caller: "caller"}, wire),
		Model:   "m", Spec: s.spec, Catalog: s.catalog,
	}
	if s.late {
		request.Journal, request.OpensLate = request.Session.OpenJournal(s.catalog.ID, false), true
	}
	return s.planner.Plan(s.t.Context(), request)
}

func (c *talk) nextStep(mark string) rewrite.Step {
	return rewrite.Step{Messages: len(c.messages), Mark: mark, TakesTools: true}
}

// withList returns the conversation's prompt with all its tools in the tool list.
func (c *talk) withList(lists *toolLists, tools toolSet) []block {
	return append([]block{{xxh3.HashString(fmt.Sprint(tools.words)), lists.bytes(tools)}}, c.blocks...)
}

// prompt returns what the upstream gets in the next round of a plan.
func (c *talk) prompt(p *Plan) []block {
	lists, layout := &p.step.lists, p.Layout()
	if layout == nil {
		return c.withList(lists, p.tools)
	}
	insertion := func(tools []int) []block {
		if len(tools) == 0 {
			return nil
		}
		return []block{{xxh3.HashString(fmt.Sprint(tools)), lists.definitionBytes(lists.none().with(tools))}}
	}
	blocks := c.withList(lists, layout.opening)
	for i, step := range slices.Backward(append(slices.Clip(c.steps), c.nextStep(""))) {
		blocks = slices.Insert(blocks, 1+step.Messages, insertion(layout.insertions[i])...)
	}
	return append(blocks, insertion(layout.afterHidden[0])...)
}

func (c *talk) call(p *Plan, tool int) {
	call := rewrite.Call{ID: fmt.Sprintf("%d.%d", c.number, len(c.messages)), Name: c.sim.catalog.Name(tool), Arguments: "{}"}
	c.reply(p, rewrite.Message{Role: rewrite.Assistant, Calls: []rewrite.Call{call}})
}

// reply plays the rounds that it takes for the model to give a reply.
func (c *talk) reply(p *Plan, reply rewrite.Message) {
	s := c.sim
	lists := &p.step.lists
	s.direct.charge(c.number, c.withList(lists, lists.all()))
	p.Answered(s.billed.charge(c.number, c.prompt(p)))

	var called []int
	for _, call := range reply.Calls {
		called = append(called, s.catalog.Positions(call.Name)...)
	}
	for _, tool := range called {
		s.needed++
		if !p.InNextRound(tool) {
			s.missed++
		}
	}
	if p.Add(called) {
		p.Answered(s.billed.charge(c.number, c.prompt(p)))
	}
	bill, _ := p.Finish(called)
	s.with += bill.With.Cost
	s.without += bill.Without.Cost
	p.step.Session.Save(session.Reply{Message: reply})
	mark := fmt.Sprint(c.number, ".", len(c.steps))
	p.SaveJournal(Reply{Mark: mark, Called: called})
	c.steps = append(c.steps, c.nextStep(mark))
	c.add(reply)
}
