package check

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"toolsift/cmd/proxy/internal/llm"
	"toolsift/rewrite"
)

const (
	// The puzzle makes a model reason before its first call.
	puzzle = "A locker's number is the smallest prime above 300 whose digits add up to 14. " +
		"Work it out, then call open_locker with it, and then do as its result says."
	errand = "A tool for filing a locker report is now available to you. Call it. If you have no such tool, say so."

	// The opening is longer than the 4,096 tokens below which some models cache nothing.
	// https://platform.claude.com/docs/en/build-with-claude/prompt-caching
	shelves = 30
	// The late tool is long too, so that the usage shows whether it was in the prompt.
	lateSentences = 100
	// lateTokens is fewer tokens than the late tool has, and more than a vendor adds to explain deferral.
	lateTokens = 1000
	// window has room for a request and its reply, which Ollama's default may not.
	window = 16384
)

// script is the invented application that a check plays. The last of its tools is the late one.
type script struct{ tools []rewrite.Tool }

// newScript returns tools that no cache has seen, and a late tool whose name no model can guess.
func newScript() script {
	nonce := func() string { return strings.ToLower(rand.Text()[:8]) }
	tools := []rewrite.Tool{{
		Name:        "open_locker",
		Description: "Depot " + nonce() + ": open a locker.",
		Schema:      `{"type":"object","properties":{"number":{"type":"integer"}},"required":["number"]}`,
	}}
	for i := range shelves {
		// Azure takes no more than 1,024 characters in a description.
		description := sentences(12, "Row %d of this shelf holds boxes of spare parts.")
		tools = append(tools, rewrite.Tool{Name: fmt.Sprint("count_shelf_", i), Description: "Count the boxes on a shelf. " + description})
	}
	note, _ := json.Marshal(sentences(lateSentences, "Line %d of the note is optional, and may be left out."))
	return script{append(tools, rewrite.Tool{
		Name:        "file_locker_report_" + nonce(),
		Description: "File a locker report.",
		Schema:      `{"type":"object","properties":{"note":{"type":"string","description":` + string(note) + `}}}`,
	})}
}

func sentences(count int, format string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i+1)
	}
	return strings.Join(parts, " ")
}

func (s script) prompt(question string, reasons bool) llm.Prompt {
	message, _ := json.Marshal(map[string]string{"role": "user", "content": question})
	return llm.Prompt{Messages: []json.RawMessage{message}, Tools: s.tools, Reason: reasons, Window: window}
}

func (s script) late() int { return len(s.tools) - 1 }

// opening marks every tool but the late one.
func (s script) opening() []bool {
	return append(slices.Repeat([]bool{true}, s.late()), false)
}

// withoutLateTool is the edit of a request in which the late tool has no part.
func (s script) withoutLateTool() rewrite.Edit { return rewrite.Edit{Keep: s.opening()} }

// knowsLateTool reports whether the model has called the late tool, or named it.
func (s script) knowsLateTool(turn *rewrite.Turn) bool {
	name := s.tools[s.late()].Name
	return strings.Contains(turn.Text, name) || slices.ContainsFunc(turn.Calls, func(call rewrite.Call) bool { return call.Name == name })
}

// afterTurn returns an edit that continues with the model's turn, and with results that ask for the late tool.
func afterTurn(edit rewrite.Edit, turn *rewrite.Turn) rewrite.Edit {
	edit.Hidden = []rewrite.Answer{{Turn: turn, Results: slices.Repeat([]string{"Done. " + errand}, len(turn.Calls))}}
	return edit
}
