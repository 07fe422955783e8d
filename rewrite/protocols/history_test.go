package protocols

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"toolsift/rewrite"
	"toolsift/rewrite/chat"
)

// entryForms are entries of every protocol's histories. Each takes a number and a text.
var entryForms = []string{
	`{"role":"user","content":"%d %s"}`,
	`{"role":"system","content":[{"type":"text","text":"%[2]s","cache_control":{}}],"tools":[{"name":"t%[1]d"}]}`,
	`{"content":"%[2]s","role":"tool","tool_call_id":"c%[1]d"}`,
	`{"role":"assistant","tool_calls":[{"id":"c%d","function":{"name":"a","arguments":"%s"}}]}`,
	`{"role":"assistant","content":[{"type":"thinking","signature":"s%d"},{"type":"tool_use","id":"c","name":"a","input":{"q":"%s"}}]}`,
	`{"role":"user","content":[{"type":"tool_result","content":[{"type":"tool_reference","tool_name":"t%d"},{"type":"text","text":"%s"}]}]}`,
	`{"type":"reasoning","id":"r%d","encrypted_content":"%s"}`,
	`{"type":"function_call","call_id":"c%d","name":"a","arguments":"%s"}`,
	`{"type":"computer_call","call_id":"c%d","action":{"text":"%s"}}`,
	`{"type":"function_call_output","call_id":"c%d","output":"%s"}`,
	`{"type":"additional_tools","tools":[{"name":"t%d","description":"%s"}]}`,
	`[%d,"%s"]`,
}

func randomEntry(random *rand.Rand) string {
	text := strings.Repeat(`a \"row\", é\n`, []int{0, 1, 100, 400}[random.IntN(4)])
	return fmt.Sprintf(entryForms[random.IntN(len(entryForms))], random.IntN(9), text) + []string{"", "", " ", "\n"}[random.IntN(4)]
}

// reading is all that can be told of how a body was read.
type reading struct {
	Request           rewrite.Request
	Values            int
	Marks             bool
	Error             string
	Written, Filtered string
}

func readBody(p rewrite.Protocol, body string, limits rewrite.Limits, known *rewrite.Known) (got reading) {
	limits.Admit = func(values int) error {
		got.Values = values
		return nil
	}
	buffer := []byte(body)
	r, err := endpointOf(p).ReadRequest(buffer, limits, known)
	clear(buffer)
	if err != nil {
		return reading{Error: err.Error()}
	}
	got.Marks, got.Written = r.HasBreakpoints(), r.Write(rewrite.Edit{}).Body.String()
	got.Filtered = r.Write(rewrite.Edit{Forbidden: func(tool rewrite.Tool) bool { return tool.Name == "t1" }}).Body.String()
	got.Request = *r
	got.Request.Body, got.Request.Codec = nil, nil // They hold the same text in other pieces.
	return got
}

func TestCachedHistoriesAreReadAsNewOnesAre(t *testing.T) {
	for i, p := range All {
		random := rand.New(rand.NewPCG(20, uint64(i)))
		known := &rewrite.Known{Histories: rewrite.NewHistoryCache(1 << 20)}
		defer known.Histories.Close()
		var entries []string
		for step := range 150 {
			switch at := random.IntN(len(entries) + 1); random.IntN(6) {
			case 0: // A branch.
				entries = entries[:at]
			case 1: // An entry is put in.
				entries = slices.Insert(entries, at, randomEntry(random))
			case 2: // An entry is edited near its end.
				if at < len(entries) {
					if last := strings.LastIndex(entries[at], "row"); last >= 0 {
						entries[at] = entries[at][:last] + "ROW" + entries[at][last+3:]
					}
				}
			}
			entries = append(entries, randomEntry(random), randomEntry(random))
			tool := []string{"a", "computer_use_preview"}[random.IntN(2)]
			body := fmt.Sprintf(`{%q:[ %s],"tools":[{"type":%q}]}`, p.HistoryKey(), strings.Join(entries, ","), tool)
			limits := roomy
			switch random.IntN(8) {
			case 0: // It breaks anywhere.
				at := random.IntN(len(body))
				body = body[:at] + string("\",]}\\\x00"[random.IntN(6)]) + body[at+random.IntN(2):]
			case 1: // It breaks between two entries.
				body = strings.Replace(body, "},{", []string{"}{", "},,{", "},[{", "}]{"}[random.IntN(4)], 1+random.IntN(2))
			case 2:
				body = body[:random.IntN(len(body))]
			case 3:
				limits.Depth = 2 + random.IntN(6)
			}

			got, want := readBody(p, body, limits, known), readBody(p, body, limits, nil)
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("%s, step %d: the cache changes the reading of %.2000s", p, step, body)
			}
			if limits.Depth == roomy.Depth && (got.Error == "") != json.Valid([]byte(body)) || got.Error == "" && got.Written != body {
				t.Fatalf("%s, step %d: error %q for %.2000s", p, step, got.Error, body)
			}
		}
	}
}

func TestHistoriesAreHeldToTheLimitOnDepth(t *testing.T) {
	for depth, refused := range map[int]bool{1: true, 4: true, 5: false} {
		body := []byte(`{"messages":[{"content":[[]]}]}`)
		if _, err := endpointOf(chat.Protocol).ReadRequest(body, rewrite.Limits{Depth: depth}, nil); (err != nil) != refused {
			t.Errorf("at a depth of %d: %v", depth, err)
		}
	}
}

func TestOnlyOneCallerSharesAHistory(t *testing.T) {
	cache := rewrite.NewHistoryCache(1 << 20)
	defer cache.Close()
	body := []byte(`{"messages":[{"role":"user","content":"` + strings.Repeat(`line\n`, 1000) + `"}]}`)
	textOf := func(caller string) *byte {
		r, err := endpointOf(chat.Protocol).ReadRequest(body, roomy, &rewrite.Known{Histories: cache, Caller: caller})
		if err != nil {
			t.Fatal(err)
		}
		return unsafe.StringData(r.Messages[0].Text)
	}
	// The cache takes a run on another goroutine.
	shared := textOf("ann")
	for tries := 0; ; tries++ {
		next := textOf("ann")
		if next == shared {
			break
		}
		if shared = next; tries == 100_000 {
			t.Fatal("a known history is read again")
		}
		runtime.Gosched()
	}
	if textOf("bob") == shared {
		t.Error("another caller has the same text")
	}
}

func TestALargeBodyIsReadWithoutACopy(t *testing.T) {
	body := []byte(`{"messages":[{"role":"user","content":"` + strings.Repeat("a", rewrite.MaxCopiedBytes) + `"},{"role":"assistant"}]}`)
	r, err := endpointOf(chat.Protocol).ReadRequest(body, roomy, nil)
	if err != nil {
		t.Fatal(err)
	}
	if len(r.Messages) != 2 || unsafe.StringData(r.History[0]) != &body[len(`{"messages":[`)] || r.Write(rewrite.Edit{}).Body.String() != string(body) {
		t.Error("the history was copied or changed")
	}
}
