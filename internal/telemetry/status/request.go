package status

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"toolsift/internal/guard"
	"toolsift/internal/plan"
	"toolsift/internal/telemetry"
	"toolsift/internal/telemetry/recent"
)

// runnersUp is how many of the tools that were held back are shown unfolded, beside those that the model wanted.
const runnersUp = 15

// requestPage is a recent request, laid out for request.html.
type requestPage struct {
	*recent.Request
	Figures []figure
	Notices []string
	Steps   []step
	// Offered has the tools of the first round. Held and Folded have the others.
	Offered, Held, Folded []standingRow
}

// step is one request to the upstream.
type step struct {
	Title, Detail string
	// Added names the tools that the step before it lacked, and MoreAdded counts further ones.
	Added     []string
	MoreAdded int
	Verdicts  []verdict
}

// verdict is what the guard found of one call.
type verdict struct {
	Tool    string // It is empty for a name that the model made up, which is its own text.
	Verdict string
	Tone    string
	Missed  bool
	Faults  []guard.Fault
}

type standingRow struct {
	plan.Standing
	// Note says what became of the tool after the first round.
	Note string
}

// serveRequest explains the request of an id.
func (b *Board) serveRequest(w http.ResponseWriter, id string) {
	requests := b.recent.All()
	if i := slices.IndexFunc(requests, func(r *recent.Request) bool { return strings.EqualFold(r.ID, strings.TrimSpace(id)) }); i >= 0 {
		render(w, http.StatusOK, "request.html", newRequestPage(requests[i]))
		return
	}
	render(w, http.StatusNotFound, "gone", len(requests))
}

func newRequestPage(r *recent.Request) requestPage {
	p := requestPage{Request: r, Figures: requestFigures(r), Notices: requestNotices(r), Steps: newSteps(r)}
	if r.Account.Roster == nil {
		return p
	}
	notes := toolNotes(r)
	var wanted, forbidden []standingRow
	for _, s := range slices.Concat(r.Account.Standings(nil), r.Account.Unrouted()) {
		if slices.Contains(r.LeftOut, s.Name) {
			s.Sent, s.Why = false, "the upstream refuses it in every form"
		}
		switch row := (standingRow{s, notes[s.Name]}); {
		case s.Sent:
			p.Offered = append(p.Offered, row)
		case row.Note != "":
			wanted = append(wanted, row)
		case s.Tool < 0 && len(forbidden) < runnersUp:
			forbidden = append(forbidden, row)
		case len(p.Held) < runnersUp && s.Likelihood > 0:
			p.Held = append(p.Held, row)
		default:
			p.Folded = append(p.Folded, row)
		}
	}
	p.Held = slices.Concat(wanted, p.Held, forbidden)
	return p
}

// toolNotes says, by name, which tools the model has wanted and the upstream has refused.
func toolNotes(r *recent.Request) map[string]string {
	notes := map[string]string{}
	for note, names := range map[string][]string{"sent in a looser form": r.Adapted, "left out": r.LeftOut} {
		for _, name := range names {
			notes[name] = note
		}
	}
	for _, name := range r.Lacked {
		notes[name] = "the model said that it lacked this"
	}
	for _, call := range r.Calls {
		notes[cmp.Or(call.Tool, call.ForbiddenTool)] = "called"
	}
	return notes
}

func requestFigures(r *recent.Request) []figure {
	outcome := figure{Label: "Outcome", Value: words(string(r.Outcome)), Detail: fmt.Sprintf("status %d, after %s", r.Status, took(r.Duration))}
	if r.Code != "" {
		outcome.Tone, outcome.Detail = "loss", outcome.Detail+": "+visible(r.Code)
	}
	if r.Reason == "" {
		return []figure{outcome}
	}
	sent := figure{Label: "Tools sent", Value: whole(r.Sent) + " of " + whole(r.Received), Detail: "in the first round"}
	if r.Shadow {
		sent.Label = "Would send"
	}
	figures := []figure{outcome, sent, {Label: "Reason", Value: string(r.Reason), Detail: r.Reason.Meaning()}}
	if ranking := r.Account.Ranking; ranking.Candidates != nil {
		figures = append(figures, figure{Label: "Evidence", Value: words(ranking.Evidence.String()), Detail: "how well the conversation shows which tools it needs"})
	}
	return figures
}

func requestNotices(r *recent.Request) (notices []string) {
	add := func(holds bool, notice string) {
		if holds {
			notices = append(notices, notice)
		}
	}
	add(r.Shadow, "This request came in shadow mode. This is what enforcing would have done with it.")
	add(r.NotAnalyzed != "", "Shadow mode relayed this request, and could not analyze it: "+words(string(r.NotAnalyzed))+".")
	add(r.Outcome == telemetry.Refused, "toolsift refused this request before the upstream saw it. Its line in the log has the whole error.")
	add(r.Outcome == telemetry.Relayed && r.NotAnalyzed == "", "This request was passed on, with no tools to choose from and no calls to guard.")
	add(r.Outcome == telemetry.Withheld, "A call needed the user’s confirmation, so the client got a question in its place.")
	add(r.Degraded != "", "Keywords alone ranked the tools, because "+telemetry.Because(r.Degraded))
	add(r.ReasoningLost != "", "The model lacked some of its earlier reasoning: "+words(string(r.ReasoningLost))+".")
	add(len(r.Recoveries) > 0, "The upstream’s errors led to another try: "+words(strings.Join(r.Recoveries, ", "))+".")
	add(r.Reason != "" && r.Account.Roster == nil, "This request has too many tools for their reasons to be kept. toolsift explain shows them.")
	add(r.MoreCalls > 0, "The model made "+counted(r.MoreCalls, "more call")+" than are listed.")
	return notices
}

var stepTitles = map[telemetry.Purpose]string{
	telemetry.FirstRound:  "First round",
	telemetry.SearchRound: "Hidden round, after the model looked for a tool",
	telemetry.RepairRound: "Hidden round, to repair the last reply",
	telemetry.Retry:       "Another try, after the upstream’s error",
}

func newSteps(r *recent.Request) []step {
	steps := make([]step, len(r.Attempts))
	for i, a := range r.Attempts {
		result := fmt.Sprintf("%s input tokens, %s of them cached, and %s of output", whole(a.Usage.Input), whole(a.Usage.CacheRead), whole(a.Usage.Output))
		if a.Error != "" {
			result = "failed: " + visible(a.Error)
		} else if a.Usage.Input == 0 {
			result = "no usage reported"
		}
		steps[i] = step{Title: stepTitles[a.Purpose], Detail: counted(a.Tools, "tool") + " · " + took(a.End.Sub(a.Start)) + " · " + result}
		if i > 0 {
			added := a.Round.Beyond(r.Attempts[i-1].Round, r.Account.Roster)
			steps[i].Added, steps[i].MoreAdded = added[:min(len(added), runnersUp)], max(len(added)-runnersUp, 0)
		}
	}
	for _, call := range r.Calls {
		if call.Attempt < len(steps) {
			steps[call.Attempt].Verdicts = append(steps[call.Attempt].Verdicts, newVerdict(call))
		}
	}
	return steps
}

func newVerdict(call telemetry.Call) verdict {
	v := verdict{Tool: call.Tool, Verdict: "valid", Tone: "gain", Missed: call.Missed}
	switch {
	case call.Forbidden:
		v.Tool, v.Verdict, v.Tone = call.ForbiddenTool, "refused by policy", "loss"
	case len(call.Faults) > 0:
		v.Verdict, v.Tone, v.Faults = "invalid", "loss", call.Faults
	case call.Unchecked:
		v.Verdict, v.Tone = "not checked, for lack of a usable schema", "quiet"
	case len(call.Mends) > 0:
		mends := make([]string, len(call.Mends))
		for i, mend := range call.Mends {
			mends[i] = words(string(mend))
		}
		v.Verdict = "mended: " + strings.Join(mends, ", ")
	}
	return v
}

// words spells a label, such as upstream_failed, for people.
func words(label string) string { return strings.ReplaceAll(label, "_", " ") }

func took(d time.Duration) string {
	if d < time.Second {
		return d.Round(100 * time.Microsecond).String()
	}
	return d.Round(10 * time.Millisecond).String()
}
