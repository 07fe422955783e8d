package ollama

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

func (protocol) ReadRequest(r *rewrite.RequestReader) rewrite.Codec {
	// Ollama ignores the case of keys, so a policy must find the tools under any.
	c := &codec{Request: r.Request, listKey: r.Body.Spelling("tools")}
	r.ReadToolset(r.Body.Get(c.listKey), rewrite.ReadToolset)
	r.Model, r.Stream = r.Body.Get("model").Str, r.Body.Get("stream").Type != gjson.False
	options, format := r.Body.Get("options"), r.Body.Get("format")
	r.MaxOutput, r.Window = count(options.Get("num_predict")), count(options.Get("num_ctx"))
	r.Structured = format.Str == "json" || format.IsObject()
	r.Fingerprint, r.OptionalIDs = fingerprint, true
	rewrite.ReadHistory(r, readEntry, func(m rewrite.Message) { r.Messages = append(r.Messages, m) })
	return c
}

// count reads a number of tokens. One that is not positive sets no limit.
func count(value gjson.Result) int { return int(min(max(value.Num, 0), 1<<30)) }

func readEntry(message gjson.Result, _ rewrite.ChangeFilter) rewrite.Message {
	var m rewrite.Message
	for key, value := range message.ForEach {
		switch key.Str {
		case "role":
			m.Role = roleOf(value)
		case "content":
			m.Text = value.Str
		case "images":
			m.Opaque = rawjson.HasElements(value)
		case "tool_calls":
			m.Calls = appendCalls(nil, value)
		}
	}
	m.Mark = rewrite.MarkCalls(m.Calls)
	return m
}

func roleOf(name gjson.Result) rewrite.Role { return usual.RoleNamed(strings.ToLower(name.Str)) }

func (*codec) MarksCache() bool { return false }

func define(d *rewrite.Definition) string {
	return `{"type":"function","function":{` + d.Fields + `,"parameters":` + d.Schema + `}}`
}

func (r *codec) WriteRequest(e rewrite.Edit) rewrite.Outgoing {
	body := r.Body.Clone()
	usual.WriteTools(r.Request, body, r.listKey, e, define)
	if body.IsArray("messages") && (e.EditsHistory() || e.Instruction != "") {
		history := slices.Concat(r.History, usual.HiddenEntries(r.HiddenTurns(e.Hidden, nil), e, hiddenEntries, nil))
		for i := range min(e.DropReasoning, len(history)) {
			history[i] = rawjson.Remove(history[i], "thinking")
		}
		// A system message of toolsift's own would take the place of the one in the model's Modelfile.
		first := slices.IndexFunc(r.Messages, func(m rewrite.Message) bool { return m.Role == rewrite.System || m.Role == rewrite.User })
		if e.Instruction != "" && first >= 0 {
			history[first] = rawjson.SetString(history[first], "content", rewrite.Paragraphs(r.Messages[first].Text, e.Instruction))
		}
		body.SetArray("messages", history)
	}
	usual.Adapt(body, "messages", e)
	return r.Outgoing(body)
}

// hiddenEntries returns the messages of a hidden turn.
func hiddenEntries(t rewrite.HiddenTurn) []string {
	entries := []string{withCalls(words(t.Text, thinkingOf(t.Turn)), t.Calls)}
	for i, call := range t.Calls {
		result := `{"role":"tool","tool_name":` + rawjson.Quote(call.Name) + `,"content":` + rawjson.Quote(t.Results[i]) + `}`
		entries = append(entries, withID(result, "tool_call_id", call))
	}
	if t.Remark != "" {
		entries = append(entries, usual.UserMessage(t.Remark))
	}
	return entries
}
