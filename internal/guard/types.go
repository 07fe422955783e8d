package guard

import "context"

// Types returns the types that a tool's own schema names for a parameter. It
// has none if the schema cannot be compiled, or if ctx is done.
func (g *Guard) Types(ctx context.Context, tool Tool, key string) []string {
	compiled, err := g.schemas.get(ctx, tool.Name, tool.Schema)
	if err != nil || compiled == nil {
		return nil
	}
	return compiled.Types(key)
}
