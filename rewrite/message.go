package rewrite

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Role says who wrote a message.
type Role int

// The roles. A tool's output is always a Result, even where a protocol files
// it under the user.
const (
	System Role = iota
	User
	Assistant
	Result
)

// Message is one step of a conversation.
type Message struct {
	Role   Role
	Text   string
	Calls  []Call
	Opaque bool // it also holds an image, audio or a file
	// NoteID is set if the client refers to a Turn's Note in place of its text.
	NoteID string
	// Breaks are the offsets in Text at which a user's second and later text parts begin.
	Breaks []int
}

func roleNamed(name string) Role {
	switch name {
	case "system", "developer":
		return System
	case "user":
		return User
	case "assistant":
		return Assistant
	}
	return Result
}

// readContent reads a string, or the text of a list of parts.
func readContent(role Role, content gjson.Result) Message {
	m := Message{Role: role, Text: content.Str}
	if !content.IsArray() {
		return m
	}
	var texts []string
	for _, part := range content.ForEach {
		switch part.Get("type").Str {
		case "text", "input_text", "output_text":
			texts = append(texts, part.Get("text").Str)
		case "image", "image_url", "input_image", "input_audio", "file", "input_file", "document", "video_url":
			m.Opaque = true
		}
	}
	m.Text = strings.Join(texts, "\n")
	if role == User {
		m.Breaks = breaksOf(texts)
	}
	return m
}

// breaksOf returns where each text after the first begins, once they are joined by newlines.
func breaksOf(texts []string) []int {
	var breaks []int
	offset := 0
	for i, text := range texts {
		if i > 0 {
			breaks = append(breaks, offset)
		}
		offset += len(text) + len("\n")
	}
	return breaks
}

// paragraphs joins two texts, of which the first may be empty.
func paragraphs(first, second string) string {
	if first == "" {
		return second
	}
	return first + "\n\n" + second
}

func textPart(text string) string {
	return `{"type":"text","text":` + quote(text) + `}`
}

// withText returns content, a string or a list of parts, with text at its end.
func withText(content gjson.Result, text string) string {
	if content.IsArray() {
		return extend(content.Raw, textPart(text))
	}
	return quote(paragraphs(content.Str, text))
}
