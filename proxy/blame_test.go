package proxy_test

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"
)

// failOnce returns a function after which the upstream answers one request with t.
func (s *scene) failOnce(t turn) (arm func()) {
	var armed atomic.Bool
	next := s.upstream.Config.Handler
	s.upstream.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !armed.Swap(false) {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(t.status)
		_, _ = io.WriteString(w, t.wire)
	})
	return func() { armed.Store(true) }
}

func TestUnrelatedRefusalKeepsTheFiltering(t *testing.T) {
	table := behaviours{}
	for _, words := range []string{"Timeout while downloading the image.", "tool call validation failed: parameters for tool put did not match schema"} {
		table[words] = func(s *scene) {
			s.script(failing(400, words), calling("get_weather", paris), turn{text: "Sunny."})
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
			s.answer("sunny")
			for _, h := range s.asked() {
				s.expect(h.has("find_tools"), "sent %q", h.tools)
			}
		}
	}
	play(t, table, dialects...)
}

func TestUnrelatedRefusalKeepsLateTools(t *testing.T) {
	table := behaviours{}
	for _, words := range []string{"Timeout while downloading the image.", "Something went wrong."} {
		table[words] = func(s *scene) {
			v := s.withVendor()
			arm := s.failOnce(failing(400, words))
			s.use(v, aboutWeather, "get_weather")
			arm()
			s.use(v, aboutEmail, "send_email")
			s.expectThoughts(v, 3)
			s.expectLate(v)
			s.history = nil
			s.use(v, aboutWeather, "get_weather")
			s.expectLate(v)
		}
	}
	play(t, table, lateDialects...)
}
