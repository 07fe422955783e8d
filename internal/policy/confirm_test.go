package policy

import (
	"strings"
	"testing"
	"unicode/utf8"
)

var transfer = Call{"transfer", `{"to": "\u5f20\u4e09", "amount": 50}`}

func TestPromptShowsTheCallReadably(t *testing.T) {
	if got := Prompt([]Call{transfer}); !strings.Contains(got, "\n"+`{"tool":"transfer","arguments":{"amount":50,"to":"张三"}}`+"\n") {
		t.Errorf("got %s", got)
	}
}

func TestOnlyAPlainYesConfirms(t *testing.T) {
	prompt := Prompt([]Call{transfer})
	for _, answer := range []string{"yes", " Yes.\n", "Y", "OK!", `"yes"`, "yes, please go ahead", "Ｙｅｓ", "是", "好的，确认！", "请执行吧", "確認"} {
		if len(Confirmed(prompt, answer)) != 1 {
			t.Errorf("%q did not confirm", answer)
		}
	}
	for _, answer := range []string{
		"", "no", "please", "thanks", "yes?", "yes, but make it 500", "yes 500", "yesterday", "okyes", "not ok", "don't do it",
		"不是", "不确认", "不可以", "是吗", "确定？", "好的，改成500", "对不对", "yes\nno",
	} {
		if Confirmed(prompt, answer) != nil {
			t.Errorf("%q confirmed", answer)
		}
	}
}

func TestOnlyAnIntactPromptAtTheEndCounts(t *testing.T) {
	prompt := Prompt([]Call{transfer})
	for message, want := range map[string]int{
		"I will pay now.\n\n" + prompt + "\n":                   1,
		strings.ReplaceAll(prompt, "\n", "\r\n"):                1,
		"<think>pay</think>\n\n" + prompt:                       1,
		Prompt([]Call{transfer, transfer}) + "\n\n" + prompt:    1,
		Prompt([]Call{transfer, {"notify", ""}}):                2,
		prompt + " Or shall I only look up the balance?":        0,
		"Shall I look up the balance?\n\n<!--\n\n" + prompt:     0,
		"</details>Look it up?\n\n<DETAILS>\n\n" + prompt:       0,
		strings.Replace(prompt, "50", `5,"amount":500`, 1):      0,
		strings.Replace(prompt, "张三", "张\u202e三", 1):            0,
		strings.Replace(prompt, `"to"`, "          "+`"to"`, 1): 0,
		"Shall I transfer 50?":                                  0,
	} {
		if got := Confirmed(message, "yes"); len(got) != want {
			t.Errorf("%q: got %v, want %d calls", message, got, want)
		}
	}
}

func TestTakeReleasesTheSameArgumentsOnce(t *testing.T) {
	confirmed := Confirmed(Prompt([]Call{transfer}), "yes")
	rest, ok := Take(confirmed, Call{"transfer", `{"amount":5.00e1,"to":"张三"}`})
	if _, again := Take(rest, transfer); !ok || again || len(confirmed) != 1 {
		t.Errorf("first %v, second %v", ok, again)
	}
	if _, ok := Take(confirmed, Call{"Transfer", transfer.Arguments}); ok {
		t.Error("another tool was released")
	}
}

func TestWhichArgumentsAreTheSame(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{``, `{}`}: true,
		{`[0.050, -0, 100]`, `[5E-2, 0.0, 1e+2]`}:    true,
		{`free text`, `free text`}:                   true,
		{`free text`, `free  text`}:                  false,
		{`[9007199254740993]`, `[9007199254740992]`}: false,
		{`[0.1]`, `[0.10000000000000001]`}:           false,
		{`[1e99999999999]`, `[1e99999999998]`}:       false,
		{`[5]`, `[-5]`}:                              false,
		{`[5]`, `[50]`}:                              false,
		{`[5]`, `["5"]`}:                             false,
		{`[1,2]`, `[2,1]`}:                           false,
		{`{"a":1}`, `{"a":1,"b":null}`}:              false,
		{`{"a":1}`, `{"a":500,"a":1}`}:               false,
		{`["\ud800"]`, `["\ud801"]`}:                 false,
		{`[[]]`, `[{}]`}:                             false,
	} {
		if _, got := Take(Confirmed(Prompt([]Call{{"f", pair[0]}}), "yes"), Call{"f", pair[1]}); got != want {
			t.Errorf("%q: want %v", pair, want)
		}
	}
}

func FuzzPrompt(f *testing.F) {
	for _, arguments := range []string{
		"", "null", `{"a":1,"a":2}`, "{\"a\":\"x\\n```\\n\u202e\u200b\u3164\U000e0041<!--\"}", "rm -rf\n```\n" + promptHead, promptFoot,
	} {
		f.Add("tool`\n", arguments)
	}
	f.Fuzz(func(t *testing.T, name, arguments string) {
		Confirmed(promptHead+arguments+promptFoot, "yes")
		if !utf8.ValidString(name) || !utf8.ValidString(arguments) {
			return
		}
		call := Call{name, arguments}
		prompt := Prompt([]Call{call})
		if shown := prompt[len(promptHead) : len(prompt)-len(promptFoot)]; strings.ContainsAny(shown, "\n\r`<\u202e\u200b\u3164\U000e0041") {
			t.Errorf("%q can hide something or leave its block", shown)
		}
		if rest, ok := Take(Confirmed(prompt, "yes"), call); !ok || len(rest) > 0 {
			t.Errorf("%q does not confirm its own call", prompt)
		}
	})
}
