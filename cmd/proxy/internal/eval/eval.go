// Package eval owns the measurement of routing on labelled cases: how many of
// the needed tools reach the model first time, at what size, and why the rest
// are lost.
package eval

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"time"

	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/policy"
	"toolsift/rewrite"
	"toolsift/routing"
)

// Options configure a run.
type Options struct {
	Settings config.Config
	// OpenCatalogs returns a store for some settings. Run closes it.
	OpenCatalogs func(config.Config) (*catalog.Store, error)
	Progress     io.Writer // It takes the progress bars, and may be nil.
	// Origin has what the proxy knows before the first case.
	Origin explain.Origin
	// Replay has the proxy learn from each case before the next.
	Replay bool
}

// patience is the least time that a case waits for the embedding model. No user
// is waiting, and a busy machine must not change a result.
const patience = 30 * time.Second

// Run measures the cases in dir, with the given settings and with each baseline.
func Run(ctx context.Context, dir string, options Options) (*Report, error) {
	toolset, err := explain.ReadTools(filepath.Join(dir, "tools.json"))
	if err != nil {
		return nil, err
	}
	options.Settings.Embeddings.Timeout = max(options.Settings.Embeddings.Timeout, patience)
	r := run{Options: options, dir: dir, toolset: toolset, tenants: policy.New(options.Settings.Policy)}
	report, nearest := newReport(len(toolset.Tools)), Result{Strategy: "embeddings only"}
	if err := r.measure(ctx, report, &nearest); err != nil {
		return nil, err
	}
	if report.Embeddings {
		keywords, cascade := options.Settings, options.Settings
		keywords.Embeddings.Enabled, keywords.Routing.Strategy = false, config.Fused
		cascade.Routing.Strategy = config.StrictCascade
		byKeywords, byCascade := Result{Strategy: "keywords only"}, Result{Strategy: "strict cascade"}
		if err := errors.Join(r.baseline(ctx, &byKeywords, keywords), r.baseline(ctx, &byCascade, cascade)); err != nil {
			return nil, err
		}
		report.Baselines = append(report.Baselines, byKeywords, nearest, byCascade)
	}
	report.finish()
	return report, nil
}

type run struct {
	Options
	dir     string
	toolset *rewrite.Toolset
	tenants *policy.Policy
}

// measure routes the cases with the user's own settings. Beside a warm proxy it
// runs a cold one, and beside a cold one another whose ranker alone learns.
func (r run) measure(ctx context.Context, report *Report, nearest *Result) error {
	isWarm := r.Replay || r.Origin.State != nil
	rankerOnly := r.Settings
	rankerOnly.Routing.Planner = false
	proxy, cold, learning := explain.NewProxy(r.Settings, r.tenants, r.Origin), r.coldProxy(r.Settings), r.coldProxy(rankerOnly)
	firstDay, learnt := Result{Strategy: "first day"}, Result{Strategy: "learning from earlier cases"}
	var known explain.Knowledge
	err := r.each(ctx, r.Settings, report.Strategy, func(s step) {
		choice := s.ask(ctx, proxy)
		if report.Requests == 0 || !r.Replay {
			known.Add(choice) // Later, a replay would count what it has taught itself.
		}
		report.add(s, choice)
		report.test(ctx, s, choice)
		nearest.addNearest(s, choice)
		if r.Replay {
			s.answer(choice)
		}
		switch {
		case isWarm:
			firstDay.addChoice(s, s.ask(ctx, cold))
		case r.Settings.Routing.Learn && s.catalog.Ranker != nil:
			taught := s.ask(ctx, learning)
			learnt.addChoice(s, taught)
			s.answer(taught)
		}
	})
	if isWarm {
		report.Baselines = append(report.Baselines, firstDay)
	}
	if learnt.Requests > 0 {
		learnt.finish()
		report.Learning = &learnt
	}
	if r.Origin.State != nil && err == nil {
		report.State, err = &known, known.Check()
	}
	return err
}

func (r run) coldProxy(settings config.Config) *explain.Proxy {
	return explain.NewProxy(settings, r.tenants, explain.Origin{Model: r.Origin.Model})
}

// baseline routes the cases with other settings, as on the first day.
func (r run) baseline(ctx context.Context, result *Result, settings config.Config) error {
	proxy := r.coldProxy(settings)
	return r.each(ctx, settings, result.Strategy, func(s step) { result.addChoice(s, s.ask(ctx, proxy)) })
}

// each shows visit every step, with a catalog that is made under settings.
func (r run) each(ctx context.Context, settings config.Config, label string, visit func(step)) error {
	store, err := r.OpenCatalogs(settings)
	if err != nil {
		return err
	}
	defer store.Close()
	steps, err := readSteps(r.dir, settings, func(name string) (*policy.Tenant, *catalog.Catalog, error) {
		tenant, err := r.tenants.Named(name)
		if name == "" && r.Origin.State == nil {
			tenant = nil // It may use every tool. A state has no records of such a caller.
		}
		return tenant, store.Of(r.toolset, tenant), err
	})
	if err != nil {
		return err
	}

	if err := explain.Await(ctx, store, r.Progress); err != nil {
		return err
	}
	bar := explain.NewBar(r.Progress, label, len(steps))
	for _, s := range steps {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		visit(s)
		_ = bar.Add(1) // A bar's errors change no result.
	}
	return nil
}

// addNearest adds a step as if the ranker's pick were as many tools, by cosine alone.
func (r *Result) addNearest(s step, choice explain.Choice) {
	c := s.catalog
	if choice.Explanation == nil {
		return
	}
	sent := map[int]bool{}
	for _, tool := range c.Required(nil, c.Conversation(s.request.Messages)) {
		sent[tool] = true
	}
	scores := allScores(c, choice)
	slices.SortStableFunc(scores, func(a, b routing.Candidate) int { return cmp.Compare(b.Embedding.Value, a.Embedding.Value) })
	for _, candidate := range scores {
		if len(sent) >= len(choice.Sent) {
			break
		}
		sent[candidate.Tool] = true
	}
	bytes := choice.Bytes
	for _, tool := range choice.Sent {
		bytes -= c.Tools[tool].Size
	}
	for tool := range sent {
		bytes += c.Tools[tool].Size
	}
	r.add(s, func(tool int) bool { return sent[tool] }, choice.Tools, bytes)
}

func allScores(c *catalog.Catalog, choice explain.Choice) []routing.Candidate {
	scores := make([]routing.Candidate, len(c.Tools))
	for tool := range scores {
		scores[tool] = choice.Explanation.Scores(tool)
	}
	return scores
}
