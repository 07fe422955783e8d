package guard_test

import (
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/guard"
	"toolsift/test/corpus"
)

type recordedCall struct {
	id, arguments string
	tool          guard.Tool
}

func readCalls(t testing.TB, name string) []recordedCall {
	data, err := os.ReadFile(corpus.Files(t, "calls/"+name)[0])
	if err != nil {
		t.Fatal(err)
	}
	var calls []recordedCall
	for line := range strings.Lines(string(data)) {
		calls = append(calls, recordedCall{
			id:        gjson.Get(line, "id").Str,
			arguments: gjson.Get(line, "arguments").Str,
			tool:      guard.Tool{Schema: gjson.Get(line, "tool.function.parameters").Raw},
		})
	}
	return calls
}

func TestRecordedCalls(t *testing.T) {
	t.Parallel()
	g := newGuard(t, guard.Options{})
	calls, caught := readCalls(t, "calls.jsonl"), 0
	for _, c := range calls {
		if v := g.Check(c.tool, c.arguments, nil); v.Arguments != c.arguments || v.Faults != nil || v.Unchecked {
			t.Errorf("%s: %+v", c.id, v)
		}
		invented := strings.Replace(`{"made_up":1,`+c.arguments[1:], `1,}`, `1}`, 1)
		want := "invented:made_up"
		if !gjson.Get(c.tool.Schema, "properties").Exists() || gjson.Get(c.tool.Schema, "additionalProperties").Bool() {
			want = ""
		} else {
			caught++
		}
		if got := summary(g.Check(c.tool, invented, nil).Faults); got != want {
			t.Errorf("%s: got %q, want %q", c.id, got, want)
		}
	}
	t.Logf("%d calls, of which %d have a closed schema", len(calls), caught)
}

// These calls are their sources' reference answers, yet break their schemas.
func TestNonconformingCalls(t *testing.T) {
	g := newGuard(t, guard.Options{})
	var passed, mended, faulted int
	for _, c := range readCalls(t, "nonconforming.jsonl") {
		switch v := g.Check(c.tool, c.arguments, nil); {
		case v.Faults != nil:
			faulted++
		case v.Mends != nil:
			mended++
			if faults := g.Valid(c.tool, v.Arguments); faults != nil {
				t.Errorf("%s: delivered with %v", c.id, faults)
			}
		default:
			passed++
			if !contradictsItself(c) {
				t.Errorf("%s: delivered", c.id)
			}
		}
	}
	t.Logf("%d passed, %d mended, %d faulted", passed, mended, faulted)
}

// contradictsItself reports whether a call uses a default, or an array that
// has an enum.
func contradictsItself(c recordedCall) bool {
	for key, value := range gjson.Parse(c.arguments).Map() {
		property := gjson.Get(c.tool.Schema, "properties."+gjson.Escape(key))
		if property.Get("default").Raw == value.Raw || value.IsArray() && property.Get("enum").Exists() {
			return true
		}
	}
	return false
}

func TestPublishedSchemasCompile(t *testing.T) {
	t.Parallel()
	files := corpus.Files(t, "*/tools.json")
	count := 0
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, function := range gjson.GetBytes(data, "#.function").Array() {
			count++
			if err := guard.Lint(function.Get("parameters").Raw); err != nil {
				t.Errorf("%s: %s: %v", file, function.Get("name"), err)
			}
		}
	}
	t.Logf("%d schemas", count)
}

func BenchmarkRecordedCalls(b *testing.B) {
	g := newGuard(b, guard.Options{})
	calls := readCalls(b, "calls.jsonl")
	for _, c := range calls {
		g.Check(c.tool, c.arguments, nil)
	}
	for i := 0; b.Loop(); i++ {
		c := calls[i%len(calls)]
		g.Check(c.tool, c.arguments, nil)
	}
}
