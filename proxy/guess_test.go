package proxy_test

import (
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"

	"testing"

	"toolsift/internal/config"
)

// guess is a call that can be mended only in a way that may change its meaning.
type guess struct {
	declared, schema string // They default to put's.
	called, args     string
	told, reading    string
	// clear is a valid call that the model may make instead.
	clear string
}

var guesses = map[string]guess{
	"a null is added": {
		schema: property(`{"type":["string","null"]}`), args: `{}`, told: `"k" set to null`, reading: `{"k":null}`,
	},
	"a blank list is dropped": {args: `{"k":"b","tags":""}`, told: `without "tags"`, reading: `{"k":"b"}`},
	"a null is dropped":       {args: `{"k":"b","n":null}`, told: `without "n"`, reading: `{"k":"b"}`},
	"words are dropped":       {args: `{"k":"b"} Sorry, it should be a`, told: "without the text", reading: `{"k":"b"}`},
	"a quantifier is listed":  {args: `{"k":"b","tags":"all"}`, told: `"tags" set to ["all"]`, reading: `{"k":"b","tags":["all"]}`},
	"a unit's case is folded": {
		schema: property(`{"enum":["mW","kW"]}`), args: `{"k":"MW"}`, told: `"k" set to "mW"`, reading: `{"k":"mW"}`, clear: `{"k":"kW"}`,
	},
	"a flag's case is folded": {
		schema: `{"properties":{"k":{},"-r":{}}}`, args: `{"-R":true}`, told: `"-R" renamed to "-r"`, reading: `{"-r":true}`,
	},
	"a name's unit is folded":   {declared: "limit_mW", called: "limit_MW"},
	"a name's digits are split": {declared: "use_v1_2", called: "use_v12"},
	"a name gains a modifier":   {declared: "undo__put", called: "put"},
}

// begin has the model make the call, and then the given turns.
func (g guess) begin(s *scene, next ...turn) {
	if s.is("messages") && !s.stream && !json.Valid([]byte(g.args)) {
		s.Skip("a whole message cannot hold malformed input")
	}
	s.declare(tool{g.declared, "Store a value.", cmp.Or(g.schema, putSchema)})
	s.script(append([]turn{calling(g.called, g.args)}, next...)...)
	s.say("Store it.")
}

func TestAGuessIsDeliveredOnlyIfTheModelRepeatsItsCall(t *testing.T) {
	table := behaviours{}
	for title, g := range guesses {
		g.declared, g.called = cmp.Or(g.declared, "put"), cmp.Or(g.called, "put")
		g.args, g.reading, g.clear = cmp.Or(g.args, goodPut), cmp.Or(g.reading, goodPut), cmp.Or(g.clear, `{"k":"c"}`)
		table[title+", and the model corrects it"] = func(s *scene) {
			g.begin(s, calling(g.declared, g.clear))
			s.expectRounds(2)
			s.expectIn(s.latest().result("call_1_0"), "would be read", cmp.Or(g.told, g.declared))
			s.expectCalls(g.declared, g.clear)
		}
		table[title+", and the model repeats it"] = func(s *scene) {
			g.begin(s, calling(g.called, g.args))
			s.expectRounds(2)
			s.expectCalls(g.declared, g.reading)
		}
	}
	const nullN = `{"k":"b","n":null}`
	put := guess{declared: "put", called: "put", args: nullN}
	table["spacing and order do not make it another call"] = func(s *scene) {
		put.begin(s, calling("put", `{"n": null, "k": "b"}`))
		s.expectRounds(2)
		s.expectCalls("put", `{"k": "b"}`)
		s.expectIn(s.logged().Raw, "put:unclear", "put:null")
	}
	table["another guess is put to the model too"] = func(s *scene) {
		put.begin(s, calling("put", `{"k":"b","tags":null}`), calling("put", goodPut))
		s.expectRounds(3)
		s.expectCalls("put", goodPut)
	}
	table["a copy in the same turn is no repetition"] = func(s *scene) {
		s.script(turn{calls: []call{{name: "put", args: nullN}, {name: "put", args: nullN}}}, calling("put", goodPut))
		s.say("Store a value.")
		s.expectCalls("put", goodPut)
		s.expectIn(s.latest().result("call_1_1"), "would be read")
	}
	table["it is not delivered if the model cannot be asked"] = func(s *scene) {
		s.configure(func(c *config.Config) { c.Limits.Repairs = 0 })
		put.begin(s)
		s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
	}
	play(t, table, dialects...)
}

func TestUndeclaredKeysAreNotRecorded(t *testing.T) {
	const schema = `{"properties":{"roles":{"additionalProperties":{"required":["level"],"properties":{"level":{"enum":["user"]}}}}}}`
	play(t, behaviours{"in the trace, the log or a metric": func(s *scene) {
		file := filepath.Join(s.TempDir(), "trace.jsonl")
		s.configure(func(c *config.Config) { c.Trace.File = file })
		s.declare(tool{"grant", "Grant roles.", schema})
		s.script(calling("grant", `{"roles":{"jane@corp.example":{"level":"root"},"joe@corp.example":{}},"ann@corp.example":1}`))
		s.say("Grant them.")
		s.expectIn(s.latest().result("call_1_0"), "roles.jane@corp.example.level")
		s.logged()
		s.expectNotIn(s.rig.adminGet("/metrics").body+s.rig.adminGet("/").body, "corp.example")
		_ = s.rig.stop()
		trace, _ := os.ReadFile(file)
		s.expectNotIn(string(trace)+s.rig.log.String(), "corp.example")
		s.expectIn(string(trace), `"roles.*.level"`, `"*"`)
	}}, dialects...)
}
