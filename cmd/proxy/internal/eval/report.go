package eval

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/catalog"
	"toolsift/internal/telemetry"
	"toolsift/routing"
)

// Report is the outcome of a run. Its JSON form is what --json prints.
type Report struct {
	Version      int  `json:"version"`
	CatalogTools int  `json:"catalog_tools"`
	Embeddings   bool `json:"embeddings"` // It is set if embeddings scored any request.
	Result
	// Learning is how the cases fare if each, in order, is learnt from after it was ranked.
	Learning   *Result        `json:"learning,omitempty"`
	Baselines  []Result       `json:"baselines"`
	Evidence   map[string]int `json:"evidence"` // It counts the requests of each degree.
	NoTool     NoTool         `json:"no_tool"`
	LostBy     map[string]int `json:"lost_by"`
	Misses     []Miss         `json:"misses"`
	Thresholds []Threshold    `json:"thresholds"`
	// Tests counts the cases that assert something, and Failures are the assertions that do not hold.
	Tests    int       `json:"tests"`
	Failures []Failure `json:"failures"`
	// Degraded says why the embedding model, which is configured, had no part in some request.
	Degraded routing.Degradation `json:"degraded,omitempty"`
	// State says what a state store knew of the cases, if one was used.
	State *explain.Knowledge `json:"state,omitempty"`

	scored, scoredNeeds int // These count the requests that embeddings scored, and the tools that those need.
}

// Result is how one strategy fared.
type Result struct {
	Strategy string  `json:"strategy"`
	Requests int     `json:"requests"`
	Needed   int     `json:"needed"`
	Found    int     `json:"found"`
	Recall   float64 `json:"recall"` // This is Found over Needed.
	Tools    float64 `json:"tools"`  // This many tools were sent with a request, on average.
	Bytes    float64 `json:"bytes"`  // This is the size of those tools.
	Sent     float64 `json:"sent"`   // This is Bytes over the size of the whole catalog.
}

// NoTool counts the cases that need no tool.
type NoTool struct {
	Cases   int `json:"cases"`
	NoMatch int `json:"no_match"` // The ranker saw that this many match nothing.
}

// Miss is a needed tool that was not sent. A rank of 0 is below a layer's candidates.
type Miss struct {
	Case          string `json:"case"`
	Tool          string `json:"tool"`
	LostBy        string `json:"lost_by"`
	Reason        string `json:"reason"`
	KeywordRank   int    `json:"keyword_rank"`
	EmbeddingRank int    `json:"embedding_rank"`
}

// Threshold is what a cut at one cosine similarity would let through.
type Threshold struct {
	Cosine float32 `json:"cosine"`
	Needed float64 `json:"needed"` // This share of the needed tools passes.
	Others float64 `json:"others"` // This many other tools pass, on average for a request.
}

func newReport(tools int) *Report {
	r := &Report{
		Version: 1, CatalogTools: tools, Result: Result{Strategy: "as configured"},
		Baselines: []Result{}, Evidence: map[string]int{}, LostBy: map[string]int{}, Misses: []Miss{}, Failures: []Failure{},
	}
	for percent := 15; percent <= 75; percent += 5 {
		r.Thresholds = append(r.Thresholds, Threshold{Cosine: float32(percent) / 100})
	}
	return r
}

// Require returns an error unless every assertion holds and the cases show a
// recall of at least minimum, both by the ranker that is configured.
func (r *Report) Require(minimum float64) error {
	if r.Degraded != routing.NotDegraded && (minimum > 0 || r.Tests > 0) {
		return fmt.Errorf("the configured ranker was not tested: keywords alone ranked some cases, because %s "+
			"To test keywords alone, set embeddings.enabled to false", telemetry.Because(r.Degraded))
	}
	if len(r.Failures) > 0 {
		return fmt.Errorf("%s failed", english.Plural(len(r.Failures), "assertion", ""))
	}
	if r.Needed == 0 && minimum > 0 {
		return errors.New("no case needs a tool, so there is no recall to check")
	}
	if r.Recall < minimum {
		return fmt.Errorf("recall is %.4f (%d of %d), below the required %v", r.Recall, r.Found, r.Needed, minimum)
	}
	return nil
}

func (r *Result) addChoice(s step, choice explain.Choice) {
	r.add(s, choice.InNextRound, choice.Tools, choice.Bytes)
}

// add keeps sums, which finish turns into means.
func (r *Result) add(s step, sent func(int) bool, tools, bytes int) {
	r.Requests++
	r.Tools += float64(tools)
	r.Bytes += float64(bytes)
	r.Sent += ratio(float64(bytes), s.catalog.Bytes+s.catalog.FixedBytes)
	for _, tool := range s.needs {
		r.Needed++
		if isSent(tool, sent) {
			r.Found++
		}
	}
}

func (r *Result) finish() {
	r.Recall = ratio(float64(r.Found), r.Needed)
	r.Tools, r.Bytes, r.Sent = ratio(r.Tools, r.Requests), ratio(r.Bytes, r.Requests), ratio(r.Sent, r.Requests)
}

// add notes what the configured strategy made of a step.
func (r *Report) add(s step, choice explain.Choice) {
	r.addChoice(s, choice)
	c, e := s.catalog, choice.Explanation
	if e == nil {
		return
	}
	r.noteDegraded(e)
	r.Evidence[e.Evidence.String()]++
	if s.noTool {
		r.NoTool.Cases++
		if e.Evidence == routing.NoMatch {
			r.NoTool.NoMatch++
		}
	}
	scores := allScores(c, choice)
	embedded := slices.ContainsFunc(scores, func(s routing.Candidate) bool { return s.Embedding.Value != 0 })
	if embedded {
		r.addCosines(s, scores)
	}
	for _, tool := range s.needs {
		if tool.Position >= 0 && !choice.InNextRound(tool.Position) {
			v := e.Verdict(tool.Position)
			layer := string(explain.Loss{
				KeywordRank: v.Keyword.Rank, EmbeddingRank: v.Embedding.Rank, Picked: v.Picked,
				Picks: len(e.Picked), Embedded: embedded, Unmatched: e.Evidence == routing.NoMatch,
			}.Layer())
			r.LostBy[layer]++
			r.Misses = append(r.Misses, Miss{s.id, c.Name(tool.Position), layer, choice.Why(tool.Position), v.Keyword.Rank, v.Embedding.Rank})
		}
	}
}

// noteDegraded leaves out text that the ranker cannot read, since a proxy with these settings could not either.
func (r *Report) noteDegraded(e *routing.Explanation) {
	if e.Degraded != routing.NotDegraded && e.Degraded != routing.UnreadableText {
		r.Degraded = e.Degraded
	}
}

func (r *Report) addCosines(s step, scores []routing.Candidate) {
	r.Embeddings = true
	r.scored++
	for _, score := range scores {
		needed := slices.ContainsFunc(s.needs, func(t catalog.Tool) bool { return t.Position == score.Tool })
		if needed {
			r.scoredNeeds++
		}
		for i := 0; i < len(r.Thresholds) && score.Embedding.Value >= r.Thresholds[i].Cosine; i++ {
			if needed {
				r.Thresholds[i].Needed++
			} else {
				r.Thresholds[i].Others++
			}
		}
	}
}

func (r *Report) finish() {
	r.Result.finish()
	for i := range r.Baselines {
		r.Baselines[i].finish()
	}
	if !r.Embeddings {
		r.Thresholds = r.Thresholds[:0]
	}
	for i, t := range r.Thresholds {
		r.Thresholds[i] = Threshold{t.Cosine, ratio(t.Needed, r.scoredNeeds), ratio(t.Others, r.scored)}
	}
}

func ratio(part float64, whole int) float64 { return part / float64(max(whole, 1)) }
