// Package spans owns the OpenTelemetry spans of requests. They are made from a
// request's record once it has ended, so they add no time to it, and they hold
// nothing that its log line may not: no prompt, argument or key.
package spans

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/exporters/stdout/stdouttrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
)

// flushTimeout bounds how long a collector can hold up the end of the process.
const flushTimeout = 3 * time.Second

// Exporter sends spans to where the OTEL_* variables say. A nil Exporter does nothing.
type Exporter struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

// Open returns an exporter that the caller must close, or nil unless the
// environment names an endpoint or an exporter for traces. The variables are those
// of https://opentelemetry.io/docs/specs/otel/configuration/sdk-environment-variables/
func Open(ctx context.Context, version string, logger *slog.Logger) (*Exporter, error) {
	exporter, err := newSpanExporter(ctx)
	if exporter == nil || err != nil {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logger.Warn("OpenTelemetry failed", "error", err) }))
	// OTEL_SERVICE_NAME comes after the default name, and so overrides it.
	service, err := resource.New(ctx,
		resource.WithAttributes(semconv.ServiceName("toolsift"), semconv.ServiceVersion(version)),
		resource.WithTelemetrySDK(),
		resource.WithFromEnv())
	if err != nil {
		otel.Handle(err) // The attributes that could be read are still there.
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	return &Exporter{provider, provider.Tracer("toolsift", trace.WithSchemaURL(semconv.SchemaURL))}, nil
}

func newSpanExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	kind := variable("OTEL_TRACES_EXPORTER")
	endpoint := variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
	protocol := variable("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
	switch {
	case variable("OTEL_SDK_DISABLED") == "true" || kind == "none" || kind == "" && endpoint == "":
		return nil, nil
	case kind == "console":
		return stdouttrace.New()
	case kind != "" && kind != "otlp":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, and toolsift knows otlp, console and none", kind)
	case protocol == "grpc":
		return otlptracegrpc.New(ctx)
	}
	return otlptracehttp.New(ctx)
}

// variable returns the first of these variables that is set, in lower case.
func variable(names ...string) (value string) {
	for _, name := range names {
		value = cmp.Or(value, strings.ToLower(strings.TrimSpace(os.Getenv(name))))
	}
	return value
}

// Close sends the spans that are waiting.
func (e *Exporter) Close() {
	if e == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if err := e.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}
