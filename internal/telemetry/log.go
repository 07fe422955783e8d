package telemetry

import (
	"context"
	"io"
	"log/slog"
	"math"
	"os"

	"golang.org/x/term"
)

// IsTerminal reports whether a person is reading w.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// NewLogger returns a logger that writes JSON lines, or text on a terminal.
func NewLogger(w io.Writer, level slog.Leveler) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if IsTerminal(w) {
		return slog.New(slog.NewTextHandler(w, options))
	}
	return slog.New(slog.NewJSONHandler(w, options))
}

// Log writes the request's line. Figures that are zero are left out.
func (r *Request) Log(logger *slog.Logger) {
	level := slog.LevelInfo
	if r.Outcome == UpstreamFailed || r.Outcome == Rejected || r.Outcome == Panicked || len(r.Recoveries)+len(r.LeftOut) > 0 || r.ReasoningLost != "" {
		level = slog.LevelWarn
	}
	if !logger.Enabled(context.Background(), level) {
		return
	}
	attrs := make([]slog.Attr, 0, 32)
	text := func(key, value string) {
		const longest = 300
		if value != "" {
			attrs = append(attrs, slog.String(key, value[:min(len(value), longest)]))
		}
	}
	number := func(key string, value float64) {
		if value != 0 {
			attrs = append(attrs, slog.Int64(key, int64(math.Round(value))))
		}
	}
	list := func(key string, values []string) {
		const longest = 16
		if len(values) > 0 {
			attrs = append(attrs, slog.Any(key, values[:min(len(values), longest)]))
		}
	}

	text("id", r.ID)
	text("method", r.Method)
	text("path", r.Path)
	number("status", float64(r.Status))
	text("outcome", string(r.Outcome))
	attrs = append(attrs, slog.Float64("ms", float64(r.Duration.Microseconds())/1000))
	text("error", r.Error)
	text("hint", r.Hint)
	text("not_analyzed", string(r.NotAnalyzed))
	text("upstream", r.Upstream)
	text("model", r.Model)
	text("tenant", r.Tenant)
	number("tools_received", float64(r.Received))
	number("tools_sent", float64(r.Sent))
	text("reason", string(r.Reason))
	text("degraded", string(r.Degraded))
	number("rounds", float64(r.Rounds))
	number("searches", float64(r.Searches))
	number("repairs", float64(r.Repairs))
	list("recoveries", r.Recoveries)
	list("adapted", r.Adapted)
	list("left_out", r.LeftOut)
	text("reasoning_lost", string(r.ReasoningLost))
	missed, invalid, mended := r.callLists()
	number("calls", float64(len(r.Calls)))
	list("missed", append(missed, r.Lacked...))
	list("invalid", invalid)
	list("mended", mended)
	number("invalid_history", float64(r.InvalidHistory))
	number("input_tokens", float64(r.Bill.Billed.Input))
	number("cached_tokens", float64(r.Bill.Billed.CacheRead))
	number("output_tokens", float64(r.Bill.Billed.Output))
	number("input_tokens_saved_estimate", r.Bill.Without.InputTokens-r.Bill.With.InputTokens)
	number("cost_with", r.Bill.With.Cost)
	number("cost_without", r.Bill.Without.Cost)
	number("cost_saved_estimate", r.Bill.Saved())
	if saved := r.Bill.Saved(); r.Price.Currency != "" && saved != 0 {
		attrs = append(attrs, slog.Float64("money_saved_estimate", math.Round(1e8*r.Price.Of(saved))/1e8), slog.String("currency", r.Price.Currency))
	}
	logger.LogAttrs(context.Background(), level, "request", attrs...)
}

// callLists names the tools that were missed, and each fault and mend as tool:kind.
func (r *Request) callLists() (missed, invalid, mended []string) {
	for _, call := range r.Calls {
		if call.Missed && !call.Repeat {
			missed = append(missed, call.Tool)
		}
		for _, fault := range call.Faults {
			invalid = append(invalid, call.Tool+":"+string(fault.Kind))
		}
		for _, mend := range call.Mends {
			mended = append(mended, call.Tool+":"+string(mend))
		}
	}
	return missed, invalid, mended
}
