package proxy_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
)

// rawWire is one protocol's reply that calls put, cut where a fault can strike.
type rawWire struct {
	name, path, request string
	whole               string    // with %s for the arguments
	frames              [3]string // text, the call, and the end
	success             string    // in a stream that ended well
}

func rawFrames(events ...string) string {
	var frames strings.Builder
	for _, data := range events {
		fmt.Fprintf(&frames, "event: %s\ndata: %s\n\n", gjson.Get(data, "type").Str, data)
	}
	return frames.String()
}

// rawWires returns each protocol's reply with a call that is valid, or not.
func rawWires(valid bool) []rawWire {
	arguments, schema := `{"k":"unseen"}`, `{"type":"object","required":["k"],"properties":{"k":{"type":"string"}}}`
	if !valid {
		arguments = `{"key":"unseen"}`
	}
	quoted := fmt.Sprintf("%q", arguments)
	chatCall := `"tool_calls":[{"index":0,"id":"a","type":"function","function":{"name":"put","arguments":` + quoted + `}}]`
	item := `{"type":"function_call","id":"fc","call_id":"a","name":"put","arguments":` + quoted + `}`
	message := `{"type":"message","id":"m","role":"assistant","content":[]}`
	return []rawWire{{
		name: "chat", path: rawPath, request: rawRequest(""), success: "[DONE]",
		whole: `{"choices":[{"message":{"role":"assistant",` + chatCall + `},"finish_reason":"tool_calls"}]}`,
		frames: [3]string{rawText, `data: {"id":"c1","choices":[{"index":0,"delta":{` + chatCall + "}}]}\n\n",
			strings.Replace(rawEnd, "stop", "tool_calls", 1)},
	}, {
		name: "responses", path: "/v1/responses", success: "response.completed",
		request: `{"model":"m","input":"Store it.","tools":[{"type":"function","name":"put","parameters":` + schema + `}]}`,
		whole:   `{"id":"r","status":"completed","output":[` + item + `]}`,
		frames: [3]string{
			rawFrames(`{"type":"response.created","response":{"id":"r","output":[]}}`,
				`{"type":"response.output_item.added","output_index":0,"item":`+message+`}`,
				`{"type":"response.output_item.done","output_index":0,"item":`+message+`}`),
			rawFrames(`{"type":"response.output_item.added","output_index":1,"item":`+item+`}`,
				`{"type":"response.output_item.done","output_index":1,"item":`+item+`}`),
			rawFrames(`{"type":"response.completed","response":{"id":"r","status":"completed","output":[` + message + "," + item + `]}}`)},
	}, {
		name: "messages", path: "/v1/messages", success: "message_stop",
		request: `{"model":"m","messages":[{"role":"user","content":"Store it."}],"tools":[{"name":"put","input_schema":` + schema + `}]}`,
		whole:   `{"content":[{"type":"tool_use","id":"a","name":"put","input":` + arguments + `}],"stop_reason":"tool_use"}`,
		frames: [3]string{
			rawFrames(`{"type":"message_start","message":{"id":"m","content":[]}}`),
			rawFrames(`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"a","name":"put","input":{}}}`,
				`{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":`+quoted+`}}`,
				`{"type":"content_block_stop","index":0}`),
			rawFrames(`{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`, `{"type":"message_stop"}`)},
	}}
}

// rawStage is a point in an exchange.
type rawStage struct {
	wire, invalid rawWire
	stream        bool
	round         int // from 1; those before it need repair
	step          int // of the round: before the headers, then before each third of the reply
}

func rawStages() []rawStage {
	var stages []rawStage
	for i, wire := range rawWires(true) {
		for _, stream := range []bool{false, true} {
			for round := 1; round <= 2; round++ {
				for step := range 4 {
					stages = append(stages, rawStage{wire, rawWires(false)[i], stream, round, step})
				}
			}
		}
	}
	return stages
}

func (s rawStage) String() string {
	return fmt.Sprintf("%s/stream=%t/round=%d/step=%d", s.wire.name, s.stream, s.round, s.step)
}

// path is the API's path, with a query that names the stage.
func (s rawStage) path() string { return s.wire.path + "?stage=" + url.QueryEscape(s.String()) }

func (s rawStage) request() string {
	return strings.Replace(s.wire.request, "{", fmt.Sprintf(`{"stream":%t,`, s.stream), 1)
}

// upstream answers up to the stage, and then lets strike take over.
func (s rawStage) upstream(rounds *atomic.Int32, strike http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		wire, steps := s.wire, s.step
		if int(rounds.Add(1)) < s.round {
			wire, steps = s.invalid, 4
		}
		switch {
		case steps == 0:
		case s.stream:
			rawEvents(w, strings.Join(wire.frames[:steps-1], ""))
		default:
			rawJSON(w, wire.whole[:len(wire.whole)*(steps-1)/3])
			w.(http.Flusher).Flush()
		}
		if steps < 4 {
			strike(w, r)
		}
	}
}

// stagedUpstream gives each request to the stage that its query names. A request
// that arrives after the proxy has given it up thus never counts for a later stage.
type stagedUpstream struct {
	handlers sync.Map
}

// add prepares a stage, and returns the counter of its rounds.
func (u *stagedUpstream) add(stage rawStage, strike http.HandlerFunc) *atomic.Int32 {
	rounds := new(atomic.Int32)
	u.handlers.Store(stage.String(), stage.upstream(rounds, strike))
	return rounds
}

func (u *stagedUpstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	handler, _ := u.handlers.Load(r.URL.Query().Get("stage"))
	handler.(http.HandlerFunc)(w, r)
}

func TestUpstreamFaultAtEachStage(t *testing.T) {
	t.Parallel()
	say := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
	}
	for name, strike := range map[string]http.HandlerFunc{
		"reset":         func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"stall":         func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"early end":     say(""),
		"garbage":       say("data: \x00\xff<html>\n\n"),
		"half an event": say(`data: {"type":"respon`),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var upstream stagedUpstream
			r := start(t, &upstream, func(c *config.Config) {
				c.Replies.Heartbeat = 10 * time.Millisecond // which must not conceal a dead upstream
				if name == "stall" {
					c.Limits.UpstreamSilence = 100 * time.Millisecond
				}
			})
			for _, stage := range rawStages() {
				rounds := upstream.add(stage, strike)
				got := r.post(stage.path(), stage.request())
				failed := got.status >= 502 || stage.stream && strings.Contains(got.body, `"code":"upstream_`)
				if !failed || strings.Contains(got.body, "unseen") || strings.Contains(got.body, stage.wire.success) || int(rounds.Load()) > stage.round {
					t.Errorf("%v: after %d rounds, got %d %q", stage, rounds.Load(), got.status, got.body)
				}
			}
			eventually(t, "all requests released", func() bool {
				return r.metric("toolsift_in_flight_requests")+r.metric("toolsift_in_flight_bytes") == 0
			})
		})
	}
}

func TestClientLeavingAtEachStageCancelsTheUpstream(t *testing.T) {
	t.Parallel()
	var upstream stagedUpstream
	r := start(t, &upstream)
	stages := rawStages()
	for _, stage := range stages {
		reached, cancelled := make(chan struct{}), make(chan struct{})
		rounds := upstream.add(stage, func(_ http.ResponseWriter, r *http.Request) {
			close(reached)
			<-r.Context().Done()
			close(cancelled)
		})
		conn, _ := rawDial(t, r, rawPost(stage.path(), stage.request()))
		await(t, stage.String(), reached)
		_ = conn.Close()
		await(t, "cancellation at "+stage.String(), cancelled)
		eventually(t, "the request's end", func() bool { return r.metric("toolsift_in_flight_requests") == 0 })
		if int(rounds.Load()) != stage.round {
			t.Errorf("%v: %d rounds", stage, rounds.Load())
		}
	}
	noError(t, r.stop()) // The last log line is written by then.
	if n := strings.Count(r.log.String(), `"outcome":"cancelled"`); n != len(stages) {
		t.Errorf("logged %d of %d requests as cancelled", n, len(stages))
	}
}

func TestClientLeavingARelayCancelsTheUpstream(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]string{
		"before the reply":  rawPost("/v1/embeddings", "{}"),
		"during the reply":  rawPost("/v1/audio/speech", "{}"),
		"during the upload": strings.TrimSuffix(rawPost("/v1/files", strings.Repeat("x", 200_000)+"!"), "!"),
	} {
		reached, cancelled := make(chan struct{}), make(chan struct{})
		r := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if name == "during the reply" {
				_, _ = io.Copy(io.Discard, r.Body)
				rawEvents(w, "sound")
			}
			close(reached)
			if _, err := io.Copy(io.Discard, r.Body); name == "during the upload" && err == nil {
				t.Error("a short upload looked whole")
			}
			<-r.Context().Done()
			close(cancelled)
		}))
		conn, _ := rawDial(t, r, request)
		await(t, name, reached)
		_ = conn.Close()
		await(t, "cancellation "+name, cancelled)
	}
}

func TestBrokenRelayIsNotACleanEnd(t *testing.T) {
	t.Parallel()
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		rawEvents(w, rawText)
		panic(http.ErrAbortHandler)
	}))
	response, err := r.open(t.Context(), http.MethodPost, rawPath, strings.NewReader(`{"stream":true}`))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err == nil || string(body) != rawText {
		t.Errorf("read %q, %v", body, err)
	}
}

func TestUpstreamAnswersBeforeTheUploadEnds(t *testing.T) {
	t.Parallel()
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	_, reply := rawDial(t, r, "POST /v1/files HTTP/1.1\r\nHost: proxy\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nfirst\r\n")
	if got := rawRead(t, reply); got.status != http.StatusUnauthorized {
		t.Errorf("got %+v", got)
	}
}

// A client that stops reading stops the upstream, and is let go in the end.
// The test runs alone, because other tests' load could look like silence.
func TestClientThatNeverReads(t *testing.T) {
	const endless = 512 << 20
	written := make(chan int, 1)
	frame := strings.Replace(rawText, "Hello.", strings.Repeat("x", 32<<10), 1)
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		total := 0
		for ; total < endless && r.Context().Err() == nil; total += len(frame) {
			rawEvents(w, frame)
		}
		written <- total
	}), func(c *config.Config) { c.Limits.UpstreamSilence = time.Second })
	rawDial(t, r, rawPost(rawPath, rawRequest(`"stream":true,`)))
	if total := await(t, "the upstream's release", written); total >= endless {
		t.Errorf("the proxy took in all %d bytes", total)
	}
}

// The test runs alone, because other tests' load could look like silence.
func TestStreamThatKeepsTalkingOutlivesTheSilenceLimit(t *testing.T) {
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for range 30 {
			rawEvents(w, rawText)
			time.Sleep(50 * time.Millisecond)
		}
		rawEvents(w, rawEnd)
	}), func(c *config.Config) { c.Limits.UpstreamSilence = time.Second })
	if got := r.post(rawPath, rawRequest(`"stream":true,`)); got.body != strings.Repeat(rawText, 30)+rawEnd {
		t.Errorf("got %q", got.body)
	}
}

// rawOpenStream returns a stream whose first event has been read.
func rawOpenStream(t *testing.T, r *rig) *bufio.Reader {
	t.Helper()
	response, err := r.open(context.Background(), http.MethodPost, rawPath, strings.NewReader(rawRequest(`"stream":true,`)), "Accept-Encoding", "gzip") //nolint:bodyclose // by open
	if err != nil {
		t.Fatal(err)
	}
	events := bufio.NewReader(response.Body)
	if _, err := io.ReadFull(events, make([]byte, len(rawText))); err != nil {
		t.Fatal(err)
	}
	return events
}

func TestStopDrainsOpenStreams(t *testing.T) {
	t.Parallel()
	proceed := make(chan struct{})
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		rawEvents(w, rawText)
		<-proceed
		rawEvents(w, rawEnd)
	}), func(c *config.Config) { c.Limits.Drain = time.Hour })
	events := rawOpenStream(t, r)
	stopped := make(chan error, 1)
	go func() { stopped <- r.stop() }()
	eventually(t, "new connections refused", func() bool {
		conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
		if err == nil {
			_ = conn.Close()
		}
		return err != nil
	})
	if ready, alive := r.adminGet("/readyz").status, r.adminGet("/healthz").status; ready != 503 || alive != 200 {
		t.Errorf("while draining, /readyz is %d and /healthz %d", ready, alive)
	}
	close(proceed)
	if rest, err := io.ReadAll(events); string(rest) != rawEnd || err != nil {
		t.Errorf("the stream ended in %q, %v", rest, err)
	}
	if err := await(t, "the stop", stopped); err != nil {
		t.Error(err)
	}
}

func TestStopCutsOffWhatOutlastsTheDeadline(t *testing.T) {
	t.Parallel()
	echo := rawEcho(make(chan struct{}))
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") != "" {
			echo(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		rawEvents(w, rawText)
		<-r.Context().Done()
	}), func(c *config.Config) { c.Limits.Drain = 50 * time.Millisecond })
	rawDial(t, r, "POST "+rawPath+" HTTP/1.1\r\nHost: proxy\r\nContent-Length: 100000\r\n\r\n{") // a stalled upload
	events := rawOpenStream(t, r)
	_, tunnel := rawDial(t, r, "GET /v1/realtime"+rawUpgrade)
	rawRead(t, tunnel)

	stopped := make(chan error, 1)
	go func() { stopped <- r.stop() }()
	if rest, _ := io.ReadAll(events); !strings.Contains(string(rest), "shutting_down") {
		t.Errorf("the stream ended in %q", rest)
	}
	if err := await(t, "the stop", stopped); err != nil {
		t.Error(err)
	}
}
