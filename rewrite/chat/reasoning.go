package chat

import (
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// streamedReasoning gathers the reasoning of one streamed choice. Each vendor
// streams it in pieces of its own shape, and wants it back whole.
type streamedReasoning struct {
	texts map[string]*strings.Builder // by the delta's key
	lists map[string]*reasoningList   // by the delta's key
}

// reasoningList is a list of entries, each of which arrives in pieces.
type reasoningList struct{ entries []*reasoningEntry }

type reasoningEntry struct {
	json string // its first piece, with any signature that came later
	path string // of its text; empty if it has none
	text strings.Builder
}

// reasoningPaths say where each type of entry has its text.
var reasoningPaths = map[string]string{
	// OpenRouter's reasoning_details: https://openrouter.ai/docs/use-cases/reasoning-tokens.
	"reasoning.text": "text", "reasoning.summary": "summary",
	// LiteLLM's thinking_blocks: https://github.com/BerriAI/litellm/issues/29428.
	"thinking": "thinking",
}

// add takes the member of a delta at key, which is one of reasoningKeys.
func (r *streamedReasoning) add(b *rewrite.Budget, key string, value gjson.Result) {
	if value.Type == gjson.String {
		if r.texts[key] == nil {
			r.texts[key] = &strings.Builder{}
		}
		b.Keep(r.texts[key], value.Str)
		return
	}
	if r.lists[key] == nil {
		r.lists[key] = &reasoningList{}
	}
	for _, piece := range rawjson.Elements(value) {
		r.lists[key].add(b, piece, reasoningPaths[piece.Get("type").Str])
	}
}

// addTo returns message with the reasoning as a whole reply would have it.
func (r *streamedReasoning) addTo(message string) string {
	for _, key := range reasoningKeys {
		if text := r.texts[key]; text != nil {
			message = rawjson.SetString(message, key, text.String())
		} else if list := r.lists[key]; list != nil {
			message = rawjson.Set(message, key, rawjson.Array(list.whole()))
		}
	}
	return message
}

// add merges a piece, whose text is at path, into the entry that it continues.
func (l *reasoningList) add(b *rewrite.Budget, piece gjson.Result, path string) {
	entry := l.continued(piece, path)
	if entry == nil {
		if !b.MayKeep(len(piece.Raw)) {
			return
		}
		entry = &reasoningEntry{json: piece.Raw, path: path}
		l.entries = append(l.entries, entry)
	}
	if path == "" {
		return
	}
	text, signature := piece.Get(path).Str, piece.Get("signature").Str
	if signature != "" && b.MayKeep(len(signature)) {
		entry.json = rawjson.SetString(entry.json, "signature", signature)
	}
	// The piece with the signature may restate the whole text.
	if signature == "" || text != entry.text.String() {
		b.Keep(&entry.text, text)
	}
}

// continued returns the entry that piece continues, if any. An entry ends where
// the index changes or, without indexes, at its signature.
func (l *reasoningList) continued(piece gjson.Result, path string) *reasoningEntry {
	if path == "" || len(l.entries) == 0 {
		return nil
	}
	latest, index := l.entries[len(l.entries)-1], piece.Get("index")
	signed := gjson.Get(latest.json, "signature").Str != ""
	if latest.path != path || gjson.Get(latest.json, "index").Raw != index.Raw || signed && !index.Exists() {
		return nil
	}
	return latest
}

func (l *reasoningList) whole() []string {
	entries := make([]string, len(l.entries))
	for i, entry := range l.entries {
		entries[i] = entry.json
		if entry.path != "" {
			entries[i] = rawjson.SetString(entry.json, entry.path, entry.text.String())
		}
	}
	return entries
}
