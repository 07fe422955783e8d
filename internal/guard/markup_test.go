package guard_test

import (
	"strconv"
	"testing"

	"toolsift/internal/guard"
)

func TestSwallowedParameters(t *testing.T) {
	g := newGuard(t, guard.Options{})
	note := guard.Tool{Schema: `{"properties":{"text":{"type":"string"},"tags":{},"title":{},"id":{}}}`}
	for want, texts := range map[string][]string{
		"markup:text": {
			"Buy milk.</text>\n<parameter name=\"tags\">home",
			"Buy milk.</text>\n<parameter name=\"tags\">[\"home\"]</parameter>\n</invoke>",
			"Buy `milk`.</content><x:parameter name=\"tags\">home",
			"Buy milk.</text>\n<tags>home</tags>",
			"Buy milk.\n<parameter=tags>\nhome",
			"Buy milk.<arg_key>tags</arg_key><arg_value>home",
			"Buy milk.</arg_key><arg_key>tags</arg_key><arg_value>home",
			"Buy milk.</｜DSML｜text>\n<｜DSML｜parameter name=\"tags\" string=\"true\">home",
			`Buy milk.<|close|>argument<|sep|><|open|>argument key="tags" type="string"<|sep|>home`,
			"Buy milk.]<]minimax[>[</text>]<]minimax[>[<tags>home",
			`Buy milk.<|"|>,tags:<|"|>home`,
		},
		"": {
			`Write <parameter name="tags"> before the tags.`,
			`It sent </text><parameter name="tags">home</parameter> and failed.`,
			"The log has `</text><parameter name=\"tags\">` in it.",
			"<parameter name=\"text\">a</parameter>\n<parameter name=\"tags\">b</parameter>",
			"<text>a</text>\n<tags>b</tags>",
			"</style>\n<title>Home</title>",
			"Buy milk.</text>\n<parameter name=\"colour\">red",
			"Buy milk.</text>\n<parameter name=\"id\">1",
		},
	} {
		for _, text := range texts {
			if got := summary(g.Check(note, `{"id":1,"text":`+strconv.Quote(text)+`}`, nil).Faults); got != want {
				t.Errorf("%q: got %q, want %q", text, got, want)
			}
		}
	}
}
