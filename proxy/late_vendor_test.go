package proxy_test

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// vendor stands in for the newest models on Messages and Responses: it takes
// tools inside a conversation, binds its reasoning to all that precedes it, and
// keeps threads. It follows the vendors' documentation, not a live API.
type vendor struct {
	dialect dialect
	// Each of these is one way in which an upstream can fail to take late tools.
	refusesInsertions, refusesLateChoice, ignoresDeferral, dropsInsertions bool
	// omitsNamespace makes the model call late tools without a namespace, and take them back so.
	omitsNamespace bool

	mu       sync.Mutex
	goal     goal
	prompts  []prompt // those that it answered
	refusals []string
	stored   map[string]string // histories, by the id of the reply that each ends in
	bare     map[string]bool   // by the id of a call
	cached   map[[32]byte]bool
}

// goal is what the model sets out to do for one request of the client.
type goal struct {
	tool string // It is empty if the model only talks.
	// detours are the calls that it makes first, one in each round.
	detours  []call
	searches int
}

// prompt is what the vendor makes of a request.
type prompt struct {
	body   string
	header http.Header
	// blocks are all that the model reads but its reasoning, in order.
	blocks []string
	// visible says of each tool that the model has whether it came late.
	visible map[string]bool
	// These count the reasoning that reaches the model, and that which is withheld from it.
	thoughts, lost int
	lastThought    string
	unanswered     []string
}

func (p *prompt) has(tool string) bool {
	_, ok := p.visible[tool]
	return ok
}

func (p *prompt) extends(earlier prompt) bool {
	return len(p.blocks) >= len(earlier.blocks) && slices.Equal(p.blocks[:len(earlier.blocks)], earlier.blocks)
}

// add appends a block as parsed JSON, without what the vendors do not compare.
func (p *prompt) add(role string, block gjson.Result) {
	value := block.Value()
	if object, ok := value.(map[string]any); ok {
		for _, key := range []string{"cache_control", "defer_loading", "status"} {
			delete(object, key)
		}
	}
	encoded, _ := json.Marshal(value)
	p.blocks = append(p.blocks, role+string(encoded))
}

func (p *prompt) offer(tool gjson.Result, late bool) {
	p.add("tool", tool)
	p.visible[toolName(tool)] = late
}

func (p *prompt) binding() string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(p.blocks, ""))))
}

// think reads reasoning, and reports whether it is still valid. The oldest may be left out, but none from the middle.
func (p *prompt) think(signature string) bool {
	parts := append(strings.Split(signature, "."), "", "")
	if parts[0] != p.binding() || p.lastThought != "" && p.lastThought != parts[1] {
		p.lost++
		return false
	}
	p.thoughts++
	p.lastThought = parts[2]
	return true
}

func (p *prompt) answer(id string) bool {
	before := len(p.unanswered)
	p.unanswered = slices.DeleteFunc(slices.Clone(p.unanswered), func(open string) bool { return open == id })
	return len(p.unanswered) < before
}

// withVendor puts a vendor in the place of the scene's scripted model.
func (s *scene) withVendor() *vendor {
	v := &vendor{dialect: s.dialect, stored: map[string]string{}, bare: map[string]bool{}, cached: map[[32]byte]bool{}}
	s.name = "gpt-6.2"
	if s.is("messages") {
		s.name = "claude-opus-5-5"
	}
	s.upstream.Close()
	s.upstream = httptest.NewServer(v)
	s.Cleanup(func() {
		if len(v.refusals) > 0 && !s.refusals {
			s.Errorf("the upstream refused: %q", v.refusals)
		}
	})
	return v
}

func (v *vendor) aim(tool string, detours ...call) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.goal = goal{tool: tool, detours: detours}
}

func (v *vendor) answered() []prompt {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.prompts)
}

func (v *vendor) latest() *prompt {
	prompts := v.answered()
	return &prompts[len(prompts)-1]
}

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v.mu.Lock()
	defer v.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	p, objection := v.read(string(body), r.Header)
	if objection != "" {
		v.refusals = append(v.refusals, objection)
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, failing(http.StatusBadRequest, objection).wire)
		return
	}
	v.prompts = append(v.prompts, p)
	if strings.HasSuffix(r.URL.Path, "_tokens") {
		_, _ = io.WriteString(w, `{"input_tokens":1}`)
		return
	}

	t, h := v.turn(p), heard{body: string(body)}
	whole := v.dialect.body(h, t)
	v.store(p, gjson.Parse(whole))
	if !gjson.GetBytes(body, "stream").Bool() {
		_, _ = io.WriteString(w, v.report(whole, "", p))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, frame := range v.dialect.frames(h, t, func(text string) []string { return []string{text} }) {
		name, data, _ := strings.Cut(strings.TrimSpace(frame), "\ndata: ")
		if path, ok := map[string]string{"event: message_start": "message.", "event: response.completed": "response."}[name]; ok {
			data = v.report(data, path, p)
		}
		_, _ = io.WriteString(w, name+"\ndata: "+data+"\n\n")
	}
}

// report adds to the reply at path what was read from the cache, and what reasoning was withheld.
func (v *vendor) report(doc, path string, p prompt) string {
	tokens, cached := 0, 0
	var prefix [32]byte
	for _, block := range p.blocks {
		tokens += len(block) / 4
		prefix = sha256.Sum256(append(prefix[:], block...))
		if v.cached[prefix] {
			cached = tokens
		}
		v.cached[prefix] = true
	}
	change := `[{"type":"reasoning","action":"removed","reason":"prefix_mismatch"}]`
	if v.dialect.String() == "messages" {
		change = `[{"type":"thinking_dropped","reason":"prefix_binding_mismatch"}]`
		doc, _ = sjson.Set(doc, path+"usage.input_tokens", tokens-cached)
		doc, _ = sjson.Set(doc, path+"usage.cache_read_input_tokens", cached)
	} else {
		doc, _ = sjson.Set(doc, path+"usage.input_tokens", tokens)
		doc, _ = sjson.Set(doc, path+"usage.total_tokens", int64(tokens)+gjson.Get(doc, path+"usage.output_tokens").Int())
		doc, _ = sjson.Set(doc, path+"usage.input_tokens_details.cached_tokens", cached)
	}
	if p.lost > 0 {
		doc = withField(doc, path+"input_transformations", change)
	}
	return doc
}

// turn returns the model's next move towards its goal. It searches for a tool that it lacks.
func (v *vendor) turn(p prompt) turn {
	serial := len(v.prompts)
	t := turn{serial: serial, reasoning: "Let me think.", signature: fmt.Sprint(p.binding(), ".", p.lastThought, ".", serial), out: 10}
	g := &v.goal
	switch {
	case len(g.detours) > 0:
		t.calls, g.detours = []call{g.detours[0]}, g.detours[1:]
	case g.tool == "":
		t.text = "Done."
	case p.has(g.tool):
		t.calls = []call{{name: g.tool, args: validArguments(g.tool)}}
	case p.has("find_tools") && g.searches < 2:
		g.searches++
		t.calls = []call{searchFor(g.tool)}
	default:
		t.text = "I cannot do that."
	}
	for i, c := range t.calls {
		t.calls[i].id = fmt.Sprint("call_", serial)
		v.bare[t.calls[i].id] = v.omitsNamespace
		if p.visible[c.name] && v.dialect.String() == "responses" && !v.omitsNamespace {
			t.calls[i].namespace = c.name
		}
	}
	return t
}

func searchFor(tool string) call { return call{name: "find_tools", args: `{"names":["` + tool + `"]}`} }

func validArguments(tool string) string {
	return cmp.Or(map[string]string{"get_weather": paris, "put": `{"k":"a"}`, "send_email": `{"to":"bob"}`}[tool], "{}")
}

// store keeps a history with its reply, for a request that continues it.
func (v *vendor) store(p prompt, reply gjson.Result) {
	entries := cmp.Or(reply.Get("output").Raw, `[{"role":"assistant","content":`+reply.Get("content").Raw+`}]`)
	v.stored[reply.Get("id").Str] = v.history(p.body) + "\n" + entries
}

// history returns a request's history as lines of JSON arrays, the stored part first.
func (v *vendor) history(body string) string {
	key, _ := v.dialect.keys()
	previous := cmp.Or(gjson.Get(body, "previous_response_id").Str, gjson.Get(body, "thread.previous_message_id").Str)
	return v.stored[previous] + "\n" + gjson.Get(body, key+"|@ugly").Raw
}

func (v *vendor) read(body string, header http.Header) (prompt, string) {
	p := prompt{body: body, header: header, visible: map[string]bool{}}
	request := gjson.Parse(body)
	for _, tool := range request.Get("tools").Array() {
		switch deferred := tool.Get("defer_loading").Bool(); {
		case deferred && v.refusesInsertions:
			return p, "defer_loading: Extra inputs are not permitted"
		case deferred && tool.Get("cache_control").Exists():
			return p, "A deferred tool cannot have cache_control."
		case !deferred || v.ignoresDeferral:
			p.offer(tool, false)
		}
	}
	p.blocks = append(p.blocks, "system"+plainText(request.Get("system"))+request.Get("instructions").Str)

	var entries []gjson.Result
	gjson.ForEachLine(v.history(body), func(list gjson.Result) bool {
		entries = append(entries, list.Array()...)
		return true
	})
	read := v.readItems
	if v.dialect.String() == "messages" {
		read = v.readMessages
	}
	if objection := read(&p, entries); objection != "" {
		return p, objection
	}
	chosen := request.Get("tool_choice.name").Str
	switch {
	case len(p.unanswered) > 0:
		return p, "No tool output found for function call " + p.unanswered[0] + "."
	case chosen != "" && (!p.has(chosen) || p.visible[chosen] && v.refusesLateChoice):
		return p, "The tool choice is not possible."
	}
	return p, ""
}

func (v *vendor) readMessages(p *prompt, messages []gjson.Result) string {
	betas := strings.Join(p.header.Values("Anthropic-Beta"), ",")
	drops := gjson.Get(p.body, "thinking.block_binding.prefix_mismatch_behavior").Str == "drop_block"
	if drops && !strings.Contains(betas, "thinking-binding-controls") {
		return "thinking.block_binding: Extra inputs are not permitted"
	}
	before := ""
	for _, message := range messages {
		role, content := message.Get("role").Str, message.Get("content")
		if role == "system" && before != "user" && before != "system" || before == "system" && role == "user" {
			return "A system message must follow a user message, and be last or precede an assistant message."
		}
		before = role
		if content.Type == gjson.String {
			content = gjson.Parse(`[{"type":"text","text":` + content.Raw + `}]`)
		}
		for _, block := range content.Array() {
			switch block.Get("type").Str {
			case "thinking":
				if !p.think(block.Get("signature").Str) && !drops {
					return "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
				}
				continue
			case "tool_addition":
				tool := gjson.Get(p.body, `tools.#(name==`+block.Get("tool.name").Raw+`)`)
				switch {
				case role != "system" || strings.Contains(p.body, "tool_addition") && !strings.Contains(betas, "mid-conversation-tool-changes"):
					return "Input tag 'tool_addition' does not match any of the expected tags"
				case !tool.Exists():
					return "tool_reference_unresolved"
				case !v.dropsInsertions && !p.has(toolName(tool)):
					p.offer(tool, true)
				}
				continue
			case "tool_use":
				p.unanswered = append(p.unanswered, block.Get("id").Str)
			case "tool_result":
				if !p.answer(block.Get("tool_use_id").Str) {
					return "A tool_result has no tool_use."
				}
			}
			p.add(role, block)
		}
	}
	return ""
}

func (v *vendor) readItems(p *prompt, items []gjson.Result) string {
	for _, item := range items {
		switch item.Get("type").Str {
		case "reasoning":
			p.think(item.Get("encrypted_content").Str)
			continue
		case "additional_tools":
			if v.refusesInsertions {
				return "Invalid value: 'additional_tools'."
			}
			for _, tool := range item.Get("tools").Array() {
				if !v.dropsInsertions {
					p.offer(tool, true)
				}
			}
			continue
		case "function_call":
			if p.visible[item.Get("name").Str] && item.Get("namespace").Str == "" && !v.bare[item.Get("call_id").Str] {
				return "Missing namespace for function_call."
			}
			p.unanswered = append(p.unanswered, item.Get("call_id").Str)
		case "function_call_output":
			if !p.answer(item.Get("call_id").Str) {
				return "No tool call found for function call output."
			}
		}
		p.add("", item)
	}
	return ""
}
