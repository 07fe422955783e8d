package exchange

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolsift/internal/body"
	"toolsift/internal/catalog/catalogtest"
	"toolsift/internal/config"
	"toolsift/internal/plan"
	"toolsift/internal/state"
	"toolsift/internal/telemetry"
	"toolsift/internal/upstream"
	"toolsift/rewrite/protocols"
	"toolsift/routing/learning"
	"toolsift/test/llmtest"
)

const caller = "ann"

// largeCatalog returns a forecast tool, and so many others that to send them all costs more than a round.
func largeCatalog() []any {
	type object = map[string]any
	declare := func(name, description string) any {
		schema := object{"type": "object", "properties": object{}}
		return object{"type": "function", "function": object{"name": name, "description": description, "parameters": schema}}
	}
	tools := []any{declare("get_forecast", "Gets the weather forecast.")}
	for i := range 60 {
		tools = append(tools, declare(fmt.Sprint("ledger_", i), strings.Repeat("Reconciles the accounts. ", 40)))
	}
	return tools
}

func newService(t *testing.T, limits func(*config.Limits)) *Service {
	t.Helper()
	settings, quiet := config.Default(), slog.New(slog.DiscardHandler)
	settings.Embeddings.Enabled = false
	limits(&settings.Limits)
	s, err := NewService(settings, catalogtest.Open(t, settings, quiet), state.Memory(), quiet)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// played is what became of one request.
type played struct {
	*Response
	record telemetry.Request
	// hadAll says of each round whether it had every tool, and none for searching.
	hadAll []bool
}

// play asks for the forecast. The model takes the turns in order, and then repeats the last.
func play(t *testing.T, s *Service, turns ...llmtest.Turn) (p played) {
	t.Helper()
	tools := largeCatalog()
	model := llmtest.Start(t, llmtest.Behaviour{}, func(view llmtest.View) llmtest.Turn {
		p.hadAll = append(p.hadAll, len(view.Tools) == len(tools) && !slices.Contains(view.Tools, "find_tools"))
		return turns[min(len(p.hadAll), len(turns))-1]
	})
	api, err := upstream.New("", model.URL+"/v1", time.Minute)
	must(t, err)
	defer api.Close()

	const path = "/v1/chat/completions"
	target, err := api.URL(path, false)
	must(t, err)
	endpoint, _ := protocols.At(http.MethodPost, path, "")
	request, err := json.Marshal(map[string]any{
		"model": "m", "tools": tools, "messages": []map[string]string{{"role": "user", "content": "What is the weather forecast?"}},
	})
	must(t, err)
	memory := body.NewBudget(1<<30, false).Claim(caller)
	x, err := s.Begin(t.Context(), Input{Endpoint: endpoint, Body: request, Memory: memory, Upstream: api, Caller: caller}, &p.record)
	must(t, err)
	response := x.Run(t.Context(), Transport{URL: target, Header: http.Header{}, Memory: memory})
	model.Requests() // Its lock orders the model's writes before the caller's reads.
	p.Response = response
	return p
}

func (p played) called() string {
	return gjson.Get(p.Body, "choices.0.message.tool_calls.0.function.name").Str
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var (
	valid   = llmtest.Turn{Tool: "get_forecast", Arguments: `{}`}
	invalid = llmtest.Turn{Tool: "get_forecast", Arguments: `{"invented":1}`}
	search  = llmtest.Turn{Tool: "find_tools", Arguments: `{"names":["ledger_57"]}`}
	lacking = llmtest.Turn{Text: "The tool ledger_57 is not available."}
)

func TestHiddenRoundsKeepToTheirLimits(t *testing.T) {
	for _, test := range []struct {
		name              string
		searches, repairs int
		turn              llmtest.Turn
		wantSearches      int
	}{
		{"a model that never mends its call", 2, 3, invalid, 0},
		{"a model that only searches", 2, 1, search, 2},
		{"no hidden rounds", 0, 0, invalid, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			p := play(t, newService(t, func(l *config.Limits) { l.Searches, l.Repairs = test.searches, test.repairs }), test.turn)
			if p.Status != http.StatusUnprocessableEntity || strings.Contains(p.Body, "find_tools") {
				t.Errorf("the client got %d %s", p.Status, p.Body)
			}
			if p.record.Searches != test.wantSearches || p.record.Repairs != test.repairs || len(p.hadAll) != 1+test.wantSearches+test.repairs {
				t.Errorf("%d rounds, with %d searches and %d repairs", len(p.hadAll), p.record.Searches, p.record.Repairs)
			}
		})
	}
}

func TestWhenTheLastSearchBringsEveryTool(t *testing.T) {
	for _, test := range []struct {
		name  string
		turns []llmtest.Turn
		want  []bool
	}{
		{"not while the model gets by", []llmtest.Turn{search, valid}, []bool{false, false}},
		{"with the repair that follows it", []llmtest.Turn{search, invalid, valid}, []bool{false, false, true}},
		{"at once for a tool that the model says it lacks", []llmtest.Turn{lacking, valid}, []bool{false, true}},
	} {
		t.Run(test.name, func(t *testing.T) {
			p := play(t, newService(t, func(l *config.Limits) { l.Searches = 1 }), test.turns...)
			if p.called() != valid.Tool || !slices.Equal(p.hadAll, test.want) {
				t.Errorf("the rounds had every tool: %v, want %v; the client got %s", p.hadAll, test.want, p.Body)
			}
		})
	}
}

func TestAPanicInRoutingSendsEveryTool(t *testing.T) {
	s := newService(t, func(*config.Limits) {})
	key := learning.KeyOf("", "ledger_0")
	record := learning.Record{Tools: map[learning.Key]*learning.Tool{key: {}}}
	s.learner.records.Put(caller, "", record)
	record.Tools[key] = nil // The table shares the map, and the ranker does not survive this.

	p := play(t, s, llmtest.Turn{Text: "Sunny."})
	if p.Status != http.StatusOK || p.record.Reason != plan.RoutingFault || !slices.Equal(p.hadAll, []bool{true}) {
		t.Errorf("status %d for the reason %q, and the rounds had every tool: %v", p.Status, p.record.Reason, p.hadAll)
	}
}
