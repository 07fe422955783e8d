//go:build unix

package main

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"toolsift/test/llmtest"
)

// collectSpans sends one request on Chat, which needs a repair, through toolsift.
func collectSpans(t *testing.T, traceparent string, environment ...string) []*tracepb.Span {
	return collectSpansOf(t, "/v1/chat/completions", toolRequest, traceparent, append(environment, "TOOLSIFT_UPSTREAM="+repairingUpstream(t).URL)...)
}

// collectSpansOf sends one request through toolsift. It returns the spans that an
// OTLP collector has got once toolsift has stopped.
func collectSpansOf(t *testing.T, path, body, traceparent string, environment ...string) (spans []*tracepb.Span) {
	var mu sync.Mutex
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var export collectorpb.ExportTraceServiceRequest
		if err := proto.Unmarshal(body, &export); err != nil || r.URL.Path != "/v1/traces" || strings.Contains(string(body), "hush") {
			t.Errorf("the collector got %q at %s: %v", body, r.URL.Path, err)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		spans = append(spans, export.ResourceSpans[0].ScopeSpans[0].Spans...)
	}))
	defer collector.Close()

	p := startServe(t, append(environment, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL,
		"TOOLSIFT_EMBEDDINGS_ENABLED=false", "TOOLSIFT_STATE=memory")...)
	request, _ := http.NewRequest(http.MethodPost, p.url+path+"?key=hush", strings.NewReader(body))
	request.Header.Set("Traceparent", traceparent)
	request.Header.Set("Authorization", "Bearer hush")
	if path == "/v1/messages" {
		request.Header.Set("Anthropic-Version", "2023-06-01")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
	_ = p.Process.Signal(syscall.SIGTERM)
	_ = p.Wait()
	mu.Lock()
	defer mu.Unlock()
	return spans
}

func describeSpan(span *tracepb.Span) string {
	words := []string{span.Name}
	for _, attribute := range span.Attributes {
		value := attribute.Value.GetStringValue()
		if value == "" {
			value = fmt.Sprint(attribute.Value.GetIntValue())
		}
		words = append(words, attribute.Key+"="+value)
	}
	return strings.Join(words, " ") + " "
}

const traceID, parentID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"

func TestACollectorGetsASpanForEachRound(t *testing.T) {
	t.Parallel()
	spans := collectSpans(t, "00-"+traceID+"-"+parentID+"-01")
	if len(spans) != 3 {
		t.Fatalf("got %v", spans)
	}
	first, repair, request := spans[0], spans[1], spans[2]
	if hex.EncodeToString(request.TraceId) != traceID || hex.EncodeToString(request.ParentSpanId) != parentID {
		t.Errorf("the request's span is not under its caller's: %v", request)
	}
	if !slices.Equal(first.ParentSpanId, request.SpanId) || !slices.Equal(repair.ParentSpanId, request.SpanId) {
		t.Error("the rounds are not under the request")
	}
	times := []uint64{request.StartTimeUnixNano, first.StartTimeUnixNano, first.EndTimeUnixNano, repair.StartTimeUnixNano, repair.EndTimeUnixNano, request.EndTimeUnixNano}
	if !slices.IsSorted(times) {
		t.Errorf("the spans are out of order: %v", times)
	}
	for span, want := range map[*tracepb.Span][]string{
		request: {"toolsift chat", "http.response.status_code=200", "toolsift.repairs=1"},
		first:   {"chat gpt-4o", "toolsift.round=first", "gen_ai.operation.name=chat", "gen_ai.provider.name=openai", "gen_ai.request.model=gpt-4o"},
		repair:  {"chat gpt-4o", "toolsift.round=repair", "gen_ai.usage.input_tokens=50", "gen_ai.usage.output_tokens=5", "server.address=127.0.0.1"},
	} {
		for _, part := range want {
			if !strings.Contains(describeSpan(span), part+" ") {
				t.Errorf("%s is not in %s", part, describeSpan(span))
			}
		}
	}
}

func TestEachProtocolsSpansNameItsModelAndProvider(t *testing.T) {
	t.Parallel()
	const (
		said     = `"messages":[{"role":"user","content":"hush"}]`
		messages = said + `,"max_tokens":99,"tools":[{"name":"now","input_schema":{"type":"object"}}]}`
		gemini   = `{"contents":[{"role":"user","parts":[{"text":"hush"}]}],"tools":[{"functionDeclarations":[{"name":"now"}]}]}`
	)
	for _, test := range []struct{ provider, path, body string }{
		{"openai", "/v1/responses", `{"model":"m","input":[{"role":"user","content":"hush"}],"tools":[{"type":"function","name":"now"}]}`},
		{"anthropic", "/v1/messages", `{"model":"m",` + messages},
		{"gcp.gemini", "/v1beta/models/m:generateContent", gemini},
		{"gcp.vertex_ai", "/v1/projects/p/locations/l/publishers/google/models/m:generateContent", gemini},
		{"aws.bedrock", "/model/m/invoke", `{"anthropic_version":"bedrock-2023-05-31",` + messages},
		{"aws.bedrock", "/model/m/converse", `{"messages":[{"role":"user","content":[{"text":"hush"}]}],` +
			`"toolConfig":{"tools":[{"toolSpec":{"name":"now","inputSchema":{"json":{"type":"object"}}}}]}}`},
		{"ollama", "/api/chat", `{"model":"m","stream":false,` + said + `,"tools":[{"type":"function","function":{"name":"now"}}]}`},
	} {
		upstream := llmtest.Start(t, llmtest.Behaviour{}, func(llmtest.View) llmtest.Turn { return llmtest.Turn{Tool: "now", Arguments: "{}"} })
		spans := collectSpansOf(t, test.path, test.body, "", "TOOLSIFT_UPSTREAM="+upstream.URL)
		if len(spans) != 2 {
			t.Fatalf("%s: got %v", test.path, spans)
		}
		for _, part := range []string{"gen_ai.provider.name=" + test.provider, "gen_ai.request.model=m", "gen_ai.usage.output_tokens=20"} {
			if got := describeSpan(spans[0]); !strings.Contains(got, part+" ") {
				t.Errorf("%s: %s is not in %s", test.path, part, got)
			}
		}
	}
}

func TestNoSpansAreSentAgainstTheCallersWish(t *testing.T) {
	t.Parallel()
	if spans := collectSpans(t, "00-"+traceID+"-"+parentID+"-00"); spans != nil {
		t.Errorf("a trace that is not sampled got %v", spans)
	}
	for _, off := range []string{"OTEL_SDK_DISABLED=true", "OTEL_TRACES_EXPORTER=none", "OTEL_TRACES_EXPORTER=zipkin"} {
		if spans := collectSpans(t, "", off); spans != nil {
			t.Errorf("%s got %v", off, spans)
		}
	}
}
