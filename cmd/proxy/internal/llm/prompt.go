package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/chat"
)

// Prompt is a request before it has a protocol.
type Prompt struct {
	// Messages are in the shape of Chat Completions. For another protocol they may
	// hold only text, calls and results.
	Messages []json.RawMessage
	// Tools are plain functions.
	Tools []rewrite.Tool
	// Reason turns the model's reasoning on, where the protocol has a common way to.
	Reason bool
	// Window, if set, is the context window to ask for, where the protocol has a way to.
	Window int
}

type object = map[string]any

// Request writes a prompt in the client's protocol.
func (c *Client) Request(p Prompt) (*rewrite.Request, error) {
	for _, tool := range p.Tools {
		if tool.Opaque || tool.Namespace != "" {
			return nil, fmt.Errorf("the tool %q is built in, takes free text or has a namespace; only plain functions can be sent", tool.Name)
		}
	}
	messages, err := c.readMessages(p)
	if err != nil {
		return nil, err
	}
	body, endpoint := dialects[c.Protocol].body(p, messages), c.Endpoint()
	if endpoint.Model == "" {
		body["model"] = c.Model
	}
	return c.parse(endpoint, body)
}

func (c *Client) parse(e rewrite.Endpoint, body object) (*rewrite.Request, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return e.ReadRequest(encoded, c.limits.Request(), nil)
}

// message is what every protocol can say of a Chat message.
type message struct {
	rewrite.Message
	answers rewrite.Call // It is the call that a result belongs to.
}

func (c *Client) readMessages(p Prompt) ([]message, error) {
	if c.Protocol == chat.Protocol.String() || len(p.Messages) == 0 {
		return nil, nil
	}
	request, err := c.parse(rewrite.Endpoint{Protocol: chat.Protocol}, object{"messages": p.Messages})
	if err != nil {
		return nil, err
	}
	var messages []message
	calls := map[string]rewrite.Call{}
	for i, m := range request.Messages {
		if m.Opaque || slices.ContainsFunc(m.Calls, func(call rewrite.Call) bool { return call.ID == "" || call.FreeText }) {
			return nil, fmt.Errorf("a message has more than text and calls with ids, which cannot be sent on %s; use --protocol chat", c.Protocol)
		}
		for j, call := range m.Calls {
			m.Calls[j].Arguments, calls[call.ID] = cmp.Or(call.Arguments, "{}"), call
		}
		messages = append(messages, message{m, calls[gjson.GetBytes(p.Messages[i], "tool_call_id").Str]})
	}
	return messages, nil
}

var roleNames = map[rewrite.Role]string{rewrite.System: "system", rewrite.User: "user", rewrite.Assistant: "assistant", rewrite.Result: "tool"}

// blockFormat is how a protocol writes a history in which turns of blocks alternate.
type blockFormat struct {
	modelRole, contentKey string
	text                  func(text string) object
	call                  func(c rewrite.Call) object
	result                func(c rewrite.Call, text string) object
}

// write returns the blocks of the system prompt, and the turns.
func (f blockFormat) write(messages []message) (system, turns []object) {
	turns = []object{}
	for _, m := range messages {
		var blocks []object
		if m.Role == rewrite.Result {
			blocks = append(blocks, f.result(m.answers, m.Text))
		} else if strings.TrimSpace(m.Text) != "" {
			blocks = append(blocks, f.text(m.Text))
		}
		for _, call := range m.Calls {
			blocks = append(blocks, f.call(call))
		}
		role := "user"
		if m.Role == rewrite.Assistant {
			role = f.modelRole
		}
		switch last := len(turns) - 1; {
		case len(blocks) == 0:
		case m.Role == rewrite.System:
			system = append(system, blocks...)
		case last >= 0 && turns[last]["role"] == role:
			turns[last][f.contentKey] = append(turns[last][f.contentKey].([]object), blocks...)
		default:
			turns = append(turns, object{"role": role, f.contentKey: blocks})
		}
	}
	return system, turns
}
