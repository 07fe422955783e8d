package skills

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

type section int

const (
	summary section = iota
	useWhen
	doNotUseWhen
	parameters
	examples
	unread // It holds notes for people, and sections that toolsift does not know.
)

var titles = map[string]section{
	"summary": summary, "description": summary, "overview": summary, "简介": summary, "概述": summary, "描述": summary,
	"use when": useWhen, "when to use": useWhen, "适用场景": useWhen, "適用場景": useWhen, "使用场景": useWhen,
	"do not use when": doNotUseWhen, "don't use when": doNotUseWhen, "when not to use": doNotUseWhen,
	"do not use": doNotUseWhen, "不适用场景": doNotUseWhen, "不適用場景": doNotUseWhen,
	"parameters": parameters, "arguments": parameters, "参数": parameters, "參數": parameters, "参数说明": parameters,
	"examples": examples, "example": examples, "示例": examples, "範例": examples,
	"notes": unread, "note": unread, "注意事项": unread, "注意事項": unread,
}

// body is the Markdown of a skill. Items keep the backticks of their code spans.
type body struct {
	title     string
	sections  [unread + 1][]string // Each is a list of paragraphs and list items.
	unknown   []string             // These are the headings whose sections are not read.
	misplaced []string             // These lines look like restrictions that have left the front matter.
}

// bodyReader sorts the blocks of a document into sections.
type bodyReader struct {
	body
	source  []byte
	current section
	level   int // It is the level of the heading that opened the current section, or 0.
}

// looseSafetyKey matches front matter that has lost its --- lines or its place.
var looseSafetyKey = regexp.MustCompile(`(?m)^\s*(?:(?i:risk\s*[:=：]\s*"?(?:read.only|write|confirm.required)"?\s*$)|(?:scope|grounded)\s*[:=：].*)`)

func parseBody(markdown string) body {
	r := bodyReader{source: []byte(markdown)}
	document := goldmark.DefaultParser().Parse(text.NewReader(r.source))
	_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // The walk never fails.
		if !entering || n.Type() != ast.TypeBlock || n.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		r.block(n)
		return ast.WalkSkipChildren, nil
	})
	return r.body
}

func (r *bodyReader) block(n ast.Node) {
	raw := string(n.Lines().Value(r.source))
	if r.mayBeFrontMatter(n) {
		for _, line := range looseSafetyKey.FindAllString(raw, -1) {
			r.misplaced = append(r.misplaced, strings.TrimSpace(line))
		}
	}
	switch n := n.(type) {
	case *ast.HTMLBlock, *ast.LinkReferenceDefinition:
	case *ast.FencedCodeBlock:
		language := string(n.Language(r.source))
		if r.current == examples && (language == "" || language == "text") {
			for line := range strings.Lines(raw) {
				r.add(line)
			}
		}
	case *ast.Heading:
		r.heading(r.inline(n), n.Level)
	case *ast.CodeBlock: // This is more often prose with stray indentation than code.
		r.prose(raw)
	default:
		r.prose(r.inline(n))
	}
}

// mayBeFrontMatter reports false for a block where "scope: x" is likely about a
// parameter: a list item, a comment, or code that does not open the file.
func (r *bodyReader) mayBeFrontMatter(n ast.Node) bool {
	isCode := n.Kind() == ast.KindFencedCodeBlock && n.PreviousSibling() != nil
	return n.Parent().Kind() == ast.KindDocument && n.Kind() != ast.KindHTMLBlock && !isCode && r.current != parameters
}

func (r *bodyReader) heading(title string, level int) {
	known, ok := sectionOf(title)
	switch {
	case ok:
		r.current, r.level = known, level
	case r.title == "" && r.level == 0:
		r.title = title
	case r.level == 0 || level <= r.level:
		r.current, r.level = unread, level
		r.unknown = append(r.unknown, title)
	}
}

var (
	looseHeading = regexp.MustCompile(`^(#{1,6})\s*([^#\d].*)`)
	looseBullet  = regexp.MustCompile(`^(?:[-*+•·–]|\d+(?:[.)]\s|、))\s*`)
)

// prose reads a paragraph or list item. Its lines may be headings or bullets
// that CommonMark does not take for such: "##示例", "Use when:", "• rain".
func (r *bodyReader) prose(paragraph string) {
	var item []string
	for line := range strings.Lines(paragraph) {
		line = strings.TrimSpace(line)
		_, isTitle := sectionOf(line)
		heading, bullet := looseHeading.FindStringSubmatch(line), looseBullet.FindString(line)
		if isTitle || heading != nil || bullet != "" {
			r.add(strings.Join(item, " "))
			item = nil
		}
		switch {
		case heading != nil:
			r.heading(heading[2], len(heading[1]))
		case isTitle:
			r.heading(line, 6)
		default:
			item = append(item, line[len(bullet):])
		}
	}
	r.add(strings.Join(item, " "))
}

func (r *bodyReader) add(item string) {
	item = strings.Join(strings.Fields(item), " ")
	if item != "" {
		r.sections[r.current] = append(r.sections[r.current], item)
	}
}

// inline returns the text of a block, without emphasis, link targets or HTML.
func (r *bodyReader) inline(block ast.Node) string {
	var b strings.Builder
	_ = ast.Walk(block, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // The walk never fails.
		if n.Kind() == ast.KindCodeSpan {
			b.WriteByte('`')
		}
		if t, ok := n.(*ast.Text); ok && entering {
			b.Write(util.UnescapePunctuations(t.Value(r.source)))
			if t.SoftLineBreak() || t.HardLineBreak() {
				b.WriteByte('\n')
			}
		}
		return ast.WalkContinue, nil
	})
	return b.String()
}

func sectionOf(title string) (section, bool) {
	title = strings.Trim(strings.ReplaceAll(strings.ToLower(title), "’", "'"), " *:：.…、0123456789")
	s, ok := titles[strings.Join(strings.Fields(title), " ")]
	return s, ok
}

// plain drops the backticks of code spans.
func plain(item string) string { return strings.ReplaceAll(item, "`", "") }
