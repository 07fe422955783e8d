package plan

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"toolsift/internal/plan/ledger"
	"toolsift/rewrite"
	"toolsift/routing"
)

// step is one request of a conversation, in terms of its catalog. With the
// application's record, it is all that a choice depends on.
type step struct {
	Request
	now   time.Time
	lists toolLists
	// workingBytes bounds the size of a working set.
	workingBytes int

	// application is the id of the catalog that the conversation opened with.
	application uint64
	// prompt is the hash of the system prompt. Its sketch is needed only if that hash is new.
	prompt uint64
	sketch func() sketch
	// sent is what the previous step sent, and setByStrategy is what each
	// strategy would have sent. A conversation that opens has neither.
	sent          toolSet
	setByStrategy [strategies]toolSet

	// added holds the tools that the client has declared since the conversation opened.
	added []int
	// required holds the tools that are sent whatever the ranking, the most binding first.
	required []int
	ranking  routing.Ranking
	ranked   bool
}

func newStep(r Request, options Options, now time.Time) *step {
	system, salt := r.Session.Outline.System, r.Session.Salt()
	s := &step{
		Request:      r,
		now:          now,
		lists:        toolLists{catalog: r.Catalog, budget: newBudget(r, options)},
		workingBytes: routing.BytesPerToken * options.TokenBudget,
		application:  r.Catalog.ID,
		prompt:       xxh3.HashStringSeed(system, salt),
		sketch:       sync.OnceValue(func() sketch { return newSketch(system, salt) }),
	}
	if !r.Session.Continues {
		return s
	}
	previous := r.Session.Previous.Tools
	s.application = previous.Application
	s.sent = s.lists.loaded(previous.Sent)
	for i := range min(len(previous.SetByStrategy), len(s.setByStrategy)) {
		s.setByStrategy[i] = s.lists.loaded(previous.SetByStrategy[i])
	}
	return s
}

// rank finds the tools that the step must have and those that it may need.
func (s *step) rank(ctx context.Context, rank rankFunc) {
	history := s.Session.History
	conversation := s.Catalog.Conversation(history.Messages)
	s.required = s.Catalog.Required(s.Named, conversation)
	s.require(s.added)
	if history.Partial {
		s.require(s.Catalog.WithKeys(s.Session.Previous.Tools.Called))
	}
	if history.Partial && !slices.ContainsFunc(history.Messages, func(m rewrite.Message) bool { return m.Role == rewrite.User }) {
		// Only the upstream still holds the user's message, and the previous step chose its tools for it.
		s.require(s.sent.list())
		s.ranking.Evidence = routing.Unreadable
		return
	}

	s.ranking = rank(s.Catalog.Ranker, ctx, conversation)
	if history.Partial && s.ranking.Evidence == routing.NoMatch {
		s.ranking.Evidence = routing.Unreadable // The part that is lost may well have matched.
	}
	if s.MustCall && len(s.required)+len(s.ranking.Picked) == 0 {
		s.required = s.likeliest(forcedPicks)
	}
}

// require appends the tools that are not required yet. It may overwrite its argument.
func (s *step) require(tools []int) {
	if len(tools) == 0 {
		return
	}
	have := s.lists.none().with(s.required)
	s.required = append(s.required, slices.DeleteFunc(tools, have.has)...)
}

// picked returns the required tools and the ranker's picks.
func (s *step) picked() toolSet { return s.lists.none().with(s.required, s.ranking.Picked) }

func (s *step) confident() []int { return s.ranking.Picked[:s.ranking.Confident] }

// likeliest returns the best n tools, or the catalog's first if the ranker has no opinion.
func (s *step) likeliest(n int) []int {
	var tools []int
	for _, candidate := range s.ranking.Candidates[:min(n, len(s.ranking.Candidates))] {
		tools = append(tools, candidate.Tool)
	}
	if len(tools) == 0 {
		for tool := range min(n, len(s.Catalog.Tools)) {
			tools = append(tools, tool)
		}
	}
	return tools
}

func (s *step) likelihood(tool int) float64 {
	for _, candidate := range s.ranking.Candidates {
		if candidate.Tool == tool {
			return float64(candidate.Likelihood)
		}
	}
	return unlikely
}

// relevance returns, by key, how much the step points at each tool.
func (s *step) relevance() map[uint64]float64 {
	relevance := map[uint64]float64{}
	for _, tool := range s.ranking.Picked {
		relevance[s.Catalog.Key(tool)] = s.likelihood(tool)
	}
	for _, tool := range s.required {
		relevance[s.Catalog.Key(tool)] = 1
	}
	return relevance
}

// missRisk sums the likelihood of the picks that a set lacks.
func (s *step) missRisk(tools toolSet) float64 {
	risk := 0.0
	for _, tool := range s.ranking.Picked {
		if !tools.has(tool) {
			risk += s.likelihood(tool)
		}
	}
	return risk
}

// sharesCatalog reports whether the step has the application's own tool list.
// If not, it has no prefix in common with other conversations.
func (s *step) sharesCatalog() bool { return s.application == s.Catalog.ID }

// forLedger describes the step to the ledger. knownPrompt says that another
// conversation has had the same system prompt.
func (s *step) forLedger(knownPrompt bool) ledger.Step {
	outline, previous := s.Session.Outline, s.Session.Previous
	described := ledger.Step{
		Now:          s.now,
		Spec:         s.Spec,
		HistoryBytes: outline.Bytes,
		TextOnly:     !outline.Opaque && !s.Session.History.Partial,
		Opening:      outline.Opening,
		Breakpoints:  s.Breakpoints,
	}
	if knownPrompt {
		described.SystemBytes = len(outline.System)
	}
	if s.Session.Continues && previous.Tools.Catalog == s.Catalog.ID {
		described.Previous = ledger.PreviousStep{At: previous.At, Prefix: previous.Tools.Prefix, HistoryBytes: previous.HistoryBytes}
	}
	return described
}
