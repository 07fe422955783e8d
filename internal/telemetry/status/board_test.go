package status

import (
	"fmt"
	"html"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"toolsift/internal/catalog"
	"toolsift/internal/guard"
	"toolsift/internal/model/money"
	"toolsift/internal/plan"
	"toolsift/internal/plan/ledger"
	"toolsift/internal/state"
	"toolsift/internal/telemetry"
)

func get(b *Board, target string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	b.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
	return w
}

var (
	tags   = regexp.MustCompile(`(?s)<style>.*</style>|<[^>]*>`)
	bodies = regexp.MustCompile(`<bdi>(.*?)</bdi>`)
)

// wantText checks the words of the whole page, as a reader sees them.
func wantText(t *testing.T, b *Board, wanted ...string) {
	t.Helper()
	markup := get(b, "/").Body.String()
	text := strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(markup, " "))), " ")
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in: %.2000s", want, text)
		}
	}
	if !strings.Contains(markup, "</html>") {
		t.Errorf("the page breaks off: %s", markup)
	}
}

func shownNames(b *Board, target string) (names []string) {
	for _, match := range bodies.FindAllStringSubmatch(get(b, target).Body.String(), -1) {
		names = append(names, html.UnescapeString(match[1]))
	}
	return names
}

func billed(with, without float64) *telemetry.Request {
	return &telemetry.Request{Reason: plan.Ranked, Received: 100, Bill: ledger.Bill{With: ledger.Charge{Cost: with}, Without: ledger.Charge{Cost: without}}}
}

func offering(names ...string) *telemetry.Request {
	return &telemetry.Request{Reason: plan.Ranked, Offered: names}
}

func busy(shadow bool) *Board {
	faults := []guard.Fault{{Kind: guard.Invented}, {Kind: guard.Missing}}
	first, second := billed(1000, 9000), billed(1500, 1000)
	first.Sent, first.Offered, first.Searches, first.Repairs = 2, []string{"a", "b"}, 3, 4
	first.Calls = []telemetry.Call{{Tool: "c", Missed: true, Faults: faults}, {Tool: "c", Missed: true, Repeat: true}, {Tool: "b", Mends: []guard.Mend{"name"}}}
	second.Sent, second.Outcome = 100, telemetry.Rejected
	second.Calls = []telemetry.Call{{Faults: faults}, {Tool: "c"}}
	b := New(shadow, state.Memory())
	first.Shadow, second.Shadow = shadow, shadow
	b.Record(first)
	b.Record(second)
	b.Record(&telemetry.Request{Outcome: telemetry.Relayed})
	return b
}

func TestThePageSumsRequests(t *testing.T) {
	wantText(t, busy(false),
		"Enforcing 2 requests with tools",
		"Net saving, estimated 75% 7.5k of 10k",
		"Tools sent 51 of 100 on average; all sent in 50%",
		"First-try recall 66.6% 2 of 3 called tools",
		"Searches 3",
		"Repairs 4 2 invalid calls, 1 mended, 1 rejected",
		"Invalid c 0 3 1 1 b 1 1 0 0 a 1 0 0 0",
	)
}

func priced(model, upstream, tenant, currency string, with, without float64) *telemetry.Request {
	r := billed(with, without)
	r.Model, r.Upstream, r.Tenant, r.Price = model, upstream, tenant, money.Price{PerMillion: 2, Currency: currency}
	return r
}

func TestMoneyIsShownByModelUpstreamAndTenant(t *testing.T) {
	b := New(false, state.Memory())
	b.Record(priced("big", "a", "staff", "USD", 1e6, 4e6))
	b.Record(priced("big", "a", "staff", "USD", 1e6, 4e6))
	b.Record(priced("<b>small", "b", "", "USD", 3e6, 2e6))
	b.Record(priced("big", "", "", "EUR", 0, 1e3))
	b.Record(priced("local", "", "", "", 100, 400))
	wantText(t, b,
		"estimated $10.00 50% of $20.00", "estimated 0.0020 EUR", "estimated 75% 300 of 400 input tokens", "Counted in USD",
		"big on a for staff 2 $16.00 $12.00 75% <b>small on b 1 $4.00 −$2.00 −50%", "local 1 400 tokens 300 tokens 75%")
}

func TestTheFiguresSurviveARestart(t *testing.T) {
	folder := t.TempDir()
	for _, want := range []string{"1 request with tools", "2 requests with tools"} {
		store, err := state.Open(folder, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		b, r := New(false, store), priced("big", "a", "", "USD", 1e6, 4e6)
		r.Offered = []string{"a_tool"}
		b.Record(r)
		wantText(t, b, want, "big on a "+want[:1], "a_tool "+want[:1], "saving per")
		wantText(t, New(true, store), "No request with tools yet")
		store.Close()
	}
}

func TestTheSummarySaysWhenKeywordsRankedAlone(t *testing.T) {
	var summary Summary
	r := billed(1, 2)
	r.Degraded = telemetry.Degradations[0]
	summary.Record(r)
	var text strings.Builder
	if err := summary.Write(&text); err != nil || !strings.Contains(text.String(), "\nKeywords alone ranked 1 request, because") {
		t.Errorf("%v, after:\n%s", err, &text)
	}
}

func TestANoticeGoesOnceItsCauseHas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, r := New(false, state.Memory()), billed(1, 2)
		r.Degraded = telemetry.Degradations[0]
		b.Record(r)
		wantText(t, b, "Keywords alone ranked 1 request")
		time.Sleep(noticeLifetime)
		if page := get(b, "/").Body.String(); strings.Contains(page, "Keywords alone") {
			t.Errorf("the notice is still there: %s", page)
		}
	})
}

func TestShadowModeTellsWhatEnforcingWouldDo(t *testing.T) {
	wantText(t, busy(true), "pass through unchanged", "Would save, estimated 75%", "Would send 51 of 100", "Would miss 1", "Would catch 2 of 5 calls")
}

func TestFiguresWithNothingToGoBy(t *testing.T) {
	b := New(false, state.Memory())
	wantText(t, b, "No request with tools yet")
	b.Record(billed(0, 0))
	wantText(t, b, "estimated – no routed request has reported its usage", "First-try recall –")
	b.Record(billed(500, 500))
	wantText(t, b, "estimated 0% 0 of 500", "saving per")
}

func TestALossIsShownAsOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(false, state.Memory())
		b.Record(billed(0, 1000))
		time.Sleep(3 * time.Hour)
		b.Record(billed(4000, 1000))
		wantText(t, b, "estimated −100% −2k of 2k", "per 2 minutes", "00:00: 1,000 tokens", "03:00: −3,000 tokens")

		c := newPage(b.status(), nil).Chart
		if gain, loss := c.Bars[0], c.Bars[1]; gain.Loss || gain.Y != 0 || gain.Height != 25 || !loss.Loss || loss.Y != 25 || loss.Height != 75 {
			t.Errorf("got %+v", c.Bars)
		}
	})
}

func TestATimelineLosesNothingAndItsChartStaysInThePlot(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		line, elapsed := timeline{}, time.Duration(0)
		added := map[time.Duration]float64{}
		pace, size := math.Pow(10, 7+8*random.Float64()), math.Pow(10, 9*random.Float64())
		for range 100 {
			elapsed += time.Duration(pace * random.Float64())
			value := math.Round(size * random.NormFloat64())
			line.add(elapsed, value)
			added[elapsed] += value
		}
		var want [buckets]float64
		for at, value := range added {
			want[at/line.Width] += value
		}
		if line.Sums != want {
			t.Fatalf("after %v in buckets of %v: got %v, want %v", elapsed, line.Width, line.Sums, want)
		}
		for _, b := range newChart(savingsOverTime{Seconds: 1, Saved: line.Sums[:line.Used]}, time.Time{}).Bars {
			if b.X < 0 || b.X+b.Width > 100 || b.Y < 0 || b.Height <= 0 || b.Y+b.Height > 100.001 {
				t.Fatalf("outside the plot: %+v", b)
			}
		}
	}
}

func TestCompactNumbers(t *testing.T) {
	for value, want := range map[float64]string{-0.3: "0", 7: "7", 999: "999", 1000: "1k", 20_000: "20k", 999_900: "1M", -1_254_000: "−1.25M", 1e15: "1P"} {
		if got := compact(value); got != want {
			t.Errorf("%v: got %s, want %s", value, got, want)
		}
	}
}

func TestSorting(t *testing.T) {
	b := busy(false)
	for target, want := range map[string]string{
		"/":                              "cba",
		"/?sort=tool":                    "abc",
		"/?sort=Tool&order=Descending":   "cba",
		"/?sort=offered":                 "abc",
		"/?sort=offered&order=ascending": "cab",
		"/?sort=missed":                  "cab",
		"/?sort=invalid&order=ascending": "abc",
		"/?sort=%3Cb%3E&order=sideways":  "cba",
	} {
		if got := strings.Join(shownNames(b, target), ""); got != want {
			t.Errorf("%s: got %s, want %s", target, got, want)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	for name, want := range map[string]string{
		`</bdi><script>alert("&")</script>`: `</bdi><script>alert("&")</script>`,
		"查询天气":                              "查询天气",
		"safe\u202eexe\n":                   `"safe\u202eexe\n"`,
		"cut\xff":                           "cut\uFFFD",
		strings.Repeat("天", 1000):           strings.Repeat("天", catalog.MaxKeptName/3) + "…",
	} {
		b := New(false, state.Memory())
		b.Record(offering(name))
		if got := shownNames(b, "/"); !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestABoardKeepsNoBytesOfARequest(t *testing.T) {
	b, buffer := New(false, state.Memory()), []byte("first")
	b.Record(offering(unsafe.String(&buffer[0], len(buffer))))
	copy(buffer, "other")
	if got := shownNames(b, "/"); !slices.Equal(got, []string{"first"}) {
		t.Errorf("got %q", got)
	}
}

func TestToolsPastTheLimitShareARow(t *testing.T) {
	b := New(false, state.Memory())
	var group sync.WaitGroup
	for worker := range 4 {
		group.Go(func() {
			for i := range maxTools/4 + 5 {
				b.Record(offering(fmt.Sprint(worker, "_", i)))
			}
			get(b, "/")
		})
	}
	group.Wait()
	wantText(t, b, "the first 200 of 10,000", "first seen after those 20 0 0 0")
}

func TestOnlyTheRootIsThePage(t *testing.T) {
	if got := get(New(false, state.Memory()), "/health").Code; got != http.StatusNotFound {
		t.Errorf("a mistyped probe got status %d", got)
	}
}

func BenchmarkRecord(b *testing.B) {
	board, r := New(false, state.Memory()), billed(1000, 9000)
	for i := range 30 {
		r.Offered = append(r.Offered, fmt.Sprint("some_service_some_tool_", i))
	}
	r.Calls = []telemetry.Call{{Tool: r.Offered[0]}}
	b.ReportAllocs()
	for b.Loop() {
		board.Record(r)
	}
}
