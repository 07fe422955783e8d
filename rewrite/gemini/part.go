package gemini

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// part is one piece of a content.
type part struct {
	raw, text    string
	call, result gjson.Result
	signature    string // as JSON
	thought      bool
	media        bool // It has an image, audio or a file.
	other        bool // It has a member that none of the fields above tells of, as a hosted tool's work does.
}

var inlineData, fileData = spelt("inlineData"), spelt("fileData")

func readPart(value gjson.Result) part {
	p := part{raw: value.Raw}
	for name, member := range value.ForEach {
		switch {
		case member.Type == gjson.Null:
		case name.Str == "text":
			p.text = member.Str
		case name.Str == "thought":
			p.thought = member.Bool()
		case thoughtSignature.is(name.Str):
			p.signature = member.Raw
		case functionCall.is(name.Str) && member.IsObject():
			p.call = member
		case functionResponse.is(name.Str):
			p.result = member
		case inlineData.is(name.Str), fileData.is(name.Str):
			p.media = true
		default:
			p.other = true
		}
	}
	return p
}

func readParts(content gjson.Result) (parts []part) {
	for _, value := range content.Get("parts").Array() {
		parts = append(parts, readPart(value))
	}
	return parts
}

// says reports whether the part has words for the user.
func (p part) says() bool { return p.text != "" && !p.thought && !p.call.Exists() }

// isText reports whether the part has nothing but text, which may be empty, and a signature.
func (p part) isText() bool { return !p.call.Exists() && !p.result.Exists() && !p.media && !p.other }

// isBlank reports whether the part has nothing at all. Streams end in such a one, and Vertex AI refuses it in a request.
func (p part) isBlank() bool { return p.isText() && p.text == "" && p.signature == "" }

func textPart(text string) string { return `{"text":` + rawjson.Quote(text) + `}` }

func writeContent(role string, parts ...string) string {
	return `{"role":"` + role + `","parts":` + rawjson.Array(parts) + `}`
}

func readCall(p part) rewrite.Call {
	return rewrite.Call{
		ID: p.call.Get("id").Str, Name: p.call.Get("name").Str, Arguments: cmp.Or(usual.ArgumentsOf(p.call.Get("args")), "{}"), Wire: p.raw,
	}
}

// computerActions are the functions that the tool computer_use has a model call, though no request declares them.
// https://ai.google.dev/gemini-api/docs/computer-use
var computerActions = strings.Fields(`open_web_browser wait_5_seconds go_back go_forward search navigate
	click_at hover_at type_text_at key_combination scroll_document scroll_at drag_and_drop`)

// asBuiltin returns an action of computer_use as a call of that tool, and any other call as it is.
func (r *codec) asBuiltin(c rewrite.Call) rewrite.Call {
	if slices.Contains(computerActions, c.Name) && r.declares("computer_use") && !r.declares(c.Name) {
		c.Builtin, c.Name, c.Arguments = true, "computer_use", `{"name":"`+c.Name+`","args":`+c.Arguments+`}`
	}
	return c
}

// writeCall returns c's own part, with only what differs replaced.
func writeCall(c rewrite.Call) string {
	path, given := functionCall.in(gjson.Parse(c.Wire))
	written := c.Wire
	if c.ID != "" {
		written = rawjson.SetString(written, path+".id", c.ID)
	}
	if c.Builtin {
		return written
	}
	if c.Name != given.Get("name").Str {
		written = rawjson.SetString(written, path+".name", c.Name)
	}
	// A function without parameters may be called without args.
	if args := given.Get("args"); args.Raw != c.Arguments && rawjson.IsObject(c.Arguments) && (c.Arguments != "{}" || args.Type != gjson.Null || c.FromText) {
		written = rawjson.Set(written, path+".args", c.Arguments)
	}
	return written
}

// FixedID gives a call an id only where the upstream has shown that it takes one, since some refuse the member.
func (r *codec) FixedID(c rewrite.Call, token string) string {
	hasID := func(m rewrite.Message) bool { return len(m.Calls) > 0 && m.Calls[0].ID != "" }
	if c.ID != "" && !c.FromText || slices.ContainsFunc(r.Messages, hasID) {
		return token[:len(rewrite.NewID())]
	}
	return ""
}

// writeParts returns a turn's parts with the calls that it has now. isSent, unless it is nil,
// names the parts that the client already has.
func writeParts(t *rewrite.Turn, isSent func(slot int) bool) (written []string) {
	for slot, p := range partsOf(t) {
		switch call, kept := t.CallAt(slot); {
		case kept:
			written = append(written, writeCall(call))
		case p.call.Exists(), p.isBlank(), t.Unsaid && p.says(), isSent != nil && isSent(slot):
		default:
			written = append(written, p.raw)
		}
	}
	for _, call := range t.Added() {
		written = append(written, writeCall(call))
	}
	return written
}

// partsOf returns a turn's parts as they arrived. Its only Part is its candidate.
func partsOf(t *rewrite.Turn) []part { return readParts(gjson.Get(t.Parts[0], "content")) }
