package routing

import (
	"encoding/binary"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"toolsift/internal/bm25"
	"toolsift/internal/terms"
)

// How much of one tool is read, in bytes and in levels of its schema.
const (
	maxToolText    = 8 << 10
	maxSchemaDepth = 12
	maxViewText    = 1 << 10
)

// keywordWeights weigh the fields of entry.keywords: the name and the operator's
// keywords, the description, the operator's uses and examples, the parameters.
var keywordWeights = [bm25.Fields]float32{1.5, 0.7, 1.2, 0.3}

// entry is the work on one tool that depends on no catalog. It holds no
// reference to the Tool that it was made from.
type entry struct {
	name        string
	description string
	requires    []string
	relations
	keywords bm25.Document
	tags     bm25.Document
	tagList  []tag
	avoid    []rule
	scripts  terms.Scripts
	views    []view
	vector   atomic.Pointer[[]float32] // nil until embedded; points to nil if no view is readable
}

// rule is an Avoid, less the terms that also describe the tool itself.
type rule struct {
	when    bm25.Document
	instead string
}

func newEntry(tool *Tool) *entry {
	hints := &tool.Hints
	name := strings.Join(terms.Words(terms.Head(tool.Namespace+" "+tool.Name, maxViewText)), " ")
	description := prose(hints.Summary, tool.Description)
	uses := prose(slices.Concat(hints.UseWhen, hints.Examples)...)
	parameters := prose(hints.Parameters, schemaProse(tool.Schema))
	e := &entry{
		name:        strings.Clone(tool.Name),
		description: strings.Clone(terms.Head(description, maxViewText)),
		relations:   relationsOf(tool),
		scripts:     terms.ScriptsOf(description) | terms.ScriptsOf(uses+prose(hints.Keywords...)),
		keywords: bm25.NewDocument(terms.Of(prose(tool.Namespace, tool.Name, prose(hints.Keywords...))),
			terms.Of(description), terms.Of(uses), terms.Of(parameters)),
	}
	if e.scripts == 0 {
		e.scripts = terms.ScriptsOf(name)
	}
	e.tagList = tagsOf(tool, e.group, parameters)
	e.tags = tagDocument(e.tagList)
	for _, name := range hints.Requires {
		e.requires = append(e.requires, strings.Clone(name))
	}
	for _, avoid := range hints.Avoid {
		when := slices.DeleteFunc(terms.Of(prose(avoid.When)), e.keywords.Has)
		e.avoid = append(e.avoid, rule{bm25.NewDocument(nil, nil, when), strings.Clone(avoid.Instead)})
	}
	for _, v := range []view{{name, nameWeight}, {prose(name+": "+description, parameters), wholeWeight}, {uses, usesWeight}} {
		if v.text = strings.Clone(terms.Head(v.text, maxViewText)); v.text != "" {
			e.views = append(e.views, v)
		}
	}
	return e
}

// bytes is the memory that e holds once it is embedded, for a usual model.
func (e *entry) bytes() int {
	const overhead, vector = 600, 4 * 384
	size := overhead + vector + len(e.name) + len(e.description) + e.keywords.Bytes() + e.tags.Bytes()
	for _, v := range e.views {
		size += len(v.text)
	}
	return size
}

// prose joins the parts that are not empty, up to maxToolText.
func prose(parts ...string) string {
	var text strings.Builder
	for _, part := range parts {
		if part != "" && text.Len() < maxToolText {
			if text.Len() > 0 {
				text.WriteByte('\n')
			}
			text.WriteString(terms.Head(part, maxToolText-text.Len()))
		}
	}
	return text.String()
}

// schemaProse returns what a JSON Schema says in words: the names, descriptions
// and listed values of its parameters.
func schemaProse(schema string) string {
	var parts []string
	var walk func(node gjson.Result, depth int)
	walk = func(node gjson.Result, depth int) {
		if node.Type == gjson.String {
			parts = append(parts, node.Str)
		}
		if node.Type != gjson.JSON || depth == maxSchemaDepth {
			return
		}
		node.ForEach(func(key, value gjson.Result) bool {
			switch key.Str {
			case "properties", "$defs", "definitions":
				value.ForEach(func(name, property gjson.Result) bool {
					parts = append(parts, strings.Join(terms.Words(name.Str), " ")+":")
					walk(property, depth+1)
					return true
				})
			case "", "description", "enum", "const", "items", "anyOf", "oneOf", "allOf": // "" is an array's element
				walk(value, depth+1)
			}
			return true
		})
	}
	walk(gjson.Parse(terms.Head(schema, 8*maxToolText)), 0)
	return strings.Join(parts, " ")
}

// entries finds the entry of a tool by its content. An entry lives for as long
// as a catalog has it, so whoever bounds the catalogs bounds the entries.
type entries struct {
	mu     sync.Mutex
	byHash map[xxh3.Uint128]weak.Pointer[entry]
	latest atomic.Pointer[[]*entry] // outlive their catalog, for the next one that is nearly the same
}

func (s *entries) of(tools []Tool) []*entry {
	list := make([]*entry, len(tools))
	var content []byte
	for i := range tools {
		content = appendContent(content[:0], &tools[i])
		hash := xxh3.Hash128(content)
		s.mu.Lock()
		list[i] = s.byHash[hash].Value()
		s.mu.Unlock()
		if list[i] == nil {
			list[i] = s.add(hash, newEntry(&tools[i]))
		}
	}
	s.latest.Store(&list)
	return list
}

// add returns e, or the equal entry that another goroutine added first.
func (s *entries) add(hash xxh3.Uint128, e *entry) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if first := s.byHash[hash].Value(); first != nil {
		return first
	}
	if s.byHash == nil {
		s.byHash = map[xxh3.Uint128]weak.Pointer[entry]{}
	}
	s.byHash[hash] = weak.Make(e)
	// The cleanup holds s weakly, or s.latest would keep e alive for ever.
	runtime.AddCleanup(e, func(owner weak.Pointer[entries]) {
		if s := owner.Value(); s != nil {
			s.forget(hash)
		}
	}, weak.Make(s))
	return e
}

func (s *entries) forget(hash xxh3.Uint128) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byHash[hash].Value() == nil {
		delete(s.byHash, hash)
	}
}

// appendContent appends all that an entry depends on, unambiguously.
func appendContent(b []byte, tool *Tool) []byte {
	h := &tool.Hints
	add := func(texts ...string) {
		b = binary.AppendUvarint(b, uint64(len(texts)))
		for _, text := range texts {
			b = append(binary.AppendUvarint(b, uint64(len(text))), text...)
		}
	}
	add(tool.Name, tool.Namespace, tool.Description, tool.Schema, h.Summary, h.Route, h.Family, h.Version, h.Parameters)
	for _, list := range [...][]string{h.Tags.Domain, h.Tags.Capability, h.Tags.Input, h.Tags.Risk, h.Keywords, h.UseWhen, h.Examples, h.Requires} {
		add(list...)
	}
	for _, avoid := range h.Avoid {
		add(avoid.When, avoid.Instead)
	}
	return b
}
