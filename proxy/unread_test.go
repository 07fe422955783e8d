package proxy_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
)

// fetch sends a request without a body and reads the whole reply.
func (r *rig) fetch(method, path string, headers ...string) result {
	r.t.Helper()
	response, err := r.open(r.t.Context(), method, path, nil, headers...)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		r.t.Fatal(err)
	}
	return result{response.StatusCode, response.Header, string(reply)}
}

func TestUnreadRoutesUnderAPolicy(t *testing.T) {
	t.Parallel()
	var reached atomic.Int64
	upstream := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) })
	open, confirming := start(t, upstream), start(t, upstream, riskyTransfers)
	strict := start(t, upstream, denying("delete_user"), func(c *config.Config) { c.Policy.UncheckedRoutes = []string{"/v1/fine_tuning/*"} })
	check := func(r *rig, route string, passes bool, headers ...string) {
		method, path, _ := strings.Cut(route, " ")
		before := reached.Load()
		got := r.fetch(method, path, headers...)
		refused := got.status == http.StatusForbidden && strings.Contains(got.body, "policy.unchecked_routes")
		if refused == passes || (reached.Load() > before) != passes {
			t.Errorf("%s: got %d %s, want passing to be %t", route, got.status, got.body, passes)
		}
	}
	for _, route := range []string{
		"POST /v1/batches", "POST /v1/messages/batches", "GET /v1/messages/batches/b1/results", "POST /invocations", "POST /api/generate",
		"POST /v1beta/models/gemini:batchGenerateContent", "POST /v1beta/cachedContents", "POST /v1internal:generateContent",
		"GET /v1beta/batches/b1", "POST /model/files/invoke", "POST /serving-endpoints/embeddings/invocations",
		"POST /v1/threads/t1/runs", "GET /v1/threads/t1/runs/r1", "GET /v1/chat/completions/c1", "GET /v1/chat/completions",
		"PUT /v1/chat/completions", "GET /v1/conversations/c1/items", "GET /v1/responses/r1/input_items", "POST /v9/new_api",
		"POST /v1/fine_tuning/../batches",
	} {
		check(open, route, true)
		check(strict, route, false)
		check(confirming, route, false)
	}
	for _, route := range []string{
		"GET /v1/models", "GET /v1/models/org/name", "POST /v1/embeddings", "POST /openai/deployments/d/embeddings", "POST /v1/files",
		"GET /v1/files/f1/content", "POST /v1/audio/speech", "POST /v1/conversations", "DELETE /v1/responses/r1", "POST /v1/fine_tuning/jobs",
	} {
		check(strict, route, true)
	}
	for _, route := range []string{"GET /v1/realtime", "GET /v1/models", "GET /v1/responses/r1"} {
		check(strict, route, false, "Connection", "Upgrade", "Upgrade", "websocket")
	}
}

// storing puts the scene behind an upstream that answers each request with t, and stores that.
func (s *scene) storing(t turn) {
	var mu sync.Mutex
	var request heard
	t.serial = 1
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		created := r.URL.Path == s.path()
		if body, _ := io.ReadAll(r.Body); created {
			request.body = string(body)
		}
		background := gjson.Get(request.body, "background").Bool()
		frames := []string{s.body(request, t)}
		w.Header().Set("Content-Type", "application/json")
		switch {
		case created && s.stream || r.URL.Query().Has("stream"):
			w.Header().Set("Content-Type", "text/event-stream")
			frames = s.frames(request, t, s.model.deltas)
			if last, err := strconv.Atoi(r.URL.Query().Get("starting_after")); err == nil {
				frames = frames[last+1:]
			}
		case created && background:
			frames = []string{responseObject(request, t, "queued", `"output":[],"usage":{}`)}
		}
		const kind = `"object":"response",`
		_, _ = io.WriteString(w, strings.ReplaceAll(strings.Join(frames, ""), kind, fmt.Sprintf(`%s"background":%t,`, kind, background)))
	}))
	s.Cleanup(server.Close)
	s.rig = startAt(s.T, server.URL+"/v1", s.options...)
}

// eachDelivery starts a background response, and calls check after each way in which a client can get it.
func (s *scene) eachDelivery(t turn, check func()) {
	s.storing(t)
	s.history, s.fields = nil, `,"background":true`
	s.say(aboutWeather)
	if s.stream {
		check()
		s.receive(s.rig.fetch(http.MethodGet, "/v1/responses/resp_1?stream=true"))
		check()
		return
	}
	s.expectIn(s.last.body, `"queued"`)
	s.receive(s.rig.fetch(http.MethodGet, "/v1/responses/resp_1"))
	check()
	s.receive(s.rig.post("/v1/responses/resp_1/cancel", "{}"))
	check()
}

func TestBackgroundResponsesAreGuarded(t *testing.T) {
	calls := func(name, args string) turn {
		return turn{text: "On it.", calls: []call{{id: "c1", name: name, args: args}}}
	}
	refused := func(o option, name, args string) func(*scene) {
		return func(s *scene) {
			s.configure(o)
			s.eachDelivery(calls(name, args), func() {
				s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
				s.expectNotIn(s.last.body, `"c1"`)
			})
		}
	}
	noConfig := func(*config.Config) {}
	play(t, behaviours{
		"a denied call is refused":       refused(denying("delete_user"), "delete_user", eraseBob),
		"an unconfirmed call is refused": refused(riskyTransfers, "transfer_money", payAnn),
		"an invalid call is refused":     refused(noConfig, "get_weather", invented),
		"an invented tool is refused":    refused(noConfig, "launch_rocket", `{}`),
		"a valid call is delivered, with every tool sent": func(s *scene) {
			s.eachDelivery(calls("get_weather", paris), func() {
				s.expectCalls("get_weather", paris)
				s.expect(len(s.last.echo.Get("tools").Array()) == 60, "some tools were not sent")
			})
		},
		"a late call loses its namespace": func(s *scene) {
			late := turn{calls: []call{{id: "c1", namespace: "get_weather", name: "get_weather", args: paris}}}
			s.eachDelivery(late, func() { s.expectCalls("get_weather", paris) })

			s.storing(late) // This response echoes no tool list that has the tool.
			s.stream = false
			s.receive(s.rig.fetch(http.MethodGet, "/v1/responses/resp_1"))
			s.expectCalls("get_weather", paris)
		},
		"a stream resumes after any event, also inside a call that is mended": func(s *scene) {
			s.onlyStreamed()
			s.storing(calls("put", `{"k":"a","n":"7"}`))
			s.fields = `,"background":true`
			events := slices.Collect(strings.SplitAfterSeq(s.say("Store it.").body, "\n\n"))
			s.expectCalls("put", `{"k":"a","n":7}`)
			for last := range len(events) - 1 {
				got := s.rig.fetch(http.MethodGet, fmt.Sprint("/v1/responses/resp_1?stream=true&starting_after=", last))
				s.expect(got.body == strings.Join(events[last+1:], ""), "after event %d came %s", last, got.body)
			}
		},
	}, responsesDialect{})
}

func TestFetchedResponseMayBeUnfinished(t *testing.T) {
	t.Parallel()
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"id":"r1","background":true,"status":"in_progress","tools":[`+responsesDialect{}.define(putTool)+`],`+
			`"output":[{"type":"function_call","call_id":"c1","name":"put","arguments":"{\"k\":"}]}`)
	}))
	got := r.fetch(http.MethodGet, "/v1/responses/r1")
	if summary := gjson.Get(got.body, "[status,output]").Raw; summary != `["in_progress",[]]` {
		t.Errorf("got %d %s", got.status, got.body)
	}
}

func TestFetchedResponseIsTheLastRound(t *testing.T) {
	play(t, behaviours{"and not the hidden one whose id the client has": func(s *scene) {
		s.onlyStreamed()
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodPost:
				s.model.ServeHTTP(w, r)
			case strings.HasSuffix(r.URL.Path, "/resp_2"):
				_, _ = io.WriteString(w, s.body(heard{}, turn{serial: 2, text: "Sunny."}))
			}
		}))
		s.Cleanup(server.Close)
		s.rig = startAt(s.T, server.URL+"/v1")
		s.script(turn{text: "Looking.", calls: []call{{name: "get_weather", args: invented}}}, turn{text: "Sunny."})
		id := s.say(aboutWeather).id
		s.expectIn(s.rig.fetch(http.MethodGet, "/v1/responses/"+id).body, `"resp_1"`, "Sunny.")
	}}, responsesDialect{})
}
