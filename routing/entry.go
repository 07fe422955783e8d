package routing

import (
	"slices"
	"strings"
	"sync/atomic"

	"toolsift/routing/internal/bm25"
	"toolsift/routing/internal/passage"
	"toolsift/routing/internal/prerequisite"
	"toolsift/routing/learning"
	"toolsift/routing/terms"
)

// These limits say how many bytes of one tool are read for keywords, and for one of its vectors.
const (
	maxToolText = 8 << 10
	maxViewText = 1 << 10
)

// minPreamble is the length from which a shared sentence describes a product
// and is not a mere label, such as "Args:".
const minPreamble = 40

// These are the fields of entry.keywords.
const (
	nameField = iota // The operator's keywords count as part of the name.
	descriptionField
	usesField
	parameterField // Sentences that many tools share count as lightly as parameters.
)

var keywordWeights = [bm25.Fields]float32{nameField: 1.5, descriptionField: 0.7, usesField: 1.2, parameterField: 0.3}

// entry is the analysed form of one tool. It holds no reference to the Tool
// that it was made from, and catalogs that have the same tool share it.
type entry struct {
	relations
	outline   *outline // The entry keeps its outline in the router's table.
	name      string
	key       learning.Key
	signature prerequisite.Signature
	reach     reach
	labelled  bool   // The gist is the operator's, in a script that the tool's name cannot have.
	gist      string // The first sentence of the description that is the tool's own.
	preamble  string // The first long sentence that it shares with other tools, if any.
	requires  []string
	declared  []keyword
	keywords  bm25.Document
	tags      bm25.Document
	tagList   []tag
	avoid     []rule
	scripts   terms.Scripts
	bytes     int
	// views are the texts to embed. The model drops them once it has.
	views []view
	// vector is nil until the tool is embedded. It points to nil if the model can read no view.
	vector atomic.Pointer[[]float32]
}

// rule is an Avoid, less the terms that also describe the tool itself.
type rule struct {
	when    bm25.Document
	instead string
}

// toolText is a tool's definition as prose, with its own words apart from those that it shares.
type toolText struct {
	description, parameters string
	sharedDescription       string
	gist, preamble          string
}

func readTool(tool *Tool, schema []passage.Passage, shared []passage.Hash) toolText {
	own, common := passage.Split(passage.OfDescription(prose(tool.Hints.Summary, tool.Description)), shared)
	text := toolText{description: join(own), sharedDescription: join(common)}
	if i := slices.IndexFunc(own, func(p passage.Passage) bool { return !strings.HasSuffix(p.Text, ":") }); i >= 0 {
		text.gist = own[i].Text
	}
	if i := slices.IndexFunc(common, func(p passage.Passage) bool { return len(p.Text) >= minPreamble }); i >= 0 {
		text.preamble = common[i].Text
	}

	// Of a shared parameter only the name is kept, and of its parts nothing.
	parameters, common := passage.Split(schema, shared)
	for _, p := range common {
		if !p.Nested {
			parameters = append(parameters, passage.Passage{Parameter: p.Parameter})
		}
	}
	text.parameters = prose(tool.Hints.Parameters, join(parameters))
	return text
}

// newEntry analyses a tool. The passages in shared count for little or nothing.
func newEntry(tool *Tool, o *outline, shared []passage.Hash) *entry {
	hints, schema := &tool.Hints, passage.OfSchema(tool.Schema)
	text := readTool(tool, schema, shared)
	name := strings.Join(terms.Words(terms.Head(tool.Namespace+" "+tool.Name, maxViewText)), " ")
	uses := prose(slices.Concat(hints.UseWhen, hints.Examples)...)
	e := &entry{
		relations: relationsOf(tool),
		outline:   o,
		name:      strings.Clone(tool.Name),
		key:       learning.KeyOf(tool.Namespace, tool.Name),
		signature: prerequisite.Read(tool.Name, prose(tool.Description), schema),
		reach:     reachOf(tool.Name, tool.Schema),
		labelled:  hints.Summary != "" && isMostlyNonASCII(text.gist),
		gist:      strings.Clone(terms.Head(text.gist, maxGist)),
		preamble:  strings.Clone(terms.Head(text.preamble, maxGist)),
		scripts:   terms.ScriptsOf(text.description) | terms.ScriptsOf(uses+prose(hints.Keywords...)),
		keywords: bm25.NewDocument(
			terms.Of(prose(tool.Namespace, tool.Name, prose(hints.Keywords...))),
			terms.Of(text.description),
			terms.Of(uses),
			terms.Of(prose(text.parameters, text.sharedDescription))),
	}
	if e.scripts == 0 {
		e.scripts = terms.ScriptsOf(name)
	}
	e.tagList = tagsOf(tool, e.group, text.parameters)
	e.tags = tagDocument(e.tagList)
	for _, name := range hints.Requires {
		e.requires = append(e.requires, strings.Clone(name))
	}
	for _, text := range hints.Keywords {
		e.declared = append(e.declared, keyword{strings.Clone(text), terms.Of(text)})
	}
	for _, avoid := range hints.Avoid {
		when := slices.DeleteFunc(terms.Of(prose(avoid.When)), e.keywords.Has)
		e.avoid = append(e.avoid, rule{bm25.NewDocument(nil, nil, when), strings.Clone(avoid.Instead)})
	}
	e.addView(name, nameWeight)
	e.addView(prose(name+": "+text.description, text.parameters), wholeWeight)
	e.addView(uses, usesWeight)
	e.bytes = e.measure()
	return e
}

func (e *entry) addView(text string, weight float32) {
	if text != "" {
		e.views = append(e.views, view{strings.Clone(terms.Head(text, maxViewText)), weight})
	}
}

// measure returns the memory that e holds once it is embedded, for a usual model.
func (e *entry) measure() int {
	const overhead, vector = 800, 4 * 384
	texts := len(e.name) + len(e.gist) + len(e.preamble)
	return overhead + vector + texts + 8*len(e.outline.passages) + e.keywords.Bytes() + e.tags.Bytes() + e.signature.Bytes()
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

// join writes passages as one line. A parameter's name is split into words and ends with a colon.
func join(passages []passage.Passage) string {
	var parts []string
	for _, p := range passages {
		if p.Parameter != "" {
			parts = append(parts, strings.Join(terms.Words(p.Parameter), " ")+":")
		}
		if p.Text != "" {
			parts = append(parts, p.Text)
		}
	}
	return strings.Join(parts, " ")
}
