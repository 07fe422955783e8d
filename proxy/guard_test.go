package proxy_test

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/internal/guard"
	"toolsift/internal/profile"
)

func TestSlipsCostNoRound(t *testing.T) {
	table := behaviours{}
	for title, c := range map[string]struct{ declared, schema, called, args, delivered string }{
		"template tokens after a name":   {called: "put<|channel|>commentary", args: goodPut, delivered: goodPut},
		"a name without its server":      {declared: "mcp__store__put_value", called: "put_value", args: goodPut, delivered: goodPut},
		"wrapped arguments":              {args: `{"arguments":{"k":"a"}}`, delivered: goodPut},
		"the prefix default":             {called: "default.put", args: goodPut, delivered: goodPut},
		"a value wrapped in its own key": {args: `{"k":{"k":"a"}}`, delivered: goodPut},
		"a Python list":                  {args: `{"k":"a","tags":"['x','y']"}`, delivered: `{"k":"a","tags":["x","y"]}`},
		"one string for a list":          {args: `{"k":"a","tags":"x"}`, delivered: `{"k":"a","tags":["x"]}`},
		"a number for a string":          {args: `{"k":7}`, delivered: `{"k":"7"}`},
		"a quoted integer with a zero":   {args: `{"k":"a","n":"250.0"}`, delivered: `{"k":"a","n":250}`},
		"an ideographic space":           {schema: property(`{"pattern":"^\\S+\\s\\S+$"}`), args: `{"k":"山田　太郎"}`, delivered: `{"k":"山田　太郎"}`},
		"the class of all characters":    {schema: property(`{"pattern":"^[^]+[0-9]$"}`), args: `{"k":"ab1"}`, delivered: `{"k":"ab1"}`},
	} {
		table[title] = func(s *scene) {
			name := cmp.Or(c.declared, "put")
			s.declare(tool{name, "Store a value.", cmp.Or(c.schema, putSchema)})
			s.script(turn{calls: []call{{name: cmp.Or(c.called, name), args: c.args}}})
			s.say("Store 7, please.")
			s.expectRounds(1)
			s.expectCalls(name, c.delivered)
		}
	}
	table["no null is added to a call that the limit cut off"] = func(s *scene) {
		s.declare(tool{"put", "Store a value.", property(`{"type":["string","null"]}`)})
		s.limitOutput(50)
		s.script(turn{out: 50, calls: []call{{name: "put", args: `{}`}}})
		s.say("Store it.")
		s.expectCalls()
	}
	play(t, table, dialects...)
}

func TestToolsWithWrongSchemas(t *testing.T) {
	const unlisted, byEmail = `{"type":"object","properties":{}}`, `{"email":"a@example.com"}`
	attempt := func(s *scene, t tool, args string) {
		s.declare(t)
		s.script(turn{calls: []call{{name: t.name, args: args}}})
		s.say("Go on.")
	}
	rule := func(v guard.Validation) option {
		return func(c *config.Config) { c.Tools = []profile.Rule{{Match: "put", Validation: v}} }
	}
	play(t, behaviours{
		"keys that the description names pass": func(s *scene) {
			attempt(s, tool{"find", "Find a user by id or by email.", unlisted}, byEmail)
			s.expectCalls("find", byEmail)
		},
		"strip does not empty a call": func(s *scene) {
			s.configure(func(c *config.Config) { c.Guard.Invented = config.Strip })
			attempt(s, tool{"find", "Find a user.", unlisted}, byEmail)
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
		},
		"an invented key points to open": func(s *scene) {
			attempt(s, putTool, `{"k":"a","owner":"me"}`)
			s.expectIn(s.last.failure.Get("message").Str, `{match: "put", validate: open}`)
			s.expectIn(s.logged().Get("hint").Str, `{match: "put", validate: open}`)
		},
		"a wrong type points to off": func(s *scene) {
			attempt(s, putTool, `{"k":["a"]}`)
			s.expectIn(s.last.failure.Get("message").Str, `{match: "put", validate: off}`)
		},
		"open lets undeclared keys pass": func(s *scene) {
			s.configure(rule(guard.ValidateOpen))
			attempt(s, putTool, `{"k":"a","owner":"me"}`)
			s.expectCalls("put", `{"k":"a","owner":"me"}`)
		},
		"open enforces the rest": func(s *scene) {
			s.configure(rule(guard.ValidateOpen))
			attempt(s, putTool, `{"k":["a"]}`)
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
		},
		"off skips the schema": func(s *scene) {
			s.configure(rule(guard.ValidateOff))
			attempt(s, putTool, `{"k":["a"]}`)
			s.expectCalls("put", `{"k":["a"]}`)
		},
	}, dialects...)
}

func TestLargeCallsAreValidated(t *testing.T) {
	rows := tool{"put", "Store rows.", property(`{"items":{"properties":{"a":{"type":"integer"},"b":{"pattern":"^(?!-)\\w+$"}}}}`)}
	args := `{"k":[` + strings.Repeat(`{"a":1,"b":"x"},`, 2000) + `{}]}`
	play(t, behaviours{
		"in a reply and then in the history": func(s *scene) {
			s.declare(rows)
			s.model.deltas = func(text string) []string { return []string{text} }
			s.script(turn{calls: []call{{name: "put", args: args}}}, turn{text: "Done."})
			s.say("Store them.")
			s.expectCalls("put", args)
			s.recall("put", strings.Replace(args, `{}`, `{"b":"-"}`, 1))
			s.answer("ok")
			s.expect(s.logged().Get("invalid_history").Int() == 1, "only the second call is invalid")
		},
	}, dialects...)
}

// Checking the whole history would take seconds, and would find its last call invalid.
func TestAHistoryIsNotCheckedForAClientThatLeft(t *testing.T) {
	var forms []string
	for i := range 300 {
		forms = append(forms, fmt.Sprintf(`{"minProperties":%d,"maxProperties":%[1]d}`, i))
	}
	costly := tool{"put", "Store rows.", property(`{"items":{"oneOf":[` + strings.Join(forms, ",") + `]}}`)}
	play(t, behaviours{
		"its check is cancelled": func(s *scene) {
			s.declare(costly)
			s.add("user", "Store them.")
			for i := range 100 {
				s.recall("put", `{"k":[`+strings.Repeat(`{},`, 300+i)+`{}]}`)
			}
			s.recall("put", `{}`)
			conn, err := net.Dial("tcp", strings.TrimPrefix(s.proxy().url, "http://"))
			if err != nil {
				s.Fatal(err)
			}
			body := s.request()
			fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: proxy\r\nContent-Length: %d\r\n\r\n%s", s.path(), len(body), body)
			conn.Close()

			var line gjson.Result
			eventually(s, "the request's log line", func() bool {
				line = gjson.Get(s.rig.log.String(), `..#(msg=="request")`)
				return line.Exists()
			})
			s.expect(line.Get("outcome").Str == "cancelled" && !line.Get("invalid_history").Exists(), "logged %s", line)
		},
	}, dialects...)
}
