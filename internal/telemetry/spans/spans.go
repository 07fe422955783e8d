package spans

import (
	"context"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"toolsift/internal/telemetry"
)

// Record exports a span for a request that has ended, in its caller's trace, and
// under that a span for each time that toolsift asked the model.
func (e *Exporter) Record(r *telemetry.Request) {
	if e == nil {
		return
	}
	headers := propagation.MapCarrier{"traceparent": r.TraceParent, "tracestate": r.TraceState}
	ctx := propagation.TraceContext{}.Extract(context.Background(), headers)
	name := strings.TrimSpace("toolsift " + r.Protocol)
	ctx, span := e.tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(r.Start))
	defer span.End(trace.WithTimestamp(r.Start.Add(r.Duration)))
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(requestAttributes(r)...)
	if r.Status >= http.StatusInternalServerError || r.Outcome == telemetry.Rejected || r.Outcome == telemetry.UpstreamFailed {
		fail(span, string(r.Outcome))
	}
	for _, attempt := range r.Attempts {
		e.recordAttempt(ctx, r, attempt)
	}
}

func requestAttributes(r *telemetry.Request) []attribute.KeyValue {
	attributes := []attribute.KeyValue{
		semconv.HTTPRequestMethodKey.String(text(r.Method)),
		semconv.URLPath(text(r.Path)),
		semconv.URLScheme("http"),
		semconv.HTTPResponseStatusCode(r.Status),
		attribute.String("toolsift.request.id", r.ID),
		attribute.String("toolsift.outcome", string(r.Outcome)),
	}
	if r.Upstream != "" {
		attributes = append(attributes, attribute.String("toolsift.upstream", r.Upstream))
	}
	if r.Tenant != "" {
		attributes = append(attributes, attribute.String("toolsift.tenant", r.Tenant))
	}
	if r.Reason != "" {
		attributes = append(attributes,
			attribute.String("toolsift.reason", string(r.Reason)),
			attribute.Int("toolsift.tools.received", r.Received),
			attribute.Int("toolsift.tools.sent", r.Sent),
			attribute.Int("toolsift.searches", r.Searches),
			attribute.Int("toolsift.repairs", r.Repairs))
	}
	return attributes
}

// recordAttempt exports an inference span, by version 1.41 of the conventions:
// https://github.com/open-telemetry/semantic-conventions/blob/v1.41.0/docs/gen-ai/gen-ai-spans.md
func (e *Exporter) recordAttempt(ctx context.Context, r *telemetry.Request, attempt telemetry.Attempt) {
	model := text(r.Model)
	_, span := e.tracer.Start(ctx, strings.TrimSpace("chat "+model),
		trace.WithSpanKind(trace.SpanKindClient),
		trace.WithTimestamp(attempt.Start),
		trace.WithAttributes(
			semconv.GenAIOperationNameChat,
			provider(r),
			semconv.GenAIRequestModel(model),
			semconv.ServerAddress(r.UpstreamHost),
			semconv.ServerPort(r.UpstreamPort),
			attribute.String("toolsift.round", string(attempt.Purpose))))
	defer span.End(trace.WithTimestamp(attempt.End))
	if attempt.Error != "" {
		fail(span, text(attempt.Error))
	}
	if usage := attempt.Usage; usage.Input > 0 {
		span.SetAttributes(
			semconv.GenAIUsageInputTokens(usage.Input),
			semconv.GenAIUsageOutputTokens(usage.Output),
			semconv.GenAIUsageCacheReadInputTokens(usage.CacheRead),
			semconv.GenAIUsageCacheCreationInputTokens(usage.CacheWrite))
	}
}

func fail(span trace.Span, errorType string) {
	span.SetAttributes(semconv.ErrorTypeKey.String(errorType))
	span.SetStatus(codes.Error, "")
}

// providerDomains are the domains of the providers that the conventions name.
var providerDomains = []struct {
	domain   string
	provider attribute.KeyValue
}{
	{"azure.com", semconv.GenAIProviderNameAzureAIOpenAI},
	{"amazonaws.com", semconv.GenAIProviderNameAWSBedrock},
	{"generativelanguage.googleapis.com", semconv.GenAIProviderNameGCPGemini},
	{"googleapis.com", semconv.GenAIProviderNameGCPVertexAI},
	{"deepseek.com", semconv.GenAIProviderNameDeepseek},
	{"groq.com", semconv.GenAIProviderNameGroq},
	{"mistral.ai", semconv.GenAIProviderNameMistralAI},
	{"x.ai", semconv.GenAIProviderNameXAI},
}

// provider returns the provider that has the upstream's domain, or else the one
// whose API the request speaks.
func provider(r *telemetry.Request) attribute.KeyValue {
	for _, known := range providerDomains {
		if strings.HasSuffix("."+r.UpstreamHost, "."+known.domain) {
			return known.provider
		}
	}
	return semconv.GenAIProviderNameKey.String(r.Provider)
}

// text returns a bounded copy of what a client or an upstream wrote. A span waits
// in a queue, and must not keep a whole request alive. Protobuf would refuse a
// whole batch for one string that is not UTF-8.
func text(s string) string {
	const longest = 200
	return strings.Clone(strings.ToValidUTF8(s[:min(len(s), longest)], "\uFFFD"))
}
