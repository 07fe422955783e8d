package exchange

import (
	"fmt"
	"net/http"
	"slices"

	"toolsift/internal/catalog"
	"toolsift/internal/guard"
	"toolsift/internal/policy"
	"toolsift/internal/telemetry"
	"toolsift/rewrite"
)

// gate applies the operator's policy to one request: it says which tools the
// model may see, and which calls the application may get. Every call that is
// delivered has gone through pass, whatever the guard's settings.
type gate struct {
	request *request
	// canAsk is set if the reply can carry a question to the user in place of a call.
	canAsk    bool
	wording   policy.Wording
	confirmed confirmation
	// asked is the id of the question that the reply ends in, if it does.
	asked string
}

func newGate(r *request, wording policy.Wording) *gate {
	g := &gate{request: r, wording: wording, canAsk: !r.generates || !r.wire.UpstreamHistory && !r.takesOneRound()}
	if r.catalog.Restricted() && g.canAsk {
		g.confirmed = readConfirmation(r, wording)
	}
	return g
}

// hides reports whether a tool must be kept from the model.
func (g *gate) hides(tool catalog.Tool) bool { return tool.Forbidden || tool.Confirm && !g.canAsk }

// admit refuses a request that makes no sense without a tool that is hidden.
func (g *gate) admit() error {
	wire := g.request.wire
	if !wire.MustCall && len(wire.Chosen)+len(wire.Allowed) == 0 {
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
	for _, name := range wire.Chosen {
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
	return &rewrite.Error{Status: http.StatusForbidden, Code: telemetry.ToolForbidden, Message: fmt.Sprintf(format, args...)}
}

// blocks reports whether a call must never reach the application.
func (g *gate) blocks(call rewrite.Call) bool {
	if !g.request.catalog.Restricted() {
		return false
	}
	if call.Unknown {
		return true // Nothing says which tool the application would run for it.
	}
	if tool, declared := g.request.tools.find(call); declared {
		return g.hides(tool)
	}
	names, ok := guard.NamesWithin(call.Name)
	if !ok || g.mayBeRestricted(call) {
		return true
	}
	// The application may also cut the name out of whatever surrounds it.
	for _, name := range names {
		if name == call.Name {
			continue
		}
		part := rewrite.Call{Namespace: call.Namespace, Name: name}
		if g.mayBeRestricted(part) || isRestricted(g.request.tools.undeclared(part)) {
			return true
		}
	}
	return false
}

// mayBeRestricted reports whether an application could run a restricted tool for a
// name that it has not declared, or has spelt otherwise. The user cannot be shown
// what that would do.
func (g *gate) mayBeRestricted(call rewrite.Call) bool {
	tools := g.request.tools
	meant, _ := tools.resolve(call)
	bare := rewrite.Call{Namespace: call.Namespace, Name: guard.BareName(call.Name)}
	if isRestricted(meant) || bare.Name != call.Name && isRestricted(tools.undeclared(bare)) {
		return true
	}
	if tool, assumed := tools.findAssumed(call); assumed {
		return g.hides(tool)
	}
	for tool := range tools.all() {
		if isRestricted(tool) && guard.MayMean(call.Name, catalog.QualifiedName(tool.Namespace, tool.Name)) {
			return true
		}
	}
	return isRestricted(tools.undeclared(call))
}

func isRestricted(tool catalog.Tool) bool { return tool.Forbidden || tool.Confirm }

// pass removes from a turn the calls that are blocked. After a yes, the turn gets the
// confirmed calls. Otherwise, if a call needs a yes, pass withholds them all and ends
// the turn with the question. said is all the text that the client has before that.
func (g *gate) pass(turn *rewrite.Turn, said string) {
	turn.Calls = slices.DeleteFunc(slices.Clone(turn.Calls), g.blocks)
	if g.confirmed.release(turn, g.needsYes) {
		return
	}
	var risky []policy.Call
	for _, call := range turn.Calls {
		if g.needsYes(call) {
			risky = append(risky, policyCall(call))
		}
	}
	if len(risky) > 0 {
		question := policy.NewQuestion(risky)
		g.asked = question.ID
		turn.Calls = nil
		turn.Note = policy.CloseMarkup(said) + g.wording.Ask(question, languageOf(g.request.history.Messages))
	}
}

func (g *gate) needsYes(call rewrite.Call) bool {
	tool, _ := g.request.tools.findAssumed(call)
	return tool.Confirm
}
