package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"toolsift/internal/guard"
	"toolsift/internal/schema/jsontree"
)

// Call is a tool call in no particular wire format.
type Call struct {
	Name      string
	Arguments string // JSON, or the free text of a custom tool
}

// Clients keep a prompt in their history, so its wording is a stored format:
// a change voids the confirmations that are pending.
const (
	promptHead = "This has not been run yet and needs your confirmation. 以下操作尚未执行，需要您确认。\n\n```json\n"
	promptFoot = "\n```\n\nReply \"yes\" to run exactly this. 回复“确认”即可执行。"
)

// shownCall is one line of a prompt.
type shownCall struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Text      string          `json:"text,omitempty"` // arguments that are not plain JSON
}

// Prompt returns the assistant text that shows the user these calls and asks
// for a yes. It must end the message, after a blank line if text precedes it.
func Prompt(calls []Call) string {
	lines := make([]string, len(calls))
	for i, call := range calls {
		shown := shownCall{Tool: call.Name, Text: call.Arguments}
		if arguments, isJSON := canonical(call.Arguments); isJSON {
			shown = shownCall{Tool: call.Name, Arguments: json.RawMessage(arguments)}
		}
		lines[i] = reveal(jsontree.Encode(shown))
	}
	return promptHead + strings.Join(lines, "\n") + promptFoot
}

// Confirmed returns the calls that the user has released: those of the Prompt
// that ends an assistant message, if answer, the user's next message, is a
// plain yes. Otherwise it returns nil.
func Confirmed(message, answer string) []Call {
	if !isYes(answer) {
		return nil
	}
	message = strings.TrimSpace(strings.ReplaceAll(message, "\r\n", "\n"))
	start := strings.LastIndex(message, promptHead)
	if start < 0 || hidesWhatFollows(message[:start]) {
		return nil
	}
	var calls []Call
	for line := range strings.Lines(strings.TrimSuffix(message[start+len(promptHead):], promptFoot)) {
		var shown shownCall
		if json.Unmarshal([]byte(line), &shown) != nil {
			return nil
		}
		calls = append(calls, Call{shown.Tool, string(shown.Arguments) + shown.Text})
	}
	// A model can imitate a prompt. That is harmless only if the user saw the
	// calls exactly as Prompt shows them.
	if Prompt(calls) != message[start:] {
		return nil
	}
	return calls
}

// Take returns calls without the first one that equals call, and whether there
// was one. Key order, spacing, escapes and the spelling of a number do not
// count; any difference in value does. It leaves calls unchanged.
func Take(calls []Call, call Call) (rest []Call, ok bool) {
	want, _ := canonical(call.Arguments)
	i := slices.IndexFunc(calls, func(c Call) bool {
		arguments, _ := canonical(c.Arguments)
		return c.Name == call.Name && arguments == want
	})
	if i < 0 {
		return calls, false
	}
	return slices.Concat(calls[:i], calls[i+1:]), true
}

// canonical returns the one spelling of arguments. Free text, and JSON that
// parsers read in different ways, has no other than its own.
func canonical(arguments string) (text string, isJSON bool) {
	text, err := guard.Canonical(cmp.Or(arguments, "{}"))
	if err != nil || strings.ContainsRune(text, unicode.ReplacementChar) { // which any broken escape becomes
		return arguments, false
	}
	return text, true
}

// reveal escapes the characters of compact JSON that a reader would not see, or
// that could end a code block or open a tag. All of them stand inside strings.
func reveal(line string) string {
	var b strings.Builder
	for _, r := range line {
		if unicode.IsPrint(r) && !strings.ContainsRune("`<\u2800", r) &&
			!unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

var hidingMarkup = regexp.MustCompile(`(?i)<!--|-->|</?(?:details|script|style|template|think|thinking)\b`)

// hidesWhatFollows reports whether text leaves markup open that chat clients
// render as nothing, or folded away.
func hidesWhatFollows(text string) bool {
	open := map[string]int{}
	for _, mark := range hidingMarkup.FindAllString(strings.ToLower(text), -1) {
		if opener := strings.Replace(strings.Replace(mark, "</", "<", 1), "-->", "<!--", 1); opener == mark {
			open[mark]++
		} else if open[opener]--; open[opener] <= 0 {
			delete(open, opener)
		}
	}
	return len(open) > 0
}
