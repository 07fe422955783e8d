package guard_test

import (
	"strconv"
	"strings"
	"testing"

	"toolsift/internal/guard"
)

var anyValue = guard.Tool{Schema: `{"properties":{"v":{}}}`, Grounded: []string{"v"}}

func saying(texts ...string) func() []string { return func() []string { return texts } }

func TestGroundedValues(t *testing.T) {
	g := newGuard(t, guard.Options{})
	for _, c := range []struct{ said, given, invented string }{
		{"Weather in NEW  york, please", `"New York";"newyork";"";null`, `"Newark";"or";7;true`},
		{"a comparison for us", `"US"`, `"Paris"`},
		{"北京今天适不适合跑步", `"北京"`, `"上海"`},
		{"查一下ＡＢ１２的状态", `"ab12";12`, `"ab1";2`},
		{`{"city":"\u5317\u4eac","note":"x\nOslo"}`, `"北京";"Oslo"`, `"Bergen"`},
		{"in 2027, at 7.5%", `2027;"2027";7.50`, `7;"7";5;202;-2027`},
		{"on 2027-07-09", `7;9;"2027-07-09"`, `-7;"2027-07-0"`},
		{"set -5, or minus six, for 3-4 days", `-5;-6;4`, `-4`},
		{"pay $1,200.50 or 1,000 or 2.5k or 3 million", `1200.5;1000;2500;3e6`, `0;1`},
		{"order 12345678901234567890123", `12345678901234567890123`, `12345678901234567890124`},
		{"Seven days for someone", `7;"7";7.0`, `1;17`},
		{"twenty-one, then two hundred and five", `21;205`, `20;1;2;200;5`},
		{"a thousand, one two, the thirty first", `1000;1;2;31`, `3;30`},
		{"three million four hundred thousand and twelve", `3400012`, `3;12`},
		{"未来七天，两个人", `7;2`, `3`},
		{"二十一、十五、一百零五、两千三百", `21;15;105;2300`, `2;10;5;150`},
		{"一万五，三亿五千万，二〇二七年，3万", `15000;350000000;2027;30000`, `10005;7`},
		{"三四天，零下八度，千万别用百度", `3;4;-8`, `100;10000000`},
		{"a New Yorker, twenty-seven, a week, 150000", `27`, `"New York";7;15000`},
		{"the seventh, 15k, or 100,200", `7;15000;100;200;100200`, `300`},
		{"ids 1 and 2 in Oslo", `[1,2];{"city":"oslo"};[]`, `[1,3];{"city":"Bergen"}`},
	} {
		for values, want := range map[string]bool{c.given: true, c.invented: false} {
			for value := range strings.SplitSeq(values, ";") {
				faults := g.Check(anyValue, `{"v":`+value+`}`, saying("Be brief.", c.said)).Faults
				if (faults == nil) != want {
					t.Errorf("%s after %q: %v", value, c.said, faults)
				}
			}
		}
	}
}

func TestGroundedPathsAndDefaults(t *testing.T) {
	g := newGuard(t, guard.Options{})
	tool := guard.Tool{
		Schema: `{"$defs":{"days":{"type":"integer","default":3}},"properties":{
			"days":{"$ref":"#/$defs/days"},"day":{},"a.b":{},"units":{"default":["km"]},
			"stops":{"items":{"properties":{"city":{},"note":{}}}}}}`,
		Grounded: []string{"days", "a.b", "units", "Stops.City"},
	}
	for arguments, want := range map[string]string{
		`{"days":3,"day":9,"units":["km"]}`: "",
		`{"days":"3"}`:                      "",
		`{"days":7,"a.b":"x"}`:              "ungrounded:days ungrounded:a.b",
		`{"stops":[{"city":"Oslo","note":"x"},{"city":"Rome"}],"z":1}`: "invented:z ungrounded:stops[1].city",
	} {
		if got := summary(g.Check(tool, arguments, saying("Plan a trip to Oslo")).Faults); got != want {
			t.Errorf("%s: got %q, want %q", arguments, got, want)
		}
	}
	if message := g.Check(tool, `{"days":7}`, nil).Faults[0].Message; !strings.Contains(message, "ask the user") {
		t.Error(message)
	}
	g.Check(tool, `{"days":3,"day":1}`, func() []string {
		t.Error("the conversation was read without need")
		return nil
	})
}

func FuzzGrounded(f *testing.F) {
	f.Add("two hundred and 一万五 -1,200.5k", "New York", 7)
	f.Add("\xff\"\\", "é", -3)
	g := newGuard(f, guard.Options{})
	f.Fuzz(func(t *testing.T, noise, word string, n int) {
		g.Check(anyValue, `{"v":`+strconv.Quote(word)+`}`, saying(noise))
		number := strconv.Itoa(n)
		if v := g.Check(anyValue, `{"v":`+number+`}`, saying(noise+" ; "+number+" ; "+word)); v.Faults != nil {
			t.Errorf("%s was said: %v", number, v.Faults)
		}
	})
}
