package gemini

import (
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite/internal/rawjson"
)

// key is the name of a member. Protobuf's JSON takes each in two spellings, and clients
// mix them in one body: https://protobuf.dev/programming-guides/json/.
type key struct{ camel, snake string }

var (
	allowedNames      = spelt("allowedFunctionNames")
	cachedContent     = spelt("cachedContent")
	callingConfig     = spelt("functionCallingConfig")
	candidateCount    = spelt("candidateCount")
	countedRequest    = spelt("generateContentRequest")
	declarations      = spelt("functionDeclarations")
	finishMessage     = spelt("finishMessage")
	finishReason      = spelt("finishReason")
	functionCall      = spelt("functionCall")
	functionResponse  = spelt("functionResponse")
	generationConfig  = spelt("generationConfig")
	jsonSchema        = spelt("parametersJsonSchema")
	maxOutputTokens   = spelt("maxOutputTokens")
	responseMIMEType  = spelt("responseMimeType")
	systemInstruction = spelt("systemInstruction")
	thoughtSignature  = spelt("thoughtSignature")
	toolConfig        = spelt("toolConfig")
	usageMetadata     = spelt("usageMetadata")
)

func spelt(camel string) key { return key{camel, snakeCase(camel)} }

func snakeCase(name string) string {
	var snake strings.Builder
	for _, letter := range []byte(name) {
		if 'A' <= letter && letter <= 'Z' {
			snake.WriteByte('_')
			letter += 'a' - 'A'
		}
		snake.WriteByte(letter)
	}
	return snake.String()
}

func (k key) is(name string) bool { return name == k.camel || name == k.snake }

// object is a gjson.Result or a request's body.
type object interface{ Get(key string) gjson.Result }

// in returns the key as o spells it, and its value. A key that o lacks is in camel case.
func (k key) in(o object) (name string, value gjson.Result) {
	if value = o.Get(k.camel); value.Type == gjson.Null {
		if other := o.Get(k.snake); other.Exists() {
			return k.snake, other
		}
	}
	return k.camel, value
}

// of returns the value that o has for the key.
func (k key) of(o object) gjson.Result {
	_, value := k.in(o)
	return value
}

// removeFrom returns a JSON object without the key.
func (k key) removeFrom(doc string) string { return rawjson.Remove(doc, k.camel, k.snake) }

// asList returns a repeated field as a JSON array. Google also takes its only element in place of one.
func asList(field gjson.Result) string {
	switch {
	case field.IsArray():
		return field.Raw
	case field.Type == gjson.Null:
		return "[]"
	}
	return "[" + field.Raw + "]"
}

// mapList is rawjson.MapArray for a repeated field.
func mapList(field gjson.Result, edit func(element gjson.Result) string) string {
	list := asList(field)
	if edited := rawjson.MapArray(list, edit); edited != list {
		return edited
	}
	return field.Raw
}

// mapField applies mapList to the repeated field that doc has at path.
func mapField(doc gjson.Result, path string, edit func(element gjson.Result) string) string {
	field := doc.Get(path)
	return rawjson.Replace(doc.Raw, path, field.Raw, mapList(field, edit))
}
