// Package eval owns the measurement of routing on labelled cases: how many of
// the needed tools reach the model first time, at what size, and why the rest
// are lost.
package eval

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"

	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/rewrite"
	"toolsift/routing"
	"toolsift/routing/learning"
)

// Options configure a run.
type Options struct {
	Settings config.Config
	// OpenCatalogs returns a store for some settings. Run closes it.
	OpenCatalogs func(config.Config) (*catalog.Store, error)
	Progress     io.Writer // It takes the progress bars, and may be nil.
}

// Run measures the cases in dir, with the given settings and with each baseline.
func Run(ctx context.Context, dir string, options Options) (*Report, error) {
	toolset, err := explain.ReadTools(filepath.Join(dir, "tools.json"))
	if err != nil {
		return nil, err
	}
	r := run{Options: options, dir: dir, toolset: toolset}
	report, nearest := newReport(len(toolset.Tools)), Result{Strategy: "embeddings only"}
	learnt := Result{Strategy: "learning from earlier cases"}
	var record learning.Record
	err = r.each(ctx, &report.Result, options.Settings, func(c *catalog.Catalog, s step, choice explain.Choice) {
		report.add(c, s, choice)
		nearest.addNearest(c, s, choice)
		if options.Settings.Routing.Learn && c.Ranker != nil {
			taught := explain.Choose(ctx, options.Settings, c.With(record), s.request)
			learnt.add(c, s, taught.InNextRound, taught.Tools, taught.Bytes)
			record = s.teach(c, record)
		}
	})
	if err != nil {
		return nil, err
	}
	if report.Embeddings {
		keywords, cascade := options.Settings, options.Settings
		keywords.Embeddings.Enabled, keywords.Routing.Strategy = false, config.Fused
		cascade.Routing.Strategy = config.StrictCascade
		report.Baselines = []Result{{Strategy: "keywords only"}, nearest, {Strategy: "strict cascade"}}
		if err := r.each(ctx, &report.Baselines[0], keywords, nil); err != nil {
			return nil, err
		}
		if err := r.each(ctx, &report.Baselines[2], cascade, nil); err != nil {
			return nil, err
		}
	}
	if learnt.Requests > 0 {
		learnt.finish()
		report.Learning = &learnt
	}
	report.finish()
	return report, nil
}

type run struct {
	Options
	dir     string
	toolset *rewrite.Toolset
}

// each routes every step under settings, adds it to result, and shows it to visit, if any.
func (r run) each(ctx context.Context, result *Result, settings config.Config, visit func(*catalog.Catalog, step, explain.Choice)) error {
	store, err := r.OpenCatalogs(settings)
	if err != nil {
		return err
	}
	defer store.Close()
	c := store.Of(r.toolset, nil)
	steps, err := readSteps(r.dir, settings, c)
	if err != nil {
		return err
	}

	if err := explain.Await(ctx, store, r.Progress); err != nil {
		return err
	}
	bar := explain.NewBar(r.Progress, result.Strategy, len(steps))
	for _, s := range steps {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		choice := explain.Choose(ctx, settings, c, s.request)
		result.add(c, s, choice.InNextRound, choice.Tools, choice.Bytes)
		if visit != nil {
			visit(c, s, choice)
		}
		_ = bar.Add(1) // A bar's errors change no result.
	}
	return nil
}

// addNearest adds a step as if the ranker's pick were as many tools, by cosine alone.
func (r *Result) addNearest(c *catalog.Catalog, s step, choice explain.Choice) {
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
	r.add(c, s, func(tool int) bool { return sent[tool] }, choice.Tools, bytes)
}

func allScores(c *catalog.Catalog, choice explain.Choice) []routing.Candidate {
	scores := make([]routing.Candidate, len(c.Tools))
	for tool := range scores {
		scores[tool] = choice.Explanation.Scores(tool)
	}
	return scores
}
