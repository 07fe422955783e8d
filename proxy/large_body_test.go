package proxy_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"toolsift/internal/config"
	"toolsift/internal/policy"
)

func TestTinyMessagesCountForTheirMemory(t *testing.T) {
	t.Parallel()
	for _, wire := range rawWires(true) {
		arrived, proceed := make(chan struct{}, 2), make(chan struct{})
		r := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			arrived <- struct{}{}
			<-proceed
			rawJSON(w, wire.whole)
		}), func(c *config.Config) { c.Limits.BodyBytes, c.Limits.InFlightBytes = 1<<20, 1<<20 })
		history := func(message string, n int) string {
			key := map[bool]string{false: "messages", true: "input"}[strings.HasSuffix(wire.path, "/responses")]
			return `{"` + key + `":[` + strings.Repeat(message+",", n) + message + `]}`
		}
		// By their bytes alone, five of these would fit.
		tiny := history(`{"role":"user","content":"a"}`, 6000)
		_, first := rawDial(t, r, rawPost(wire.path, tiny))
		await(t, "the first request", arrived)
		_, second := rawDial(t, r, rawPost(wire.path, tiny))
		rawRefused(t, rawRead(t, second), 503, "overloaded", "limits.in_flight_bytes")
		close(proceed)
		if got := rawRead(t, first); got.status != 200 {
			t.Errorf("%s: got %+v", wire.name, got)
		}
		rawRefused(t, r.post(wire.path, history("0", 100_000)), 413, "body_too_large", "limits.in_flight_bytes")
		rawRefused(t, r.post(wire.path, "{"+strings.Repeat(`"a":0,`, 10_000)+`"a":0}`), 400, "too_many_keys", "10000")
	}
}

func TestARequestWithoutToolsMayPassTheBodyLimit(t *testing.T) {
	t.Parallel()
	for _, tenants := range []policy.Config{{}, {Unknown: "guest", Tenants: []policy.Tenant{{Name: "guest", Deny: []string{"wipe"}}}}} {
		handler, seen := rawRecorder()
		r := start(t, handler, func(c *config.Config) {
			c.Limits.BodyBytes, c.Limits.InFlightBytes, c.Policy = 160<<10, 640<<10, tenants
		})
		image := func(bytes int, rest string) string {
			return `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"` + strings.Repeat("A", bytes) + `"}}]}]` + rest + `}`
		}
		if got := r.post(rawPath, image(200<<10, "")); got.status != 200 || await(t, "the request", seen).body != image(200<<10, "") {
			t.Errorf("got %+v", got)
		}
		rawRefused(t, r.post(rawPath, image(200<<10, `,"tools":[{"name":"wipe"}]`)), 413, "body_too_large", "limits.body_bytes")
		rawRefused(t, r.post(rawPath, image(320<<10, "")), 413, "body_too_large", "half of limits.in_flight_bytes")
	}
}
