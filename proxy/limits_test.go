package proxy_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"toolsift/internal/config"
	"toolsift/internal/policy"
)

func TestRequestPastALimitIsRefused(t *testing.T) {
	t.Parallel()
	handler, seen := rawRecorder()
	r := start(t, handler, func(c *config.Config) { c.Limits.BodyBytes, c.Limits.InFlightBytes, c.Limits.Tools = 1<<20, 3<<20, 3 })
	sized := func(bytes int) string {
		return rawRequest(`"pad":"` + strings.Repeat("x", bytes-len(rawRequest(`"pad":"",`))) + `",`)
	}
	nested := func(depth int) string {
		return rawRequest(`"x":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + ",")
	}
	tools := func(n int) string { return `{"tools":[` + strings.Repeat(`{"name":"a"},`, n-1) + `{"name":"b"}]}` }

	for _, body := range []string{sized(1 << 20), nested(512), tools(3)} {
		if got := r.post(rawPath, body); got.status != 200 || await(t, "the request", seen).body != body {
			t.Errorf("at a limit, got %+v", got)
		}
	}
	rawRefused(t, r.post(rawPath, sized(1<<20+1)), 413, "body_too_large", "limits.body_bytes")
	rawRefused(t, r.post(rawPath, nested(513)), 400, "json_too_deep", "limits.json_depth")
	rawRefused(t, r.post(rawPath, nested(400_000)), 400, "json_too_deep", "limits.json_depth")
	rawRefused(t, r.post(rawPath, tools(4)), 400, "too_many_tools", "limits.tools")

	// The budget of 3 MiB shows that these are refused without being inflated.
	bomb := sized(32 << 20)
	rawRefused(t, r.post(rawPath, rawGzip(bomb), "Content-Encoding", "gzip"), 413, "body_too_large", "limits.body_bytes")
	rawRefused(t, r.post(rawPath, rawZstd(bomb), "Content-Encoding", "zstd"), 413, "body_too_large", "limits.body_bytes")

	// A client that writes its whole body before it reads still learns why.
	_, reply := rawDial(t, r, rawPost(rawPath, sized(8<<20)))
	rawRefused(t, rawRead(t, reply), 413, "body_too_large", "limits.body_bytes")
	_, reply = rawDial(t, r, fmt.Sprintf("POST %s HTTP/1.1\r\nHost: proxy\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", rawPath, 2<<20, sized(2<<20)))
	rawRefused(t, rawRead(t, reply), 413, "body_too_large", "limits.body_bytes")

	if got := r.post("/v1/files", bomb); got.status != 200 || len(await(t, "the upload", seen).body) != len(bomb) {
		t.Errorf("an upload is not limited, but got %+v", got)
	}
}

func TestBytesInFlightAreLimited(t *testing.T) {
	t.Parallel()
	arrived, proceed := make(chan struct{}, 8), make(chan struct{})
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		arrived <- struct{}{}
		<-proceed
		rawJSON(w, rawAnswer)
	}), func(c *config.Config) { c.Limits.BodyBytes, c.Limits.InFlightBytes = 1<<20, 2<<20 })
	body := rawRequest(`"pad":"` + strings.Repeat("x", 900<<10) + `",`)
	_, first := rawDial(t, r, rawPost(rawPath, body))
	_, second := rawDial(t, r, rawPost(rawPath, body))
	await(t, "one request", arrived)
	await(t, "another", arrived)

	got := r.post(rawPath, body)
	if rawRefused(t, got, 503, "overloaded", "limits.in_flight_bytes"); got.header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	close(proceed)
	if a, b, c := rawRead(t, first).status, rawRead(t, second).status, r.post(rawPath, body).status; a != 200 || b != 200 || c != 200 {
		t.Errorf("statuses %d, %d and %d", a, b, c)
	}
}

func TestReplyPastALimitIsAnError(t *testing.T) {
	t.Parallel()
	for _, wire := range rawWires(true) {
		for limit, size := range map[string]int{"limits.held_bytes": 32 << 10, "limits.body_bytes": 128 << 10} {
			grow := strings.NewReplacer("unseen", strings.Repeat("x", size))
			r := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"stream":true`) {
					rawEvents(w, grow.Replace(strings.Join(wire.frames[:], "")))
				} else {
					rawJSON(w, grow.Replace(wire.whole))
				}
			}), func(c *config.Config) { c.Limits.HeldBytes, c.Limits.BodyBytes = 16<<10, 100<<10 })
			for _, stream := range []bool{false, true} {
				got := r.post(wire.path, rawStage{wire: wire, stream: stream}.request())
				if !strings.Contains(got.body, limit) || strings.Contains(got.body, "xxx") {
					t.Errorf("%s, stream %t: got %d %.500s, want %s named", wire.name, stream, got.status, got.body, limit)
				}
			}
		}
	}
}

func TestPromisedBytesAreNotClaimed(t *testing.T) {
	t.Parallel()
	handler, _ := rawRecorder()
	r := start(t, handler)
	for range 8 {
		rawDial(t, r, "POST "+rawPath+" HTTP/1.1\r\nHost: proxy\r\nContent-Length: 67000000\r\n\r\n"+strings.Repeat(" ", 9000))
	}
	eventually(t, "eight uploads", func() bool { return r.metric("toolsift_in_flight_requests") == 8 })
	if got := r.post(rawPath, rawRequest("")); got.status != 200 || r.metric("toolsift_in_flight_bytes") > 2<<20 {
		t.Errorf("got %+v", got)
	}
}

func TestReplyIsNotRefusedForBytesInFlight(t *testing.T) {
	t.Parallel()
	answer := strings.Replace(rawAnswer, "Hello.", strings.Repeat("x", 900<<10), 1)
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		rawJSON(w, answer)
	}), func(c *config.Config) { c.Limits.BodyBytes, c.Limits.InFlightBytes = 1<<20, 1<<20 })
	if got := r.post(rawPath, rawRequest(`"pad":"`+strings.Repeat("x", 900<<10)+`",`)); got.body != answer {
		t.Errorf("got %d %.200s", got.status, got.body)
	}
}

func TestOneCallerLeavesRoomForOthers(t *testing.T) {
	t.Parallel()
	arrived, proceed := make(chan struct{}, 8), make(chan struct{})
	defer close(proceed)
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.Header.Get("Authorization") == "" {
			arrived <- struct{}{}
			<-proceed
		}
		rawJSON(w, rawAnswer)
	}), func(c *config.Config) {
		c.Limits.BodyBytes, c.Limits.InFlightBytes = 1<<20, 2<<20
		c.Policy = policy.Config{Unknown: "greedy", Tenants: []policy.Tenant{{Name: "greedy"}, {Name: "other"}}}
	})
	body := rawRequest(`"pad":"` + strings.Repeat("x", 450<<10) + `",`)
	for range 2 {
		rawDial(t, r, rawPost(rawPath, body))
		await(t, "a request of the greedy caller", arrived)
	}
	_, third := rawDial(t, r, rawPost(rawPath, body))
	rawRefused(t, rawRead(t, third), 503, "overloaded", "its share of limits.in_flight_bytes")
	if got := r.post(rawPath, rawRequest(`"pad":"`+strings.Repeat("x", 900<<10)+`",`)); got.status != 200 {
		t.Errorf("another caller got %d %s", got.status, got.body)
	}
}

func TestLongHeaderGets431(t *testing.T) {
	t.Parallel()
	handler, _ := rawRecorder()
	r := start(t, handler)
	// Unread bytes make the kernel reset a connection that is closed.
	for range 20 {
		if got := r.post(rawPath, strings.Repeat(" ", 4<<20), "X-Long", strings.Repeat("x", 17<<10)); got.status != http.StatusRequestHeaderFieldsTooLarge {
			t.Fatalf("got %d %s", got.status, got.body)
		}
	}
}

func TestShadowModeCountsWhatItSkips(t *testing.T) {
	t.Parallel()
	handler, _ := rawRecorder()
	r := start(t, handler, func(c *config.Config) { c.Mode, c.Limits.BodyBytes = config.Shadow, 16<<10 })
	r.post(rawPath, rawRequest(`"pad":"`+strings.Repeat("x", 17<<10)+`",`))
	r.post(rawPath, "{")
	for _, reason := range []string{"too_large", "unreadable"} {
		eventually(t, reason, func() bool { return r.metric(`toolsift_shadow_skipped_total{reason="`+reason+`"}`) == 1 })
	}
}
