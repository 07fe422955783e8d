package exchange

import (
	"slices"
	"strings"

	"toolsift/internal/guard"
	"toolsift/rewrite"
)

// ruledOut is the kind of fault of a call that the tool choice does not allow.
// Several local servers and gateways ignore that choice.
const ruledOut guard.Kind = "ruled_out"

const callRequired = "This request must be answered with a tool call, and your reply had none. Nothing has been done. Make the call now."

// choiceFaults returns the fault of a call that the request's tool choice rules out, if it does.
func (r *request) choiceFaults(call rewrite.Call) []guard.Fault {
	if r.wire.ForbidsCalls {
		return []guard.Fault{{Kind: ruledOut, Message: "No tool may be called in this turn: answer in words."}}
	}
	allowed := slices.Concat(r.wire.Chosen, r.wire.Allowed)
	if len(allowed) == 0 || slices.Contains(allowed, call.Name) || call.Namespace != "" && slices.Contains(allowed, call.Namespace) {
		return nil
	}
	// A choice spells a provider's own tool in ways of its own, and the model may go on after a hosted one.
	ofProvider := func(name string) bool {
		tool, declared := r.tools.resolve(rewrite.Call{Name: name})
		return !declared || tool.Opaque && tool.Fixed
	}
	if call.Builtin && slices.ContainsFunc(allowed, ofProvider) || slices.ContainsFunc(r.wire.Chosen, ofProvider) {
		return nil
	}
	return []guard.Fault{{Kind: ruledOut, Message: "This turn allows only calls of: " + strings.Join(allowed, ", ") + "."}}
}

// owesCall reports whether a turn answers in words although the tool choice demands a call.
func (r *request) owesCall(turn *rewrite.Turn) bool {
	return r.wire.MustCall && len(turn.Calls) == 0 && !turn.Cut && !turn.RanHostedTool && strings.TrimSpace(turn.Text) != ""
}
