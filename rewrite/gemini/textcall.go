package gemini

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/splice"
)

func (*codec) MaxTextCalls() int { return math.MaxInt }

// IsOpaque also knows the tools that give the model what they have found without a part for it.
func (*codec) IsOpaque(name string, value gjson.Result) bool {
	return value.IsObject() && slices.ContainsFunc(opaqueKeys, func(k key) bool { return k.is(name) })
}

var opaqueKeys = []key{inlineData, fileData, spelt("googleSearch"), spelt("urlContext"), spelt("fileSearch"), spelt("retrieval")}

func (*codec) LastThought(t *rewrite.Turn) string {
	for _, p := range slices.Backward(partsOf(t)) {
		if p.thought {
			return p.text
		}
	}
	return ""
}

// readText returns the places of a candidate's texts. It reports false if no call may be made
// of the candidate's text, since it has real calls or has stopped short.
func readText(t *rewrite.TextCalls, candidate gjson.Result) (texts, paths []string, ok bool) {
	for i, p := range readParts(candidate.Get("content")) {
		switch {
		case p.call.Exists():
			return nil, nil, false
		case p.says():
			texts, paths = append(texts, p.text), append(paths, "content.parts."+strconv.Itoa(i)+".text")
		case p.other:
			t.NoteRead(p.raw)
		}
	}
	isList := texts == nil || candidate.Get("content.parts").IsArray()
	return texts, paths, isList && slices.Contains(wholeFinishes, finishReason.of(candidate).String())
}

func (*codec) RecoverBody(t *rewrite.TextCalls, body string) string {
	for i, candidate := range rawjson.Elements(gjson.Get(body, "candidates")) {
		texts, paths, ok := readText(t, candidate)
		if i >= rewrite.MaxParts || !ok || texts == nil {
			continue
		}
		if markup, calls := t.TakeWhole(i, texts); calls != nil {
			last := len(texts) - 1
			edited := rawjson.SetString(candidate.Raw, paths[last], strings.TrimSuffix(texts[last], markup))
			body = rawjson.Set(body, "candidates."+strconv.Itoa(i), endInCalls(edited, calls))
		}
	}
	return body
}

func endInCalls(candidate string, calls []rewrite.Call) string {
	var parts []string
	for _, p := range readParts(gjson.Get(candidate, "content")) {
		if !p.isBlank() {
			parts = append(parts, p.raw)
		}
	}
	for _, call := range calls {
		call.ID, call.FromText = "", true
		parts = append(parts, writeCall(call))
	}
	return rawjson.Set(candidate, "content", writeContent("model", sign(parts, standInSignature)...))
}

// textFilter recovers the calls in the text of a stream.
type textFilter struct {
	calls *rewrite.TextCalls
	holds map[int]*splice.TextHold // by candidate
	// gaveUp is set once a chunk has had an error or several candidates.
	gaveUp bool
}

func (*codec) NewTextFilter(t *rewrite.TextCalls) rewrite.EventFilter {
	return &textFilter{calls: t, holds: map[int]*splice.TextHold{}}
}

func (f *textFilter) Read(out []rewrite.Event, e rewrite.Event) []rewrite.Event {
	candidates := rawjson.Elements(gjson.Get(e.Data, "candidates"))
	switch {
	case f.gaveUp, len(candidates) == 0 && (e.Data == "" || usageMetadata.of(gjson.Parse(e.Data)).Exists()):
		return append(out, e)
	case len(candidates) != 1 || len(f.holds) > rewrite.MaxParts:
		return append(f.Flush(out), e)
	}
	candidate := candidates[0]
	index := int(candidate.Get("index").Int())
	if f.holds[index] == nil {
		f.holds[index] = splice.NewTextHold(f.calls)
	}
	hold := f.holds[index]
	texts, paths, ok := readText(f.calls, candidate)
	if !ok || len(texts) > 1 {
		return append(hold.GiveUp(out), e)
	}
	finished := finishReason.of(candidate).Type != gjson.Null
	held := splice.HeldEvent{Event: e, Text: []byte(strings.Join(texts, ""))}
	switch {
	case texts == nil && !finished:
		return hold.Follow(out, e)
	case hold.Passes(string(held.Text)):
		return append(out, e)
	case !rawjson.IsObject(e.Data):
		return append(hold.GiveUp(out), e)
	case texts != nil:
		parts := readParts(candidate.Get("content"))
		held.Path, held.Bare = "candidates.0."+paths[0], !finished && len(parts) == 1 && parts[0].joins()
	}
	if out = hold.Add(out, held); !finished {
		return out
	}
	_, calls := hold.Take(index)
	if out = hold.Flush(out); calls != nil {
		last := &out[len(out)-1]
		*last = last.WithData(rawjson.Set(last.Data, "candidates.0", endInCalls(gjson.Get(last.Data, "candidates.0").Raw, calls)))
	}
	return out
}

func (f *textFilter) Flush(out []rewrite.Event) []rewrite.Event {
	f.gaveUp = true
	for _, index := range slices.Sorted(maps.Keys(f.holds)) {
		out = f.holds[index].GiveUp(out)
	}
	return out
}
