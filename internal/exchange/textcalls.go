package exchange

import (
	"context"

	"toolsift/internal/catalog"
	"toolsift/rewrite"
	"toolsift/rewrite/textcall"
)

// textCallTools describes the request's tools to the reader of calls that are
// written as text. It returns nil if text has to stay text.
func (r *reviewer) textCallTools(ctx context.Context, enabled bool) *textcall.Tools {
	if !enabled || r.reportOnly || r.request.tools.empty() {
		return nil
	}
	find := func(name string) (catalog.Tool, bool) {
		call := rewrite.Call{Name: name}
		if tool, ok := r.request.tools.find(call); ok {
			return tool, true
		}
		return r.request.tools.resolve(call)
	}
	return &textcall.Tools{
		Declares: func(name string) bool {
			_, declared := find(name)
			return declared || r.callsSearchTool(name)
		},
		Types: func(name, key string) []string {
			tool, declared := find(name)
			if !declared && r.callsSearchTool(name) {
				tool.Rules.Schema = catalog.SearchToolSchema
			}
			return r.guard.Types(ctx, tool.Rules, key)
		},
	}
}
