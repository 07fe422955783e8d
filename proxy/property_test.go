package proxy_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"github.com/tidwall/gjson"

	"toolsift/internal/config"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// cutUp cuts units, which are bytes or runes, into pieces of up to longest.
func cutUp[T byte | rune](random *rand.Rand, units []T, longest int) (pieces [][]T) {
	for len(units) > 0 {
		n := min(1+random.IntN(longest), len(units))
		pieces, units = append(pieces, units[:n]), units[n:]
	}
	return pieces
}

// cutAtRandom makes the model cut its texts into deltas, and its streams into packets, by a seed.
func (s *scene) cutAtRandom(seed uint64) {
	s.model.deltas = func(text string) (deltas []string) {
		for _, piece := range cutUp(rand.New(rand.NewPCG(seed, 1)), []rune(text), 9) {
			deltas = append(deltas, string(piece))
		}
		return deltas
	}
	s.model.packets = func(stream string) (packets []string) {
		for _, piece := range cutUp(rand.New(rand.NewPCG(seed, 2)), []byte(stream), 400) {
			packets = append(packets, string(piece))
		}
		return packets
	}
}

// randomScript returns three turns of valid, mendable and invalid calls of put.
func randomScript(random *rand.Rand) (script []turn) {
	for round := range 3 {
		t := turn{text: oneOf(random, "", "Voilà, 好 \"so\"\n"), reasoning: oneOf(random, "", "Hm."), quiet: random.IntN(2) == 0, in: 5}
		for i := range 1 + random.IntN(3) {
			args := `{"k":` + oneOf(random, `"a"`, `"a"`, `"a"`, `"{\"\\ 😀}"`, `"\ud83d\ude00"`, `7`) +
				oneOf(random, ``, ``, ``, `, "n":1`, `,"n":"2"`, `,"n":null`, `,"mode":"FAST"`, `,"tags":"[]"`, `,"owner":1`) +
				oneOf(random, `}`, `}`, `}`, `}`, `}`, "\n}", `,}`, `} Done.`, ``)
			t.calls = append(t.calls, call{id: fmt.Sprint("call_", round, i), name: oneOf(random, "put", "put", "put", "put", "PUT", "puts"), args: args})
		}
		script = append(script, t)
	}
	return script
}

// randomValue returns JSON that an encoder would write in another way.
func randomValue(random *rand.Rand, depth int) string {
	space := func() string { return oneOf(random, "", " ", "\r\n\t") }
	switch kind := random.IntN(3); {
	case depth == 0 || kind == 0:
		return oneOf(random, `1.0e+2`, `-0`, `12345678901234567890123`, `"\u00e9\/"`, `"\"tools\":[\\"`, `null`, `[ ]`, `{ }`)
	case kind == 1:
		return "[" + space() + randomValue(random, depth-1) + space() + "," + randomValue(random, depth-1) + "]"
	}
	return "{" + space() + oneOf(random, `"tools"`, `"messages"`, `"a.b"`) + space() + ":" + randomValue(random, depth-1) + space() + "}"
}

func TestProperties(t *testing.T) {
	const seeds = 12
	schema := jsonschema.MustCompileString("put.json", putSchema)
	play(t, behaviours{
		"whatever is delivered validates, however the stream was cut": func(s *scene) {
			s.declare(putTool)
			delivered := 0
			for seed := range uint64(seeds) {
				var replies []string
				for cut := range uint64(3) {
					s.history = nil
					s.cutAtRandom(seed<<8 + cut)
					s.script(randomScript(rand.New(rand.NewPCG(seed, 0)))...)
					got := s.say("Store it.")
					replies = append(replies, fmt.Sprint(got.text, got.reasoning, got.calls, got.in, got.out, got.failure))
					for _, c := range got.calls {
						var value any
						delivered++
						s.expect(c.name == "put" && json.Unmarshal([]byte(c.args), &value) == nil && schema.Validate(value) == nil, "seed %d delivered %+v", seed, c)
					}
				}
				s.expect(len(slices.Compact(replies)) == 1, "seed %d gave %q", seed, replies)
			}
			s.expect(delivered > seeds, "only %d calls were delivered", delivered)
		},
		"bytes outside the edited fields never change": func(s *scene) {
			history, _ := s.keys()
			for seed := range uint64(seeds) {
				random := rand.New(rand.NewPCG(seed, 0))
				s.history, s.fields = nil, askUsage+",\n\"x\\u0041\" : "+randomValue(random, 4)+` ,"y":`+randomValue(random, 4)
				s.history = []string{`{"role":"user","x":` + randomValue(random, 3) + `,"content":"` + aboutWeather + `"}`}
				request := s.request()
				s.script(searchAndRepair...)
				s.send()
				rest := func(body string) string { return withField(withField(body, "tools", "0"), history, "0") }
				for _, sent := range s.asked()[3*seed:] {
					s.expect(rest(sent.body) == rest(request) && gjson.Get(sent.body, history+".0").Raw == s.history[0], "seed %d sent %s", seed, sent.body)
				}
			}
		},
	}, dialects...)
}

func TestOneCatalogInThreeShapes(t *testing.T) {
	var selections sync.Map
	play(t, behaviours{"gives one selection": func(s *scene) {
		s.configure(func(c *config.Config) { c.Routing.Planner = false }) // which weighs bytes, and learns
		for _, text := range []string{aboutWeather, aboutErasing, aboutNothing, "Archive the invoice, and rate it.", "List things."} {
			s.history = nil
			s.add("user", "Hello.")
			s.recall("now", `{}`)
			s.say(text)
			got := strings.Join(s.latest().tools, " ")
			first, _ := selections.LoadOrStore(text, got)
			s.expect(got == first, "%q selects %s, and elsewhere %s", text, got, first)
		}
	}}, dialects...)
}
