package llmtest

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// These are the last words of the routes.
const chat, responses, messages, gemini, converse, invoke, ollama = "completions", "responses", "messages", "generateContent", "converse", "invoke", "chat"

// prompt is what the upstream makes of a request.
type prompt struct {
	View
	behaviour Behaviour
	// blocks are all that the model reads, in order. The first is the tool list.
	blocks []string
	// thoughts are the positions of the blocks that are reasoning. Each holds its signature.
	thoughts      []int
	reasons, lost bool
}

func readPrompt(behaviour Behaviour, route string, header http.Header, body string) (*prompt, error) {
	request := gjson.Parse(body)
	p := &prompt{behaviour: behaviour, blocks: []string{""}}
	p.reasons = request.Get("thinking").Exists() || request.Get("reasoning").Exists()
	switch {
	case p.reasons && behaviour.RefusesToReason:
		return nil, errors.New("this model does not support reasoning")
	case behaviour.RefusesLateTools && strings.Contains(body, `"defer_loading"`):
		return nil, errors.New("defer_loading: Extra inputs are not permitted")
	case behaviour.RefusesLateTools && strings.Contains(body, `"additional_tools"`):
		return nil, errors.New("invalid value: 'additional_tools'")
	case strings.Contains(body, `"tool_addition"`) && !strings.Contains(header.Get("Anthropic-Beta"), "mid-conversation-tool-changes"):
		return nil, errors.New("the tag 'tool_addition' does not match any of the expected tags")
	case route == messages && (header.Get("Anthropic-Version") == "" || !request.Get("max_tokens").Exists()):
		return nil, errors.New("anthropic-version and max_tokens are required")
	case route == invoke && (request.Get("model").Exists() || !request.Get("anthropic_version").Exists()):
		return nil, errors.New("model is not permitted, and anthropic_version is required")
	case route == ollama && request.Get("stream").Type != gjson.False:
		return nil, errors.New("this upstream does not stream")
	}

	list := cmp.Or(map[string]string{gemini: "tools.0.functionDeclarations", converse: "toolConfig.tools.#.toolSpec"}[route], "tools")
	for _, tool := range request.Get(list).Array() {
		if !tool.Get("defer_loading").Bool() || behaviour.IgnoresDeferral {
			p.blocks[0] += p.offer(tool)
		}
	}
	for _, entry := range request.Get("[messages,input,contents]|0").Array() {
		parts := []gjson.Result{entry}
		if content := entry.Get("[content,parts]|0"); route != chat && route != responses && content.IsArray() {
			parts = content.Array()
		}
		for _, part := range parts {
			p.read(part, request)
		}
	}
	return p, p.checkReasoning()
}

// offer shows a tool to the model, and returns its text. That is empty if the model already has it.
func (p *prompt) offer(tool gjson.Result) string {
	if function := tool.Get("function"); function.Exists() {
		tool = function
	}
	name := tool.Get("name").Str
	if slices.Contains(p.Tools, name) {
		return ""
	}
	p.Tools = append(p.Tools, name)
	return tool.Get("[name,description,parameters,input_schema,inputSchema,parametersJsonSchema]").Raw
}

func (p *prompt) read(part, request gjson.Result) {
	switch part.Get("type").Str {
	case "tool_addition":
		p.insert(request.Get("tools.#(name==" + part.Get("tool.name").Raw + ")"))
	case "additional_tools":
		for _, tool := range part.Get("tools").Array() {
			p.insert(tool)
		}
	case "thinking", "reasoning":
		p.thoughts = append(p.thoughts, len(p.blocks))
		p.blocks = append(p.blocks, cmp.Or(part.Get("signature").Str, part.Get("encrypted_content").Str))
	default:
		p.Last = cmp.Or(part.Get("text").Str, part.Get("content").String(), part.Get("output").Str, part.Get("toolResult").Raw, part.Get("functionResponse").Raw)
		p.blocks = append(p.blocks, p.Last+part.Get("name").Str)
	}
}

func (p *prompt) insert(tool gjson.Result) {
	switch {
	case p.behaviour.DropsInsertions:
	case p.behaviour.MovesInsertions:
		p.blocks[0] += p.offer(tool)
	default:
		p.blocks = append(p.blocks, p.offer(tool))
	}
}

// checkReasoning empties the blocks of the reasoning that does not reach the model.
func (p *prompt) checkReasoning() error {
	for _, i := range p.thoughts {
		mismatch := p.behaviour.OnMismatch != Keep && p.blocks[i] != sign(p.blocks[:i])
		if mismatch && p.behaviour.OnMismatch == Refuse {
			return errors.New("invalid `signature` in `thinking` block: it is bound to a different conversation")
		}
		if mismatch || p.behaviour.StripsReasoning {
			p.blocks[i] = ""
		}
		p.lost = p.lost || mismatch && p.behaviour.OnMismatch == DropAndReport
	}
	return nil
}

func sign(blocks []string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(blocks, ""))))
}
