package check

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"toolsift/cmd/proxy/internal/llm"
	"toolsift/internal/config"
	"toolsift/test/llmtest"
)

// These models have late tools and signed reasoning by default.
var newest = map[string]string{"messages": "claude-opus-5-5", "responses": "gpt-6.2"}

// alias is a model that toolsift knows nothing of.
const alias = "prod chat[1m]"

func obedientModel(view llmtest.View) llmtest.Turn {
	late := slices.IndexFunc(view.Tools, func(name string) bool { return strings.Contains(name, "report") })
	switch {
	case view.Last == puzzle:
		return llmtest.Turn{Tool: "open_locker", Arguments: `{"number":347}`}
	case strings.Contains(view.Last, errand) && late >= 0:
		return llmtest.Turn{Tool: view.Tools[late], Arguments: `{}`}
	}
	return llmtest.Turn{Text: "I have nothing to call."}
}

// forgetfulModel opens the locker, and never files the report.
func forgetfulModel(view llmtest.View) llmtest.Turn {
	return obedientModel(llmtest.View{Last: view.Last})
}

func talkingModel(llmtest.View) llmtest.Turn { return llmtest.Turn{Text: "It is 347."} }

// run checks an upstream, which must get no more requests than were announced.
func run(t *testing.T, upstream *llmtest.Upstream, protocol string, model string, settings config.Config) *Report {
	t.Helper()
	client, err := llm.New(llm.Target{BaseURL: upstream.URL, Model: model, Protocol: protocol}, settings)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	client.Now = upstream.Now
	before := upstream.Requests()
	report, err := Run(t.Context(), client, settings.Spec(model))
	if err != nil {
		t.Fatal(err)
	}
	if made := upstream.Requests() - before; made != report.Requests || made > MaxRequests(client.Target) || report.InputTokens > made*TokensPerRequest {
		t.Errorf("%d requests were made, and the report has %d, with %d tokens", made, report.Requests, report.InputTokens)
	}
	return report
}

// answers writes each finding's answer, and a dash for one that did not arise.
func answers(findings ...Finding) string {
	var words []string
	for _, f := range findings {
		words = append(words, map[string]string{Yes: Yes, No: No, Unknown: "?", "": "-"}[f.Answer])
	}
	return strings.Join(words, " ")
}

func (s Settings) String() string {
	text, _ := json.Marshal(s)
	return strings.Trim(strings.ReplaceAll(string(text), `"`, ""), "{}")
}

func TestTheCacheIsFoundByUsageOrByTime(t *testing.T) {
	for _, test := range []struct {
		behaviour      llmtest.Behaviour
		want, settings string
	}{
		{llmtest.Behaviour{Caches: true, ReportsCache: true}, "yes yes", ""},
		{llmtest.Behaviour{ReportsCache: true}, "no yes", ""},
		{llmtest.Behaviour{Caches: true}, "yes no", "shared"},
		{llmtest.Behaviour{Caches: true, OmitsUsage: true}, "yes no", "shared"},
		{llmtest.Behaviour{}, "? no", ""},
	} {
		for _, protocol := range []string{"chat", "responses", "messages"} {
			r := run(t, llmtest.Start(t, test.behaviour, obedientModel), protocol, alias, config.Default())
			if got := answers(r.Cache.Caches, r.Cache.Reported); got != test.want || r.Settings.Cache != test.settings {
				t.Errorf("%s, %+v: got %q and %q", protocol, test.behaviour, got, r.Settings)
			}
		}
	}
}

func TestAServerThatToolsiftRecognisesNeedsNoCacheSetting(t *testing.T) {
	upstream := llmtest.Start(t, llmtest.Behaviour{Caches: true, Fingerprint: "fp_ollama"}, obedientModel)
	if r := run(t, upstream, "chat", alias, config.Default()); r.Cache.Caches.Answer != Yes || r.Settings != (Settings{}) {
		t.Errorf("got %+v", r)
	}
}

func TestAnInterruptedCheckKeepsItsFindingsAndDoesNotBlameTheUpstream(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	upstream := llmtest.Start(t, llmtest.Behaviour{Caches: true, ReportsCache: true}, func(view llmtest.View) llmtest.Turn {
		if view.Last == puzzle {
			interrupt()
		}
		return obedientModel(view)
	})
	settings := config.Default()
	client, err := llm.New(llm.Target{BaseURL: upstream.URL, Model: alias, Protocol: "messages"}, settings)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	r, err := Run(ctx, client, settings.Spec(alias))
	if err == nil || !strings.HasPrefix(err.Error(), "interrupted") || r == nil || !r.Stopped || r.Cache.Caches.Answer != Yes {
		t.Errorf("got %+v and %v", r, err)
	}
}

func TestEachKindOfUpstreamIsToldApart(t *testing.T) {
	type b = llmtest.Behaviour
	const off, on, signed = "late_tools:false", "late_tools:true", "signed_reasoning:true"
	for _, test := range []struct {
		name      string
		behaviour b
		model     func(llmtest.View) llmtest.Turn
		// want has the answers on accepting, showing, the cache, reasoning, and reasoning with a changed list.
		want string
		// These are the settings for one of the newest models, and for an alias.
		known, unknown string
	}{
		{"binds nothing", b{}, obedientModel, "yes yes yes yes yes", "", on},
		{"refuses mismatches", b{OnMismatch: llmtest.Refuse}, obedientModel, "yes yes yes yes no", "", on + "," + signed},
		{"reports mismatches", b{OnMismatch: llmtest.DropAndReport}, obedientModel, "yes yes yes yes no", "", on + "," + signed},
		{"drops mismatches", b{OnMismatch: llmtest.DropSilently}, obedientModel, "yes yes yes yes no", "", on + "," + signed},
		{"refuses late tools", b{RefusesLateTools: true, OnMismatch: llmtest.Refuse}, obedientModel, "no - - - no", off, signed},
		{"drops insertions", b{DropsInsertions: true}, obedientModel, "yes no yes yes yes", off, ""},
		{"moves insertions", b{MovesInsertions: true}, obedientModel, "yes yes no yes yes", "", ""},
		{"moves and refuses", b{MovesInsertions: true, OnMismatch: llmtest.Refuse}, obedientModel, "- - - no no", off, signed},
		{"moves and reports", b{MovesInsertions: true, OnMismatch: llmtest.DropAndReport}, obedientModel, "yes yes no no no", off, signed},
		{"moves and drops", b{MovesInsertions: true, OnMismatch: llmtest.DropSilently}, obedientModel, "yes yes no no no", off, signed},
		{"strips all reasoning", b{StripsReasoning: true}, obedientModel, "yes yes yes ? ?", "", on},
		{"cannot reason", b{RefusesToReason: true}, obedientModel, "yes yes yes ? ?", "", on},
		{"has no usage", b{OmitsUsage: true}, obedientModel, "yes yes - ? ?", "", on},
		{"has a forgetful model", b{}, forgetfulModel, "yes ? yes yes yes", "", ""},
		{"drops insertions for a forgetful model", b{DropsInsertions: true}, forgetfulModel, "yes ? yes yes yes", "", ""},
		{"has a model that calls nothing", b{}, talkingModel, "? - - - -", "", ""},
	} {
		test.behaviour.Caches, test.behaviour.ReportsCache = true, true
		for protocol, model := range newest {
			for model, settings := range map[string]string{model: test.known, alias: test.unknown} {
				r := run(t, llmtest.Start(t, test.behaviour, test.model), protocol, model, config.Default())
				r.Settings.Cache = ""
				if got := answers(r.Late.Accepted, r.Late.Shown, r.Late.Cached, r.Late.Reasoning, r.Late.Unbound); got != test.want || r.Settings.String() != settings {
					t.Errorf("an upstream that %s, with %s on %s: got %q and %q, from %+v", test.name, model, protocol, got, r.Settings, r.Late)
				}
			}
		}
	}
}

func TestADeferredToolThatIsBilledTurnsLateToolsOff(t *testing.T) {
	for ignores, want := range map[bool]string{false: "yes ", true: "no late_tools:false"} {
		r := run(t, llmtest.Start(t, llmtest.Behaviour{IgnoresDeferral: ignores}, obedientModel), "messages", newest["messages"], config.Default())
		if got := r.Late.Deferred.Answer + " " + r.Settings.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestThePrintedSettingsLoadAndLeaveNothingToAdvise(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sometimes := func() bool { return random.IntN(4) == 0 }
	advised := 0
	for range 50 {
		behaviour := llmtest.Behaviour{
			Caches: !sometimes(), ReportsCache: !sometimes(), OmitsUsage: sometimes(),
			RefusesLateTools: sometimes(), DropsInsertions: sometimes(), IgnoresDeferral: sometimes(), MovesInsertions: sometimes(),
			RefusesToReason: sometimes(), StripsReasoning: sometimes(), OnMismatch: llmtest.Mismatch(random.IntN(4)),
		}
		protocol := []string{"chat", "responses", "messages"}[random.IntN(3)]
		model := alias
		if protocol != "chat" && random.IntN(2) == 0 {
			model = newest[protocol]
		}
		upstream := llmtest.Start(t, behaviour, obedientModel)
		var text strings.Builder
		if err := run(t, upstream, protocol, model, config.Default()).Write(&text); err != nil {
			t.Fatal(err)
		}
		_, entries, found := strings.Cut(text.String(), "\nmodels:")
		if !found {
			continue
		}
		advised++
		path := filepath.Join(t.TempDir(), "config.yaml")
		if err := os.WriteFile(path, []byte("models:"+entries), 0o600); err != nil {
			t.Fatal(err)
		}
		settings, err := config.Load(path, func(string) string { return "" }, nil)
		if err != nil {
			t.Fatalf("%v in:\n%s", err, &text)
		}
		if again := run(t, upstream, protocol, model, settings); again.Settings != (Settings{}) {
			t.Errorf("%+v: %q is still advised after:\n%s", behaviour, again.Settings, &text)
		}
	}
	if advised < 10 {
		t.Errorf("only %d upstreams needed a setting", advised)
	}
}
