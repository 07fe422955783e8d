package converse

import (
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

func (protocol) ReadRequest(r *rewrite.RequestReader) rewrite.Codec {
	r.ReadToolset(r.ToolHolder.Get("tools"), rewrite.ReadToolset)
	choice := r.ToolHolder.Get("toolChoice")
	r.MustCall = choice.Get("any").IsObject()
	usual.ReadChoice(r.Request, choice.Get("tool"))
	r.MaxOutput = int(r.Body.Get("inferenceConfig").Get("maxTokens").Int())
	r.Structured = r.Body.Get("outputConfig").Get("textFormat").IsObject()
	r.HiddenInput = strings.Contains(r.Model, ":prompt/") // The ARN of a stored prompt stands in for a model.
	if system := r.Body.Get("system"); rawjson.HasElements(system) {
		r.Messages, r.Instructions = []rewrite.Message{readContent(rewrite.System, system)}, 1
	}

	c := &codec{Request: r.Request, modelFields: &rawjson.Object{}}
	if fields, err := rawjson.CutValue(r.Body.Get(modelFieldsKey).Raw, math.MaxInt, nil); err == nil {
		c.modelFields = fields
		choice := fields.Get("tool_choice")
		usual.ReadChoice(r.Request, choice)
		r.AllowsOneCall = choice.Get("disable_parallel_tool_use").Bool()
		r.Changes().Definitions(fields.Get("tools").Raw)
	}
	rewrite.ReadHistory(r, readEntry, func(e entry) {
		r.Messages = append(r.Messages, e.results...)
		if len(e.results) == 0 || e.message.Text != "" || e.message.Opaque {
			r.Messages = append(r.Messages, e.message)
		}
		c.marksHistory, c.usesTools = c.marksHistory || e.marked, c.usesTools || e.usesTools
	})
	return c
}

func (r *codec) MarksCache() bool {
	return r.marksHistory || r.Body.Get("system").Get("#.cachePoint|0").Exists()
}

// entry is what one message of a history holds.
type entry struct {
	results           []rewrite.Message // one for each tool result
	message           rewrite.Message   // the rest
	marked, usesTools bool
}

func readEntry(message gjson.Result, changes rewrite.ChangeFilter) entry {
	content := message.Get("content")
	e := entry{message: readContent(usual.RoleNamed(message.Get("role").Str), content)}
	for _, block := range rawjson.Elements(content) {
		switch kind, value := member(block); kind {
		case "toolUse":
			if e.usesTools = true; classify(block).IsCall() {
				e.message.Calls = append(e.message.Calls, readToolUse(block))
			}
		case "toolResult":
			e.usesTools, e.results = true, append(e.results, readContent(rewrite.Result, value.Get("content")))
		case "cachePoint":
			e.marked = true
		default:
			filterChange(changes, block)
		}
	}
	return e
}

// mediaKinds are the blocks that give a model words which are not there as text.
var mediaKinds = []string{"image", "document", "video", "audio"}

// readContent reads the text of a list of blocks.
func readContent(role rewrite.Role, content gjson.Result) rewrite.Message {
	var texts []string
	opaque := false
	for _, block := range rawjson.Elements(content) {
		switch kind, value := member(block); kind {
		case "text", "json":
			texts = append(texts, value.String())
		case "guardContent":
			texts, opaque = append(texts, value.Get("text.text").Str), opaque || value.Get("image").Exists()
		case "citationsContent", "searchResult":
			texts = append(texts, readContent(role, value.Get("content")).Text)
		default:
			opaque = opaque || slices.Contains(mediaKinds, kind)
		}
	}
	m := usual.TextMessage(role, texts)
	m.Opaque = opaque
	return m
}

// filterChange filters a block that may load or withdraw a tool.
func filterChange(f rewrite.ChangeFilter, block gjson.Result) string {
	kind, value := member(block)
	switch kind {
	case "toolAddition":
		return f.Reference(block.Raw, rewrite.Loaded, rewrite.Tool{Name: value.Get("tool.name").Str})
	case "toolRemoval":
		return f.Reference(block.Raw, rewrite.Withdrawn, rewrite.Tool{Name: value.Get("tool.name").Str})
	}
	return block.Raw
}

// filterMessage returns nothing for a message that holds only changes which f refuses.
func filterMessage(f rewrite.ChangeFilter, message gjson.Result) string {
	content := message.Get("content").Raw
	kept := rawjson.MapArray(content, func(block gjson.Result) string { return filterChange(f, block) })
	if kept != content && kept == "[]" {
		return ""
	}
	return rawjson.Replace(message.Raw, "content", content, kept)
}

func define(d *rewrite.Definition) string {
	return `{"toolSpec":{` + d.Fields + `,"inputSchema":{"json":` + d.Schema + `}}}`
}

// noTools is the toolConfig of a request that has no tool left. Bedrock refuses
// a history with calls that has no toolConfig, and a toolConfig that has no tool.
var noTools = `{"tools":[` + define(rewrite.Define("no_tool", "No tool is available. Do not call this.", `{"type":"object","properties":{}}`)) + `]}`

func (r *codec) WriteRequest(e rewrite.Edit) rewrite.Outgoing {
	body, config, fields := r.Body.Clone(), r.ToolHolder.Clone(), r.modelFields.Clone()
	if e.Instruction != "" {
		body.Set("system", rawjson.Extend(listOrEmpty(body.Get("system")), textBlock(e.Instruction)))
	}
	if e.EditsHistory() {
		body.Set("messages", e.WithoutReasoning(r.historyWith(e.Hidden), format.WithoutReasoning))
	}
	if filter, needed := r.ForbiddenFilter(e); needed {
		body.MapArray("messages", func(message gjson.Result) string { return filterMessage(filter, message) })
		if fields.Update("tools", filter.Definitions); !rawjson.HasElements(fields.Get("tools")) {
			fields.Remove("tools")
		}
	}

	emptied := usual.WriteTools(r.Request, config, "tools", e, define)
	if (emptied || len(r.Toolset.Tools) == 0 && len(r.Inline) > 0) && !fields.IsArray("tools") {
		usual.RemoveChoice(fields)
	}
	for _, object := range []*rawjson.Object{body, config, fields} {
		usual.Adapt(object, "messages", e)
	}
	hidesCalls := slices.ContainsFunc(e.Hidden, func(a rewrite.Answer) bool { return len(a.Turn.Calls) > 0 })
	switch {
	case emptied && r.usesTools, hidesCalls && !config.IsArray("tools"):
		body.Set("toolConfig", noTools)
	case emptied:
		body.Remove("toolConfig")
	case len(r.Toolset.Tools) > 0:
		body.SetObject("toolConfig", config)
	}
	if fields.Differences(r.modelFields) != nil {
		body.SetObject(modelFieldsKey, fields)
	}
	return r.Outgoing(body)
}

func listOrEmpty(value gjson.Result) string {
	if value.IsArray() {
		return value.Raw
	}
	return "[]"
}
