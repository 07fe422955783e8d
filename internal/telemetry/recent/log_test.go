package recent

import (
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"testing"

	"toolsift/internal/catalog"
	"toolsift/internal/catalog/catalogtest"
	"toolsift/internal/config"
	"toolsift/internal/guard"
	"toolsift/internal/plan"
	"toolsift/internal/telemetry"
	"toolsift/rewrite"
)

func record(id string, change func(*telemetry.Request)) *telemetry.Request {
	r := &telemetry.Request{ID: id, Protocol: "chat"}
	change(r)
	return r
}

func has(l *Log, id string) bool {
	return slices.ContainsFunc(l.All(), func(r *Request) bool { return r.ID == id })
}

func TestAFloodPushesOutOnlyItsOwnKind(t *testing.T) {
	kinds := map[string]func(*telemetry.Request){
		"ordinary": func(*telemetry.Request) {},
		"miss":     func(r *telemetry.Request) { r.Lacked = []string{"a"} },
		"repair":   func(r *telemetry.Request) { r.Repairs = 1 },
		"refusal":  func(r *telemetry.Request) { r.LeftOut = []string{"a"} },
	}
	for flooding, flood := range kinds {
		l := NewLog(64 << 10)
		for kind, change := range kinds {
			l.Add(record(kind, change))
		}
		for i := range 1000 {
			l.Add(record(fmt.Sprint(i), flood))
		}
		for kind := range kinds {
			if has(l, kind) == (kind == flooding) || !has(l, "999") {
				t.Errorf("after a flood of %s: has the first %s: %t, and the last of the flood: %t", flooding, kind, has(l, kind), has(l, "999"))
			}
		}
	}
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The first leaves what pools held.
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestMemoryIsBoundedWhateverTheRequests(t *testing.T) {
	const limit = 1 << 20
	settings := config.Default()
	settings.Embeddings.Enabled, settings.Routing.SmallCatalog, settings.Limits.CacheBytes = false, 10_000, 1<<20
	catalogs := catalogtest.Open(t, settings, slog.New(slog.DiscardHandler))
	roster := func(serial, tools int) *catalog.Roster {
		definitions := make([]string, tools)
		for i := range definitions {
			definitions[i] = fmt.Sprintf(`{"name":"%d_%d_%s","description":"%s"}`, serial, i, strings.Repeat("n", 300), strings.Repeat("d", 300))
		}
		toolset, err := rewrite.ReadTools("[" + strings.Join(definitions, ",") + "]")
		if err != nil {
			t.Fatal(err)
		}
		return catalogs.Of(toolset, nil).Roster()
	}
	l := NewLog(limit)
	for i := range 24 {
		l.Add(record(fmt.Sprint(i), func(r *telemetry.Request) {
			body := strings.Repeat("x", 1<<20) // The record's strings point into it.
			faults := slices.Repeat([]guard.Fault{{Parameter: body[:20], Message: body}}, 100)
			r.Model, r.Error, r.Code, r.Lacked = body[:5], body, body, []string{body[:5]}
			r.Calls = slices.Repeat([]telemetry.Call{{Tool: body[:5], Faults: faults}}, 1000*(i%2))
			r.Attempts = []telemetry.Attempt{{Error: body[:5]}}
			r.Account = plan.Account{Roster: roster(i, []int{400, 400, 400, 400, 400, 2000}[i%6])}
		}))
	}
	if last := l.All(); len(last) < 4 || !slices.ContainsFunc(last, func(r *Request) bool { return r.ID == "23" && r.Account.Roster == nil }) {
		t.Errorf("%d requests are kept, or one with too many tools is not among them", len(last))
	}
	with := liveBytes()
	runtime.KeepAlive(l)
	if taken := with - liveBytes(); taken > limit*11/10 || taken < limit/2 {
		t.Errorf("the log takes %d bytes, with a limit of %d", taken, limit)
	}
	runtime.KeepAlive(catalogs)
}

func BenchmarkAdd(b *testing.B) {
	l, r := NewLog(16<<20), record("id", func(r *telemetry.Request) {
		r.Model, r.Account.Roster = "some-model", &catalog.Roster{}
		r.Attempts, r.Calls = make([]telemetry.Attempt, 1), []telemetry.Call{{Tool: "some_tool"}}
	})
	b.ReportAllocs()
	for b.Loop() {
		l.Add(r)
	}
}
