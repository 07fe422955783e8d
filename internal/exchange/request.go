package exchange

import (
	"toolsift/internal/body"
	"toolsift/internal/catalog"
	"toolsift/internal/guard"
	"toolsift/internal/session"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

// request is all that is known of a client's request. It does not change.
type request struct {
	id         string
	caller     string
	upstream   *upstream.Upstream
	generates  bool // The endpoint returns the model's output.
	routingOff bool
	shadow     bool

	wire    *rewrite.Request
	catalog *catalog.Catalog
	// sharesTools is set if wire holds no tool list of its own, only the catalog's.
	sharesTools bool
	session     *session.Session
	history     session.History
	tools       declarations
	// texts finds values in the history, which it indexes once for all calls.
	texts *guard.Conversation
}

// readRequest parses a body, and joins it with its catalog and its history.
func (s *Service) readRequest(in Input) (*request, error) {
	r, err := s.parseRequest(in)
	if err == nil {
		s.complete(r, in)
	}
	return r, err
}

// parseRequest parses a body. A tool list, or a part of a history, that is already known is neither scanned nor copied.
func (s *Service) parseRequest(in Input) (*request, error) {
	r := &request{
		id: in.ID, caller: in.Caller, upstream: in.Upstream,
		generates: in.Endpoint.Generates, routingOff: in.RoutingOff, shadow: in.Shadow,
	}
	knownTools := func(rest string) *rewrite.Toolset {
		r.catalog = s.catalogs.Recognise(in.Endpoint.Protocol, rest, in.Tenant)
		if r.catalog == nil {
			return nil
		}
		return r.catalog.Toolset()
	}
	limits := s.settings.Limits.Request()
	limits.Admit = in.Memory.AdmitValues
	var err error
	r.wire, err = in.Endpoint.ReadRequest(in.Body, limits, &rewrite.Known{Tools: knownTools, Histories: s.histories, Caller: in.Caller})
	if err != nil {
		return nil, err
	}
	if len(in.Body) > int(s.settings.Limits.BodyBytes) && len(r.wire.Toolset.Tools)+len(r.wire.Inline) > 0 {
		return nil, body.ErrTooLarge
	}
	return r, nil
}

// complete gives a parsed request its catalog and its history.
func (s *Service) complete(r *request, in Input) {
	r.sharesTools = r.catalog != nil && r.catalog.Toolset() == r.wire.Toolset
	if !r.sharesTools {
		r.catalog = s.catalogs.Of(r.wire.Toolset, in.Tenant)
	}
	scope := session.Scope{Caller: r.caller, Group: in.Group, Upstream: r.upstream.Name}
	if in.Tenant != nil {
		scope.Tenant = in.Tenant.Name
	}
	r.session = s.sessions.Open(scope, r.wire)
	r.history = r.session.History
	r.texts = guard.NewConversation(r.said)
	r.tools = newDeclarations(r, s.settings.Guard.Undeclared)
}

// said returns the text of each message of the conversation.
func (r *request) said() []guard.Message {
	texts := make([]guard.Message, len(r.history.Messages))
	for i, m := range r.history.Messages {
		texts[i] = guard.Message{Text: m.Text, System: m.Role == rewrite.System}
	}
	return texts
}
