package guard_test

import (
	"cmp"
	"fmt"
	"testing"

	"toolsift/internal/guard"
)

// outcome writes a verdict as the delivered arguments and their mends, as its guess, or as its faults.
func outcome(v guard.Verdict) string {
	if v.Guess != nil {
		return fmt.Sprint("guess ", v.Guess.Arguments, " ", v.Guess.Mends)
	}
	if v.Faults != nil {
		return summary(v.Faults)
	}
	return fmt.Sprint(v.Arguments, " ", v.Mends)
}

func TestSlipsWithOneMeaning(t *testing.T) {
	const (
		nullable = `{"required":["k","due_date"],"properties":{"k":{"type":"string"},"due_date":{"anyOf":[{"type":"string"},{"type":"null"}]}}}`
		either   = `{"oneOf":[{"required":["a"],"properties":{"a":{"type":"null"}}},{"required":["b"],"properties":{"b":{"type":"null"}}}]}`
	)
	g := newGuard(t, guard.Options{})
	for _, c := range []struct{ schema, arguments, want string }{
		{"", `{"arguments":{"k":"a"}}`, `{"k":"a"} [wrapper]`},
		{"", `{"name":"put","parameters":"{\"k\":\"a\",\"n\":\"1\"}"}`, `{"k":"a","n":1} [wrapper quoted]`},
		{"", `{"name":"drop","arguments":{"k":"a"}}`, "missing:k invented:name invented:arguments"},
		{"", `{"arguments":{"k":"a"},"n":1}`, "missing:k invented:arguments"},
		{"", `{"arguments":{"k":"a"},"input":{"k":"b"}}`, "missing:k invented:arguments invented:input"},
		{`{"required":["k"],"properties":{"k":{},"args":{}}}`, `{"args":{"k":"a"}}`, "missing:k"},
		{`{"type":"object"}`, `{"arguments":{"k":"a"}}`, `{"arguments":{"k":"a"}} []`},

		{"", `{"k":"a","tags":"['x', \"it's\", 'a\\'\"True']"}`, `{"k":"a","tags":["x", "it's", "a'\"True"]} [python]`},
		{"", `{"k":"a","meta":"{'a': None, 'b': [True]}"}`, `{"k":"a","meta":{"a": null, "b": [true]}} [python]`},
		{"", `{'k': 'a', 'on': False}`, `{"k": "a", "on": false} [python]`},
		{"", `{"k":"['x']"}`, `{"k":"['x']"} []`},
		{"", `{"k":"a","tags":"['x' 'y']"}`, "type:tags"},
		{"", `{"k":"a","tags":"['it's']"}`, "type:tags"},
		{"", `{"k":"a","tags":"['\\x41']"}`, "type:tags"},
		{"", `{"k":"a","tags":"['x'"}`, "type:tags"},

		{"", `{"k":"a","tags":"src/a.go"}`, `{"k":"a","tags":["src/a.go"]} [list]`},
		{"", `{"k":"a","tags":"7"}`, `{"k":"a","tags":["7"]} [list]`},
		{"", `{"k":"a","tags":"ls -l"}`, "type:tags"},
		{"", `{"k":"a","tags":"北京、上海"}`, "type:tags"},
		{"", `{"k":"a","tags":"None"}`, "type:tags"},
		{"", `{"k":"a","stops":"Oslo"}`, "type:stops"},
		{`{"properties":{"v":{"type":["array","integer"],"items":{"type":"string"}}}}`, `{"v":"7"}`, "type:v"},

		{"", `{"k":"a","tags":"all"}`, `guess {"k":"a","tags":["all"]} [list]`},
		{"", "```\r\n{\"k\":\"a\"}\r\n``` Done.", `guess {"k":"a"} [fence prose]`},
		{"", `{"n":null, "on":null, "k":"a", "mode":null, "page_size":null}`, `guess {"k":"a", "page_size":null} [null]`},
		{"", `{"k":"a","stops":[{"city":null,"days":null}]}`, `guess {"k":"a","stops":[{}]} [null]`},
		{"", `{"k":"a","N":1}`, `guess {"k":"a","n":1} [key]`},
		{"", `{"k":{"k":"a"}}`, `{"k":"a"} [wrapper]`},
		{"", `{"k":{"k":"a","n":1}}`, "type:k"},
		{"", `{"k":"a","meta":{"meta":{}}}`, `{"k":"a","meta":{"meta":{}}} []`},
		{`{"properties":{"output":` + putSchema + `}}`, `{"output":{"output":{"k":"a"}}}`, `{"output":{"k":"a"}} [wrapper]`},

		{"", `{"tags":"","k":"","meta":""}`, `guess {"k":""} [blank]`},
		{`{"properties":{"v":{"anyOf":[{"type":"array"},{"type":"null"}]}}}`, `{"v":""}`, `guess {} [blank]`},
		{`{"required":["v"],"properties":{"v":{"type":"array","items":{"type":"string"}}}}`, `{"v":""}`, "type:v"},
		{"", `{"k":"a","mode":""}`, "enum:mode"},

		{nullable, `{"k":"a"}`, `guess {"k":"a","due_date":null} [absent]`},
		{nullable, `{"k":"a","dueDate":"today"}`, `{"k":"a","due_date":"today"} [key]`},
		{nullable, `{"k":"a","deadline":"today"}`, "missing:due_date invented:deadline"},
		{nullable, `{}`, "missing:k missing:due_date"},
		{`{"required":["a","b"],"properties":{"a":{"type":["string","null"]},"b":{"enum":[1,null]}}}`, `{}`, `guess {"a":null,"b":null} [absent]`},
		{`{"required":["a"],"properties":{"a":{"type":["string","null"],"default":"x"}}}`, `{}`, "missing:a"},
		{`{"required":["a"],"properties":{"a":{}}}`, `{}`, "missing:a"},
		{`{"required":["a"],"properties":{"a":{"type":"null"}}}`, ``, "missing:a"},
		{either, `{}`, "missing:a"},

		{`{"properties":{"n":{"type":"integer"}}}`, `{"n":"250.0"}`, `{"n":250} [quoted]`},
		{`{"properties":{"n":{"type":"integer"}}}`, `{"n":250.0}`, `{"n":250.0} []`},
		{`{"properties":{"n":{"type":"number"}}}`, `{"n":"250.0"}`, `{"n":250.0} [quoted]`},
	} {
		tool := guard.Tool{Name: "put", Schema: cmp.Or(c.schema, putSchema)}
		if got := outcome(g.Check(tool, c.arguments, nil)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.arguments, got, c.want)
		}
	}

	stripping := newGuard(t, guard.Options{Strip: true})
	if v := stripping.Check(guard.Tool{Schema: nullable}, `{"k":"a","deadline":"today"}`, nil); v.Faults == nil {
		t.Errorf("a stripped value was replaced by null: %+v", v)
	}
}

func TestANumberIsQuotedOnlyAsTheConversationSpellsIt(t *testing.T) {
	g := newGuard(t, guard.Options{})
	for _, c := range []struct {
		number, said string
		mended       bool
	}{
		{"7", "Open order 7.", true},
		{"7", `{"id":7,"total":17.5}`, true},
		{"7", "查询7号订单", true},
		{"-7", "Offset -7, please", true},
		{"1.10", "Use version 1.10", true},
		{"1.1", "Use version 1.10", false},
		{"1234", "ZIP 01234", false},
		{"7", "Agent 007 has 7 lives", false},
		{"7", "Order A-7 has 7 items", false},
		{"7", "Is it 7 or seven?", false},
		{"4915", "Call +4915", false},
		{"7", "Open order 27", false},
		{"true", "true", false},
	} {
		want := "type:k"
		if c.mended {
			want = `{"k":"` + c.number + `"} [string]`
		}
		if got := outcome(g.Check(put, `{"k":`+c.number+`}`, func() []string { return []string{c.said} })); got != want {
			t.Errorf("%s after %q: got %s, want %s", c.number, c.said, got, want)
		}
	}
}

func TestWrongSchemas(t *testing.T) {
	const unlisted = `{"type":"object","properties":{}}`
	described := guard.Tool{Schema: unlisted, Description: "Give either `user_id` or email."}
	for _, c := range []struct {
		tool            guard.Tool
		arguments, want string
	}{
		{described, `{"user_id":1,"email":{"any":1}}`, ""},
		{described, `{"id":1,"mail":2}`, "invented:id invented:mail"},
		{guard.Tool{Schema: unlisted}, `{"user_id":1,"email":{"any":1}}`, "invented:user_id invented:email"},
		{guard.Tool{Schema: `{"description":"参数city必填","properties":{}}`}, `{"city":1}`, ""},
		{guard.Tool{Schema: `{"properties":{"a":{}}}`, Description: "Not b."}, `{"b":1}`, "invented:b"},
		{guard.Tool{Schema: `{"properties":{},"additionalProperties":false}`, Description: "Not b."}, `{"b":1}`, "invented:b"},

		{guard.Tool{Schema: putSchema, Validation: guard.ValidateOpen}, `{"k":"a","x":1,"stops":[{"y":1}]}`, ""},
		{guard.Tool{Schema: putSchema, Validation: guard.ValidateOpen}, `{"x":1}`, "missing:k"},
		{guard.Tool{Schema: `{"additionalProperties":false}`, Validation: guard.ValidateOpen}, `{"x":1}`, ""},
		{guard.Tool{Schema: `{"unevaluatedProperties":false}`, Validation: guard.ValidateOpen}, `{"x":1}`, ""},
		{guard.Tool{Schema: putSchema, Validation: guard.ValidateOff}, `{"x":1}`, ""},
		{guard.Tool{Schema: putSchema, Validation: guard.ValidateOff}, `{"x":`, "syntax:"},
		{guard.Tool{Schema: putSchema, Validation: guard.ValidateOff, Extra: `{"required":["y"]}`}, `{"x":1}`, "missing:y"},
	} {
		g := newGuard(t, guard.Options{Strip: true})
		v := g.Check(c.tool, c.arguments, nil)
		if summary(v.Faults) != c.want || v.Arguments != c.arguments || v.Unchecked || summary(g.Valid(c.tool, c.arguments)) != c.want {
			t.Errorf("%+v with %s: got %+v, want %q", c.tool, c.arguments, v, c.want)
		}
	}
}
