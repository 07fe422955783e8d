package guard_test

import (
	"fmt"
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
		{"给张三发张券，查一下杭州天气", `"张三";"杭州市"`, `3;1`},
		{"查张三个人信息，李四号码，万一，十分感谢，快一点，一起去三亚和四川", `"三亚"`, `1;3;4;10;10001`},
		{"乱七八糟，一五一十，三心二意，大陆人，双十一，上一个", `"双十一"`, `1;2;3;6;7;8;78;10;11;15`},
		{"no one knows which one, wait a second", `"second"`, `1;2`},
		{"给张三发三张券，下周五，十分钟后，下午一点，第八，数量改成六", `3;5;10;1;8;6`, `2`},
		{"九", `9`, `0`},
		{"预算1万2，或者3千5，2万5000，1.5 万，1亿2千万", `12000;3500;25000;15000;1.5;120000000`, `1;2;10000;10002;5000`},
		{"三块五，4块2毛5，一米八，两个半小时，六毛，半天，三点一四", `3.5;4.25;1.8;2.5;0.6;0.5;3.14`, `5;8;4;2`},
		{"三块一斤，八点五十，百分之七，壹仟贰佰元", `3;1;8;50;7;1200`, `3.1;8.5;100`},
		{"三百一晚，100万一套，500米3分钟", `300;1000000;100;500;3`, `500.3`},
		{"电话 +86 138 0013 8000", `"13800138000";13800138000;"+8613800138000";"138-0013-8000"`, `"1380013800";"13800138001"`},
		{"call (010) 5555-2671, or 幺三九零零一三九零零零", `"01055552671";"139 0013 9000"`, `"0105555267"`},
		{"从上海到北京朝阳区，再去吉林省", `"上海市";"北京市朝阳区";"吉林省";"吉林"`, `"吉林市";"朝阳市";"南京市";"海市"`},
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

func TestASmallNumberNeedsMoreThanAPlaceInTheSystemPrompt(t *testing.T) {
	g := newGuard(t, guard.Options{})
	tool := guard.Tool{Schema: `{}`, Grounded: []string{"days", "storeId"}}
	for _, c := range []struct {
		prompt, arguments string
		given             bool
	}{
		{"Today is 2027-07-09.", `{"days":7}`, false},
		{"本店支持7天无理由退货。", `{"days":7}`, false},
		{"Returns take 7 days. Be brief by default.", `{"days":"7"}`, false},
		{"The store ID is 7.", `{"days":7}`, false},
		{"The store ID is 7.", `{"storeId":7}`, true},
		{"Set days to 7.", `{"days":[7]}`, true},
		{"Look 7 days ahead by default.", `{"days":7}`, true},
		{"默认查询七天。", `{"days":7}`, true},
		{"门店编号 4711", `{"storeId":4711}`, true},
	} {
		conversation := guard.NewConversation(func() []guard.Message { return []guard.Message{{Text: c.prompt, System: true}} })
		if faults := g.checkIn(conversation, tool, c.arguments).Faults; (faults == nil) != c.given {
			t.Errorf("%s under %q: %v", c.arguments, c.prompt, faults)
		}
	}
}

// The larger case has ten times the calls and ten times the history.
func BenchmarkGroundedCalls(b *testing.B) {
	for _, calls := range []int{5, 50} {
		var history []guard.Message
		for i := range calls * 100 {
			history = append(history, guard.Message{Text: fmt.Sprintf("Order %d of customer c%x has two items, 发往上海，共三十五元。", 10000+i, i*7919)})
		}
		b.Run(fmt.Sprintf("%d calls and %d KB", calls, len(history)*len(history[0].Text)/1000), func(b *testing.B) {
			g := newGuard(b, guard.Options{})
			for b.Loop() {
				conversation := guard.NewConversation(func() []guard.Message { return history })
				for i := range calls {
					if v := g.checkIn(conversation, anyValue, fmt.Sprintf(`{"v":[%d,"c%x"]}`, 10000+i*100, i*100*7919)); v.Faults != nil {
						b.Fatal(v.Faults)
					}
				}
			}
		})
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
