package usual

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// UserMessage returns a message of the user that has only text.
func UserMessage(text string) string { return `{"role":"user","content":` + rawjson.Quote(text) + `}` }

// RoleNamed takes any role that it does not know for a tool's.
func RoleNamed(name string) rewrite.Role {
	switch name {
	case "system", "developer":
		return rewrite.System
	case "user":
		return rewrite.User
	case "assistant":
		return rewrite.Assistant
	}
	return rewrite.Result
}

// ReadContent reads a string, or the text of a list of parts.
func ReadContent(role rewrite.Role, content gjson.Result) rewrite.Message {
	if !content.IsArray() {
		return rewrite.Message{Role: role, Text: content.Str}
	}
	var texts []string
	opaque := false
	for _, part := range content.ForEach {
		switch part.Get("type").Str {
		case "text", "input_text", "output_text":
			texts = append(texts, part.Get("text").Str)
		case "image", "image_url", "input_image", "input_audio", "file", "input_file", "document", "video_url":
			opaque = true
		}
	}
	m := TextMessage(role, texts)
	m.Opaque = opaque
	return m
}

// TextMessage returns a message that has each of the texts on a line of its own.
func TextMessage(role rewrite.Role, texts []string) rewrite.Message {
	m := rewrite.Message{Role: role, Text: strings.Join(texts, "\n")}
	for i, offset := 1, 0; role == rewrite.User && i < len(texts); i++ {
		offset += len(texts[i-1]) + len("\n")
		m.Breaks = append(m.Breaks, offset)
	}
	return m
}

// TextPart returns the part that holds text.
func TextPart(text string) string {
	return `{"type":"text","text":` + rawjson.Quote(text) + `}`
}

// WithText returns content, a string or a list of parts, with text at its end.
func WithText(content gjson.Result, text string) string {
	if content.IsArray() {
		return rawjson.Extend(content.Raw, TextPart(text))
	}
	return rawjson.Quote(rewrite.Paragraphs(content.Str, text))
}

// opaqueTypes are the types of the parts that give a model words which are not in the part as text.
var opaqueTypes = []string{
	"image", "image_url", "input_image", "computer_screenshot", "input_audio", "video_url", "file", "input_file", "document",
	"item_reference", "server_tool_use", "web_search_call", "file_search_call", "code_interpreter_call", "x_search_call",
}

// LastTextPath returns the path of the text with which the content at path ends.
// The content is a string or a list of parts. The result is "" if it ends otherwise.
func LastTextPath(content gjson.Result, path string) string {
	if content.Type == gjson.String {
		return path
	}
	parts := rawjson.Elements(content)
	if len(parts) == 0 || !IsTextPart(parts[len(parts)-1]) {
		return ""
	}
	return path + "." + strconv.Itoa(len(parts)-1) + ".text"
}

// IsTextPart reports whether a part holds the model's text.
func IsTextPart(part gjson.Result) bool {
	kind := part.Get("type").Str
	return kind == "text" || kind == "output_text"
}

// TextsOf returns the texts of content, which is a string or a list of parts.
func TextsOf(content gjson.Result) []string {
	if content.Type == gjson.String {
		return []string{content.Str}
	}
	var texts []string
	for _, part := range rawjson.Elements(content) {
		if IsTextPart(part) {
			texts = append(texts, part.Get("text").Str)
		}
	}
	return texts
}

// IsOpaque is rewrite.TextCallReader's method for parts that have a type.
func IsOpaque(key string, value gjson.Result) bool {
	return key == "type" && slices.Contains(opaqueTypes, value.Str)
}
