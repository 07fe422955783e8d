// Package proxy owns the sockets: it listens, reads requests within their
// limits, relays what it has no reason to read, hands the rest to package
// exchange, and drains when it stops.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"

	"toolsift/internal/body"
	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/exchange"
	"toolsift/internal/policy"
	"toolsift/internal/state"
	"toolsift/internal/telemetry"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

var errStopping = &rewrite.Error{
	Status: http.StatusServiceUnavailable, Code: "shutting_down", Message: "toolsift is stopping, and limits.drain has passed",
}

// Server is the proxy. Its fields take internal types, so only this module can make one.
type Server struct {
	Settings config.Config
	// Reloader, if set, follows the file that Settings came from.
	Reloader *config.Reloader
	Catalogs *catalog.Store
	Logger   *slog.Logger
	// LogLevel, if set, is the level of Logger, which then follows the settings.
	LogLevel *slog.LevelVar
	// State keeps what is learnt. If it is nil, that is kept in memory.
	State *state.Store
	// Observers are called with the record of each request, after its reply has
	// been sent. They may be called concurrently, and must not keep the record.
	Observers []func(*telemetry.Request)
}

// Serve runs the proxy on traffic, and its admin routes on admin, until ctx is
// done. It then lets open requests finish, up to the drain limit, and returns
// nil. It closes both listeners.
func (s *Server) Serve(ctx context.Context, traffic, admin net.Listener) error {
	settings, catalogs, logger := s.Settings, s.Catalogs, s.Logger
	defer traffic.Close()
	defer admin.Close()
	upstreams, err := upstream.NewSet(settings.AllUpstreams(), settings.Limits.UpstreamSilence)
	if err != nil {
		return err
	}
	defer upstreams.Close()
	if err := upstreams.SignFor(ctx, settings.AWSSigning); err != nil {
		return err
	}
	store := cmp.Or(s.State, state.Memory())
	exchanges, err := exchange.NewService(settings, catalogs, store, logger)
	if err != nil {
		return err
	}
	defer exchanges.Close()

	lifetime, cutOff := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cutOff(errStopping)
	budget := body.NewBudget(int(settings.Limits.InFlightBytes), len(settings.Policy.Tenants) > 1)
	monitor := newMonitor(settings, upstreams.Names(), catalogs, exchanges, budget, store)
	h := &handler{
		settings:  settings,
		logger:    logger,
		lifetime:  lifetime,
		upstreams: upstreams,
		policy:    policy.New(settings.Policy),
		catalogs:  catalogs,
		exchanges: exchanges,
		budget:    budget,
		monitor:   monitor,
		observers: s.Observers,
		shadows:   make(chan func(), shadowQueue),
		open:      &sync.WaitGroup{},
	}
	handlers := &handlers{logLevel: s.LogLevel}
	handlers.latest.Store(h)

	clients := newListener(traffic, settings.Limits.UpstreamSilence)
	trafficServer := newHTTPServer(handlers.handle, logger)
	adminServer := newHTTPServer(monitor.adminHandler(), logger)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return trafficServer.Serve(clients) })
	group.Go(func() error { return adminServer.Serve(admin) })
	group.Go(func() error { h.analyzeShadows(); return nil })
	group.Go(func() error { handlers.watch(ctx, s.Reloader); return nil })
	logger.Info("listening", "listen", traffic.Addr().String(), "admin_listen", admin.Addr().String(), "upstream", upstreams.String(), "mode", settings.Mode)

	<-ctx.Done()
	monitor.draining.Store(true)
	drain := handlers.latest.Load().settings.Limits.Drain
	logger.Info("draining", "requests", monitor.inFlight.Load(), "limit", drain.String())
	deadline := time.AfterFunc(drain, func() {
		cutOff(errStopping)
		// A request that was cut off has a moment to tell its client why.
		clients.closeWithin(time.Second)
	})
	defer deadline.Stop()
	shutDown(trafficServer, clients, drain+time.Minute)
	h.open.Wait() // fasthttp does not wait for tunnels.
	close(h.shadows)
	shutDown(adminServer, admin, time.Second)
	return group.Wait()
}

func newHTTPServer(handler fasthttp.RequestHandler, logger *slog.Logger) *fasthttp.Server {
	return &fasthttp.Server{
		Handler:      handler,
		ConnState:    connChanged,
		ErrorHandler: refuseMalformed,
		// The buffer bounds a request's headers.
		ReadBufferSize: 16 << 10,
		ReadTimeout:    time.Minute,
		// Clients keep an idle connection for less time, so it is they who close it.
		IdleTimeout:                  15 * time.Minute,
		StreamRequestBody:            true,
		DisablePreParseMultipartForm: true,
		NoDefaultServerHeader:        true,
		NoDefaultContentType:         true,
		CloseOnShutdown:              true,
		SecureErrorLogMessage:        true,
		Logger:                       serverLog{logger},
	}
}

// refuseMalformed answers a request whose head fasthttp cannot read.
func refuseMalformed(fast *fasthttp.RequestCtx, err error) {
	if conn, ok := fast.Conn().(*clientConn); ok {
		conn.unread.Store(true)
	}
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		fast.Error("the request's headers are longer than 16 KiB\n", http.StatusRequestHeaderFieldsTooLarge)
	} else if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		fast.Error("the request's headers came too slowly\n", http.StatusRequestTimeout)
	} else {
		fast.Error("the request is not well-formed HTTP\n", http.StatusBadRequest)
	}
}

// shutDown stops a server, and waits up to limit for its open requests.
func shutDown(server *fasthttp.Server, listener net.Listener, limit time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	// The server closes the listener only if it has begun to serve it.
	defer listener.Close()
	_ = server.ShutdownWithContext(ctx)
}

// serverLog takes fasthttp's remarks on broken connections, which the request's
// own log line covers.
type serverLog struct{ *slog.Logger }

func (l serverLog) Printf(format string, args ...any) { l.Debug(fmt.Sprintf(format, args...)) }
