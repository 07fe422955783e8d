package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"toolsift/internal/guard"
	"toolsift/internal/guard/schema/jsontree"
	"toolsift/internal/profile"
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
	if start < 0 || CloseMarkup(message[:start]) != "" {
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

// Spend returns the confirmed calls that are left after a call that a history
// shows as made. Applications rewrite their histories, for example with a schema's
// defaults, so made need not equal the call that it was. Where Spend cannot tell
// which confirmed call that was, it spends all that are of the same tool.
func Spend(confirmed []Call, made Call) []Call {
	if rest, ok := Take(confirmed, made); ok {
		return rest
	}
	var sameTool, extended []Call
	for _, call := range confirmed {
		if !maybeSameTool(call.Name, made.Name) {
			continue
		}
		sameTool = append(sameTool, call)
		if hasAllArguments(made.Arguments, call.Arguments) {
			extended = append(extended, call)
		}
	}
	spent := sameTool
	if len(extended) == 1 {
		spent = extended
	}
	return slices.DeleteFunc(slices.Clone(confirmed), func(call Call) bool { return slices.Contains(spent, call) })
}

// maybeSameTool reports whether two names differ only in spelling or in a prefix.
func maybeSameTool(a, b string) bool {
	a, b = "_"+profile.Key("", a), "_"+profile.Key("", b)
	return strings.HasSuffix(a, b) || strings.HasSuffix(b, a)
}

// hasAllArguments reports whether the JSON object whole has every member of part.
func hasAllArguments(whole, part string) bool {
	whole, _ = canonical(whole)
	part, _ = canonical(part)
	members := gjson.Parse(whole).Map()
	for key, value := range gjson.Parse(part).ForEach {
		if members[key.Str].Raw != value.Raw {
			return false
		}
	}
	return true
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
