package proxy

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/valyala/fasthttp"

	"toolsift/internal/config"
	"toolsift/internal/policy"
	"toolsift/internal/telemetry"
)

// handlers holds the handler for the latest settings and skills. A request keeps
// the handler that it began with, so it never sees a mix of two versions.
type handlers struct {
	latest   atomic.Pointer[handler]
	logLevel *slog.LevelVar // It may be nil.
	mu       sync.Mutex     // It is held while a handler is replaced.
}

func (hs *handlers) handle(fast *fasthttp.RequestCtx) { hs.latest.Load().handle(fast) }

// watch replaces the handler as the skills or the config change, until ctx is done. reloader may be nil.
func (hs *handlers) watch(ctx context.Context, reloader *config.Reloader) {
	first := hs.latest.Load()
	var skills sync.WaitGroup
	defer skills.Wait()
	skills.Go(func() { first.catalogs.WatchSkills(ctx, hs.skillsReloaded) })
	if reloader != nil {
		reloader.Watch(ctx, first.logger, hs.configReloaded)
	}
}

func (hs *handlers) skillsReloaded(err error) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	h := hs.latest.Load()
	if err == nil {
		hs.latest.Store(h.with(h.settings))
	}
	h.monitor.noteReload(func(r *telemetry.Reloads) { r.SkillsErr = err })
}

func (hs *handlers) configReloaded(reload config.Reload) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	h := hs.latest.Load()
	if reload.Err != nil {
		h.monitor.noteReload(func(r *telemetry.Reloads) { r.ConfigErr = reload.Err })
		return
	}
	hs.latest.Store(h.with(reload.Settings))
	h.monitor.status.SetShadow(reload.Settings.Mode == config.Shadow)
	if hs.logLevel != nil {
		hs.logLevel.Set(reload.Settings.Level())
	}
	h.monitor.noteReload(func(r *telemetry.Reloads) { r.ConfigErr, r.NeedRestart = nil, reload.NeedRestart })
}

// with returns a handler for other settings and the latest skills. It shares all that h has learnt.
func (h *handler) with(settings config.Config) *handler {
	next := *h
	next.settings, next.policy = settings, policy.New(settings.Policy)
	next.catalogs = h.catalogs.With(settings.CatalogOptions(), settings.Tools, settings.RouterOptions())
	next.exchanges = h.exchanges.With(settings, next.catalogs)
	return &next
}
