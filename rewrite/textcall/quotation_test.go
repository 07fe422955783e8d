package textcall

import (
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

func mayBeCopied(t *testing.T, reply, source string) bool {
	s := NewScanner(testTools)
	s.Write(reply)
	_, calls := s.End()
	if calls == nil {
		t.Fatalf("%q has no call", reply)
	}
	var sources Sources
	sources.Add(source)
	return sources.MayHold(calls)
}

func TestEachMarkupIsFoundInItsSource(t *testing.T) {
	spellings := []func(string) string{
		strings.Clone, strings.ToUpper, html.EscapeString, url.QueryEscape, strconv.QuoteToASCII,
		func(text string) string { return strconv.Quote(strconv.Quote(html.EscapeString(text))) },
		func(text string) string { return strings.Join(strings.Split(text, ""), " \u200b") },
		func(text string) string { return strings.ReplaceAll(text, "\n", "\n  12\t") },
	}
	for _, example := range examples {
		for i, spell := range spellings {
			if source := "Before. " + spell(example[0]) + " After."; !mayBeCopied(t, example[0], source) {
				t.Errorf("spelling %d: %q is not found in %q", i, example[0], source)
			}
		}
	}
}

func TestACallIsFoundInAnyOtherMarkup(t *testing.T) {
	for _, source := range examples {
		for _, reply := range examples {
			if source[1] == reply[1] && source[1] != brokenPut && !mayBeCopied(t, reply[0], source[0]) {
				t.Errorf("%q is not found in %q", reply[0], source[0])
			}
		}
	}
}

func TestWhatCountsAsASource(t *testing.T) {
	for source, want := range map[string]bool{
		`{"name": "put", "arguments": {"k": "a", "n": 1}}`:              true,
		`{'arguments': {'k': 'a'}, 'name': 'mcp__store__put'}`:          true,
		`[now(), put(k='a')]`:                                           true,
		`Call put with {"k": "a"}.`:                                     false,
		`Use put(k="a") [please].`:                                      false,
		`<tool_call>{"name":"put","arguments":{"k":"b"}} Now store a.`:  false,
		`<tool_call>{"name":"put","arguments":{"k":"ab"}}`:              false,
		`<tool_call>{"name":"output","arguments":{"k":"a"}}`:            false,
		`{"name":"put","description":"Stores.","parameters":{"k":"a"}}`: false,
		`{"stored":true,"k":"a"}`:                                       false,
	} {
		if got := mayBeCopied(t, hermes, source); got != want {
			t.Errorf("%s: got %t, want %t", source, got, want)
		}
	}
}

func BenchmarkSources(b *testing.B) {
	text := strings.Repeat("  12\tif x[0] < y { return put(\"a\\n\", k) } // Some words of a comment.\n", 1<<14)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		var sources Sources
		sources.Add(text)
		sources.MayHold([]Call{{Name: "put", Arguments: `{"k":"a"}`, markup: hermes}})
	}
}
