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

	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/policy"
	"toolsift/internal/text/textfile"
	"toolsift/rewrite"
)

// step is one request, and the tools that its answer needs.
type step struct {
	id      string
	request *rewrite.Request
	reply   rewrite.Message
	tenant  *policy.Tenant
	catalog *catalog.Catalog // It is the tenant's.
	needs   []catalog.Tool
	noTool  bool // The case is labelled as needing no tool. A turn of mere talk is not.

	// These make the step a selection test.
	first       *catalog.Tool
	forbid      []catalog.Tool
	namesTenant bool

	// history is the request's messages as the file has them.
	history []json.RawMessage
	// conversation is the same for the steps of one line.
	conversation int
}

// catalogOf returns the tenant that a case names, and its catalog. The name may be empty.
type catalogOf func(name string) (*policy.Tenant, *catalog.Catalog, error)

// oneCatalog serves every case from one catalog, whichever tenant it names.
func oneCatalog(tenant *policy.Tenant, c *catalog.Catalog) catalogOf {
	return func(string) (*policy.Tenant, *catalog.Catalog, error) { return tenant, c, nil }
}

type reader struct {
	settings  config.Config
	catalogOf catalogOf
	steps     []step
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

// ReadCases reads the cases in dir, whose tools are those of c. It leaves out
// those that say only what must not be sent, since no answer to them is known.
func ReadCases(dir string, settings config.Config, c *catalog.Catalog) ([]Case, error) {
	steps, err := readSteps(dir, settings, oneCatalog(nil, c))
	steps = slices.DeleteFunc(steps, func(s step) bool { return len(s.forbid) > 0 && len(s.needs) == 0 && !s.noTool })
	if len(steps) == 0 && err == nil {
		err = fmt.Errorf(`%s has no case with "expect" or "first"`, dir)
	}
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
func readSteps(dir string, settings config.Config, catalogOf catalogOf) ([]step, error) {
	r := reader{settings: settings, catalogOf: catalogOf}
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
	l, err := parseLine(text)
	if err != nil {
		return err
	}
	request, err := explain.RequestOf(l.Messages, r.settings)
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
	var tenant string
	if s.namesTenant = l.Tenant != nil; s.namesTenant {
		if tenant = strings.TrimSpace(*l.Tenant); tenant == "" {
			return errors.New(`"tenant" is empty`)
		}
	}
	if s.tenant, s.catalog, err = r.catalogOf(tenant); err != nil {
		return err
	}
	if s.forbid, err = s.find(l.Forbid); err != nil {
		return err
	}
	return add(s, l)
}

func (r *reader) addCase(s step, l line) (err error) {
	if l.Expect == nil && l.First == nil && len(l.Forbid) == 0 {
		return errors.New(`"expect" is missing, and so are "first" and "forbid"; write "expect": [] if the case needs no tool`)
	}
	if l.Expect != nil {
		if s.needs, err = s.find(*l.Expect); err != nil {
			return err
		}
	}
	if l.First != nil {
		if err := s.setFirst(*l.First); err != nil {
			return err
		}
	}
	s.noTool = l.Expect != nil && len(s.needs) == 0
	s.reply = rewrite.Message{Role: rewrite.Assistant}
	r.steps = append(r.steps, s)
	return nil
}

// setFirst names the tool that must rank first, which the step then also needs.
func (s *step) setFirst(name string) error {
	tools, err := s.find([]string{name})
	if err != nil {
		return err
	}
	s.first = &tools[0]
	if s.first.Position < 0 && !s.first.Forbidden {
		return fmt.Errorf("%q cannot rank first, because it is always sent and never ranked", name)
	}
	if !slices.ContainsFunc(s.needs, func(t catalog.Tool) bool { return t.Tool == s.first.Tool }) {
		s.needs = append(s.needs, *s.first)
	}
	s.catalog.Filterable() // A small catalog is embedded only once it is to be ranked.
	return nil
}

// addConversation makes a step of each assistant turn that follows a user's.
func (r *reader) addConversation(whole step, l line) (err error) {
	if l.Expect != nil || l.First != nil {
		return errors.New(`"expect" and "first" belong in cases.jsonl; here each turn needs the tools that it calls`)
	}
	messages := whole.request.Messages
	for i := slices.IndexFunc(messages, isUser); i < len(messages); i++ {
		if messages[i].Role != rewrite.Assistant {
			continue
		}
		var names []string
		for _, call := range messages[i].Calls {
			names = append(names, catalog.QualifiedName(call.Namespace, call.Name))
		}
		s := whole
		s.id, s.history, s.reply = fmt.Sprintf("%s#%d", whole.id, i), whole.history[:i], messages[i]
		if s.request, err = explain.RequestOf(s.history, r.settings); err != nil {
			return err
		}
		if s.needs, err = s.find(names); err != nil {
			return err
		}
		r.steps = append(r.steps, s)
	}
	return nil
}

// find returns the tools of the step's catalog that have these names.
func (s *step) find(names []string) (tools []catalog.Tool, err error) {
	for _, name := range names {
		tool, ok := s.catalog.Find("", name)
		if !ok {
			tool, ok = s.catalog.Resolve("", strings.TrimSpace(name))
		}
		if ok {
			tools = append(tools, tool)
		} else if near := s.catalog.Nearest(name); len(near) > 0 {
			return nil, fmt.Errorf("tools.json has no tool %q; the nearest is %q", name, near[0].Name)
		} else {
			return nil, fmt.Errorf("tools.json has no tool %q", name)
		}
	}
	return tools, nil
}

func isUser(m rewrite.Message) bool { return m.Role == rewrite.User }
