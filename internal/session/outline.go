package session

import "toolsift/rewrite"

// messageBytes is about what the framing of a message weighs.
const messageBytes = 32

// Outline is what a conversation's messages mean for its bill.
type Outline struct {
	// Bytes is their size, with those that only the upstream still holds.
	Bytes int
	// System is the system prompt that they open with.
	System string
	// Opaque is set if they hold something whose tokens are not those of its text.
	Opaque bool
	// Opening is set if the model has not spoken yet.
	Opening bool
}

func (s *Session) outline() Outline {
	messages := s.History.Messages
	o := Outline{Bytes: sizeOf(messages...), Opening: s.request.Previous == ""}
	if s.History.Partial && s.reply != nil {
		o.Bytes = s.reply.HistoryBytes + sizeOf(s.request.Messages...)
	}
	if len(messages) > 0 && messages[0].Role == rewrite.System {
		o.System = messages[0].Text
	}
	for _, m := range messages {
		o.Opaque = o.Opaque || m.Opaque
		o.Opening = o.Opening && m.Role != rewrite.Assistant
	}
	return o
}

func sizeOf(messages ...rewrite.Message) int {
	bytes := 0
	for _, m := range messages {
		bytes += messageBytes + len(m.Text)
		for _, call := range m.Calls {
			bytes += 2*messageBytes + len(call.Name) + len(call.Arguments)
		}
	}
	return bytes
}
