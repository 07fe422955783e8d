package guard_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"toolsift/internal/guard"
)

const putSchema = `{"type":"object","required":["k"],"properties":{
	"k":{"type":"string"},"n":{"type":"integer","maximum":100},"on":{"type":"boolean"},
	"tags":{"type":"array","items":{"type":"string"}},"meta":{"type":"object"},"mode":{"enum":["fast","safe"]},
	"size":{"enum":[1,2]},"stars":{"type":"string","enum":["1","2","True"]},"unit":{"enum":["mb","MB"]},
	"page_size":{"anyOf":[{"type":"integer"},{"const":"all"},{"type":"null"}]},
	"env":{"type":"object","additionalProperties":{"type":"string"}},
	"stops":{"type":"array","items":{"properties":{"city":{"type":"string"},"days":{"type":"integer"}}}}}}`

var put = guard.Tool{Name: "put", Schema: putSchema}

// testGuard spares the tests the context and its error.
type testGuard struct {
	t     testing.TB
	guard *guard.Guard
}

func newGuard(t testing.TB, options guard.Options) testGuard {
	g := guard.New(options)
	t.Cleanup(g.Close)
	return testGuard{t, g}
}

func (g testGuard) Check(tool guard.Tool, arguments string, said func() []string) guard.Verdict {
	return g.checkIn(guard.NewConversation(func() (messages []guard.Message) {
		if said != nil {
			for _, text := range said() {
				messages = append(messages, guard.Message{Text: text})
			}
		}
		return messages
	}), tool, arguments)
}

func (g testGuard) checkIn(conversation *guard.Conversation, tool guard.Tool, arguments string) guard.Verdict {
	verdict, err := g.guard.Check(context.Background(), tool, arguments, conversation)
	if err != nil {
		g.t.Error(err)
	}
	return verdict
}

func (g testGuard) Valid(tool guard.Tool, arguments string) []guard.Fault {
	faults, err := g.guard.Valid(context.Background(), tool, arguments)
	if err != nil {
		g.t.Error(err)
	}
	return faults
}

// summary writes faults as "kind:parameter", separated by spaces. It takes the
// parameter from the message, which hides no key.
func summary(faults []guard.Fault) string {
	var parts []string
	for _, f := range faults {
		subject, _ := strconv.QuotedPrefix(f.Message)
		parts = append(parts, string(f.Kind)+":"+strings.Trim(subject, `"`))
	}
	return strings.Join(parts, " ")
}

func TestValidCallsAreUntouched(t *testing.T) {
	g := newGuard(t, guard.Options{Strip: true})
	for _, arguments := range []string{
		`{"k":"[1] see [2]"}`,
		`{"k":"[1]"}`,
		"\n{ \"n\" : 7.0e0,\t\"\\u006b\": \"a,}\" } ",
		`{"k":"a","meta":{"anything":[123456789012345678901234567890]}}`,
		`{"k":"a","page_size":null}`,
	} {
		v := g.Check(put, arguments, nil)
		if v.Arguments != arguments || v.Mends != nil || v.Faults != nil || v.Unchecked || g.Valid(put, arguments) != nil {
			t.Errorf("%s: %+v", arguments, v)
		}
	}
}

func TestMends(t *testing.T) {
	g := newGuard(t, guard.Options{})
	for _, c := range []struct{ arguments, want, mends string }{
		{`{"k":"7", "n":"7","tags":"[\"a\"]","meta":"{\"b\":1}"}`, `{"k":"7", "n":7,"tags":["a"],"meta":{"b":1}}`, "[quoted]"},
		{`{"k":"a","on":"True","page_size":" 20"}`, `{"k":"a","on":true,"page_size":20}`, "[quoted]"},
		{`{"k":"a","stops":"[{\"days\":\"2\"}]"}`, `{"k":"a","stops":[{"days":2}]}`, "[quoted]"},
		{`"{\"k\":\"a\"}"`, `{"k":"a"}`, "[encoding]"},
		{`"\"{\\\"k\\\":\\\"a\\\"}\""`, `{"k":"a"}`, "[encoding]"},
		{"```json\n{\"k\":\"```\"}\n```", "{\"k\":\"```\"}", "[fence]"},
		{`{\n  "k": "a\n",\r\n\t"n": 1\n}\n`, `{  "k": "a\n","n": 1}`, "[punctuation]"},
		{`{"k":"a,}",}`, `{"k":"a,}"}`, "[punctuation]"},
		{"{\"k\":\"a\n\\tb\",\"tags\":[\"x\", ]}", `{"k":"a\n\tb","tags":["x" ]}`, "[punctuation]"},
		{`{"k":"a","mode":"FAST","page_size":"All"}`, `{"k":"a","mode":"fast","page_size":"all"}`, "[enum]"},
		{`{"k":"a","size":"2","stars":2}`, `{"k":"a","size":2,"stars":"2"}`, "[enum]"},
		{`{"K":"a","pageSize":"3"}`, `{"k":"a","page_size":3}`, "[key quoted]"},
	} {
		v := g.Check(put, c.arguments, nil)
		if v.Arguments != c.want || fmt.Sprint(v.Mends) != c.mends || v.Faults != nil {
			t.Errorf("%s: got %+v, want %s by %s", c.arguments, v, c.want, c.mends)
		}
		if g.Valid(put, c.arguments) == nil {
			t.Errorf("%s: Valid mended it", c.arguments)
		}
	}
}

func TestFaults(t *testing.T) {
	g := newGuard(t, guard.Options{})
	for _, c := range []struct{ arguments, want string }{
		{`{"k":"a","n":"7.5"}`, "type:n"},
		{`{"k":"a","n":"007"}`, "type:n"},
		{`{"k":"a","n":""}`, "type:n"},
		{`{"k":"a","n":"700"}`, "type:n range:n"},
		{`{"k":7}`, "type:k"},
		{`{"k":null}`, "type:k"},
		{`{"k":"a","tags":"x,y"}`, "type:tags"},
		{`{"k":"a","tags":["x",null]}`, "type:tags[1]"},
		{`{"k":"a","env":{"HOME":null}}`, "type:env.HOME"},
		{`{"k":"a","mode":"turbo"}`, "enum:mode"},
		{`{"k":"a","unit":"Mb"}`, "enum:unit"},
		{`{"k":"a","owner":"me"}`, "invented:owner"},
		{`{"k":"a","owner":null}`, "invented:owner"},
		{`{"k":"a","K":"b"}`, "invented:K"},
		{`{"_k":"a"}`, "missing:k invented:_k"},
		{`{"k":"a","pageSize":1,"PageSize":2}`, "invented:pageSize invented:PageSize"},
		{`{"key":"a"}`, "missing:k invented:key"},
		{`{"n":"7","stops":[{},{"town":"x"}]}`, "missing:k type:n invented:stops[1].town"},
		{``, "missing:k"},
		{`null`, "missing:k"},
		{`{"k":"a"}{"k":"b"}`, "syntax:"},
		{`{"k":"a"}, "n": 1}`, "syntax:"},
		{`{"k":"a"} n=1`, "syntax:"},
		{`{"k":"a"} 42`, "syntax:"},
		{`null and void`, "syntax:"},
		{`{"k":a b}`, "syntax:"},
		{`{"k":"a","\u006b":"b"}`, "syntax:"},
		{"{\"k\":\"\xff\"}", "syntax:"},
		{`{"k":"C:\docs"}`, "syntax:"},
		{`[{"k":"a"}]`, "syntax:"},
		{`"{\"k\":\"a"`, "syntax:"},
		{`{"k":"a","n":1e999999999}`, "limit:"},
		{`{"k":"a","meta":` + strings.Repeat("[", 1<<20), "limit:"},
	} {
		v := g.Check(put, c.arguments, nil)
		if got := summary(v.Faults); got != c.want || v.Arguments != c.arguments || v.Mends != nil {
			t.Errorf("%.80s: got %q, want %q (%.300v)", c.arguments, got, c.want, fmt.Sprint(v))
		}
	}
}

func TestMessages(t *testing.T) {
	v := newGuard(t, guard.Options{}).Check(put, `{"n":101,"mode":"turbo","page_size":[],"stops":[{"town":1}]}`, nil)
	want := []string{
		`"k" is required and missing; it must be a string.`,
		`"n" must be at most 100.`,
		`"mode" must be one of "fast", "safe", not the string "turbo".`,
		`"page_size" must be "all" or an integer or null, not an array.`,
		`"stops[0].town" is not an accepted parameter; the accepted ones are "city", "days".`,
	}
	if !slices.EqualFunc(v.Faults, want, func(f guard.Fault, message string) bool { return f.Message == message }) {
		t.Errorf("got %q", v.Faults)
	}
}

func TestFaultsAreBounded(t *testing.T) {
	var members []string
	for i := range 500 {
		members = append(members, fmt.Sprintf(`"%d%s":1`, i, strings.Repeat("é", 300)))
	}
	faults := newGuard(t, guard.Options{}).Check(put, `{"k":"a",`+strings.Join(members, ",")+`}`, nil).Faults
	size := 0
	for _, f := range faults {
		size += len(f.Message)
	}
	if last := faults[len(faults)-1]; size > 40<<10 || !strings.Contains(last.Message, "more faults") {
		t.Errorf("%d bytes, ending in %+v", size, last)
	}
}

func TestTruncatedCallsAreNeverCompleted(t *testing.T) {
	g := newGuard(t, guard.Options{Strip: true})
	for _, whole := range []string{
		`{"k":"delete 草稿\u00e9/wo","n":-1.5e1,"on":true,"tags":["a"],"page_size":null}`,
		"```json\n{\"k\":\"a\"}",
	} {
		for end := strings.Index(whole, "{") + 1; end < len(whole); end++ {
			if v := g.Check(put, whole[:end], nil); summary(v.Faults) != "syntax:" {
				t.Errorf("%s: %+v", whole[:end], v)
			}
		}
	}
}

func TestToolWithoutParameters(t *testing.T) {
	g := newGuard(t, guard.Options{})
	for _, source := range []string{"", "null", `{"type":"object","properties":{}}`} {
		now := guard.Tool{Name: "now", Schema: source}
		for _, arguments := range []string{"", " ", "null", "{}", `""`} {
			if v := g.Check(now, arguments, nil); v.Arguments != "{}" || v.Faults != nil {
				t.Errorf("%q with %q: %+v", source, arguments, v)
			}
		}
		if got := summary(g.Check(now, `{"zone":"UTC"}`, nil).Faults); got != "invented:zone" {
			t.Errorf("%q: %s", source, got)
		}
	}
}

func TestStrip(t *testing.T) {
	g := newGuard(t, guard.Options{Strip: true})
	v := g.Check(put, `{"a":{"b":1}, "K":"a", "stops":[{"x":1,"city":"Oslo","y":2}],"z":null}`, nil)
	if want := `{"k":"a", "stops":[{"city":"Oslo"}]}`; v.Arguments != want || fmt.Sprint(v.Mends) != "[strip key]" {
		t.Errorf("got %+v, want %s", v, want)
	}
	if got := summary(g.Check(put, `{"key":"a"}`, nil).Faults); got != "missing:k invented:key" {
		t.Errorf("stripping hid a fault: %s", got)
	}
}

func TestExtraOnlyAddsConstraints(t *testing.T) {
	g := newGuard(t, guard.Options{})
	tool := put
	tool.Extra = `{"required":["k"],"properties":{"n":{"maximum":5},"owner":{},
		"page_size":{"type":"integer"},"mode":{"const":"fast"}}}`
	for arguments, want := range map[string]string{
		`{"k":"a","n":5,"mode":"fast"}`: "",
		`{"k":"a","n":6}`:               "range:n",
		`{"k":"a","owner":"me"}`:        "invented:owner",
		`{}`:                            "missing:k",
		`{"k":"a","page_size":null}`:    "type:page_size",
		`{"k":"a","mode":"x"}`:          "enum:mode enum:mode",
	} {
		g.Valid(put, arguments) // This answer must not be reused for the stricter tool.
		if check, valid := summary(g.Check(tool, arguments, nil).Faults), summary(g.Valid(tool, arguments)); check != want || valid != want {
			t.Errorf("%s: got %q and %q, want %q", arguments, check, valid, want)
		}
	}
}

func TestUncompilableSchemaWarnsOnce(t *testing.T) {
	var log bytes.Buffer
	g := newGuard(t, guard.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	tool := guard.Tool{Name: "loop", Schema: `[1]`, Extra: `{"required":["a"]}`}
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for arguments, want := range map[string]string{`{"a":1}`: "", `{}`: "missing:a", `[]`: "syntax:"} {
				if v := g.Check(tool, arguments, nil); !v.Unchecked || summary(v.Faults) != want {
					t.Errorf("%s: %+v", arguments, v)
				}
			}
		})
	}
	wg.Wait()
	if strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), "tool=loop") {
		t.Errorf("log:\n%s", &log)
	}
	if guard.Lint(tool.Schema) == nil || guard.Lint(`{"pattern":"*.txt"}`) == nil || guard.Lint(putSchema) != nil {
		t.Error("Lint disagrees")
	}
}

// The proxy passes strings that point into buffers which it then reuses.
func TestNothingIsKeptOfARequest(t *testing.T) {
	g := newGuard(t, guard.Options{})
	const arguments = `{"k":"a","mode":"slow","owner":1}`
	buffer := []byte(putSchema + arguments)
	borrowed := unsafe.String(&buffer[0], len(buffer))
	faults := g.Valid(guard.Tool{Schema: borrowed[:len(putSchema)]}, borrowed[len(putSchema):])
	want := fmt.Sprint(faults)
	clear(buffer)
	if kept, fresh := fmt.Sprint(faults), fmt.Sprint(g.Check(put, arguments, nil).Faults); kept != want || fresh != want {
		t.Errorf("got %s and %s, want %s", kept, fresh, want)
	}
}

func TestMaxDepth(t *testing.T) {
	g := newGuard(t, guard.Options{MaxDepth: 3})
	for arguments, want := range map[string]string{
		`{"k":"a","meta":{"a":[]}}`:       "",
		`{"k":"a","meta":{"a":[[]]}}`:     "limit:",
		`{"k":"a","meta":"{\"a\":[[]]}"}`: "type:meta",
	} {
		if got := summary(g.Check(put, arguments, nil).Faults); got != want {
			t.Errorf("%s: got %q, want %q", arguments, got, want)
		}
	}
}

func TestCanonical(t *testing.T) {
	got, err := guard.Canonical(` {"b": [1.0, 1e2, 12345678901234567890123], "a": "\u003c"}`)
	if want := `{"a":"<","b":[1,100,12345678901234567890123]}`; got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := guard.Canonical(`{"a":1,"a":2}`); err == nil {
		t.Error("a repeated key has no one meaning")
	}
}

const smallCall = `{"k":"drafts/report.txt","n":7,"mode":"fast"}`

func BenchmarkCheck(b *testing.B) {
	for name, arguments := range map[string]string{
		"valid":   smallCall,
		"mended":  `{"k":"drafts/report.txt","n":"7","mode":"FAST"}`,
		"faulted": `{"key":"drafts/report.txt"}`,
		"1MB":     `{"k":"a","stops":[` + strings.Repeat(`{"city":"Oslo","days":2},`, 40_000) + `{}]}`,
	} {
		b.Run(name, func(b *testing.B) {
			g := newGuard(b, guard.Options{})
			for b.Loop() {
				g.Check(put, arguments, nil)
			}
		})
	}
}

func BenchmarkValidRepeat(b *testing.B) {
	g := newGuard(b, guard.Options{})
	for b.Loop() {
		g.Valid(put, smallCall)
	}
}
