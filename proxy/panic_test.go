package proxy_test

import (
	"bytes"
	"net/http"
	"testing"
)

// No input is known to cause a panic, so this test makes the log panic when the
// guard warns of a schema that it cannot compile.
func TestPanicEndsOneRequestOnly(t *testing.T) {
	broken := tool{"put", "Store a value.", `{"$ref":"#/nowhere"}`}
	arm := func(s *scene) {
		s.declare(broken)
		s.proxy().log.onWrite(func(line []byte) {
			if bytes.Contains(line, []byte("nowhere")) && !bytes.Contains(line, []byte(`"panic"`)) {
				panic("the log is broken")
			}
		})
	}
	expectRecovery := func(s *scene) {
		s.expectError(http.StatusInternalServerError, "internal_error")
		s.expect(s.logged().Get("outcome").Str == "panicked", "logged %s", s.logged().Raw)
		s.history = nil
		s.declare(putTool)
		s.script(calling("put", `{"k":"a"}`))
		s.say("Store a.")
		s.expectCalls("put", `{"k":"a"}`)
	}
	play(t, behaviours{
		"while the reply is reviewed": func(s *scene) {
			arm(s)
			s.script(turn{text: "Hello.", calls: []call{{name: "put", args: "{}"}}})
			s.say("Store it.")
			expectRecovery(s)
		},
		"while the request is checked": func(s *scene) {
			arm(s)
			s.add("user", "Store it.")
			s.recall("put", "{}")
			s.send()
			expectRecovery(s)
		},
	}, dialects...)
}
