package proxy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"toolsift/internal/config"
	"toolsift/internal/model"
)

const aboutEmail = "Send an email to the recipient Ann."

func (s *scene) reason() string { return s.last.header.Get("X-Toolsift-Reason") }

// withCache says that the upstream caches, which the scripted model's usage does not.
func withCache(cache string) option {
	return func(c *config.Config) { c.Models = []model.Rule{{Match: "*", Cache: &cache}} }
}

// keepsItsTools reports whether a conversation loses no tool as its subject changes.
func (s *scene) keepsItsTools() bool {
	var before []string
	for noun := range strings.FieldsSeq("podcast invoice garden museum parcel recipe") {
		s.say("Archive the " + noun + ".")
		if slices.ContainsFunc(before, func(name string) bool { return !s.latest().has(name) }) {
			return false
		}
		before = slices.DeleteFunc(slices.Clone(s.latest().tools), func(name string) bool { return name == "find_tools" })
	}
	return true
}

func TestSessions(t *testing.T) {
	loaded := tool{"zq_frobnicate", "Frobnicate a widget.", citySchema}
	play(t, behaviours{
		"a tool that the client adds is sent, and the conversation goes on": func(s *scene) {
			s.configure(withCache(model.ConversationCache))
			s.say(aboutWeather)
			before := s.latest().tools
			s.tools = slices.Insert(s.tools, 0, s.define(loaded))
			s.say("Thank you.")
			after := s.latest()
			lost := slices.ContainsFunc(before, func(name string) bool { return !after.has(name) })
			s.expect(s.reason() == "grown" && after.has(loaded.name) && !lost, "%s: %q became %q", s.reason(), before, after.tools)
			s.say("Thank you again.")
			s.expect(s.reason() == "kept", "then the reason is %s", s.reason())
		},
		"an added tool stays where there is no cache": func(s *scene) {
			s.say(aboutWeather)
			s.tools = append(s.tools, s.define(loaded))
			for _, text := range []string{aboutWeather, aboutEmail} {
				s.say(text)
				s.expect(s.latest().has(loaded.name) && len(s.latest().tools) < 40, "sent %q", s.latest().tools)
			}
		},
		"a tool that the client removes is gone, and the conversation goes on": func(s *scene) {
			s.configure(withCache(model.ConversationCache))
			s.say(aboutWeather)
			s.say(aboutEmail)
			s.tools = slices.Delete(s.tools, 1, 2)
			s.say("Thank you.")
			s.expect(!s.latest().has("send_email") && s.latest().has("get_weather") && s.reason() == "kept", "%s: %q", s.reason(), s.latest().tools)
		},
		"another agent's tools over the same history are ranked anew": func(s *scene) {
			s.say(aboutWeather)
			for i := range 40 {
				s.tools[i] = s.define(tool{fmt.Sprint("zq_", i), strings.Repeat("Frobnicate a widget. ", 9), citySchema})
			}
			s.say("Archive the podcast.")
			s.expect(s.latest().has("archive_podcast") && len(s.latest().tools) < 40, "sent %q", s.latest().tools)
		},
		"a setting says that the upstream caches": func(s *scene) {
			s.configure(withCache(model.ConversationCache))
			s.expect(s.keepsItsTools(), "the tools changed")
		},
		"without it, each request gets its own tools": func(s *scene) {
			s.expect(!s.keepsItsTools(), "the tools were kept")
		},
	}, dialects...)
}

// fingerprinted makes a Chat model answer with a system_fingerprint.
func (s *scene) fingerprinted(fingerprint string) {
	reply := s.direct(turn{text: "Done."})
	s.script(turn{wire: strings.ReplaceAll(reply, `"choices"`, `"system_fingerprint":"`+fingerprint+`","choices"`)})
}

func TestServersThatCacheAreRecognised(t *testing.T) {
	table := behaviours{
		"a setting outranks the server's name": func(s *scene) {
			s.configure(withCache(model.NoCache))
			s.fingerprinted("fp_ollama")
			s.expect(!s.keepsItsTools(), "the tools were kept")
		},
	}
	for fingerprint, caches := range map[string]bool{"fp_ollama": true, "vllm-0.27.1-tp2-d4572b80": true, "fp_44709d6fcb": false} {
		table[fingerprint] = func(s *scene) {
			s.name = "llama-70b" // A small model would get fewer tools once its server is known.
			s.fingerprinted(fingerprint)
			s.expect(s.keepsItsTools() == caches, "the reason is %s", s.reason())
		}
	}
	play(t, table, chatDialect{})
}

func TestOneCallerCannotEvictAllChainsOfAnother(t *testing.T) {
	t.Parallel()
	s := newScene(t, responsesDialect{}, false)
	s.teach("get_weather/SKILL.md", "---\ngrounded: [city]\n---\nForecasts.")
	first := s.say("I live in Paris.").id

	// These are more than the 16 MiB that all chains may take.
	s.headers = []string{"Authorization", "Bearer other"}
	for range 19 {
		s.history = nil
		s.say(strings.Repeat("x", 950_000))
	}

	s.headers = nil
	s.chain(first)
	s.script(calling("get_weather", paris))
	s.say("What is the weather?")
	s.expectCalls("get_weather", paris)
}
