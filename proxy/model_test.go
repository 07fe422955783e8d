package proxy_test

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// call is a tool call in no particular protocol.
type call struct {
	id, namespace, name, args string
	custom                    bool // args is free text
}

// turn is what the model does in one round.
type turn struct {
	text, reasoning string
	quiet           bool // the reasoning has no text to show
	calls           []call
	cut             bool // at the token limit
	in, out         int  // usage

	sendHeader http.Header
	status     int    // of wire; 200 if zero
	wire       string // a reply to send as it is
	// before is called ahead of each frame of a stream.
	before func(frame string)

	serial    int
	signature string
}

func calling(name, args string) turn { return turn{calls: []call{{name: name, args: args}}} }

func failing(status int, message string) turn {
	return turn{status: status, wire: `{"type":"error","error":{"type":"invalid_request_error","message":` + quoted(message) + `}}`}
}

// heard is a request as the upstream understood it.
type heard struct {
	path, body  string
	header      http.Header
	tools       []string // their names
	definitions []string
	chosen      []string // named by the tool choice, or referred to by the history
	system      string
	objection   string // what breaks a rule that only this protocol has
	entries     []entry
}

// entry is a message, or an item, of a request's history.
type entry struct {
	id, role, text string
	calls          []call
	answers        string // the id of a call
	answersTool    string // the name of its tool, where a result may have no id
	thought        bool
	signatures     []string
}

// result returns what the history says a call returned.
func (h heard) result(id string) string {
	for _, e := range h.entries {
		if e.answers == id {
			return e.text
		}
	}
	return ""
}

func (h heard) has(tool string) bool { return slices.Contains(h.tools, tool) }

func (h heard) definition(tool string) string {
	if i := slices.Index(h.tools, tool); i >= 0 {
		return h.definitions[i]
	}
	return ""
}

// declare adds a list of tools in the shape of any protocol.
func (h *heard) declare(list gjson.Result) {
	for _, tool := range list.Array() {
		if tool.Get("type").Str == "namespace" {
			h.declare(tool.Get("tools"))
		} else {
			h.tools, h.definitions = append(h.tools, toolName(tool)), append(h.definitions, tool.Raw)
		}
	}
}

func toolName(tool gjson.Result) string {
	return cmp.Or(tool.Get("function.name").Str, tool.Get("custom.name").Str, tool.Get("name").Str, tool.Get("type").Str)
}

// scriptedModel is a scripted upstream. It answers each request that a real one would
// accept with the next turn of its script, and then repeats the last.
type scriptedModel struct {
	dialect  dialect
	signs    bool                  // its reasoning, over all that precedes it
	maxTools int                   // 0 for no limit
	deltas   func(string) []string // cuts a text for streaming
	packets  func(string) []string // cuts a stream for the network; nil sends each frame alone

	mu       sync.Mutex
	script   []turn
	heard    []heard // those that it answered
	made     []call  // all that it has made
	refusals []string
	stored   map[string][]entry // responses and conversations, by id
	follower map[string]string  // of each reasoning item
	reasoned map[string]bool    // ids of the calls that followed reasoning
}

func newModel(d dialect) *scriptedModel {
	halves := func(text string) []string {
		runes := []rune(text)
		return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
	}
	return &scriptedModel{dialect: d, deltas: halves, stored: map[string][]entry{}, follower: map[string]string{}, reasoned: map[string]bool{}}
}

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodDelete {
		m.deleteItem(w, r.URL.Path)
		return
	}
	if r.Method == http.MethodGet {
		http.NotFound(w, r) // It does not tell its window.
		return
	}
	body, _ := io.ReadAll(r.Body)
	t, frames := m.answer(r.URL.RequestURI(), string(body), r.Header)
	streamed := t.status == 0 && m.dialect.streams(r.URL.RequestURI(), gjson.ParseBytes(body))
	w.Header().Set("Content-Type", m.dialect.contentType(frames[0], streamed))
	maps.Copy(w.Header(), t.sendHeader)
	w.WriteHeader(cmp.Or(t.status, http.StatusOK))
	if m.packets != nil {
		frames = m.packets(strings.Join(frames, ""))
	}
	for _, frame := range frames {
		if t.before != nil {
			t.before(legible(frame))
		}
		_, _ = io.WriteString(w, frame)
		w.(http.Flusher).Flush()
	}
}

func (m *scriptedModel) answer(path, body string, header http.Header) (turn, []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := m.dialect.hear(gjson.Parse(body))
	h.path, h.body, h.header = path, body, header
	m.identify(h.entries)
	conversation := gjson.Get(body, "conversation").Str
	h.entries = slices.Concat(m.stored[conversation+gjson.Get(body, "previous_response_id").Str], h.entries)
	if objection := cmp.Or(h.objection, m.checkTools(h), m.checkHistory(h), m.checkSignatures(h)); objection != "" {
		m.refusals = append(m.refusals, objection)
		t := failing(http.StatusBadRequest, objection)
		return t, []string{t.wire}
	}

	m.heard = append(m.heard, h)
	t := m.script[0]
	if len(m.script) > 1 {
		m.script = m.script[1:]
	}
	if t.wire != "" {
		return t, []string{t.wire}
	}
	t.serial, t.calls, t.in, t.out = len(m.heard), slices.Clone(t.calls), cmp.Or(t.in, len(body)/4), cmp.Or(t.out, 10)
	for i := range t.calls {
		t.calls[i].id = cmp.Or(t.calls[i].id, fmt.Sprintf("call_%d_%d", t.serial, i))
		m.reasoned[t.calls[i].id] = t.reasoning != ""
	}
	m.made = append(m.made, t.calls...)
	if m.signs {
		t.signature = sign(h, len(h.entries))
	}
	whole := m.dialect.body(h, t)
	m.store(h, gjson.Parse(whole), conversation)
	if m.dialect.streams(path, gjson.Parse(body)) {
		return t, m.dialect.frames(h, t, m.deltas)
	}
	return t, []string{whole}
}

// identify gives each call that came back without an id the one that the model made it under, so
// that a case can name it. A result without an id answers the first open call of its tool.
func (m *scriptedModel) identify(entries []entry) {
	made := slices.Clone(m.made)
	slices.Reverse(made)
	for i, e := range slices.Backward(entries) {
		for j, c := range slices.Backward(e.calls) {
			if c.id != "" || !slices.Contains(m.dialect.lacks(), callIDs) {
				continue
			}
			e.calls[j].id = fmt.Sprint("earlier_", i, "_", j)
			// A hidden round may replay a call with other arguments, or under a name that is legal.
			for _, same := range []func(call) bool{
				func(own call) bool { return own.name == c.name && own.args == c.args },
				func(own call) bool { return own.name == c.name },
				func(own call) bool { return !legalName.MatchString(own.name) },
			} {
				if at := slices.IndexFunc(made, same); at >= 0 {
					e.calls[j].id = made[at].id
					made = slices.Delete(made, at, at+1)
					break
				}
			}
		}
	}
	var open []call
	for i, e := range entries {
		open = append(open, e.calls...)
		at := slices.IndexFunc(open, func(c call) bool { return c.id == e.answers || e.answers == "" && c.name == e.answersTool })
		if at >= 0 && e.answersTool != "" {
			entries[i].answers = open[at].id
			open = slices.Delete(open, at, at+1)
		} else if e.answersTool != "" {
			entries[i].answers = cmp.Or(e.answers, "none of "+e.answersTool)
		}
	}
}

// store keeps what a Responses upstream keeps.
func (m *scriptedModel) store(h heard, response gjson.Result, conversation string) {
	output := hearItems(response.Get("output"))
	for i, e := range output {
		if e.thought && i+1 < len(output) {
			m.follower[e.id] = output[i+1].id
		}
		m.stored[e.id] = []entry{e}
	}
	if id := cmp.Or(conversation, response.Get("id").Str); id != "" && gjson.Get(h.body, "store").Type != gjson.False {
		m.stored[id] = slices.Concat(h.entries, output)
	}
}

func (m *scriptedModel) deleteItem(w http.ResponseWriter, target string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	conversation, item, _ := strings.Cut(strings.TrimPrefix(target, "/v1/conversations/"), "/items/")
	before := len(m.stored[conversation])
	m.stored[conversation] = slices.DeleteFunc(m.stored[conversation], func(e entry) bool { return e.id == path.Base(item) })
	if len(m.stored[conversation]) == before {
		w.WriteHeader(http.StatusNotFound)
	}
}

func (m *scriptedModel) checkTools(h heard) string {
	request := gjson.Parse(h.body)
	switch {
	case !json.Valid([]byte(h.body)):
		return "The body is not JSON."
	case request.Get("tools").Raw == "[]" || request.Get("functions").Raw == "[]" || request.Get(`tools.#(type=="namespace").tools`).Raw == "[]":
		return "Empty array of tools."
	case len(h.tools) == 0 && (request.Get("tool_choice").Exists() || request.Get("parallel_tool_calls").Exists() || request.Get("function_call").Exists()):
		return "A tool choice needs tools."
	case m.maxTools > 0 && len(h.tools) > m.maxTools:
		return fmt.Sprintf("Invalid 'tools': array too long. Expected an array with maximum length %d, but got %d.", m.maxTools, len(h.tools))
	case len(slices.Compact(slices.Sorted(slices.Values(h.tools)))) < len(h.tools):
		return "Tool names must be unique."
	case request.Get(`tools.#(defer_loading==true)#.cache_control`).Get("#").Int() > 0:
		return "A deferred tool cannot have cache_control."
	}
	for _, name := range h.chosen {
		if !h.has(name) {
			return "Tool '" + name + "' not found in 'tools' parameter."
		}
	}
	return ""
}

var legalName = regexp.MustCompile(`^[\w-]{1,64}$`)

func (m *scriptedModel) checkHistory(h heard) string {
	if id := gjson.Get(h.body, "previous_response_id").Str; id != "" && m.stored[id] == nil {
		return "Previous response with id '" + id + "' not found."
	}
	var open []call
	for i, e := range append(slices.Clip(h.entries), entry{role: "user", text: "the end"}) {
		if e.role == "reference" {
			if m.stored[e.id] == nil {
				return "Item with id '" + e.id + "' not found."
			}
			e = m.stored[e.id][0]
		}
		switch at := slices.IndexFunc(open, func(c call) bool { return c.id == e.answers && c.custom == (e.role == "custom") }); {
		case e.answers != "" && at < 0:
			return "No tool call found for function call output with call_id " + e.answers + "."
		case e.answers != "":
			open = slices.Delete(open, at, at+1)
		case len(open) > 0 && e.role == "user" && open[0].custom:
			return "No tool output found for custom tool call " + open[0].id + "."
		case len(open) > 0 && e.role == "user":
			return "No tool output found for function call " + open[0].id + "."
		case e.role == "blank":
			return "Text content blocks must contain non-whitespace text."
		case e.thought && e.id != "" && !m.signs && (i+1 == len(h.entries) || h.entries[i+1].id != m.follower[e.id]):
			return "Item '" + e.id + "' of type 'reasoning' was provided without its required following item."
		}
		for _, c := range e.calls {
			open = append(open, c)
			switch {
			case c.id == "" || !legalName.MatchString(c.name):
				return "A call has no id, or a name that does not match the pattern."
			case !c.custom && (!json.Valid([]byte(c.args)) || !gjson.Parse(c.args).IsObject()):
				return "The arguments of a call in the history are not a JSON object."
			case m.reasoned[c.id] && !m.signs && !e.thought && m.dialect.String() != "responses":
				return "A call was replayed without its reasoning."
			}
		}
	}
	return ""
}

// sign binds the system prompt, the set of tools and the first n entries, and
// then, after a dot, the reasoning that came last among those.
func sign(h heard, n int) string {
	digest, previous := sha256.New(), ""
	fmt.Fprint(digest, h.system)
	for _, tool := range slices.Sorted(slices.Values(h.definitions)) {
		tool, _ = sjson.Delete(tool, "cache_control")
		fmt.Fprint(digest, tool)
	}
	for _, e := range h.entries[:n] {
		if e.text != "" || e.calls != nil || e.answers != "" {
			fmt.Fprint(digest, e.role, e.text, e.calls, e.answers)
		}
		for _, signature := range e.signatures {
			previous, _, _ = strings.Cut(signature, ".")
		}
	}
	return fmt.Sprintf("%.8x.%s", digest.Sum(nil), previous)
}

// checkSignatures lets leading reasoning be removed, but none from the middle.
func (m *scriptedModel) checkSignatures(h heard) string {
	for i, e := range h.entries {
		for _, signature := range e.signatures {
			if m.signs && !strings.HasPrefix(signature, sign(h, i)) {
				return "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
			}
		}
	}
	return ""
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func jsonList(elements ...string) string { return "[" + strings.Join(elements, ",") + "]" }

// withField adds a member to a JSON object if there is a value for it.
func withField(object, key, value string) string {
	if value != "" {
		object, _ = sjson.SetRaw(object, key, value)
	}
	return object
}

// plainText reads content that is a string or a list of parts.
func plainText(content gjson.Result) string {
	texts := []string{content.Str}
	for _, text := range content.Get("#.text").Array() {
		texts = append(texts, text.Str)
	}
	return strings.Join(texts, "")
}
