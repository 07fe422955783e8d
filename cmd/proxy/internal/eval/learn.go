package eval

import (
	"context"

	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/policy"
)

// Teach has a proxy serve the cases in dir as one tenant's, whose catalog is c.
func Teach(ctx context.Context, dir string, settings config.Config, proxy *explain.Proxy, tenant *policy.Tenant, c *catalog.Catalog) error {
	steps, err := readSteps(dir, settings, oneCatalog(tenant, c))
	if err != nil {
		return err
	}
	for _, s := range steps {
		if ctx.Err() != nil {
			break
		}
		s.answer(s.ask(ctx, proxy))
	}
	return ctx.Err()
}

func (s step) ask(ctx context.Context, proxy *explain.Proxy) explain.Choice {
	return proxy.Choose(ctx, s.tenant, s.catalog, s.request)
}

// answer has the proxy learn that the model called the tools that the step needs.
func (s step) answer(choice explain.Choice) {
	var called []int
	for _, tool := range s.needs {
		if tool.Position >= 0 {
			called = append(called, tool.Position)
		}
	}
	choice.Answer(s.reply, called)
}
