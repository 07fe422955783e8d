package exchange

import (
	"context"

	"toolsift/internal/catalog"
	"toolsift/internal/guard"
	"toolsift/rewrite"
)

// reviewStandIn checks the call of a function that stood in for an opaque tool, against
// that function's schema. A valid one becomes a call in the tool's own shape.
func (r *reviewer) reviewStandIn(ctx context.Context, tool catalog.Tool, call *rewrite.Call) (verdict, []guard.Mend) {
	reader, ok := r.request.wire.Codec.(rewrite.StandInReader)
	if !ok || reader.StandInSchema(*tool.Tool) == "" {
		return verdict{tool: tool}, nil
	}
	function := catalog.Tool{Tool: &rewrite.Tool{Name: tool.Name}, Rules: guard.Tool{Name: tool.Name, Schema: reader.StandInSchema(*tool.Tool)}}
	v, mends := r.reviewArguments(ctx, function, call)
	if v.tool = tool; len(v.faults) == 0 {
		*call = reader.ReadStandIn(*tool.Tool, *call)
	}
	return v, mends
}
