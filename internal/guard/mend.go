package guard

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"toolsift/internal/schema"
	"toolsift/internal/schema/jsontree"
)

// Mend is a kind of local fix. The set is closed, so it suits a metric's label.
type Mend string

// The kinds of mend.
const (
	MendEmpty       Mend = "empty"       // no arguments, or null, became {}
	MendFence       Mend = "fence"       // a Markdown fence was removed
	MendProse       Mend = "prose"       // words after the object were removed
	MendPunctuation Mend = "punctuation" // a trailing comma, or a raw line break in a string
	MendEncoding    Mend = "encoding"    // the whole object was quoted
	MendQuoted      Mend = "quoted"      // a number, boolean, array or object was quoted
	MendNull        Mend = "null"        // null for an optional parameter was removed
	MendEnum        Mend = "enum"        // a choice was respelled as the schema has it
	MendKey         Mend = "key"         // a parameter's name was respelled
	MendStrip       Mend = "strip"       // an invented parameter was removed
)

// Limits on mending. A call past them is faulted.
const (
	maxPasses      = 4       // one fix can uncover another, as inside a quoted object
	maxComparisons = 1 << 20 // of a name or a value with the schema's, in one pass
)

// mend fixes values until the rules hold, and then returns nothing. If they
// cannot be made to hold, it returns the issues of the call as it was sent,
// followed by those that the fixes uncovered.
func (c *call) mend(r rules, strip bool) []schema.Issue {
	sent := r.check(c.root)
	issues := sent
	for pass := 0; len(issues) > 0 && pass < maxPasses; pass++ {
		edits := c.edits(issues, strip)
		if edits == nil {
			break
		}
		text := jsontree.Apply(c.text, edits)
		root, err := jsontree.Parse(text, c.maxDepth)
		if err != nil {
			break // two keys respelled alike, or too deep once unquoted
		}
		c.text, c.root = text, root
		issues = r.check(root)
	}
	if len(issues) == 0 || &issues[0] == &sent[0] {
		return issues
	}
	return append(sent, issues...)
}

// edits returns the fixes for the issues that have exactly one.
func (c *call) edits(issues []schema.Issue, strip bool) []jsontree.Edit {
	var edits []jsontree.Edit
	var removed []*jsontree.Value
	accepted := map[*jsontree.Value]*Names{} // by object
	comparisons := 0
	for _, issue := range issues {
		if comparisons += len(issue.Want.Choices); comparisons > maxComparisons {
			return nil
		}
		v := issue.Value
		if issue.Optional {
			removed = append(removed, v)
			c.note(MendNull)
			continue
		}
		if issue.Kind != schema.Invented {
			if text, mend := c.respell(v, issue.Want); mend != "" {
				edits = append(edits, jsontree.Edit{Start: v.Start, End: v.End, Text: text})
				c.note(mend)
			}
			continue
		}
		if accepted[v.Parent] == nil {
			accepted[v.Parent] = NewNames(issue.Accepted())
			comparisons += len(accepted[v.Parent].names)
		}
		if key, ok := accepted[v.Parent].respell(v.Key); ok && v.Parent.Member(key) == nil {
			edits = append(edits, jsontree.Edit{Start: v.KeyStart, End: v.KeyEnd, Text: jsontree.Encode(key)})
			c.note(MendKey)
		} else if strip {
			removed = append(removed, v)
			c.note(MendStrip)
		}
	}
	return append(jsontree.Remove(removed), edits...)
}

// respell returns the JSON that a scalar stands for, given what the schema
// wants, if it has exactly one reading.
func (c *call) respell(v *jsontree.Value, want schema.Want) (string, Mend) {
	if !v.IsScalar() || v.Kind == jsontree.Null {
		return "", ""
	}
	choices := spelledLike(v.Text, want.Choices)
	unquoted, isQuoted := c.unquote(v, want.Types)
	switch {
	case len(choices) == 1 && !isQuoted:
		return choices[0], MendEnum
	case len(choices) == 0 && isQuoted:
		return unquoted, MendQuoted
	}
	return "", ""
}

// spelledLike returns the JSON of the distinct choices that read as text, but
// for case and quotes.
func spelledLike(text string, choices []any) []string {
	var found []string
	for _, choice := range choices {
		var spelling string
		switch choice := choice.(type) {
		case string:
			spelling = choice
		case json.Number:
			spelling = string(choice)
		case bool:
			spelling = strconv.FormatBool(choice)
		default:
			continue
		}
		if strings.EqualFold(spelling, text) {
			found = append(found, jsontree.Encode(choice))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// unquote returns a string's content, if that is JSON of a wanted type.
func (c *call) unquote(v *jsontree.Value, types []string) (string, bool) {
	if v.Kind != jsontree.String || len(types) == 0 || slices.Contains(types, "string") {
		return "", false
	}
	text := strings.TrimSpace(v.Text)
	if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		text = strings.ToLower(text)
	}
	inner, err := jsontree.Parse(text, c.maxDepth)
	if err != nil || inner.Kind == jsontree.Null {
		return "", false
	}
	return text, slices.Contains(types, string(inner.Kind)) ||
		inner.Kind == jsontree.Number && slices.Contains(types, "integer")
}
