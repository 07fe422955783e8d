package proxy_test

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/internal/guard"
	"toolsift/test/corpus"
)

type recordedCall struct {
	tool
	id, args string
}

// readRecorded reads calls from public data sets, which are not part of the repository.
func readRecorded(t *testing.T, name string) (calls []recordedCall) {
	data, err := os.ReadFile(corpus.Files(t, "calls/"+name)[0])
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		function := gjson.Get(line, "tool.function")
		declared := tool{function.Get("name").Str, function.Get("description").Str, function.Get("parameters").Raw}
		calls = append(calls, recordedCall{declared, gjson.Get(line, "id").Str, gjson.Get(line, "arguments").Str})
	}
	return calls
}

// share returns every sixth call, so that the six scenes have each call once.
func (s *scene) share(calls []recordedCall) (own []recordedCall) {
	s.configure(func(c *config.Config) { c.Limits.Repairs = 0 })
	s.model.deltas, s.model.packets = func(text string) []string { return []string{text} }, func(stream string) []string { return []string{stream} }
	first := 2 * slices.Index(dialects, s.dialect)
	if s.stream {
		first++
	}
	for i := first; i < len(calls); i += 2 * len(dialects) {
		own = append(own, calls[i])
	}
	return own
}

// offer has the model make one call, and returns what it sent and what the client got.
func (s *scene) offer(c recordedCall, args string) (sent, got string) {
	s.declare(c.tool)
	s.history = nil
	s.add("user", "Go.")
	sent = s.direct(turn{calls: []call{{id: "recorded", name: c.name, args: args}}})
	s.script(turn{wire: sent})
	return sent, s.proxy().post(s.path(), s.request()).body
}

func TestRecordedCalls(t *testing.T) {
	calls := readRecorded(t, "calls.jsonl")
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		calls = calls[:120] // the rest would take long, and run the same goroutines
	}
	var closed atomic.Int32
	t.Cleanup(func() { t.Logf("%d calls, of which %d have a closed schema", len(calls), closed.Load()) })
	play(t, behaviours{"delivered byte for byte, and never with an invented parameter": func(s *scene) {
		for _, c := range s.share(calls) {
			if sent, got := s.offer(c, c.args); got != sent {
				s.Errorf("%s became %s", c.id, got)
			}
			if !gjson.Get(c.schema, "properties").Exists() || gjson.Get(c.schema, "additionalProperties").Bool() {
				continue
			}
			closed.Add(1)
			if _, got := s.offer(c, withField(c.args, "made_up", "1")); strings.Contains(got, `"recorded"`) || !strings.Contains(got, "invalid_tool_call") {
				s.Errorf("%s with an invented parameter became %s", c.id, got)
			}
		}
	}}, dialects...)
}

// These calls are their sources' reference answers, yet break their schemas.
func TestNonconformingCalls(t *testing.T) {
	calls, judge := readRecorded(t, "nonconforming.jsonl"), guard.New(guard.Options{})
	t.Cleanup(judge.Close)
	play(t, behaviours{"none is delivered while invalid": func(s *scene) {
		s.configure(func(c *config.Config) { c.Limits.Repairs = 0 })
		outcomes := map[string]int{}
		for _, c := range calls {
			s.declare(c.tool)
			s.history = nil
			s.script(calling(c.name, c.args))
			if s.say("Go."); s.last.calls == nil {
				s.expectError(422, "invalid_tool_call")
				outcomes["rejected"]++
				continue
			}
			delivered := s.last.calls[0].args
			outcomes[fmt.Sprint("unchanged ", delivered == c.args)]++
			faults, err := judge.Valid(s.Context(), guard.Tool{Schema: c.schema}, delivered)
			s.expect(faults == nil && err == nil, "%s was delivered as %s", c.id, delivered)
		}
		s.Log(outcomes)
	}}, dialects...)
}
