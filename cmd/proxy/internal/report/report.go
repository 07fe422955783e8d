// Package report turns a trace into what an operator can act on: figures for
// each tool, settings that would have avoided misses, and cases to test them.
package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/catalog"
	"toolsift/internal/model/money"
	"toolsift/internal/telemetry/control"
	"toolsift/internal/telemetry/trace"
	"toolsift/routing"
)

// Version is the version of a Report's JSON form.
const Version = 1

// Report sums up a trace. Costs count in ordinary input tokens.
type Report struct {
	Version  int       `json:"version"`
	Requests int       `json:"requests"`
	Skipped  int       `json:"skipped_lines"`
	From     time.Time `json:"from,omitzero"`
	To       time.Time `json:"to,omitzero"`

	Savings     map[string]*Savings         `json:"savings"` // The key is the proxy's mode.
	Calls       int                         `json:"calls"`   // A tool counts once for each request.
	Misses      int                         `json:"misses"`
	Searches    int                         `json:"searches"`
	LostBy      map[explain.Layer]int       `json:"lost_by"`
	Degraded    map[routing.Degradation]int `json:"degraded"` // It counts the requests that keywords had to rank alone.
	Tools       []*Tool                     `json:"tools"`    // The most missed come first, and then the most called.
	NeverCalled []string                    `json:"never_called"`
	Suggestions Suggestions                 `json:"suggestions"`
	// Control compares the control group with the routed conversations. The savings,
	// the calls and the tools above leave that group out.
	Control *control.Comparison `json:"control,omitempty"`

	tools     map[string]*Tool
	catalogs  map[*trace.Catalog]*catalogUse
	questions questions
	groups    control.Tally
}

// Savings compares the cost of requests with and without toolsift. One of the
// two is always an estimate, so Saved is one too. It may be negative.
type Savings struct {
	Requests    int     `json:"requests"`
	Cost        float64 `json:"cost"`
	CostWithout float64 `json:"cost_without"`
	Saved       float64 `json:"saved"`
	// ByModel gives the same in money, for each model, upstream and tenant.
	ByModel []money.Entry `json:"by_model"`

	accounts money.Accounts
}

// undeclared stands for every tool that the model made up.
const undeclared = "(undeclared)"

// nameOf returns the name by which records know a tool.
func nameOf(tool routing.Tool) string { return catalog.QualifiedName(tool.Namespace, tool.Name) }

type catalogUse struct{ requests, sentWhole int }

// Build reads traces, oldest first, and sums them up.
func Build(paths ...string) (*Report, error) {
	r := &Report{
		Version: Version, Savings: map[string]*Savings{}, LostBy: map[explain.Layer]int{},
		Degraded: map[routing.Degradation]int{},
		Tools:    []*Tool{}, NeverCalled: []string{},
		tools: map[string]*Tool{}, catalogs: map[*trace.Catalog]*catalogUse{},
	}
	for _, path := range paths {
		skipped, err := trace.Read(path, r.add)
		if err != nil {
			return nil, err
		}
		r.Skipped += skipped
	}
	r.finish()
	return r, nil
}

// entry returns the value for a key, which it adds if need be.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}

func (r *Report) add(record trace.Record) {
	r.Requests++
	r.Searches += len(record.Searches)
	if record.Degraded != "" {
		r.Degraded[routing.Degradation(record.Degraded)]++
	}
	if r.From.IsZero() || record.Time.Before(r.From) {
		r.From = record.Time
	}
	if record.Time.After(r.To) {
		r.To = record.Time
	}
	if step := record.Group; step != nil {
		step.Currency = printable(step.Currency)
		r.groups.Add(*step)
		if step.Control {
			return
		}
	}
	s := entry(r.Savings, record.Mode)
	s.Requests++
	s.Cost += record.Cost
	s.CostWithout += record.CostWithout
	s.Saved = s.CostWithout - s.Cost
	s.accounts.Add(money.NewEntry(record.Model, record.Upstream, record.Tenant, record.Price, record.Cost, record.CostWithout))

	if record.Catalog != nil {
		use := entry(r.catalogs, record.Catalog)
		use.requests++
		if record.SentAll {
			use.sentWhole++
		}
	}
	for _, name := range record.Sent {
		entry(r.tools, name).Sent++
	}
	if record.Correction {
		for _, name := range distinct(record.Followed) {
			entry(r.tools, name).Corrected++
		}
	}
	called, missed := outcome(record)
	r.addCalls(record, called, missed)
	r.addRepairs(record.Repairs)
	// An exported case can expect only the tools that its catalog lists.
	routed := slices.DeleteFunc(slices.Clone(called), func(name string) bool { return record.Own[name] != "" })
	r.questions.add(record, routed, missed)
}

// outcome returns the tools that were called, and those of them that were not sent.
// A tool that the model said it lacked counts as both.
func outcome(record trace.Record) (called, missed []string) {
	for _, call := range record.Called {
		called = append(called, call.Name)
		if !call.Sent {
			missed = append(missed, call.Name)
		}
	}
	return distinct(append(called, record.Lacked...)), distinct(append(missed, record.Lacked...))
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (r *Report) addCalls(record trace.Record, called, missed []string) {
	r.Calls += len(called)
	r.Misses += len(missed)
	for _, name := range called {
		entry(r.tools, name).Called++
	}
	for _, call := range record.Called {
		if call.Invalid {
			r.tools[call.Name].invalid++
		}
	}
	for _, name := range missed {
		tool, layer := r.tools[name], lostBy(record, name)
		if tool.LostBy == nil {
			tool.LostBy = map[explain.Layer]int{}
		}
		tool.Missed++
		tool.LostBy[layer]++
		r.LostBy[layer]++
	}
}

func (r *Report) addRepairs(repairs []trace.Repair) {
	var names []string
	for _, repair := range repairs {
		name := cmp.Or(repair.Tool, undeclared)
		entry(r.tools, name).addFault(repair)
		names = append(names, name)
	}
	for _, name := range distinct(names) {
		r.tools[name].Repaired++
	}
}

func (r *Report) finish() {
	r.Control = r.groups.Comparison()
	for _, s := range r.Savings {
		s.ByModel = s.accounts.Entries()
	}
	for c, use := range r.catalogs {
		for _, declared := range c.Tools {
			tool := entry(r.tools, nameOf(declared))
			tool.Declared += use.requests
			tool.Sent += use.sentWhole
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.tools)) {
		tool := r.tools[name]
		tool.finish(name)
		r.Tools = append(r.Tools, tool)
		if tool.Called+tool.Repaired == 0 {
			r.NeverCalled = append(r.NeverCalled, name)
		}
	}
	slices.SortStableFunc(r.Tools, func(a, b *Tool) int { return cmp.Or(b.Missed-a.Missed, b.Called-a.Called) })
	r.Suggestions = Suggestions{Pinned: suggestPins(r.Tools), Keywords: suggestKeywords(r.questions.list), Loosened: suggestLoosening(r.Tools)}
}
