package exchange

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"runtime/debug"

	"toolsift/internal/telemetry"
	"toolsift/rewrite"
)

const invalidToolCall = "invalid_tool_call"

// Failure is a request's bad end: how it is counted, and what the client is told.
type Failure struct {
	Outcome telemetry.Outcome
	Err     *rewrite.Error
}

// UpstreamFailure classifies an error that ended a request after it was admitted.
// If ctx was cancelled with a *rewrite.Error, the client is told of that instead.
func UpstreamFailure(ctx context.Context, err error) Failure {
	known, isKnown := errors.AsType[*rewrite.Error](err)
	cause, cancelled := errors.AsType[*rewrite.Error](context.Cause(ctx))
	switch {
	case cancelled:
		return Failure{telemetry.Cancelled, cause}
	case isKnown && known.Code == invalidToolCall && !known.FromUpstream():
		return Failure{telemetry.Rejected, known}
	case isKnown:
		return Failure{telemetry.UpstreamFailed, known}
	}
	return Failure{telemetry.UpstreamFailed, &rewrite.Error{
		Status: http.StatusBadGateway, Code: "upstream_failed", Message: "the request to the upstream failed: " + err.Error(),
	}}
}

// Panic logs a recovered panic, which ends one request and no other.
func Panic(logger *slog.Logger, id string, value any) Failure {
	logger.Error("panic", "id", id, "panic", value, "stack", string(debug.Stack()))
	return Failure{telemetry.Panicked, &rewrite.Error{
		Status: http.StatusInternalServerError, Code: "internal_error", Message: "toolsift failed on request " + id,
	}}
}

// Note writes the failure into a request's record. An upstream's message, or a
// list of faults, can quote the prompt, so only the code of those is kept.
func (f Failure) Note(record *telemetry.Request) {
	record.Outcome = f.Outcome
	record.Error, record.Code = f.Err.Message, f.Err.Code
	if f.Err.FromUpstream() || f.Err.Code == invalidToolCall {
		record.Error = f.Err.Code
	}
}

// Response returns the failure as a whole reply, in a protocol's own error shape.
func (f Failure) Response(protocol rewrite.Protocol, id string) *Response {
	header, body := protocol.WriteError(f.Err)
	header[requestIDHeader] = []string{id}
	switch f.Err.Status {
	case http.StatusUnprocessableEntity:
		header.Set("X-Should-Retry", "false")
	case http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	return &Response{f.Err.Status, header, body}
}
