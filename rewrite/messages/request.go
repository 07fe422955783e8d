package messages

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// creditKey names the token that Messages gives with a refusal. It pays for the
// cache of a retry on another model, if that retry has the same body.
// https://github.com/anthropics/anthropic-sdk-python/blob/v2.25.0/src/anthropic/types/beta/beta_refusal_stop_details.py
const creditKey = "fallback_credit_token"

func (protocol) ReadRequest(r *rewrite.RequestReader) rewrite.Codec {
	usual.ReadRequest(r, "tools")
	r.MaxOutput = int(r.Body.Get("max_tokens").Int())
	r.Structured = usual.IsJSONFormat(r.Body.Get("output_config").Get("format")) || usual.IsJSONFormat(r.Body.Get("output_format"))
	// https://github.com/anthropics/anthropic-sdk-python/blob/v2.25.0/src/anthropic/types/beta/beta_message_thread_param.py
	thread, credit := r.Body.Get("thread"), r.Body.Get(creditKey)
	r.Stored, r.Previous = thread.IsObject(), thread.Get("previous_message_id").Str
	r.Credit = cmp.Or(credit.Str, credit.Get("token").Str)
	if system := r.Body.Get("system"); system.Type != gjson.Null {
		r.Messages, r.Instructions = []rewrite.Message{usual.ReadContent(rewrite.System, system)}, 1
	}
	changeFilter{r.Changes()}.members(r.Body)
	c := &codec{Request: r.Request}
	rewrite.ReadHistory(r, readEntry, func(e entry) {
		r.NextEntry(e.byModel)
		if e.reasoning.Exists {
			r.NoteReasoning(e.reasoning)
		}
		if len(e.message.Calls) > 0 {
			r.NoteCall(e.message.Calls[0].ID)
		}
		r.Messages = append(r.Messages, e.results...)
		if len(e.results) == 0 || e.message.Text != "" || e.message.Opaque {
			r.Messages = append(r.Messages, e.message)
		}
		c.marksHistory = c.marksHistory || e.marked
	})
	r.NextEntry(true)
	r.Steps[0].TakesTools = r.Steps[0].Entry > 0 // An insertion must follow a message of the user.
	return c
}

func (r *codec) MarksCache() bool { return r.marksHistory || usual.MarksCache(r.Body) }

// entry is what one message of a history holds.
type entry struct {
	results   []rewrite.Message // one for each tool result
	message   rewrite.Message   // the rest
	reasoning rewrite.Reasoning // the first
	byModel   bool
	marked    bool // It has a cache breakpoint.
}

func readEntry(message gjson.Result, filter rewrite.ChangeFilter) entry {
	role, content, changes := usual.RoleNamed(message.Get("role").Str), message.Get("content"), changeFilter{filter}
	e := entry{
		message: usual.ReadContent(role, content), byModel: role == rewrite.Assistant,
		marked: strings.Contains(message.Raw, `"cache_control"`),
	}
	for _, block := range rawjson.Elements(content) {
		switch kind := block.Get("type").Str; {
		case kind == "text":
		case kind == "thinking" || kind == "redacted_thinking":
			e.reasoning = cmp.Or(e.reasoning, usual.ReadReasoning(block))
		case isCallBlock(block):
			e.message.Calls = append(e.message.Calls, readToolUse(block))
		case kind == "tool_result":
			output := block.Get("content")
			e.results = append(e.results, usual.ReadContent(rewrite.Result, output))
			if output.IsArray() {
				changes.block(block)
			}
		default:
			changes.block(block)
		}
	}
	return e
}

func define(d *rewrite.Definition) string {
	return `{` + d.Fields + `,"input_schema":` + d.Schema + `}`
}

func (r *codec) WriteRequest(e rewrite.Edit) rewrite.Outgoing {
	body, header := r.Body.Clone(), http.Header{}
	usual.WriteTools(r.Request, body, "tools", e, define)
	usual.NarrowChoice(r.Request, body, e)
	if e.DropCredit || len(e.Hidden) > 0 {
		body.Remove(creditKey)
	}
	if e.Late != nil {
		r.insertLateTools(body, &e)
		r.askBeta(body, header, toolChangesBeta)
	}
	if e.DropMismatched && dropMismatchedReasoning(body) {
		r.askBeta(body, header, bindingControlsBeta)
	}
	if e.Instruction != "" {
		body.Set("system", usual.WithText(body.Get("system"), e.Instruction))
	}
	if e.Previous != "" && e.Previous != r.Previous {
		body.Update("thread", func(thread string) string { return rawjson.SetString(thread, "previous_message_id", e.Previous) })
	}
	if body.IsArray("messages") && e.EditsHistory() {
		list := body.Get("messages")
		continueHiddenTurns(body, e.Hidden)
		history := rawjson.Extend(list.Raw, usual.HiddenEntries(r.HiddenTurns(e.Hidden, nil), e, hiddenEntries, r.insertion)...)
		body.Set("messages", e.WithUpstreamIDs(withStoredCalls(e.WithoutReasoning(history, format.WithoutReasoning), e)))
	}
	if filter, needed := r.ForbiddenFilter(e); needed {
		changes := changeFilter{filter}
		changes.members(body)
		body.MapArray("messages", changes.message)
	}
	usual.DropIdleChoice(r.Request, body, e)
	usual.Adapt(body, "messages", e)
	out := r.Outgoing(body)
	out.Header = header
	return out
}

// withStoredCalls opens the messages that continue a thread with what makes
// them agree with the reply that the upstream has stored.
func withStoredCalls(list string, e rewrite.Edit) string {
	var results, calls []string
	for _, call := range e.CallsWithoutResult {
		results = append(results, `{"type":"tool_result","tool_use_id":`+rawjson.Quote(call.ID)+`,"content":`+rawjson.Quote(rewrite.NotRun)+`}`)
	}
	for _, id := range e.ResultsWithoutCall {
		calls = append(calls, `{"type":"tool_use","id":`+rawjson.Quote(id)+`,"name":`+rawjson.Quote(rewrite.StandInName)+`,"input":{}}`)
	}
	if len(calls) > 0 {
		list = rawjson.Prepend(list, `{"role":"assistant","content":`+rawjson.Array(calls)+`}`)
	}
	if len(results) == 0 {
		return list
	}
	// All the results of a turn must open the one message that follows it.
	first := gjson.Get(list, "0")
	if first.Get("role").Str != "user" {
		return rawjson.Prepend(list, `{"role":"user","content":`+rawjson.Array(results)+`}`)
	}
	content := first.Get("content")
	if content.IsArray() {
		return rawjson.Set(list, "0.content", rawjson.Prepend(content.Raw, results...))
	}
	return rawjson.Set(list, "0.content", rawjson.Array(append(results, usual.TextPart(content.Str))))
}
