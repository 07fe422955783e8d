package catalog

import (
	"slices"

	"toolsift/internal/catalog/agent"
	"toolsift/rewrite"
	"toolsift/routing"
)

var roles = [...]routing.Role{
	rewrite.System:    routing.System,
	rewrite.User:      routing.User,
	rewrite.Assistant: routing.Assistant,
	rewrite.Result:    routing.Result,
}

// Conversation returns messages as the ranker reads them, with the user's own
// words apart from what the application wrapped them in. The two lists may
// differ in length.
func (c *Catalog) Conversation(messages []rewrite.Message) []routing.Message {
	conversation := make([]routing.Message, 0, len(messages)+1)
	calls := make([]int, 0, len(messages)/2) // The messages share it.
	for m := range agent.Unwrap(messages) {
		first := len(calls)
		for _, call := range m.Calls {
			if tool, ok := c.Find(call.Namespace, call.Name); ok && tool.Position >= 0 {
				calls = append(calls, tool.Position)
			}
		}
		conversation = append(conversation, routing.Message{Role: roles[m.Role], Text: m.Text, Opaque: m.Opaque, Calls: slices.Clip(calls[first:])})
	}
	return conversation
}

// Required returns the tools that are sent whatever the ranking, each once and
// the most binding first: the named, the pinned, then those already called.
func (c *Catalog) Required(named []string, conversation []routing.Message) []int {
	var required []int
	seen := make([]bool, len(c.Tools))
	add := func(positions []int) {
		for _, position := range positions {
			if !seen[position] {
				required, seen[position] = append(required, position), true
			}
		}
	}
	for _, name := range named {
		add(c.Positions(name))
	}
	add(c.pinned)
	for _, m := range slices.Backward(conversation) {
		add(m.Calls)
	}
	return required
}
