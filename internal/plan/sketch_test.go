package plan

import (
	"fmt"
	"strings"
	"testing"
)

func TestPromptsThatDifferInDetailsResemble(t *testing.T) {
	const (
		english = "You are a coding assistant for %s. The working directory is /home/%[1]s/src, and today is 2026-01-%02d. " +
			"Read a file before you edit it, run the tests afterwards, and explain each change in one sentence."
		chinese = "你是%s的客服助手，今天是2026年1月%d日。请先核实用户身份，再查询订单；退款之前必须得到用户的明确同意，回答要简洁礼貌。"
	)
	of := func(text string) sketch { return newSketch(text, 1) }
	sketches := [][2]sketch{
		{of(fmt.Sprintf(english, "ada", 1)), of(fmt.Sprintf(english, "grace", 2))},
		{of(fmt.Sprintf(chinese, "小王", 1)), of(fmt.Sprintf(chinese, "老李", 2))},
		{of(strings.Repeat("Book flights and hotels. ", 10_000)), of("Book flights and hotels. Book flights and hotels.")},
		{of(""), of("")},
	}
	for i, a := range sketches {
		for j, b := range sketches {
			if r := a[0].resemblance(b[1]); r >= minResemblance != (i == j) {
				t.Errorf("prompts %d and %d resemble by %.2f", i, j, r)
			}
		}
	}
}
