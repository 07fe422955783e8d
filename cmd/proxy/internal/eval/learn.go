package eval

import (
	"context"

	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/routing/learning"
)

// Learn returns c as it would rank after a proxy had served the cases in dir.
func Learn(ctx context.Context, dir string, settings config.Config, c *catalog.Catalog) (*catalog.Catalog, error) {
	steps, err := readSteps(dir, settings, c)
	if err != nil {
		return nil, err
	}
	var record learning.Record
	for _, s := range steps {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		explain.Choose(ctx, settings, c, s.request)
		record = s.teach(c, record)
	}
	return c.With(record), nil
}

// teach returns record as it is once the model has made the calls that the step
// needs. The step must have been ranked, which leaves its vector in the cache.
func (s step) teach(c *catalog.Catalog, record learning.Record) learning.Record {
	if c.Ranker == nil {
		return record
	}
	var calls []int
	for _, tool := range s.needs {
		calls = append(calls, tool.Position)
	}
	return record.Learn(c.Ranker.Lesson(c.Conversation(s.request.Messages), calls))
}
