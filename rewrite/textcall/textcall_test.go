package textcall

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var testTools = &Tools{
	Declares: func(name string) bool { return name == "put" || name == "now" },
	Types: func(_, key string) []string {
		return map[string][]string{
			"k": {"string"}, "n": {"integer"}, "on": {"boolean"}, "tags": {"array"}, "meta": {"object"},
			"maybe": {"string", "null"}, "either": {"string", "number"},
		}[key]
	},
}

// read returns the plain text of the pieces, and each call as its name and its arguments.
func read(t testing.TB, pieces ...string) (text string, calls []string) {
	s, released := NewScanner(testTools), 0
	for _, piece := range pieces {
		s.Write(piece)
		text += piece
		if len(text)-s.Held() < released {
			t.Fatalf("%q: text that was released is held again", text)
		}
		released = len(text) - s.Held()
	}
	markup, found := s.End()
	text, isSuffix := strings.CutSuffix(text, markup)
	if !isSuffix || len(text) < released {
		t.Fatalf("%q: the markup %q is not the end of what was held", pieces, markup)
	}
	for _, call := range found {
		if call.Broken {
			call.Arguments = " is broken"
		}
		calls = append(calls, call.Name+call.Arguments)
	}
	return text, calls
}

const (
	hermes = `<tool_call>{"name":"put","arguments":{"k":"a"}}</tool_call>`
	put    = `put{"k":"a"}`
	putTwo = `put{"k":"7","n":7}`
	now    = "now{}"
)

// examples have the markup of each family, and the calls in it.
var examples = [][]string{
	{hermes, put},
	{"<tool_call>\n{\"arguments\": {\"k\":\"a\"}, \"name\": \"put\"}\n</tool_call>\n<tool_call>\n{\"name\":\"now\"}\n</tool_call><|im_end|>\n", put, now},
	{`<tool_call>{"name":"put","arguments":"{\"k\":\"a\"}"}`, put},
	{`<tool_call>{"name":"put","arguments":{"k":"</tool_call>\"}"}}</tool_call>`, `put{"k":"</tool_call>\"}"}`},
	{`<tool_call>{"name":"put","arguments":{"k":"a",}}</tool_call>`, `put{"k":"a",}`},
	{`<tool_call>{"name":"put","arguments":{"k":"a"}</tool_call>`, `put{"name":"put","arguments":{"k":"a"}`},
	{"<tool_call><function=put><parameter=k>a</parameter></function></tool_call>", put},
	{"<tool_call>\n<function=put>\n<parameter=k>\n  a\n\n</parameter>\n</function>\n</tool_call>", `put{"k":"  a\n"}`},
	{"<function=put>\n<parameter=k>\n7\n</parameter>\n<parameter=n>\n7\n</parameter>\n</function>\n</tool_call>", putTwo},
	{"<tool_call>put\n<arg_key>k</arg_key>\n<arg_value>7</arg_value>\n<arg_key>n</arg_key>\n<arg_value>7</arg_value>\n</tool_call><tool_call>now</tool_call>", putTwo, now},
	{"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>put\n```json\n{\"k\":\"a\"}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>", put},
	{`<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>put<｜tool▁sep｜>{"k":"a"}<｜tool▁call▁end｜><｜tool▁call▁begin｜>now<｜tool▁sep｜>{}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`, put, now},
	{`<｜DSML｜function_calls> <｜DSML｜invoke name="put"> <｜DSML｜parameter name="n" string="true">7</｜DSML｜parameter>` +
		`<｜DSML｜parameter name="x" string="false">[7]</｜DSML｜parameter> </｜DSML｜invoke> </｜DSML｜function_calls>`, `put{"n":"7","x":[7]}`},
	{`<｜DSML｜tool_calls><｜DSML｜invoke name="put">{"k":"a"}</｜DSML｜invoke></｜DSML｜tool_calls>`, put},
	{`<function_calls><invoke name="now"></invoke></function_calls>`, now},
	{`<minimax:tool_call> <invoke name="put"> <parameter name="k">7</parameter> <parameter name="n">7</parameter> </invoke> </minimax:tool_call>`, putTwo},
	{`<|tool_calls_section_begin|><|tool_call_begin|>functions.put:12<|tool_call_argument_begin|>{"k":"a"}<|tool_call_end|><|tool_calls_section_end|>`, put},
	{`[TOOL_CALLS] [{"name":"put","arguments":{"k":"a"},"id":"abcdefghi"}, {"name":"now","arguments":{}}]</s>`, put, now},
	{`[TOOL_CALLS]put[ARGS]{"k":"a"}[TOOL_CALLS]now{}[TOOL_CALLS]now[CALL_ID]abc[ARGS]{}`, put, now, now},
	{`<|python_tag|>{"type":"function","name":"put","parameters":{"k":"a"}}; {"name":"now","parameters":{}}<|eom_id|>`, put, now},
	{`<function=put>{"k":"a"}</function>`, put},
	{`<|start|>assistant<|channel|>commentary to=functions.put <|constrain|>json<|message|>{"k":"a"}<|call|>`, put},
	{`<|start|>assistant to=functions.put<|channel|>commentary json<|message|>{"k":"a"}`, put},
	{`<|channel|>commentary to=functions.now<|message|>{}`, now},
	{`<|tool_call>call:put{k:<|"|>a,"b"}<|"|>,meta:{on:true,tags:[1,<|"|><|"|>]}}<tool_call|><|tool_response>`, `put{"k":"a,\"b\"}","meta":{"on":true,"tags":[1,""]}}`},
	{`<start_function_call>call:put{k:<escape>7<escape>,n:7}<end_function_call>`, putTwo},
	{`<|tool_call|>[{"name":"put","arguments":{"k":"a"}}]`, put},
	{`<tool_call>[{"name":"put","arguments":{"k":"a"}}]`, put},
	{`<function_call> {"name":"put","arguments":{"k":"a"}} <function_call> {"name":"now","arguments":{}}`, put, now},
	{`<|python_start|>[put(k='it\'s \xe9\n\d', meta={"a": [None, -1.5,]}), other()]<|python_end|>`, `put{"k":"it's é\n\\d","meta":{"a":[null,-1.5]}}`, "other{}"},
	{`<|tool_call_start|>[put(k="7", n=7)]<|tool_call_end|>`, putTwo},
	{"<invoke name=\"put\">\n<parameter name=\"k\">a</parameter>\n</invoke>\n<invoke name=\"now\"></invoke></function_calls>", put, now},
	{`<tool_call><invoke name="put"><parameter name="k">a</parameter></invoke></tool_call>`, put},
	{`<｜DSML｜invoke name="put"> <｜DSML｜parameter name="k" string="true">a</｜DSML｜parameter> </｜DSML｜invoke>`, put},
	{`<|open|>tools<|sep|><|open|>call tool="put" index="1"<|sep|><|open|>argument key="k" type="string"<|sep|>7<|close|>argument<|sep|>` +
		`<|open|>argument key="n" type="number"<|sep|>7<|close|>argument<|sep|><|close|>call<|sep|><|close|>tools<|sep|>`, putTwo},
	{`<|open|>tools<|sep|><|open|>call tool="put"<|sep|><|open|>json type="object"<|sep|>{"k":"a"}<|close|>json<|sep|><|close|>call<|sep|>`, put},
	{miniMax("~<tool_call>\n~<invoke name=\"put\">~<k>7~</k>~<n>7~</n>~</invoke>\n~<invoke name=\"now\">~</invoke>~</tool_call>"), putTwo, now},
	{miniMax(`~<tool_call>~<invoke name="put">~<meta>~<tags>~<item>x~</item>~<item>y~</item>~</tags>~</meta>~</invoke>~</tool_call>`), `put{"meta":{"tags":["x","y"]}}`},
	{"<function=put><parameter=k>a</parameter>", brokenPut},
	{"<function=put><parameter=k>a<parameter=n>1</parameter></function>", brokenPut},
	{"<function=put><parameter=k>" + hermes, brokenPut},
	{`<invoke name="put"><parameter name="k">a</k></invoke>`, brokenPut},
	{`<function_calls><invoke name="put"><k>a</k></invoke></function_calls>`, brokenPut},
	{`<tool_call>{"name":"put","arguments":{"k":"a"}}</function>`, brokenPut},
	{"<tool_call>put<arg_key>k</arg_key>a</arg_value></tool_call>", brokenPut},
	{"<|tool_call>call:put{k:<|\"|>a}<tool_call|>", brokenPut},
}

const brokenPut = "put is broken"

func miniMax(markup string) string { return strings.ReplaceAll(markup, "~", miniMaxToken) }

// plainTexts hold no call.
var plainTexts = []string{
	"", " \n", "a < b, and x[0] <tool", "Use the <tool_call> tag.", "<tool_call>", "<tool_call>name</tool_call>", "[TOOL_CALLS] []",
	hermes + " is how it looks.", "`" + hermes + "`", "<think>" + hermes + "</think>",
	"```xml\n" + hermes + "\n```", "```\n" + hermes, "1. So:\n   ~~~\n```\n" + hermes, "````\n```\n" + hermes, "```" + hermes,
	`<tool_call>{"name":"put","arguments":{"k":"a`, `<tool_call>{"name":"put","k":"a"}</tool_call>`, `<tool_call>{"arguments":{}}</tool_call>`,
	`<tool_call>{"name":"put","name":"now"}</tool_call>`, `<tool_call>{"name":"put","arguments":{},"parameters":{}}</tool_call>`,
	"<function=other><parameter=k>a</parameter>", "<function=put><parameter=k>a</k> lacks its end.", "<function=put> opens it, as in <b>this</b>",
	`{"name":"Ann","arguments":{}}`, `{"name":"put"}`, `{"name":"put","description":"x","parameters":{}}`, `So {"name":"put","arguments":{}}`,
	"<|python_tag|>print(1)", "<|channel|>final<|message|>{}", "<|channel|>analysis to=python<|message|>{}",
	"[other(k=1)]", "Try [put(k='a')]", "[put('a')]", "[put(k=a)]", "[put](https://example.com)", "[1, 2]",
	"<|tool_call>call:put{k:a}<tool_call|>", "<function=put>" + strings.Repeat("{", 600), "[put(k=" + strings.Repeat("[", 600),
	strings.Repeat(hermes, maxCalls+1),
}

func TestEachFamilyIsRead(t *testing.T) {
	for _, example := range examples {
		for _, before := range []string{"", "I will look.\n\n", "The <tool_call> tag, a[0] <", "```go\nx\n```\n", "```x``` "} {
			if text, calls := read(t, before+example[0]); text != before || !slices.Equal(calls, example[1:]) {
				t.Errorf("%q: got %q and %q, want %q", before+example[0], text, calls, example[1:])
			}
		}
	}
}

func TestBlankTextGoesWithTheCalls(t *testing.T) {
	for _, markup := range []string{hermes, `[put(k="a")]`, `{"name": "put", "arguments": {"k":"a"}}`} {
		if text, calls := read(t, "\n", " ", markup, "\n"); text != "" || !slices.Equal(calls, []string{put}) {
			t.Errorf("%s: got %q and %q", markup, text, calls)
		}
	}
}

func TestOtherTextIsLeftAlone(t *testing.T) {
	for _, plain := range plainTexts {
		if text, calls := read(t, plain); text != plain || calls != nil {
			t.Errorf("%.200q: got %.200q", plain, calls)
		}
	}
}

func TestValuesAreTypedByTheSchema(t *testing.T) {
	for _, test := range [][3]string{
		{"k", "true", `"true"`}, {"k", "null", `"null"`}, {"k", `"a"`, `"\"a\""`}, {"k", `{"a":1}`, `"{\"a\":1}"`}, {"k", "", `""`},
		{"n", " 12345678901234567890 ", "12345678901234567890"}, {"n", "007", `"007"`}, {"n", "None", "null"}, {"n", "[1]", `"[1]"`},
		{"on", "True", "true"}, {"on", "yes", `"yes"`}, {"tags", `["a"]`, `["a"]`}, {"meta", `{"a":1}`, `{"a":1}`},
		{"maybe", "null", "null"}, {"maybe", "None", `"None"`}, {"either", "1.10", `"1.10"`}, {"unlisted", "7", `"7"`},
	} {
		_, calls := read(t, "<function=put><parameter="+test[0]+">"+test[1]+"</parameter></function>")
		if want := fmt.Sprintf("put{%q:%s}", test[0], test[2]); !slices.Equal(calls, []string{want}) {
			t.Errorf("got %s, want %s", calls, want)
		}
	}
}

func TestOnlyPossibleMarkupIsHeld(t *testing.T) {
	for text, want := range map[string]string{
		"Plain words. ": "", "a <": "<", "a <b": "", "See [TOOL": "[TOOL", "See [the": "", "[Note] a": "", "```\n<tool_call>": "",
		"So " + hermes: hermes, hermes + " So": "", "The <tool_call> tag is": "",
		`{"name": "Ann", "age`: "", `{"answer`: "", "The <function=put> tag": "",
	} {
		s := NewScanner(testTools)
		s.Write(text)
		if held := text[len(text)-s.Held():]; held != want {
			t.Errorf("%q: %q is held, want %q", text, held, want)
		}
	}
}

// checkCuts requires text to read the same whole, byte by byte and cut at random.
func checkCuts(t testing.TB, text string, random *rand.Rand) {
	wantText, wantCalls := read(t, text)
	for _, longest := range []int{1, 5, 60} {
		var pieces []string
		for rest := text; rest != ""; {
			length := min(1+random.IntN(longest), len(rest))
			pieces, rest = append(pieces, rest[:length]), rest[length:]
		}
		if got, calls := read(t, pieces...); got != wantText || !slices.Equal(calls, wantCalls) {
			t.Fatalf("%q: got %q and %q, but whole %q and %q", pieces, got, calls, wantText, wantCalls)
		}
	}
}

func sampleTexts() []string {
	texts := slices.DeleteFunc(slices.Clone(plainTexts), func(text string) bool { return len(text) > 200 })
	for _, example := range examples {
		texts = append(texts, example[0])
	}
	return texts
}

func TestCutsDoNotMatter(t *testing.T) {
	samples := sampleTexts()
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		for range 1 + random.IntN(3) {
			sample := samples[random.IntN(len(samples))]
			if random.IntN(3) == 0 {
				from := random.IntN(len(sample) + 1)
				sample = sample[:from] + sample[from+random.IntN(len(sample)-from+1):]
			}
			text.WriteString(sample + []string{"", "\n"}[random.IntN(2)])
		}
		checkCuts(t, text.String(), random)
	}
}

func FuzzScanner(f *testing.F) {
	for _, text := range sampleTexts() {
		f.Add(text, uint64(0))
	}
	f.Fuzz(func(t *testing.T, text string, seed uint64) { checkCuts(t, text, rand.New(rand.NewPCG(seed, 0))) })
}

// BenchmarkScanner streams 1 MiB in pieces of four bytes, about a token each.
func BenchmarkScanner(b *testing.B) {
	for _, test := range [][3]string{
		{"prose", "", "The list a[0] is short, and x < y.\n"},
		{"call", `<tool_call>{"name":"put","arguments":{"k":"`, "some words "},
		{"openers", "", "<function=put><parameter=k><tool_call>{"},
		{"broken", "", "<tool_call>x y"},
	} {
		text := test[1] + strings.Repeat(test[2], 1<<20/len(test[2]))
		b.Run(test[0], func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				s := NewScanner(testTools)
				for i := 0; i+4 <= len(text); i += 4 {
					s.Write(text[i : i+4])
				}
				s.End()
			}
		})
	}
}
