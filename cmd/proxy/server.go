package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"

	"github.com/spf13/cobra"

	"toolsift/internal/config"
	"toolsift/internal/state"
	"toolsift/internal/telemetry"
	"toolsift/internal/telemetry/spans"
	"toolsift/proxy"
)

// server is the proxy with all that it needs, ready to serve.
type server struct {
	proxy          proxy.Server
	traffic, admin net.Listener
	closers        []func()
}

// openServer listens, and opens what the proxy depends on. The observers get the
// record of each request that has ended. The caller must close the server.
func openServer(cmd *cobra.Command, settings config.Config, observers ...func(*telemetry.Request)) (_ *server, err error) {
	level := &slog.LevelVar{}
	level.Set(settings.Level())
	s := &server{proxy: proxy.Server{Settings: settings, Logger: telemetry.NewLogger(cmd.ErrOrStderr(), level), LogLevel: level}}
	defer func() {
		if err != nil {
			s.close()
		}
	}()

	if s.traffic, err = s.listen("--listen", settings.Listen); err != nil {
		return nil, err
	}
	if s.admin, err = s.listen("--admin-listen", settings.AdminListen); err != nil {
		return nil, err
	}
	if s.proxy.Catalogs, err = openCatalogsWith(cmd, settings, s.proxy.Logger); err != nil {
		return nil, err
	}
	s.closers = append(s.closers, s.proxy.Catalogs.Close)

	if s.proxy.State, err = state.Open(cmp.Or(settings.State, state.UserFolder()), s.proxy.Logger); err != nil {
		return nil, fmt.Errorf("--state: %w", err)
	}
	s.closers = append(s.closers, func() { _ = s.proxy.State.Close() }) // The store logs a failure.

	exporter, err := spans.Open(cmd.Context(), cmd.Root().Version, s.proxy.Logger)
	if err != nil {
		// Other programs read these variables too, so they do not stop this one.
		s.proxy.Logger.Warn("no spans are exported", "error", err)
	}
	s.closers = append(s.closers, exporter.Close)
	s.proxy.Observers = slices.Concat(observers, []func(*telemetry.Request){exporter.Record})
	return s, nil
}

func (s *server) listen(flag, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	s.closers = append(s.closers, func() { _ = listener.Close() })
	return listener, nil
}

func (s *server) serve(ctx context.Context) error { return s.proxy.Serve(ctx, s.traffic, s.admin) }

func (s *server) close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}
