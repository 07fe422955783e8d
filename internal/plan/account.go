package plan

import (
	"cmp"
	"fmt"
	"slices"

	"toolsift/internal/catalog"
	"toolsift/routing"
)

// Account can say why a plan has sent or held back each tool. Making one copies
// nothing, and it holds no text of the request, so it can be kept.
type Account struct {
	Reason  Reason
	Ranking routing.Ranking // It is zero if the tools were not ranked.
	Roster  *catalog.Roster
	// CannotAsk is set if the request had no way to ask its user for a confirmation.
	CannotAsk bool

	first toolSet
	// named, added and forced are parts of required.
	required, named, added []int
	forced                 bool
}

// Account accounts for the plan's first round.
func (p *Plan) Account() Account {
	s := p.step
	a := Account{Reason: p.Reason, Ranking: p.Ranking, Roster: s.Catalog.Roster(), first: p.first, required: s.required, added: s.added}
	for _, name := range s.Named {
		a.named = append(a.named, s.Catalog.Positions(name)...)
	}
	a.forced = s.MustCall && len(s.ranking.Picked) == 0 && slices.Equal(s.required, s.likeliest(forcedPicks))
	return a
}

// Bytes is about the memory that the account takes, without its Roster.
func (a Account) Bytes() int {
	return a.Ranking.Bytes() + 8*(len(a.first.words)+cap(a.required)+cap(a.named)+cap(a.added))
}

// Standing is how one tool has fared.
type Standing struct {
	// Candidate has no scores if the tool was not ranked, and Tool is -1 if it is not routed.
	routing.Candidate
	Name string
	Sent bool
	Why  string
}

// Standings accounts for the routed tools: the sent first, and each part by likelihood.
// scores, if it is not nil, has the scores of more tools than the ranking's candidates.
func (a Account) Standings(scores func(tool int) routing.Candidate) []Standing {
	if scores == nil {
		scores = a.Ranking.Candidate
	}
	var sent, held []Standing
	for tool, listed := range a.Roster.Routed {
		if s := (Standing{scores(tool), listed.Name, a.first.has(tool) && !a.hides(listed), a.Why(tool)}); s.Sent {
			sent = append(sent, s)
		} else {
			held = append(held, s)
		}
	}
	for _, list := range [][]Standing{sent, held} {
		slices.SortStableFunc(list, func(x, y Standing) int { return cmp.Compare(y.Likelihood, x.Likelihood) })
	}
	return append(sent, held...)
}

// Unrouted accounts for the tools on which the request has no bearing.
func (a Account) Unrouted() []Standing {
	var standings []Standing
	for _, listed := range a.Roster.Unrouted {
		why := cmp.Or(a.whyAlways(listed), "of a kind that is always sent")
		standings = append(standings, Standing{routing.Candidate{Tool: -1}, listed.Name, !a.hides(listed), why})
	}
	return standings
}

func (a Account) hides(listed catalog.Listed) bool {
	return listed.Forbidden || listed.Confirm && a.CannotAsk
}

// whyAlways returns the reason that holds for a tool whatever the conversation, or "".
func (a Account) whyAlways(listed catalog.Listed) string {
	switch {
	case listed.Forbidden:
		return "forbidden by policy"
	case a.hides(listed):
		return "needs a confirmation, which this request cannot ask for"
	case listed.Own != "":
		return "the application's own: " + listed.Own.Explanation()
	case listed.Pinned:
		return "pinned"
	}
	return ""
}

// Why says why one of the routed tools was sent or not.
func (a Account) Why(tool int) string {
	listed, sent := a.Roster.Routed[tool], a.first.has(tool)
	picked, why := a.Ranking.Why(tool, func(other int) string { return a.Roster.Routed[other].Name })
	required := slices.Contains(a.required, tool)
	switch {
	case a.hides(listed):
		return a.whyAlways(listed)
	case !sent && required:
		return "required, but it did not fit"
	case why != "" && picked == sent:
		return why
	case picked:
		return fmt.Sprintf("picked, but left out by the planner (%s)", a.Reason)
	case !sent:
		return fmt.Sprintf("left out by the planner (%s)", a.Reason)
	case listed.Pinned, listed.Own != "":
		return a.whyAlways(listed)
	case slices.Contains(a.named, tool):
		return "named by the request"
	case slices.Contains(a.added, tool):
		return "declared since the conversation opened"
	case required && a.forced:
		return "among the likeliest, for a request that demands a call"
	case required && why == "", !required && a.Reason == Kept && !a.first.whole():
		return "kept from the conversation's last request"
	case required:
		return "already called"
	case a.first.whole():
		return fmt.Sprintf("every tool is sent (%s)", a.Reason)
	}
	return fmt.Sprintf("added by the planner (%s), in case the conversation needs it", a.Reason)
}

// Round is the routed tools that one round has sent. It can be kept, as an Account can.
type Round struct{ tools toolSet }

// NextRound returns the tools of the next round.
func (p *Plan) NextRound() Round { return Round{p.tools} }

// Bytes is the most memory that the round takes.
func (r Round) Bytes() int { return 8 * len(r.tools.words) }

// Beyond names the tools that an earlier round has lacked. roster is that of the
// plan's Account, and may be nil if the rounds are zero.
func (r Round) Beyond(earlier Round, roster *catalog.Roster) (names []string) {
	// The sizes differ if the request was planned anew, with another catalog.
	if r.tools.exists() && earlier.tools.exists() && r.tools.of == earlier.tools.of && r.tools.of == len(roster.Routed) {
		for tool := range r.tools.without(earlier.tools).all() {
			names = append(names, roster.Routed[tool].Name)
		}
	}
	return names
}

// Meaning says in a sentence which tools a request with this reason has.
func (r Reason) Meaning() string {
	return map[Reason]string{
		Ranked:       "The tools were chosen for this request.",
		WorkingSet:   "The request has its application's usual tools, and those that it points to.",
		Kept:         "The conversation kept its tools, since a change would forfeit the provider's cache.",
		Grown:        "The conversation kept its tools, and got more.",
		NoMatch:      "No tool matched, so the request got what routing.on_no_match says.",
		LateTools:    "The conversation has the tools that it opened with, and those that were added inside it.",
		Cheaper:      "Every tool was sent, because that costs less.",
		CutToFit:     "Every tool was to be sent, and they did not fit.",
		Small:        "Every tool was sent, because there are no more than routing.small_catalog.",
		Control:      "Every tool was sent, because the conversation is in the control group.",
		Signed:       "Every tool was sent, because the model binds its reasoning to the list.",
		Refused:      "Every tool was sent, because the upstream refused a filtered request.",
		RoutingOff:   "Every tool was sent, because the request turned routing off or allows no hidden round.",
		Unseen:       "Every tool was sent, because the request continues a stored reply that toolsift does not know.",
		ClientSearch: "Every tool was sent, because the client loads tools itself.",
		NameTaken:    "Every tool was sent, because the conversation declares a tool with the search tool's name.",
		RoutingFault: "Every tool was sent, because routing failed.",
	}[r]
}
