package proxy_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
)

const goodPut = `{"k":"a"}`

// verdictOn is what becomes of one call of put, or of a tool with another schema.
type verdictOn struct {
	schema, name, args string
	// delivered is what the client gets at once. If it is empty the model is
	// asked again, in words that include told.
	delivered string
	told      []string
}

func property(schema string) string {
	return `{"type":"object","required":["k"],"properties":{"k":` + schema + `}}`
}

// doublingSchema has 2^30 paths, and no end if its references were inlined.
func doublingSchema() string {
	schema := `{"$ref":"#/$defs/d0","$defs":{"d30":{"type":"string"}}}`
	for i := range 30 {
		schema = withField(schema, fmt.Sprintf("$defs.d%d", i), fmt.Sprintf(`{"properties":{"k":{"$ref":"#/$defs/d%d"},"l":{"$ref":"#/$defs/d%[1]d"}}}`, i+1))
	}
	return schema
}

func verdicts() map[string]verdictOn {
	const lookahead, bound = `{"type":"string","pattern":"^(?!_).+$"}`, `{"type":"integer","minimum":0,"exclusiveMinimum":true}`
	table := map[string]verdictOn{
		"quoted values are unquoted":              {args: `{"k":"7","n":"7","tags":"[\"a\"]","meta":"{\"b\":1}"}`, delivered: `{"k":"7","n":7,"tags":["a"],"meta":{"b":1}}`},
		"a quoted fraction is no integer":         {args: `{"k":"a","n":"7.5"}`, told: []string{`"n"`, "integer"}},
		"bracketed prose stays a string":          {args: `{"k":"[1] see [2]"}`, delivered: `{"k":"[1] see [2]"}`},
		"a string that looks like JSON stays":     {args: `{"k": "[1]"}`, delivered: `{"k": "[1]"}`},
		"arguments encoded twice are decoded":     {args: `"{\"k\":\"a\"}"`, delivered: goodPut},
		"arguments encoded five times are not":    {args: quoted(quoted(quoted(quoted(quoted(goodPut))))), told: []string{"object"}},
		"a code fence is removed":                 {args: "```json\n{\"k\":\"b\"}\n```", delivered: `{"k":"b"}`},
		"a trailing comma is removed":             {args: `{"k":"a,}",}`, delivered: `{"k":"a,}"}`},
		"an escape between tokens is removed":     {args: `{\n"k":"b"\n}`, delivered: `{"k":"b"}`},
		"a swallowed parameter is asked again":    {args: `{"k":"b</k>\n<parameter name=\"tags\">x"}`, told: []string{"markup", `"tags"`}},
		"a mention of markup is only text":        {args: `{"k":"Use <parameter=tags> here."}`, delivered: `{"k":"Use <parameter=tags> here."}`},
		"a broken reference admits any value":     {schema: property(`{"$ref":"#/$defs/gone"}`), args: `{"k":1}`, delivered: `{"k":1}`},
		"a broken reference spoils no other rule": {schema: withField(putSchema, "properties.meta", `{"$ref":"#/$defs/gone"}`), args: `{"k":"a","n":"x"}`, told: []string{`"n"`}},
		"two objects are not halved":              {args: `{"k":"b"}{"k":"c"}`, told: []string{`{"k":"b"}{"k":"c"}`}},
		"null for a required is asked again":      {args: `{"k":null}`, told: []string{`"k"`}},
		"null arguments become an object":         {schema: `{"type":"object"}`, args: `null`, delivered: `{}`},
		"empty arguments become an object":        {schema: `{"type":"object"}`, args: ``, delivered: `{}`},
		"empty arguments lack what is needed":     {args: ``, told: []string{`"k"`, "missing"}},
		"a name's case is restored":               {name: "PUT", args: goodPut, delivered: goodPut},
		"a name's prefix is removed":              {name: "functions.put", args: goodPut, delivered: goodPut},
		"a key's case is restored":                {args: `{"K":"b"}`, delivered: `{"k":"b"}`},
		"a choice's case is restored":             {args: `{"k":"a","mode":"FAST"}`, delivered: `{"k":"a","mode":"fast"}`},
		"an invented choice is not guessed":       {args: `{"k":"a","mode":"turbo"}`, told: []string{"fast", "safe"}},
		"an invented parameter is not cut":        {args: `{"k":"a","owner":"me"}`, told: []string{`"owner"`}},
		"extra keys pass where allowed":           {schema: withField(putSchema, "additionalProperties", "true"), args: `{"k":"a","owner":"me"}`, delivered: `{"k":"a","owner":"me"}`},
		"every fault is named":                    {args: `{"key":"a"}`, told: []string{`"k" is required`, `"key" is not`}},
		"broken JSON is quoted, not replayed":     {args: `{"k":a b}`, told: []string{`{"k":a b}`}},
		"odd space after the object":              {args: "{\"k\":1}\u00a0", told: []string{"Not executed"}},
		"cut JSON is never completed":             {args: `{"k":"delete drafts/wo`, told: []string{"drafts/wo"}},
		"an unknown tool gets a near name":        {name: "puts", args: goodPut, told: []string{"no tool", "Similar names: put"}},
		"a wrapper of calls is not delivered": {
			name: "multi_tool_use.parallel", args: `{"tool_uses":[{"recipient_name":"functions.put","parameters":{"k":"a"}}]}`, told: []string{"no tool"},
		},
		"a lookahead pattern lets a match pass":    {schema: property(lookahead), args: goodPut, delivered: goodPut},
		"a lookahead pattern spoils no other rule": {schema: property(lookahead), args: `{}`, told: []string{`"k"`}},
		"a circular schema ends":                   {schema: `{"type":"object","properties":{"next":{"$ref":"#"}}}`, args: `{"next":{"next":{}}}`, delivered: `{"next":{"next":{}}}`},
		"a schema that is only a loop is skipped":  {schema: `{"$ref":"#"}`, args: goodPut, delivered: goodPut},
		"shared definitions are not inlined":       {schema: doublingSchema(), args: `{"k":{"l":{}}}`, delivered: `{"k":{"l":{}}}`},
		"a boolean bound lets one pass":            {schema: property(bound), args: `{"k":1}`, delivered: `{"k":1}`},
		"a boolean bound stops zero":               {schema: withField(putSchema, "properties.n", bound), args: `{"k":"a","n":0}`, told: []string{`"n"`}},
		"nullable lets null pass":                  {schema: property(`{"type":"string","nullable":true}`), args: `{"k":null}`, delivered: `{"k":null}`},
		"a property may be named nullable":         {schema: `{"properties":{"nullable":{"type":"boolean"}}}`, args: `{"nullable":true}`, delivered: `{"nullable":true}`},
		"a list of types lets null pass":           {schema: property(`{"type":["integer","null"]}`), args: `{"k":null}`, delivered: `{"k":null}`},
		"a list of types lets a number pass":       {schema: property(`{"type":["integer","null"]}`), args: `{"k":1}`, delivered: `{"k":1}`},
	}
	for name, uri := range map[string]string{
		"2020-12": "https://json-schema.org/draft/2020-12/schema", "draft 7": "http://json-schema.org/draft-07/schema#",
		"draft 4": "http://json-schema.org/draft-04/schema#", "an unknown draft": "urn:example:dialect",
	} {
		table["a schema of "+name+" is enforced"] = verdictOn{schema: withField(putSchema, "$schema", quoted(uri)), args: `{"k":"a","n":"x"}`, told: []string{`"n"`}}
	}
	return table
}

func (v verdictOn) check(s *scene) {
	if (s.is("messages") || s.is("converse")) && !s.stream && !json.Valid([]byte(v.args)) {
		s.Skip("a whole message cannot hold malformed input")
	}
	if !json.Valid([]byte(v.args)) || !gjson.Parse(v.args).IsObject() {
		s.needs(rawArguments)
	}
	s.declare(tool{"put", "", cmp.Or(v.schema, putSchema)})
	s.script(calling(cmp.Or(v.name, "put"), v.args), calling("put", goodPut))
	got := s.say("Store it.")
	s.expectCalls("put", cmp.Or(v.delivered, goodPut))
	s.expect(s.latest().definitions[0] == s.tools[0] || !s.has(references) && strings.Contains(v.schema, "$ref"), "the schema became %s", s.latest().definitions[0])
	if v.delivered != "" {
		s.expectRounds(1)
		s.expect(!s.has(callIDs) || len(got.calls) > 0 && got.calls[0].id == "call_1_0", "the call has another id")
		return
	}
	s.expectRounds(2)
	s.expectIn(s.latest().result("call_1_0"), v.told...)
	s.expectNotIn(got.body, "call_1_0")
}

func guarding() behaviours {
	table := maps.Clone(repairing)
	for name, v := range verdicts() {
		table[name] = v.check
	}
	return table
}

func (s *scene) limitOutput(tokens int) {
	_, key := s.keys()
	s.fields += fmt.Sprintf(`,%q:%d`, key, tokens)
}

var repairing = behaviours{
	"a tool without parameters gets none added": func(s *scene) {
		s.script(calling("now", `{}`))
		s.say("Tell the clock's reading.")
		s.expectCalls("now", `{}`)
		s.expect(s.latest().definition("now") == s.tools[4], "sent %s", s.latest().definition("now"))
	},
	"a misspelt name is restored only if one tool can be meant": func(s *scene) {
		s.declare(tool{name: "Get-Item"}, tool{name: "set-item"}, tool{name: "SetItem"})
		s.script(calling("set_item", `{}`), calling("get_item", `{}`))
		s.say("Go.")
		s.expectCalls("Get-Item", `{}`)
		s.expectRounds(2)
	},
	"a repair is one reply, which the client can replay": func(s *scene) {
		s.script(
			turn{reasoning: "Paris, then.", calls: []call{{name: "get_weather", args: invented}}},
			turn{reasoning: "No mood.", calls: []call{{name: "get_weather", args: paris}}},
			turn{text: "Sunny."})
		s.expectNotIn(s.say(aboutWeather).body, "gloomy")
		s.expectCalls("get_weather", paris)
		s.expect(s.answer("sunny").text == "Sunny.", "the conversation does not go on")
	},
	"a repair may end in a question": func(s *scene) {
		s.script(turn{text: "Let me look.", calls: []call{{name: "get_weather", args: `{}`}}}, turn{text: "Which city?"})
		got, want := s.say(aboutWeather), "Let me look.Which city?"
		s.expectCalls()
		s.expect(strings.ReplaceAll(got.text, "\n", "") == want, "text %q", got.text)
		s.expect(!s.is("chat") || !strings.Contains(got.text, ".W"), "the texts of two rounds run together")
		s.expectIn(s.latest().body, "Let me look.")
	},
	"blank text is not replayed": func(s *scene) {
		s.script(turn{text: "\n\n", calls: []call{{name: "get_weather", args: `{}`}}}, calling("get_weather", paris))
		s.say(aboutWeather)
		s.expectCalls("get_weather", paris)
	},
	"a valid sibling is answered as not executed": func(s *scene) {
		good := call{name: "put", args: goodPut}
		s.script(turn{calls: []call{good, {name: "get_weather", args: invented}}}, turn{calls: []call{good, {name: "get_weather", args: paris}}})
		s.say(aboutWeather)
		s.expectCalls("put", goodPut, "get_weather", paris)
		s.expectIn(s.latest().result("call_1_0"), "Not executed", "another call")
		s.expectIn(s.latest().result("call_1_1"), `"mood"`)
	},
	"exhausted repair is an error that SDKs do not retry": func(s *scene) {
		s.script(calling("get_weather", invented))
		got := s.say(aboutWeather)
		s.expectRounds(3)
		s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
		s.expectIn(got.failure.Get("message").Str, "get_weather", "mood")
		s.expectNotIn(got.body, "call_3_0")
		s.expect(got.result.status == http.StatusOK || got.header.Get("X-Should-Retry") == "false", "headers %v", got.header)
	},
	"exhausted repair ends a stream that has text with an error event": func(s *scene) {
		s.script(turn{text: "Looking.", calls: []call{{name: "get_weather", args: invented}}})
		got := s.say(aboutWeather)
		s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
		s.expect(s.stream == (got.result.status == http.StatusOK), "wrong status")
	},
	"an upstream error in a hidden round reaches the client": func(s *scene) {
		s.script(turn{text: "Looking.", calls: []call{{name: "get_weather", args: invented}}}, failing(http.StatusTooManyRequests, "Slow down."))
		s.expectIn(s.say(aboutWeather).failure.Raw, "Slow down.")
	},
	"strip removes an invented parameter at once": func(s *scene) {
		s.configure(func(c *config.Config) { c.Guard.Invented = config.Strip })
		s.script(calling("get_weather", invented))
		s.say(aboutWeather)
		s.expectCalls("get_weather", `{"city":"Paris"}`)
		s.expectRounds(1)
	},
	"pass delivers what repair could not mend": func(s *scene) {
		s.configure(func(c *config.Config) { c.Guard.OnFailure = config.Pass })
		s.script(calling("get_weather", invented))
		s.say(aboutWeather)
		s.expectCalls("get_weather", invented)
		s.expectRounds(3)
	},
	"report-only counts, and changes no byte": func(s *scene) {
		s.configure(func(c *config.Config) { c.Guard.ReportOnly = true })
		reply := turn{in: 9, calls: []call{{name: "get_weather", args: invented}, {name: "PUT", args: `{"k":"a","n":"7"}`}}}
		s.script(reply)
		s.add("user", aboutWeather)
		want := s.direct(reply)
		s.expect(s.send().body == want, "want %s", want)
		s.expect(s.logged().Get("invalid.#").Int() == 2, "logged %s", s.logged())
	},
	"a call cut at the limit is dropped, and the client is told why": func(s *scene) {
		s.needs(rawArguments)
		s.script(turn{cut: true, reasoning: "Hm.", text: "Storing.", calls: []call{{name: "put", args: goodPut}, {name: "put", args: `{"k`}}})
		got := s.say("Store it.")
		s.expectCalls("put", goodPut)
		s.expectRounds(1)
		s.expect(got.cut && got.text == "Storing.", "want a reply that stops at the limit")
	},
	"a cut call that is reported as finished is still cut": func(s *scene) {
		s.needs(rawArguments)
		s.limitOutput(50)
		s.script(turn{out: 50, calls: []call{{name: "put", args: `{"k":"delete drafts/wo`}}})
		got := s.say("Store it.")
		s.expectCalls()
		s.expectRounds(1)
		s.expect(got.cut, "want a reply that stops at the limit")
	},
	"an invalid call in the history is counted": func(s *scene) {
		s.add("user", aboutWeather)
		s.recall("get_weather", invented)
		s.recall("get_weather", paris)
		s.recall("retired_tool", paris)
		s.expect(s.send().text == "Done.", "no answer")
		s.expect(s.logged().Get("invalid_history").Int() == 1, "logged %s", s.logged())
	},
	"an invalid call in the history can be refused": func(s *scene) {
		s.configure(func(c *config.Config) { c.Guard.History = config.Refuse })
		s.add("user", aboutWeather)
		s.recall("get_weather", invented)
		s.expectIn(s.send().failure.Raw, map[bool]string{true: "earlier_1", false: "get_weather"}[s.has(callIDs)], "mood")
		s.expectError(http.StatusBadRequest, "invalid_tool_call")
		s.expectRounds(0)
	},
}
