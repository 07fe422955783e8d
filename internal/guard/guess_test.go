package guard_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"toolsift/internal/guard"
)

func TestCaseIsFoldedOnlyWhereItCarriesNoMeaning(t *testing.T) {
	g := newGuard(t, guard.Options{})
	for pairs, isGuess := range map[string]bool{
		"FAST:fast Celsius:celsius asc:ASC get:GET IN_PROGRESS:in_progress github:GitHub ON:on ПОИСК:поиск":         false,
		"MW:mW M:m Mb:MB MBps:Mbps MHZ:mHz Mbar:mbar -R:-r YYYY-MM:yyyy-mm sizeMB:sizeMb KiB:Kib aB3x:ab3X Cal:cal": true,
	} {
		for pair := range strings.FieldsSeq(pairs) {
			sent, declared, _ := strings.Cut(pair, ":")
			choice := g.Check(guard.Tool{Schema: `{"properties":{"v":{"enum":["` + declared + `"]}}}`}, `{"v":"`+sent+`"}`, nil)
			key := g.Check(guard.Tool{Schema: `{"properties":{"` + declared + `":{}}}`}, `{"`+sent+`":1}`, nil)
			for _, v := range []guard.Verdict{choice, key} {
				if (v.Guess != nil) != isGuess || (v.Faults != nil) != isGuess {
					t.Errorf("%s for %s: %s", sent, declared, outcome(v))
				}
			}
			if _, got := guard.GuessAtName(sent, declared); got != isGuess {
				t.Errorf("the name %s for %s: guess is %t", sent, declared, got)
			}
		}
	}
}

func TestGuessAtName(t *testing.T) {
	for pairs, want := range map[string]bool{
		"topK:top_k getItem:Get-Item default.put:put put():put put:mcp__store__put functions.put:store.put": false,
		"v12:v1_2 crm:crm.erase_all put:undo.put charge:mcp__stripe-test__charge":                           true,
	} {
		for pair := range strings.FieldsSeq(pairs) {
			called, declared, _ := strings.Cut(pair, ":")
			if _, got := guard.GuessAtName(called, declared); got != want {
				t.Errorf("%s for %s: guess is %t", called, declared, got)
			}
		}
	}
}

// slip is a member as a model may send it. meant is what it spells, or is empty
// if to make it valid would add, drop or change something.
type slip struct{ sent, meant string }

var slips = [][]slip{
	{{`"owner":"x"`, `"owner":"x"`}, {`"Owner":null`, `"owner":null`}, {}},
	{{`"count":"7"`, `"count":7`}, {`"COUNT":{"count":7}`, `"count":7`}, {sent: `"count":null`}},
	{{`"ids":"a1"`, `"ids":["a1"]`}, {`"ids":"['a1']"`, `"ids":["a1"]`}, {`"ids":["a1",]`, `"ids":["a1"]`}, {sent: `"ids":""`}, {sent: `"ids":"*"`}},
	{{`"unit":"WATT"`, `"unit":"watt"`}, {`"unit":"mW"`, `"unit":"mW"`}, {sent: `"unit":"MW"`}, {sent: `"unit":null`}},
	{{`"dryRun":"True"`, `"dry_run":true`}, {`"-r":false`, `"-r":false`}, {sent: `"-R":false`}},
}

const slipSchema = `{"required":["owner"],"properties":{"owner":{"type":["string","null"]},"count":{"type":"integer"},
	"ids":{"type":"array","items":{"type":"string"}},"unit":{"enum":["mW","watt"]},"dry_run":{"type":"boolean"},"-r":{"type":"boolean"}}}`

// randomSlips returns a call, and the arguments that it spells if it needs no guess.
func randomSlips(r *rand.Rand) (call, meant string, needsGuess bool) {
	var sent, members []string
	for i, options := range slips {
		if s := options[r.IntN(len(options))]; i == 0 || r.IntN(2) == 0 {
			sent, members, needsGuess = append(sent, s.sent), append(members, s.meant), needsGuess || s.meant == ""
		}
	}
	sent = slices.DeleteFunc(sent, func(member string) bool { return member == "" })
	r.Shuffle(len(sent), func(i, j int) { sent[i], sent[j] = sent[j], sent[i] })
	call = "{" + strings.Join(sent, []string{",", ",\n", `,\n`}[r.IntN(3)]) + "}"
	switch r.IntN(8) {
	case 0:
		call = "```json\n" + call + "\n```"
	case 1:
		call = strconv.Quote(call)
	case 2:
		call = `{"arguments":` + call + `}`
	case 3:
		call, needsGuess = call+" No, wait", true
	}
	return call, "{" + strings.Join(members, ",") + "}", needsGuess
}

func TestAMendOnlyRespells(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(10, 11))
	g, tool := newGuard(t, guard.Options{}), guard.Tool{Schema: slipSchema}
	counts := map[bool]int{}
	for range 3000 {
		call, meant, needsGuess := randomSlips(r)
		v := g.Check(tool, call, nil)
		counts[needsGuess]++
		if needsGuess {
			if v.Guess == nil || v.Arguments != call || !strings.Contains(v.Faults[len(v.Faults)-1].Message, v.Guess.Arguments) {
				t.Fatalf("%s needs a guess, which the model must be shown: %+v", call, v)
			}
			continue
		}
		got, _ := guard.Canonical(v.Arguments)
		if want, _ := guard.Canonical(meant); got != want || v.Faults != nil {
			t.Fatalf("%s spells %s: %+v", call, meant, v)
		}
	}
	if min(counts[true], counts[false]) < 500 {
		t.Errorf("the sample is lopsided: %v", counts)
	}
}

func TestAFaultsParameterHasOnlyDeclaredKeys(t *testing.T) {
	r := rand.New(rand.NewPCG(12, 13))
	g := newGuard(t, guard.Options{})
	tool := guard.Tool{Grounded: []string{"map"}, Schema: `{"required":["name"],"properties":{
		"name":{"type":"string"},"map":{"additionalProperties":{"$ref":"#"}},"list":{"items":{"$ref":"#"}}}}`}
	var object func(depth int) string
	object = func(depth int) string {
		if depth == 0 {
			return "1"
		}
		format := []string{`{"X%d":%s}`, `{"map":{"X%d":%s}}`, `{"list":[%d,%s]}`}[r.IntN(3)]
		return fmt.Sprintf(format, r.IntN(100), object(depth-1))
	}
	masked := 0
	for range 300 {
		for _, f := range g.Check(tool, object(1+r.IntN(4)), nil).Faults {
			if strings.ContainsFunc(f.Parameter, unicode.IsUpper) {
				t.Fatalf("an undeclared key is in %+v", f)
			}
			masked += strings.Count(f.Parameter, "*")
		}
	}
	if masked == 0 {
		t.Error("no key was masked")
	}
}
