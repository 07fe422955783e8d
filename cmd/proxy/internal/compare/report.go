package compare

import (
	"toolsift/cmd/proxy/internal/llm"
	"toolsift/internal/telemetry/interval"
	"toolsift/rewrite"
)

// Report is the result of a comparison. Every difference is toolsift's figure less the direct one.
type Report struct {
	Version  int    `json:"version"`
	Model    string `json:"model"`
	Protocol string `json:"protocol"`
	Tools    int    `json:"tools"`

	// RightTool and Errors are shares of the cases, and ValidCalls of the calls.
	RightTool  Shares `json:"right_tool"`
	ValidCalls Shares `json:"valid_calls"`
	Errors     Shares `json:"errors"`

	// Each of these is nil unless both sides have the figure for two cases or more.
	InputTokens    *Means `json:"input_tokens"`
	UncachedTokens *Means `json:"uncached_input_tokens"`
	OutputTokens   *Means `json:"output_tokens"`
	Seconds        *Means `json:"seconds"`

	Filtered          interval.Share `json:"filtered"`
	Missed            interval.Share `json:"missed"`
	SearchedAfterMiss interval.Share `json:"searched_after_miss"`
	Repaired          interval.Share `json:"repaired"`

	Cases []Pair `json:"cases"`
}

// Shares are a share on each side. Difference is nil if they count different things.
type Shares struct {
	Direct     interval.Share     `json:"direct"`
	Proxied    interval.Share     `json:"toolsift"`
	Difference *interval.Estimate `json:"difference,omitempty"`
}

// Means are a mean on each side, over the same cases.
type Means struct {
	Cases      int               `json:"cases"`
	Direct     interval.Estimate `json:"direct"`
	Proxied    interval.Estimate `json:"toolsift"`
	Difference interval.Estimate `json:"difference"`
}

// Pair is one case, with its reply on each side.
type Pair struct {
	ID      string   `json:"id"`
	Expect  []string `json:"expect"`
	Direct  Reply    `json:"direct"`
	Proxied Reply    `json:"toolsift"`
	Hidden
}

func (p Pair) answered() bool { return p.Direct.Error == "" || p.Proxied.Error == "" }

// Reply is what a client got for a case. Its tokens are those of all rounds.
type Reply struct {
	// Right is set if the first call is of an expected tool, or if none is expected and none came.
	Right        bool    `json:"right"`
	Calls        []Call  `json:"calls"`
	Error        string  `json:"error,omitempty"`
	InputTokens  int     `json:"input_tokens"`
	CachedTokens int     `json:"cached_tokens"`
	OutputTokens int     `json:"output_tokens"`
	Seconds      float64 `json:"seconds"`
}

func (r *Reply) setUsage(usage rewrite.Usage) {
	r.InputTokens, r.CachedTokens, r.OutputTokens = usage.Input, usage.CacheRead, usage.Output
}

// Call is a call that reached the client.
type Call struct {
	Name  string `json:"name"`
	Valid bool   `json:"valid"`
}

// Hidden is what toolsift did for a case, unseen by the client.
type Hidden struct {
	Filtered bool `json:"filtered"`
	// Missed is set if the first round had none of the expected tools.
	Missed   bool `json:"missed"`
	Searches int  `json:"searches"`
	Repairs  int  `json:"repairs"`
}

func newReport(target llm.Target, tools int, pairs []Pair) *Report {
	r := &Report{Version: 1, Model: target.Model, Protocol: target.Protocol, Tools: tools, Cases: pairs}
	r.RightTool = pairedShares(pairs, func(reply Reply) bool { return reply.Right })
	r.Errors = pairedShares(pairs, func(reply Reply) bool { return reply.Error != "" })

	billed := func(reply Reply) bool { return reply.InputTokens > 0 }
	r.InputTokens = pairedMeans(pairs, billed, func(reply Reply) float64 { return float64(reply.InputTokens) })
	r.UncachedTokens = pairedMeans(pairs, billed, func(reply Reply) float64 { return float64(reply.InputTokens - reply.CachedTokens) })
	r.OutputTokens = pairedMeans(pairs, billed, func(reply Reply) float64 { return float64(reply.OutputTokens) })
	answered := func(reply Reply) bool { return reply.Error == "" }
	r.Seconds = pairedMeans(pairs, answered, func(reply Reply) float64 { return reply.Seconds })

	for _, pair := range pairs {
		for _, call := range pair.Direct.Calls {
			r.ValidCalls.Direct.Add(call.Valid)
		}
		for _, call := range pair.Proxied.Calls {
			r.ValidCalls.Proxied.Add(call.Valid)
		}
		r.Filtered.Add(pair.Filtered)
		r.Repaired.Add(pair.Repairs > 0)
		if len(pair.Expect) > 0 {
			r.Missed.Add(pair.Missed)
		}
		if pair.Missed {
			r.SearchedAfterMiss.Add(pair.Searches > 0)
		}
	}
	return r
}

func pairedShares(pairs []Pair, holds func(Reply) bool) Shares {
	var shares Shares
	var gained, lost int
	for _, pair := range pairs {
		direct, proxied := holds(pair.Direct), holds(pair.Proxied)
		shares.Direct.Add(direct)
		shares.Proxied.Add(proxied)
		if proxied && !direct {
			gained++
		} else if direct && !proxied {
			lost++
		}
	}
	shares.Difference = new(interval.PairedDifference(gained, lost, len(pairs)))
	return shares
}

// pairedMeans averages a figure over the cases in which both replies have it.
func pairedMeans(pairs []Pair, has func(Reply) bool, figure func(Reply) float64) *Means {
	var direct, proxied, differences []float64
	for _, pair := range pairs {
		if has(pair.Direct) && has(pair.Proxied) {
			direct = append(direct, figure(pair.Direct))
			proxied = append(proxied, figure(pair.Proxied))
			differences = append(differences, figure(pair.Proxied)-figure(pair.Direct))
		}
	}
	if len(direct) < 2 {
		return nil
	}
	means := &Means{Cases: len(direct), Direct: interval.Mean(direct), Proxied: interval.Mean(proxied), Difference: interval.Mean(differences)}
	// No figure is negative, whatever a wide interval says.
	means.Direct.Low, means.Proxied.Low = max(means.Direct.Low, 0), max(means.Proxied.Low, 0)
	return means
}
