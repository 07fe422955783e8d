package routing_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"toolsift/routing"
)

func TestKeywordsFindTheTool(t *testing.T) {
	f := keywordsOnly(t,
		tool("listPullRequests", "", routing.Hints{}),
		tool("zh", "根据快递单号查询物流信息", routing.Hints{}),
		tool("ja", "会議室を予約します", routing.Hints{}),
		tool("ko", "환율을 조회합니다", routing.Hints{}),
		routing.Tool{Name: "nested", Schema: `{"properties":{"a":{"items":{"anyOf":[{"enum":["zeppelin"],"description":"an airship"}]}}}}`})
	for text, want := range map[string]string{
		"Tracking my PARCELS":           "track_parcel",
		"any open pull requests?":       "listPullRequests",
		"我的快递到哪了":                       "zh",
		"明日の会議室を予約したい":                  "ja",
		"오늘 환율 알려줘":                     "ko",
		"the zeppelin is a big airship": "nested",
		"ｔａｘｉ":                          "order_taxi",
	} {
		f.wantFirst(want, user(text))
	}
}

func TestEvidence(t *testing.T) {
	f := keywordsOnly(t)
	image := routing.Message{Role: routing.User, Text: "what is this?", Opaque: true}
	for _, c := range []struct {
		want         routing.Evidence
		least, most  int
		conversation []routing.Message
	}{
		{routing.Clear, 1, 6, []routing.Message{user("water the garden plants")}},
		{routing.NoMatch, 0, 0, []routing.Message{user("who painted the Mona Lisa?")}},
		{routing.NoMatch, 0, 0, []routing.Message{system("You track parcels."), user("who painted the Mona Lisa?")}},
		{routing.Weak, 1, 10, []routing.Message{user("order a taxi"), reply("Now?"), user("yes")}},
		{routing.Unreadable, 20, 20, []routing.Message{user("Какая завтра погода?")}},
		{routing.Unreadable, 20, 20, []routing.Message{image}},
		{routing.Unreadable, 20, 20, nil},
	} {
		if r := f.rank(c.conversation...); r.Evidence != c.want || len(r.Picked) < c.least || len(r.Picked) > c.most {
			t.Errorf("%v: %v with %d tools, want %v with %d to %d", c.conversation, r.Evidence, len(r.Picked), c.want, c.least, c.most)
		}
	}
}

func TestEveryIntentGetsItsTool(t *testing.T) {
	f := newFixture(t, routing.Options{TopK: 3}, office())
	got := f.picked(user("Search for flights between the two airports on my booking, and play a song. Then water the plants."))
	wantAll(t, got, "search_flights", "play_song", "water_plants")
}

func TestTheWholeConversationCounts(t *testing.T) {
	f := keywordsOnly(t, tool("crm__open_lead", "", routing.Hints{}), tool("crm__qualify", "", routing.Hints{}))
	goOn := user("yes, go ahead")
	f.wantFirst("order_taxi", user("get me a taxi"), reply("When?"), user("at nine"))
	f.wantFirst("cancel_booking", user("hello"), reply("Shall I cancel the booking?"), goOn)
	f.wantFirst("play_song", user("get me a taxi"), f.call("order_taxi"), result("ok"), user("now play a song"))
	wantAll(t, f.picked(goOn, f.call("crm__open_lead"), result("ok")), "crm__qualify")
	wantAll(t, f.picked(user("read the file"), f.call("read_file"), result("To fix this, restart the server.")), "restart_server")
	wantAll(t, f.picked(system("Always translate your answers."), user("find a recipe")), "translate_text")
}

// crowd returns n tools that all match the word "report".
func crowd(n, size int) []routing.Tool {
	tools := make([]routing.Tool, n)
	for i := range tools {
		tools[i] = routing.Tool{Name: fmt.Sprint("report", i), Description: "Prints a sales report.", Size: size}
	}
	return tools
}

func TestCorrectionWidens(t *testing.T) {
	for _, k := range []int{0, 5} {
		f := newFixture(t, routing.Options{TopK: k}, office(crowd(60, 400)...))
		count := func(last string) int {
			return len(f.picked(user("print the sales report"), reply("Here."), user(last)))
		}
		for _, text := range []string{"That's wrong", "No, not that", "不对"} {
			if plain := count("thanks"); count(text) <= plain {
				t.Errorf("top %d: %q gives %d tools, and thanks gives %d", k, text, count(text), plain)
			}
		}
	}
}

func TestKAdaptsWithinItsBounds(t *testing.T) {
	vague, tools := user("print a sales report"), office(crowd(60, 400)...)
	for _, c := range []struct {
		options     routing.Options
		least, most int
	}{
		{routing.Options{}, 15, 21},
		{routing.Options{TopK: 7}, 7, 7},
		{routing.Options{TokenBudget: 300}, 3, 3},
		{routing.Options{TokenBudget: 1}, 1, 1},
	} {
		if n := len(newFixture(t, c.options, tools).picked(vague)); n < c.least || n > c.most {
			t.Errorf("%+v: %d tools, want %d to %d", c.options, n, c.least, c.most)
		}
	}
}

func TestALongMessageIsReadAtBothEnds(t *testing.T) {
	f, paste := keywordsOnly(t), strings.Repeat("lorem ipsum 数据 ", 1<<16)
	f.wantFirst("translate_text", user("Translate this: "+paste))
	f.wantFirst("count_words", user(paste+" Count the words."))
}

func TestEmptyCatalog(t *testing.T) {
	f := newFixture(t, with(&concepts{}), nil)
	if r := f.rank(user("anything")); len(r.Picked) > 0 || len(f.search("x", "y")) > 0 || f.Index(100) != "" {
		t.Errorf("an empty catalog gave %+v", r)
	}
}

// checkRanking checks what holds for any conversation.
func checkRanking(t *testing.T, f fixture, conversation []routing.Message) {
	r := f.rank(conversation...)
	if r.Confident > len(r.Picked) || len(slices.Compact(slices.Sorted(slices.Values(r.Picked)))) != len(r.Picked) {
		t.Fatalf("%v: picked %v with %d confident", conversation, r.Picked, r.Confident)
	}
	for _, c := range r.Candidates {
		if !(c.Likelihood > 0 && c.Likelihood <= 1) {
			t.Fatalf("%v: candidate %+v", conversation, c)
		}
	}
	e := f.Explain(t.Context(), conversation)
	if !reflect.DeepEqual(e.Ranking, r) {
		t.Fatalf("%v: ranked %+v, then %+v", conversation, r, e.Ranking)
	}
	for i := range f.tools {
		if v := e.Verdict(i); v.Picked != slices.Contains(r.Picked, i) || v.Reason == "" {
			t.Fatalf("%v: picked %v, but the verdict is %+v", conversation, r.Picked, v)
		}
	}
}

func TestRandomConversations(t *testing.T) {
	words := strings.Fields("weather taxi file delete song cab umbrella trip , . and no, 不对 天气 погода 42 \xff")
	random := rand.New(rand.NewPCG(1, 2))
	cascade := with(&concepts{})
	cascade.Cascade = &routing.Cascade{Candidates: 20, Top: 5, Threshold: 0.45}
	for _, options := range []routing.Options{{}, {TopK: 2}, {TokenBudget: 250}, with(&concepts{}), cascade} {
		f := newFixture(t, options, office(tool("play_song_v2", "", routing.Hints{Requires: []string{"run_sql"}})),
			routing.Workflow{Name: "trip", Steps: []string{"order_taxi", "play_song"}})
		for range 150 {
			conversation := make([]routing.Message, random.IntN(6))
			for i := range conversation {
				m := &conversation[i]
				m.Role, m.Opaque = routing.Role(random.IntN(4)), random.IntN(9) == 0
				for range random.IntN(8) {
					m.Text += words[random.IntN(len(words))] + " "
				}
				if m.Role == routing.Assistant {
					m.Calls = []int{random.IntN(len(f.tools)+2) - 1}
				}
			}
			checkRanking(t, f, conversation)
		}
	}
}

func FuzzCatalog(f *testing.F) {
	f.Add("a__getURL_v2", "Gets it. 天气", `{"properties":{"x":{"enum":["y"]}}}`, "get the URL, then a.b")
	f.Add("", "\xff", `{"items":{"items":[[`, "")
	f.Fuzz(func(t *testing.T, name, description, schema, text string) {
		hints := routing.Hints{Route: description, Version: name, Avoid: []routing.Avoid{{When: text, Instead: name}}}
		c := keywordsOnly(t, routing.Tool{Name: name, Description: description, Schema: schema, Hints: hints})
		checkRanking(t, c, []routing.Message{user(text), result(description)})
		c.Search(t.Context(), text, []string{description})
		if index := c.Index(len(text)); len(index) > 4*len(text) {
			t.Errorf("an index of %d bytes for %d tokens", len(index), len(text))
		}
	})
}
