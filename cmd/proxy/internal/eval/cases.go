package eval

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/text/textfile"
	"toolsift/rewrite"
)

// step is one request, and the tools that its answer needs.
type step struct {
	id      string
	request *rewrite.Request
	needs   []catalog.Tool
	noTool  bool // The case is labelled as needing no tool. A turn of mere talk is not.
	// history is the request's messages as the file has them.
	history []json.RawMessage
	// conversation is the same for the steps of one line.
	conversation int
}

// line is a line of either file.
type line struct {
	ID       json.RawMessage `json:"id"`
	Messages json.RawMessage `json:"messages"`
	Expect   *[]string       `json:"expect"`
}

var roles = []string{"system", "developer", "user", "assistant", "tool", "function"}

type reader struct {
	settings config.Config
	catalog  *catalog.Catalog
	steps    []step
}

// Case is a labelled request, for a model to answer.
type Case struct {
	ID string
	// Messages are in the shape of Chat Completions.
	Messages []json.RawMessage
	// Expect names the tools that the answer needs.
	Expect []string
	// AlwaysSent is set if one of those is sent with every request.
	AlwaysSent bool
	// Conversation is the same for the turns of one conversation.
	Conversation int
}

// ReadCases reads the cases in dir, whose tools are those of c.
func ReadCases(dir string, settings config.Config, c *catalog.Catalog) ([]Case, error) {
	steps, err := readSteps(dir, settings, c)
	cases := make([]Case, len(steps))
	for i, s := range steps {
		cases[i] = Case{ID: s.id, Messages: s.history, Conversation: s.conversation}
		for _, tool := range s.needs {
			cases[i].Expect = append(cases[i].Expect, tool.Name)
			cases[i].AlwaysSent = cases[i].AlwaysSent || tool.Position < 0
		}
	}
	return cases, err
}

// readSteps reads cases.jsonl and conversations.jsonl in dir. One may be absent.
func readSteps(dir string, settings config.Config, c *catalog.Catalog) ([]step, error) {
	r := reader{settings: settings, catalog: c}
	if err := r.readFile(filepath.Join(dir, "cases.jsonl"), r.addCase); err != nil {
		return nil, err
	}
	if err := r.readFile(filepath.Join(dir, "conversations.jsonl"), r.addConversation); err != nil {
		return nil, err
	}
	if len(r.steps) == 0 {
		return nil, fmt.Errorf("%s has no case in cases.jsonl and no assistant turn in conversations.jsonl", dir)
	}
	return r.steps, nil
}

func (r *reader) readFile(path string, add func(step, line) error) error {
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	number := 0
	for text := range strings.Lines(text) {
		number++
		if strings.TrimSpace(text) == "" {
			continue
		}
		if err := r.readLine(text, number, add); err != nil {
			return fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
	return nil
}

func (r *reader) readLine(text string, number int, add func(step, line) error) error {
	var l line
	if err := json.Unmarshal([]byte(text), &l); err != nil {
		return fmt.Errorf(`each line must be one JSON object, with "messages" and in a case "expect", a list of names: %w`, err)
	}
	if l.Messages == nil {
		return errors.New(`"messages" is missing`)
	}
	for _, role := range gjson.GetBytes(l.Messages, "#.role").Array() {
		if !slices.Contains(roles, role.Str) {
			return fmt.Errorf("a message has the role %q; write one of %s", role.String(), strings.Join(roles, ", "))
		}
	}
	request, err := explain.ReadRequest(`{"messages":`+string(l.Messages)+`}`, r.settings)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(request.Messages, func(m rewrite.Message) bool { return isUser(m) && (m.Text != "" || m.Opaque) }) {
		return errors.New(`"messages" holds no message like {"role":"user","content":"..."}; keys are in lower case`)
	}
	id := string(l.ID)
	_ = json.Unmarshal(l.ID, &id) // An id that is a number stays as it is written.
	s := step{id: cmp.Or(strings.TrimSpace(id), fmt.Sprint("line ", number)), request: request, conversation: len(r.steps)}
	if err := json.Unmarshal(l.Messages, &s.history); err != nil {
		return errors.New(`"messages" must be a list`)
	}
	return add(s, l)
}

func (r *reader) addCase(s step, l line) error {
	if l.Expect == nil {
		return errors.New(`"expect" is missing; write [] if the case needs no tool`)
	}
	s.noTool = len(*l.Expect) == 0
	return r.add(s, *l.Expect)
}

// addConversation makes a step of each assistant turn that follows a user's.
func (r *reader) addConversation(whole step, _ line) error {
	messages := whole.request.Messages
	for i := slices.IndexFunc(messages, isUser); i < len(messages); i++ {
		if messages[i].Role != rewrite.Assistant {
			continue
		}
		var names []string
		for _, call := range messages[i].Calls {
			names = append(names, catalog.QualifiedName(call.Namespace, call.Name))
		}
		s := step{id: fmt.Sprintf("%s#%d", whole.id, i), request: &rewrite.Request{Messages: messages[:i]}}
		s.history, s.conversation = whole.history[:i], whole.conversation
		if err := r.add(s, names); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) add(s step, names []string) error {
	for _, name := range names {
		tool, ok := r.catalog.Find("", name)
		if !ok {
			tool, ok = r.catalog.Resolve("", strings.TrimSpace(name))
		}
		if !ok {
			return r.unknown(name)
		}
		s.needs = append(s.needs, tool)
	}
	r.steps = append(r.steps, s)
	return nil
}

func (r *reader) unknown(name string) error {
	if near := r.catalog.Nearest(name); len(near) > 0 {
		return fmt.Errorf("tools.json has no tool %q; the nearest is %q", name, near[0].Name)
	}
	return fmt.Errorf("tools.json has no tool %q", name)
}

func isUser(m rewrite.Message) bool { return m.Role == rewrite.User }
