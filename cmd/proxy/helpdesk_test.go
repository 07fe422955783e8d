package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// TestTheHelpDeskExample follows the steps of docs/skills.md on a copy of the example.
func TestTheHelpDeskExample(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(exampleDir+"/helpdesk")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	edit := func(file string, change func(string) string) {
		t.Helper()
		text, _ := os.ReadFile(file) // A new file starts empty.
		if os.MkdirAll(filepath.Dir(file), 0o755) != nil || os.WriteFile(file, []byte(change(string(text))), 0o644) != nil {
			t.Fatal("cannot write", file)
		}
	}
	expect := func(cmd *cobra.Command, arguments string, passes bool, want string) {
		t.Helper()
		out, err := outputOf(cmd, strings.Fields(arguments+" --config config.yaml")...)
		if (err == nil) != passes || !strings.Contains(out, want) {
			t.Fatalf("%s: want %q, got %v after:\n%s", cmd.Name(), want, err, out)
		}
	}
	lint := func(passes bool, want string) { expect(newLintCommand(), "--strict --tools tools.json", passes, want) }
	eval := func(passes bool, want string) { expect(newEvalCommand(), ".", passes, want) }
	lint(true, "0 errors")
	eval(true, "6 passed, 0 failed")

	edit("skills/issue_invoice/SKILL.md", func(string) string { return "开发票。\n" })
	edit("cases.jsonl", func(cases string) string {
		return cases + `{"id":"expenses","messages":[{"role":"user","content":"这个包裹公司要报销"}],"first":"issue_invoice"}` + "\n"
	})
	eval(false, "FAIL expenses: first issue_invoice, but track_parcel won")
	edit("skills/issue_invoice/SKILL.md", func(skill string) string {
		return "---\nkeywords: [报销]\n---\n\n" + skill + "\n## 适用场景\n\n- 用户要向公司报销，需要凭证\n"
	})
	eval(true, "7 passed, 0 failed")

	for _, file := range []string{"tools.json", "cases.jsonl"} {
		edit(file, func(text string) string { return strings.ReplaceAll(text, "refund_order", "issue_refund") })
	}
	lint(false, "protects nothing")
	eval(false, "FAIL refund-by-customer: forbid issue_refund")
	edit("skills/refund_order/SKILL.md", func(skill string) string { return strings.Replace(skill, "---\n", "---\naliases: [issue_refund]\n", 1) })
	lint(true, "0 errors")
	eval(true, "7 passed, 0 failed")
}
