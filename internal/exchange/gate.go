package exchange

import (
	"fmt"
	"net/http"
	"slices"

	"toolsift/internal/catalog"
	"toolsift/internal/policy"
	"toolsift/rewrite"
)

// gate applies the operator's policy to one request: it says which tools the
// model may see, and which calls the application may get.
type gate struct {
	request *request
	// canAsk is set if the reply can carry a question to the user in place of a call.
	canAsk bool
	// confirmed are the calls that the user has said yes to, and that have not been made.
	confirmed []policy.Call
}

func newGate(r *request) *gate {
	g := &gate{request: r, canAsk: !r.generates || !r.wire.Shared && !r.wire.Detached}
	if r.catalog.Confirms || len(r.history.Inline) > 0 {
		g.confirmed = confirmedCalls(r.history.Messages)
	}
	return g
}

// hides reports whether a tool must be kept from the model.
func (g *gate) hides(tool catalog.Tool) bool { return tool.Forbidden || tool.Confirm && !g.canAsk }

// admit refuses a request that makes no sense without a tool that is hidden.
func (g *gate) admit() error {
	wire := g.request.wire
	if !wire.MustCall && len(wire.Named)+len(wire.Allowed) == 0 {
		return nil
	}
	// A choice names a tool without its namespace, so any tool of that name will do.
	visible := map[string]bool{}
	anyVisible := g.request.tools.empty()
	for tool := range g.request.tools.all() {
		visible[tool.Name] = visible[tool.Name] || !g.hides(tool)
		anyVisible = anyVisible || !g.hides(tool)
	}
	permitted := func(name string) bool {
		isVisible, declared := visible[name]
		return isVisible || !declared
	}
	for _, name := range wire.Named {
		if !permitted(name) {
			return forbidden("the request depends on the tool %q, which policy keeps from this request", name)
		}
	}
	if wire.MustCall && !anyVisible || len(wire.Allowed) > 0 && !slices.ContainsFunc(wire.Allowed, permitted) {
		return forbidden("tool_choice leaves only tools that policy keeps from this request")
	}
	return nil
}

func forbidden(format string, args ...any) error {
	return &rewrite.Error{Status: http.StatusForbidden, Code: "tool_forbidden", Message: fmt.Sprintf(format, args...)}
}

// pass withholds the calls of a turn if one of them lacks the user's yes, and
// ends the turn with the question instead.
func (g *gate) pass(turn *rewrite.Turn) {
	confirmed := g.confirmed
	var risky []policy.Call
	mustAsk := false
	for _, call := range turn.Calls {
		if tool, _ := g.request.tools.find(call); !tool.Confirm {
			continue
		}
		risky = append(risky, policyCall(call))
		var ok bool
		confirmed, ok = policy.Take(confirmed, policyCall(call))
		mustAsk = mustAsk || !ok
	}
	if mustAsk {
		turn.Calls = nil
		turn.Note = policy.Prompt(risky)
	}
}
