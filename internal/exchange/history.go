package exchange

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"toolsift/internal/config"
	"toolsift/internal/telemetry"
	"toolsift/rewrite"
)

// checkHistory counts the calls in a request's history that break their tool's
// schema. Those calls have already run, and to refuse them strands the
// conversation, so it does that only if the operator has asked for it.
func (s *Service) checkHistory(ctx context.Context, r *request, record *telemetry.Request) error {
	refuses := s.settings.Guard.History == config.Refuse && !r.shadow
	for _, m := range r.wire.Messages {
		for _, call := range m.Calls {
			tool, declared := r.tools.find(call)
			if !declared || tool.Opaque || call.Builtin {
				continue
			}
			faults, err := s.guard.Valid(ctx, tool.Rules, call.Arguments)
			if err != nil {
				return context.Cause(ctx)
			}
			if len(faults) == 0 {
				continue
			}
			record.InvalidHistory++
			if refuses {
				return &rewrite.Error{
					Status: http.StatusBadRequest, Code: invalidToolCall,
					Message: fmt.Sprintf("the call %.100q of %q in the history is invalid: %s", cmp.Or(call.ID, call.Arguments), call.Name, faults[0].Message),
				}
			}
		}
	}
	return nil
}
