package proxy

import (
	"fmt"
	"net/http"
	"slices"

	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/rewrite"
)

// admit checks a request before the upstream sees it.
func (x *exchange) admit() error {
	if err := x.checkChoice(); err != nil {
		return err
	}
	x.released = x.confirmed()
	return x.checkHistory()
}

// checkChoice refuses a request that makes no sense without a forbidden tool.
func (x *exchange) checkChoice() error {
	if !x.request.MustCall && len(x.request.Named)+len(x.request.Allowed) == 0 {
		return nil
	}
	// A choice names a tool without its namespace, so any tool of that name will do.
	usable, anyUsable := map[string]bool{}, !x.hasTools()
	note := func(tool catalog.Tool) {
		sent := !tool.Forbidden && (!tool.Confirm || !x.request.Shared && !x.request.Detached)
		usable[tool.Name], anyUsable = usable[tool.Name] || sent, anyUsable || sent
	}
	for _, declared := range x.request.Toolset.Tools {
		tool, _ := x.catalog.Find(declared.Namespace, declared.Name)
		note(tool)
	}
	for _, tool := range x.inline {
		note(tool)
	}
	permitted := func(name string) bool {
		sent, declared := usable[name]
		return sent || !declared
	}
	forbidden := func(format string, args ...any) error {
		return &rewrite.Error{Status: http.StatusForbidden, Code: "tool_forbidden", Message: fmt.Sprintf(format, args...)}
	}
	for _, name := range x.request.Named {
		if !permitted(name) {
			return forbidden("the request depends on the tool %q, which policy keeps from this request", name)
		}
	}
	if x.request.MustCall && !anyUsable || len(x.request.Allowed) > 0 && !slices.ContainsFunc(x.request.Allowed, permitted) {
		return forbidden("tool_choice leaves only tools that policy keeps from this request")
	}
	return nil
}

// checkHistory counts the calls in the history that break their tool's schema.
// Those have already run, and refusing them strands the conversation, so that
// is not the default.
func (x *exchange) checkHistory() error {
	for _, m := range x.request.Messages {
		for _, call := range m.Calls {
			tool, declared := x.lookUp(call.Namespace, call.Name)
			if !declared || tool.Opaque {
				continue
			}
			faults := x.guard.Valid(tool.Rules, call.Arguments)
			if len(faults) == 0 {
				continue
			}
			if x.report.InvalidHistory++; x.settings.Guard.History == config.Refuse && x.shadow == nil {
				return &rewrite.Error{
					Status: http.StatusBadRequest, Code: invalidToolCall,
					Message: fmt.Sprintf("the call %.100q of %q in the history is invalid: %s", call.ID, call.Name, faults[0].Message),
				}
			}
		}
	}
	return nil
}

// permittedEdit sends the routed tools that sent names, less what policy
// forbids. If the user cannot be asked, tools that need confirming are left out too.
func (x *exchange) permittedEdit(sent func(tool int) bool, canAsk bool) rewrite.Edit {
	e := x.history.Edit
	e.Keep = x.catalog.Keep(sent, canAsk)
	e.Forbidden = func(declared rewrite.Tool) bool {
		tool := x.catalog.Describe(declared)
		return tool.Forbidden || tool.Confirm && !canAsk
	}
	return e
}
