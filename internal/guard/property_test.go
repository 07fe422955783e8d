package guard_test

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"toolsift/internal/guard"
)

// closedPut is putSchema with its closedness written out, for the library alone.
var closedPut = jsonschema.MustCompileString("mem://test/put.json",
	strings.ReplaceAll(putSchema, `"properties":`, `"additionalProperties":false,"properties":`))

func satisfiesPut(arguments string) bool {
	var value any
	decoder := json.NewDecoder(strings.NewReader(arguments))
	decoder.UseNumber()
	return json.Valid([]byte(arguments)) && decoder.Decode(&value) == nil && closedPut.Validate(value) == nil
}

// checkPromises holds a verdict to what the guard promises of every call.
func checkPromises(t *testing.T, g testGuard, arguments string) guard.Verdict {
	v := g.Check(put, arguments, nil)
	delivered, wasValid := v.Faults == nil, g.Valid(put, arguments) == nil
	switch {
	case delivered && (!satisfiesPut(v.Arguments) || g.Valid(put, v.Arguments) != nil):
		t.Fatalf("%q was delivered invalid: %+v", arguments, v)
	case wasValid && (!delivered || v.Arguments != arguments):
		t.Fatalf("%q was valid: %+v", arguments, v)
	case v.Guess != nil && (delivered || !satisfiesPut(v.Guess.Arguments)):
		t.Fatalf("the guess at %q is delivered or invalid: %+v", arguments, v)
	case (v.Mends != nil) != (v.Arguments != arguments):
		t.Fatalf("the mends of %q are misreported: %+v", arguments, v)
	case !reflect.DeepEqual(v, g.Check(put, arguments, nil)):
		t.Fatalf("the verdict on %q varies", arguments)
	}
	return v
}

func randomCall(r *rand.Rand) string {
	slots := [][]string{
		{`"n":7`, `"n":"7"`, `"n":null`, `"N":1e2`, `"n":101`},
		{`"mode":"fast"`, `"mode":"SAFE"`, `"mode":null`, `"mode":"x"`},
		{`"tags":["a"]`, `"tags":"[]"`, `"tags":["a",]`, `"tags":[1]`},
		{`"stops":[{"city":"é"}]`, `"stops":[{"days":"1","city":null}]`, `"stops":"[{\"x\":1}]"`},
		{`"meta":{"x":null}`, `"meta":"{}"`, `"owner":1`},
	}
	members := []string{`"k":"7"`}
	for _, options := range slots {
		if r.IntN(2) == 0 {
			members = append(members, options[r.IntN(len(options))])
		}
	}
	r.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	text := "{" + strings.Join(members, []string{",", " ,\n "}[r.IntN(2)]) + "}"
	switch r.IntN(10) {
	case 0:
		return "```json\n" + text + "\n```"
	case 1:
		return strconv.Quote(text)
	case 2:
		return text[:r.IntN(len(text))]
	}
	return text
}

func TestPromisesHoldForRandomCalls(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(6, 7))
	var untouched, mended, faulted int
	for _, strip := range []bool{false, true} {
		g := newGuard(t, guard.Options{Strip: strip})
		for range 1000 {
			arguments := randomCall(r)
			v := checkPromises(t, g, arguments)
			switch {
			case satisfiesPut(arguments):
				untouched++
				if v.Faults != nil || v.Arguments != arguments {
					t.Fatalf("%s was valid: %+v", arguments, v)
				}
			case v.Faults != nil:
				faulted++
			default:
				mended++
				if !strings.Contains(v.Arguments, `"k":"7"`) {
					t.Fatalf("mending %s touched a valid member: %s", arguments, v.Arguments)
				}
			}
		}
	}
	if min(untouched, mended, faulted) < 100 {
		t.Errorf("the sample is lopsided: %d untouched, %d mended, %d faulted", untouched, mended, faulted)
	}
}

func FuzzCheck(f *testing.F) {
	r := rand.New(rand.NewPCG(8, 9))
	for i := range 20 {
		f.Add(randomCall(r), i%2 == 0)
	}
	guards := map[bool]testGuard{false: newGuard(f, guard.Options{}), true: newGuard(f, guard.Options{Strip: true})}
	f.Fuzz(func(t *testing.T, arguments string, strip bool) { checkPromises(t, guards[strip], arguments) })
}
