// Package exchange owns one request that may have tools, from its parsed body to
// the reply that the client gets: it sends the planned tools, reviews the calls
// that come back, asks again in hidden rounds, and recovers from the upstream's
// errors. It is the same for every protocol, streamed or not, and knows nothing
// of the server that the client is connected to.
package exchange

import (
	"context"
	"log/slog"

	"toolsift/internal/body"
	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/guard"
	"toolsift/internal/plan"
	"toolsift/internal/policy"
	"toolsift/internal/session"
	"toolsift/internal/state"
	"toolsift/internal/telemetry"
	"toolsift/internal/telemetry/trace"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

// Service holds what the exchanges under one version of the settings share. It is safe for concurrent use.
type Service struct {
	settings  config.Config
	logger    *slog.Logger
	store     *state.Store
	catalogs  *catalog.Store
	histories *rewrite.HistoryCache
	planner   *plan.Planner
	learner   *learner
	callIDs   callIDs
	guard     *guard.Guard
	sessions  *session.Store
	quirks    *upstream.QuirkStore
	trace     *trace.Writer // It is nil unless tracing is on.
}

// NewService returns a service that the caller must close.
func NewService(settings config.Config, catalogs *catalog.Store, store *state.Store, logger *slog.Logger) (*Service, error) {
	tracer, err := trace.Open(settings.Trace.File, settings.Trace.Text, int64(settings.Trace.MaxBytes), logger)
	if err != nil {
		return nil, err
	}
	s := &Service{
		store:     store,
		logger:    logger,
		histories: rewrite.NewHistoryCache(int64(settings.Limits.InFlightBytes) / 4),
		callIDs:   newCallIDs(store),
		guard:     guard.New(guard.Options{MaxDepth: settings.Limits.JSONDepth, Logger: logger}),
		sessions:  session.NewStore(store),
		quirks:    upstream.NewQuirkStore(store),
		trace:     tracer,
	}
	return s.With(settings, catalogs), nil
}

// With returns a service for other settings, which shares all that s has learnt.
// s stays as it is, for the exchanges that have it, and closing either closes both.
func (s *Service) With(settings config.Config, catalogs *catalog.Store) *Service {
	next := *s
	next.settings, next.catalogs = settings, catalogs
	next.planner = plan.New(settings.PlanOptions(), s.store)
	next.learner = newLearner(settings.Routing.Learn, s.store)
	next.guard = s.guard.Stripping(settings.Guard.Invented == config.Strip)
	return &next
}

// Close releases what the service holds. No exchange may be running.
func (s *Service) Close() {
	s.guard.Close()
	s.histories.Close()
	if err := s.trace.Close(); err != nil {
		s.logger.Warn("the trace is incomplete", "error", err)
	}
}

// Input is a client's request as the server has received it.
type Input struct {
	// ID names the request in logs and in the reply's headers.
	ID       string
	Endpoint rewrite.Endpoint
	// Body is decoded. Begin keeps no reference to it, unless it is longer than rewrite.MaxCopiedBytes.
	Body []byte
	// Memory is charged for what the parsed body takes beyond its bytes.
	Memory   *body.Claim
	Upstream *upstream.Upstream
	Tenant   *policy.Tenant
	// Caller names whose traffic this is, so that nothing is learnt across callers.
	Caller string
	// Group is that of session.Scope.
	Group string
	// RoutingOff asks for every permitted tool to be sent.
	RoutingOff bool
	// Shadow says that the request has already been served, unchanged.
	Shadow bool
}

// Begin reads a request and checks it before the upstream sees it. The exchange
// notes in record what happens. Any error is body.ErrTooLarge or a
// *rewrite.Error for the client.
func (s *Service) Begin(ctx context.Context, in Input, record *telemetry.Request) (*Exchange, error) {
	request, err := s.readRequest(in)
	if err != nil {
		return nil, err
	}
	request.history.Edit.UpstreamIDs = s.callIDs.recall(request)
	record.Model = request.wire.Model
	record.Received = request.countReceived()

	x := &Exchange{service: s, request: request, record: record, gate: newGate(request, s.settings.Policy.Question)}
	if err := x.gate.admit(); err != nil {
		return nil, err
	}
	if err := s.checkHistory(ctx, request, record); err != nil {
		return nil, err
	}
	return x, nil
}
