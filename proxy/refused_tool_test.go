package proxy_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
)

const (
	aboutRain  = "Show the rain radar for Leeds."
	radarWords = "Show the rain radar for a city."
	leeds      = `{"city":"Leeds"}`
)

// objection returns what a backend says against the tool at a place of its list, or "".
type objection func(place int, name string, schema gjson.Result, definition string) string

// objectTo puts a backend's rules in front of the model, and returns the count of its refusals.
func (s *scene) objectTo(object objection) *atomic.Int32 {
	var refusals atomic.Int32
	next := s.upstream.Config.Handler
	s.upstream.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for i, tool := range gjson.GetBytes(body, "tools").Array() {
			schema := tool.Get("[function.parameters,parameters,input_schema].0")
			if words := object(i, toolName(tool), schema, tool.Raw); words != "" {
				refusals.Add(1)
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(http.StatusBadRequest)
				_, _ = io.WriteString(w, failing(http.StatusBadRequest, words).wire)
				return
			}
		}
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		next.ServeHTTP(w, r)
	})
	return &refusals
}

// when returns an objection in which PLACE and NAME stand for those of the tool.
func when(refuses func(name string, schema gjson.Result) bool, words string) objection {
	return func(place int, name string, schema gjson.Result, _ string) string {
		if !refuses(name, schema) {
			return ""
		}
		return strings.NewReplacer("PLACE", fmt.Sprint(place), "NAME", name).Replace(words)
	}
}

func has(text string) func(string, gjson.Result) bool {
	return func(_ string, schema gjson.Result) bool { return strings.Contains(schema.Raw, text) }
}

var oddNames = when(func(name string, _ gjson.Result) bool { return !legalName.MatchString(name) },
	"Invalid 'tools[PLACE].function.name': string does not match pattern.")

func withCity(more string) string {
	return `{"type":"object","properties":{"city":{"type":"string"},` + more + `}}`
}

func (s *scene) addTools(tools ...tool) {
	for _, t := range tools {
		s.tools = append(s.tools, s.define(t))
	}
}

func TestARefusedSchemaIsLoosenedAndStillEnforced(t *testing.T) {
	const either = `{"type":"object","properties":{"city":{"type":"string"},"postcode":{"type":"string"}},"%s":[{"required":["city"]},{"required":["postcode"]}]}`
	table := behaviours{}
	for name, c := range map[string]struct {
		schema        string
		object        objection
		invalid, says string
	}{
		"root oneOf": {
			fmt.Sprintf(either, "oneOf"), when(has("oneOf"), "tools.PLACE.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level"),
			`{}`, "or postcode",
		},
		"untyped branches": {fmt.Sprintf(either, "anyOf"), when(has("anyOf"), "NAME: tool parameter root must be an object type"), `{}`, "either city"},
		"no items": {
			withCity(`"layers":{"type":"array"}`), when(has(`"array"}`), "Invalid schema for function 'NAME': array schema missing items."),
			`{"layers":7.5,"x":1}`, `"items":{}`,
		},
		"no tool is named": {
			withCity(`"area":{"type":"object","properties":{"note":{"type":"string","maxLength":2000}}}`), when(has("2000"), "Failed to initialize samplers: failed to parse grammar"),
			`{"area":{"note":"` + strings.Repeat("x", 2001) + `"}}`, "area.note: maxLength 2000",
		},
		"nothing is said": {withCity(`"unit":{"const":"mm"}`), when(has("const"), "Request contains an invalid argument."), `{"unit":"in"}`, `"enum":["mm"]`},
		"unknown keyword": {
			withCity(`"zoom":{"type":"integer","multipleOf":2}`), when(has("multipleOf"), "tools[PLACE]: not supported"), `{"zoom":3}`, "zoom: multipleOf 2",
		},
	} {
		table[name] = func(s *scene) {
			s.addTools(tool{"rain_radar", radarWords, c.schema})
			refusals := s.objectTo(c.object)
			s.script(calling("rain_radar", c.invalid), calling("rain_radar", leeds))
			s.say(aboutRain)
			s.expectCalls("rain_radar", leeds)
			s.expectRounds(2)
			h := s.latest()
			s.expectIn(h.definition("rain_radar"), c.says)
			s.expect(h.has("find_tools") && s.logged().Get("adapted.0").Str == "rain_radar", "sent %q, and logged %s", h.tools, s.logged())
			for _, definition := range h.definitions[1 : len(h.tools)-1] {
				s.expectIn(s.request(), definition)
			}

			learnt := refusals.Load()
			s.history = nil
			s.say(aboutRain)
			s.expect(learnt > 0 && refusals.Load() == learnt, "%d refusals, and then %d", learnt, refusals.Load())
		}
	}
	play(t, table, dialects...)
}

// aliasIn returns the one name in a text that begins with a stem and ends in a hash.
func (s *scene) aliasIn(text, stem string) string {
	s.Helper()
	alias := regexp.MustCompile(stem + `_[0-9a-f]{6}\b`).FindString(text)
	if alias == "" {
		s.Fatalf("no alias for %s in %.3000s", stem, text)
	}
	return alias
}

// learnAlias has the upstream answer once, and returns an alias that it was sent.
func (s *scene) learnAlias(stem string) string {
	s.Helper()
	s.say(aboutRain)
	s.history = nil
	return s.aliasIn(s.latest().body, stem)
}

func TestAliases(t *testing.T) {
	long := strings.Repeat("weather_server_", 4) + "rain_radar_"
	play(t, behaviours{
		"a name, in the history, the choice and repairs": func(s *scene) {
			s.addTools(tool{"rain.radar", radarWords, citySchema}, tool{"rain_radar", "Another one.", citySchema})
			s.objectTo(oddNames)
			alias := s.learnAlias("rain_radar")
			s.fields = `,"tool_choice":` + s.choice("rain.radar")
			s.script(calling(alias, `{}`), calling(alias, leeds))
			s.say(aboutRain)
			s.expectCalls("rain.radar", leeds)
			s.expectNotIn(s.last.body, alias)
			s.answer("dry")
			s.expectCalls("rain.radar", leeds)
			for _, h := range s.asked() {
				s.expectNotIn(h.body, "rain.radar")
			}
		},
		"the index and a search": func(s *scene) {
			s.addTools(tool{"rain.radar", radarWords, citySchema})
			s.objectTo(oddNames)
			alias := s.learnAlias("rain_radar")
			s.script(turn{calls: []call{searchFor(alias)}}, calling(alias, leeds))
			s.say("Send an email to Bob.")
			s.expectCalls("rain.radar", leeds)
			h := s.latest()
			s.expectIn(h.definition("find_tools"), alias)
			s.expectIn(h.entries[len(h.entries)-1].text, alias)
			s.expect(h.has(alias), "sent %q", h.tools)
		},
		"long names that begin alike": func(s *scene) {
			s.declare(tool{long + "current", radarWords, citySchema}, tool{long + "history", radarWords, citySchema})
			s.objectTo(oddNames)
			s.script(calling(s.learnAlias(`\w+history`), leeds), turn{text: "Dry."})
			s.say(aboutRain)
			s.expectCalls(long+"history", leeds)
			s.tools = nil // The history is still checked.
			s.expect(s.answer("dry").text == "Dry.", "no answer")
		},
		"a key": func(s *scene) {
			s.addTools(tool{"rain_radar", radarWords, `{"type":"object","properties":{"near[city]":{"type":"string"},"near_city_":{"type":"integer"}},"required":["near[city]"]}`})
			s.objectTo(when(has("near["), "tools.PLACE.custom.input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'"))
			alias := s.learnAlias("near_city")
			s.script(calling("rain_radar", `{"near_city_":1}`), calling("rain_radar", `{"`+alias+`":"Leeds","near_city_":1}`), turn{text: "Dry."})
			s.say(aboutRain)
			s.expectCalls("rain_radar", `{"near[city]":"Leeds","near_city_":1}`)
			s.expectNotIn(s.last.body, alias)
			s.answer("dry")
			s.expectIn(s.latest().entries[1].calls[0].args, alias)
			for _, h := range s.asked() {
				s.expectNotIn(h.body, "near[city]")
			}
		},
		"a call that is written as text": func(s *scene) {
			s.addTools(tool{"rain.radar", radarWords, citySchema})
			s.objectTo(oddNames)
			s.script(turn{text: `<tool_call>{"name":"` + s.learnAlias("rain_radar") + `","arguments":` + leeds + `}</tool_call>`})
			s.say(aboutRain)
			s.expectCalls("rain.radar", leeds)
		},
	}, dialects...)
}

func TestAdaptedLateToolsKeepTheReasoning(t *testing.T) {
	play(t, behaviours{"loaded under an alias": func(s *scene) {
		v := s.withVendor()
		s.addTools(tool{"rain.radar", radarWords, `{"type":"object","properties":{"layers":{"type":"array"}}}`})
		s.objectTo(oddNames)
		s.say(aboutRain)
		alias := s.aliasIn(v.latest().body, "rain_radar")
		s.history = nil
		s.use(v, aboutWeather, "get_weather")
		v.aim(alias)
		s.say(aboutRain)
		s.expectCalls("rain.radar", "{}")
		s.expectNotIn(s.last.body, alias)
		v.aim("")
		s.answer("dry")
		s.use(v, aboutEmail, "send_email")
		s.expectLate(v)
		s.expectThoughts(v, 5)
	}}, lateDialects...)
}

func TestAToolThatIsRefusedInEveryForm(t *testing.T) {
	prepare := func(s *scene, words string) *atomic.Int32 {
		s.addTools(tool{"rain_radar", radarWords, withCity(`"layers":{"type":"array"}`)})
		return s.objectTo(when(func(name string, _ gjson.Result) bool { return name == "rain_radar" }, words))
	}
	table := behaviours{"is left out, and named": func(s *scene) {
		refusals := prepare(s, "Invalid 'tools[PLACE].function.parameters'.")
		s.script(calling("get_weather", paris))
		s.say(aboutRain + " " + aboutWeather)
		s.expectCalls("get_weather", paris)
		h, learnt := s.latest(), refusals.Load()
		s.expect(h.has("find_tools") && s.last.header.Get("X-Toolsift-Tools-Sent") == fmt.Sprint(len(h.tools)-1), "sent %q", h.tools)
		s.answer("sunny")
		s.expect(refusals.Load() == learnt && s.logged().Get("left_out.0").Str == "rain_radar", "logged %s", s.logged())
		eventually(s, "the notice", func() bool { return strings.Contains(s.rig.adminGet("/").body, "refuses the tool rain_radar") })
	}}
	for words, want := range map[string]string{
		"Invalid 'tools[PLACE].function.parameters'.":                  "tools[60].function",
		"tools.PLACE.custom.input_schema: no":                          "tools.60.custom",
		"request.tools[0].function_declarations[PLACE].parameters: no": "tools[0].function_declarations[60]",
		`{"loc":["body","tools","list[Tool]",PLACE,"function"]}`:       `]\",60,`,
	} {
		table["fails a request that forces it: "+want] = func(s *scene) {
			prepare(s, words)
			s.fields = `,"tool_choice":` + s.choice("rain_radar")
			s.say(aboutRain)
			s.expect(s.last.result.status == http.StatusBadRequest, "want the upstream's error")
			s.expectIn(s.last.body, want)
		}
	}
	play(t, table, dialects...)
}

func TestALongDescriptionIsShortenedOnceItIsRefused(t *testing.T) {
	play(t, behaviours{"and nothing of it is lost": func(s *scene) {
		s.declare(putTool, tool{"rain_radar", strings.Repeat(radarWords, 40) + " Never on Sundays.", citySchema})
		s.objectTo(func(place int, _ string, _ gjson.Result, definition string) string {
			if len(gjson.Get(definition, "[function.description,description].0").Str) <= 1024 {
				return ""
			}
			return fmt.Sprintf("Invalid 'tools[%d].function.description': string too long. Expected a string with maximum length 1024.", place)
		})
		s.say(aboutRain)
		s.expectIn(s.latest().definition("rain_radar"), "Never on Sundays.")
	}}, dialects...)
}

func TestBackendsThatLoseThingsInSilence(t *testing.T) {
	const schema = `{"type":"object","$defs":{"Area":{"type":"object","properties":{"id":{"type":"string","pattern":"^A\\d+$"}}}},` +
		`"properties":{"city":{"type":"string"},"area":{"$ref":"#/$defs/Area"},"unit":{"const":"mm"}}}`
	check := func(s *scene, answer turn, lost ...string) {
		s.addTools(tool{"rain_radar", radarWords, schema})
		s.script(answer)
		s.say(aboutRain)
		s.expectCalls("rain_radar", leeds)
		s.expectRounds(2) // The first answer has shown the backend, and was given up.
		s.expectNotIn(s.latest().definition("rain_radar"), lost...)
		s.answer("dry")
		s.expectRounds(3)
		s.expectNotIn(s.latest().definition("rain_radar"), lost...)
	}
	play(t, behaviours{
		"llama.cpp": func(s *scene) {
			answer := calling("rain_radar", leeds)
			answer.sendHeader = http.Header{"Server": {"llama.cpp"}}
			check(s, answer, `"pattern"`)
			s.expectIn(s.latest().definition("rain_radar"), `"$ref"`, `"const"`)
		},
		"Ollama": func(s *scene) {
			if !s.is("chat") {
				return // Only its port shows it there.
			}
			s.model.packets = func(reply string) []string {
				return []string{strings.ReplaceAll(reply, `"choices":`, `"system_fingerprint":"fp_ollama","choices":`)}
			}
			check(s, calling("rain_radar", leeds), `"$ref"`, `"const"`)
			s.expectIn(s.latest().definition("rain_radar"), `"pattern"`)
		},
		"any other gets the client's bytes": func(s *scene) {
			s.addTools(tool{"rain.radar", radarWords, schema})
			s.say(aboutRain)
			s.expect(s.latest().definition("rain.radar") == s.tools[len(s.tools)-1], "sent %s", s.latest().definitions)
		},
	}, dialects...)
}
