// Package proxy owns the listeners, the upstream calls and the loop between them: send
// the planned tools, guard the reply, and ask again unseen until the client can
// have it. The loop is the same for every protocol, streamed or not.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"

	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/guard"
	"toolsift/internal/plan"
	"toolsift/internal/policy"
	"toolsift/internal/status"
	"toolsift/internal/telemetry"
	"toolsift/internal/thread"
	"toolsift/internal/trace"
)

// server is the state that requests share.
type server struct {
	settings config.Config
	logger   *slog.Logger
	upstream *upstream
	policy   *policy.Policy
	catalogs *catalog.Store
	planner  *plan.Planner
	guard    *guard.Guard
	threads  *thread.Memory
	metrics  *telemetry.Metrics
	status   *status.Board
	trace    *trace.Writer
	budget   budget
	shadows  chan *shadow

	// lifetime ends when open requests must be cut off.
	lifetime context.Context
	requests sync.WaitGroup
	inFlight atomic.Int64
	draining atomic.Bool
}

var errStopping = errors.New("toolsift is stopping")

// Serve runs the proxy on traffic, and its admin routes on admin, until ctx is
// done. It then lets open requests finish, up to the drain limit, and returns
// nil. It closes both listeners.
func Serve(ctx context.Context, settings config.Config, catalogs *catalog.Store, logger *slog.Logger, traffic, admin net.Listener) error {
	defer traffic.Close()
	defer admin.Close()
	lifetime, cutOff := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cutOff(errStopping)
	s, err := newServer(lifetime, settings, catalogs, logger)
	if err != nil {
		return err
	}
	defer s.close()

	clients := newListener(traffic, settings.Limits.UpstreamSilence)
	front, back := s.newHTTPServer(s.handle), s.newHTTPServer(s.adminHandler())
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return front.Serve(clients) })
	group.Go(func() error { return back.Serve(admin) })
	group.Go(func() error { s.watchShadows(); return nil })
	group.Go(func() error { catalogs.Watch(ctx); return nil })
	logger.Info("listening", "listen", traffic.Addr().String(), "admin_listen", admin.Addr().String(),
		"upstream", s.upstream.base.Host, "mode", settings.Mode)

	<-ctx.Done()
	s.drain(front, clients, cutOff)
	close(s.shadows)
	_ = shutDown(back, admin, time.Second) // a scrape that takes longer is not worth waiting for
	return group.Wait()
}

func newServer(lifetime context.Context, settings config.Config, catalogs *catalog.Store, logger *slog.Logger) (*server, error) {
	upstream, err := newUpstream(settings.Upstream, settings.Limits.UpstreamSilence)
	if err != nil {
		return nil, err
	}
	tracer, err := trace.Open(settings.Trace.File, settings.Trace.Text, int64(settings.Trace.MaxBytes), logger)
	if err != nil {
		return nil, err
	}
	s := &server{
		settings: settings,
		logger:   logger,
		upstream: upstream,
		policy:   policy.New(settings.Policy),
		catalogs: catalogs,
		planner:  plan.New(settings),
		guard:    guard.New(guard.Options{Strip: settings.Guard.Invented == config.Strip, MaxDepth: settings.Limits.JSONDepth, Logger: logger}),
		threads:  thread.New(),
		status:   status.New(settings.Mode == config.Shadow),
		trace:    tracer,
		budget:   budget{limit: int64(settings.Limits.InFlightBytes)},
		shadows:  make(chan *shadow, 1024),
		lifetime: lifetime,
	}
	s.metrics = telemetry.NewMetrics(telemetry.Gauges{
		IndexPending:     func() float64 { return float64(catalogs.Pending()) },
		InFlightRequests: func() float64 { return float64(s.inFlight.Load()) },
		InFlightBytes:    func() float64 { return float64(s.budget.used.Load()) },
	})
	return s, nil
}

func (s *server) close() {
	s.upstream.transport.CloseIdleConnections()
	s.guard.Close()
	if err := s.trace.Close(); err != nil {
		s.logger.Warn("the trace is incomplete", "error", err)
	}
}

func (s *server) newHTTPServer(handler fasthttp.RequestHandler) *fasthttp.Server {
	return &fasthttp.Server{
		Handler:        handler,
		ConnState:      connChanged,
		ReadBufferSize: 16 << 10, // bounds the request's headers
		ReadTimeout:    time.Minute,
		// Longer than clients keep a connection, so that it is they who close it.
		IdleTimeout:                  15 * time.Minute,
		StreamRequestBody:            true,
		DisablePreParseMultipartForm: true,
		NoDefaultServerHeader:        true,
		NoDefaultContentType:         true,
		CloseOnShutdown:              true,
		SecureErrorLogMessage:        true,
		Logger:                       serverLog{s.logger},
	}
}

// drain stops accepting, waits for open requests, and cuts off those that
// outlast the limit.
func (s *server) drain(front *fasthttp.Server, clients *listener, cutOff context.CancelCauseFunc) {
	s.draining.Store(true)
	s.logger.Info("draining", "requests", s.inFlight.Load(), "limit", s.settings.Limits.Drain.String())
	timer := time.AfterFunc(s.settings.Limits.Drain, func() { cutOff(errStopping) })
	defer timer.Stop()
	// A request that was cut off has a moment to tell its client why.
	stop := context.AfterFunc(s.lifetime, func() { clients.closeWithin(time.Second) })
	defer stop()
	_ = shutDown(front, clients, s.settings.Limits.Drain+time.Minute) // every connection is closed by then
	s.requests.Wait()                                                 // for tunnels, which fasthttp does not
}

func shutDown(server *fasthttp.Server, listener net.Listener, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	defer listener.Close() // in case Serve has yet to take it
	return server.ShutdownWithContext(ctx)
}

// serverLog takes fasthttp's remarks on broken connections, which the request's
// own log line covers.
type serverLog struct{ *slog.Logger }

func (l serverLog) Printf(format string, args ...any) { l.Debug(fmt.Sprintf(format, args...)) }
