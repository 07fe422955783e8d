package report

import (
	"slices"

	"toolsift/internal/telemetry/trace"
)

// question is one message of a user, with all that the model called to answer
// it. The steps of a tool loop, and repeats of the same words, count as one.
type question struct {
	text           string
	called, missed []string

	// Of the first request with a miss.
	id       string
	messages []trace.Message // They end with the message that holds text.
	catalog  *trace.Catalog
}

type questions struct {
	list   []*question
	byText map[string]*question
}

func (qs *questions) add(record trace.Record, called, missed []string) {
	messages := record.Messages
	for len(messages) > 0 && messages[len(messages)-1].Role != "user" {
		messages = messages[:len(messages)-1]
	}
	if len(messages) == 0 {
		return
	}
	// "Yes" means something else after each thing that the assistant says.
	text := messages[len(messages)-1].Content
	key := text
	if len(messages) > 1 {
		key = messages[len(messages)-2].Content + "\x00" + text
	}
	if qs.byText == nil {
		qs.byText = map[string]*question{}
	}
	q := qs.byText[key]
	if q == nil {
		q = &question{text: text}
		qs.byText[key], qs.list = q, append(qs.list, q)
	}
	if len(missed) > 0 && len(q.missed) == 0 {
		q.id, q.messages, q.catalog = record.ID, messages, record.Catalog
	}
	q.called, q.missed = distinct(slices.Concat(q.called, called)), distinct(slices.Concat(q.missed, missed))
}
