package guard

import (
	"context"
	"slices"

	"toolsift/internal/guard/schema"
	"toolsift/internal/guard/schema/jsontree"
)

// Mend is a kind of local fix. The set is closed, so it suits a metric's label.
type Mend string

// The kinds of mend. Prose, null, blank and absent are always guesses, and so is
// any other that may change what the call means.
const (
	MendEmpty       Mend = "empty"       // No arguments, or null, became {}.
	MendFence       Mend = "fence"       // A Markdown fence was removed.
	MendProse       Mend = "prose"       // Words after the object were removed.
	MendPunctuation Mend = "punctuation" // A trailing comma was removed, or the escaping of a line break corrected.
	MendPython      Mend = "python"      // A Python list or dict was rewritten as JSON.
	MendEncoding    Mend = "encoding"    // The whole object was unquoted.
	MendWrapper     Mend = "wrapper"     // An object around the arguments, or around one value, was removed.
	MendQuoted      Mend = "quoted"      // A number, boolean, array or object was unquoted.
	MendString      Mend = "string"      // A number was quoted, as the conversation spells it.
	MendList        Mend = "list"        // One string became a list of it.
	MendNull        Mend = "null"        // A null for an optional parameter was removed.
	MendBlank       Mend = "blank"       // An empty string for an optional list or object was removed.
	MendAbsent      Mend = "absent"      // A required, nullable parameter was added as null.
	MendEnum        Mend = "enum"        // A choice was respelled as the schema has it.
	MendKey         Mend = "key"         // A parameter's name was respelled.
	MendStrip       Mend = "strip"       // An invented parameter was removed.
)

// These limit mending. A call past them is faulted.
const (
	maxPasses      = 5       // One fix can uncover another, as inside a quoted object.
	maxComparisons = 1 << 20 // One pass may compare so many names and values with the schema's.
)

// wrapperKeys are what the formats of tool calls name the arguments.
var wrapperKeys = []string{"arguments", "parameters", "args", "params", "input"}

// mender fixes the values of a call that have only one likely meaning.
type mender struct {
	*call
	rules        rules
	conversation *Conversation
	strip        bool
}

// mend fixes values until the rules hold, and reports whether they do. It adds to
// found the faults of the call as it was sent, followed by those that the fixes
// uncovered and left.
func (m *mender) mend(ctx context.Context, found *faultList) bool {
	issues := m.rules.check(ctx, m.root)
	found.addIssues(issues)
	changed := false
	for pass := 0; len(issues) > 0 && pass < maxPasses && ctx.Err() == nil; pass++ {
		edits := m.edits(issues)
		if edits == nil {
			break
		}
		text := jsontree.Apply(m.text, edits)
		root, err := parseObject(text, m.maxDepth)
		if err != nil {
			break // Two keys were respelled alike, or a value is too deep once unquoted.
		}
		m.text, m.root, changed = text, root, true
		issues = m.rules.check(ctx, root)
	}
	if changed {
		found.addIssues(issues)
	}
	return len(issues) == 0
}

// edits returns the next fixes. Those that add or drop information come only
// when nothing is left to respell, since a respelled key may be the missing one.
func (m *mender) edits(issues []schema.Issue) []jsontree.Edit {
	if inner, ok := m.wrapped(); ok {
		m.note(MendWrapper)
		return []jsontree.Edit{jsontree.Replace(m.root, inner)}
	}
	if edits := m.respellings(issues); edits != nil {
		return edits
	}
	return m.nulls(issues)
}

// wrapped returns the arguments from inside an object such as
// {"name":"put","arguments":{…}}, whose keys the schema does not declare.
func (m *mender) wrapped() (inner string, ok bool) {
	if m.rules.client == nil || len(m.root.Children) > 2 {
		return "", false
	}
	for _, member := range m.root.Children {
		isName := member.Key == "name" && member.Kind == jsontree.String && member.Text == m.rules.toolName
		isArguments := inner == "" && slices.Contains(wrapperKeys, member.Key)
		switch {
		case !isName && !isArguments || m.rules.client.Declares(member.Key):
			return "", false
		case isArguments && member.Kind == jsontree.String:
			inner = member.Text
		case isArguments:
			inner = m.text[member.Start:member.End]
		}
	}
	_, err := parseObject(inner, m.maxDepth)
	return inner, err == nil
}

// respellings returns the edits that rewrite or remove what was sent.
func (m *mender) respellings(issues []schema.Issue) []jsontree.Edit {
	var edits []jsontree.Edit
	var removed []*jsontree.Value
	accepted := map[*jsontree.Value]*Names{} // These are the keys that each object takes.
	mayStrip := m.strip && !m.isAllInvented(issues)
	missing := missingMembers(issues)
	comparisons := 0
	for _, issue := range issues {
		if comparisons > maxComparisons {
			return nil
		}
		v := issue.Value
		if mend := omission(issue); mend != "" {
			removed = append(removed, v)
			m.guess(mend, "without "+m.label(v))
			continue
		}
		if inner := doubled(issue); inner != nil {
			edits = append(edits, jsontree.Replace(inner.Parent, m.text[inner.Start:inner.End]))
			m.note(MendWrapper)
			continue
		}
		if issue.Want != nil {
			comparisons += len(issue.Want.Choices)
			if r, ok := m.onlyReading(v, issue.Want); ok {
				edits = append(edits, jsontree.Replace(v, r.json))
				m.note(r.mend)
				if r.isGuess {
					m.guess(r.mend, "with "+m.label(v)+" set to "+clip(r.json))
				}
			}
		}
		if issue.Kind != schema.Invented {
			continue
		}
		if accepted[v.Parent] == nil {
			accepted[v.Parent] = NewNames(issue.Accepted())
			comparisons += len(accepted[v.Parent].names)
		}
		key, ok := accepted[v.Parent].respell(v.Key)
		if ok {
			comparisons += len(v.Parent.Children)
		}
		if ok && v.Parent.Member(key) == nil {
			edits = append(edits, jsontree.Edit{Start: v.KeyStart, End: v.KeyEnd, Text: jsontree.Encode(key)})
			m.note(MendKey)
			// A lone letter that the call cannot do without is no other parameter.
			if !meansSame(v.Key, key) && (len(key) > 1 || !missing[member{v.Parent, key}]) {
				m.guess(MendKey, "with "+m.label(v)+" renamed to "+jsontree.Encode(key))
			}
		} else if mayStrip {
			removed = append(removed, v)
			m.note(MendStrip)
		}
	}
	return append(jsontree.Remove(removed), edits...)
}

// member is a key of one object, which need not have it.
type member struct {
	object *jsontree.Value
	key    string
}

func missingMembers(issues []schema.Issue) map[member]bool {
	missing := map[member]bool{}
	for _, issue := range issues {
		if issue.Kind == schema.Missing {
			missing[member{issue.Value, issue.Key}] = true
		}
	}
	return missing
}

// label names a value in a guess. Past those that a message shows, it spares the work.
func (m *mender) label(v *jsontree.Value) string {
	if len(m.guesses) >= maxChanges {
		return ""
	}
	return jsontree.Encode(clip(v.Path()))
}

// doubled returns the inner value of {"output":{"output":…}}, if the issue is that
// the outer one takes no such key, or is no object at all.
func doubled(issue schema.Issue) *jsontree.Value {
	outer := issue.Value
	if issue.Kind == schema.Invented {
		outer = outer.Parent
	} else if issue.Want == nil {
		return nil
	}
	if outer.Key == "" || len(outer.Children) != 1 || outer.Children[0].Key != outer.Key || outer.Children[0].Kind == jsontree.Null {
		return nil
	}
	return outer.Children[0]
}

// isAllInvented reports whether stripping would leave {}. Such a call is more
// likely one for a schema that is wrong than one that needs no arguments.
func (m *mender) isAllInvented(issues []schema.Issue) bool {
	invented := map[*jsontree.Value]bool{}
	for _, issue := range issues {
		if issue.Kind == schema.Invented && issue.Value.Parent == m.root {
			invented[issue.Value] = true
		}
	}
	return len(invented) > 0 && len(invented) == len(m.root.Children)
}

// omission returns the mend for a value that may be the model's way to leave an
// optional parameter out, or "".
func omission(issue schema.Issue) Mend {
	v, want := issue.Value, issue.Want
	isScalarType := func(t string) bool { return t != "array" && t != "object" && t != "null" }
	switch {
	case !issue.Optional:
	case v.Kind == jsontree.Null:
		return MendNull
	case v.Text == "" && want != nil && want.Choices == nil && want.Types != nil && !slices.ContainsFunc(want.Types, isScalarType):
		return MendBlank
	}
	return ""
}

// nulls returns the edits that add the required, nullable keys that were left
// out, if nothing else is wrong. A key that was stripped may have been one of
// them under another name, and a call with no text at all may have been cut off.
func (m *mender) nulls(issues []schema.Issue) []jsontree.Edit {
	if slices.Contains(m.mends, MendStrip) || slices.Contains(m.mends, MendEmpty) {
		return nil
	}
	var edits []jsontree.Edit
	added, extended := map[member]bool{}, map[*jsontree.Value]bool{}
	for _, issue := range issues {
		if !issue.Nullable {
			return nil
		}
		object := issue.Value
		if added[member{object, issue.Key}] {
			continue
		}
		text := jsontree.Encode(issue.Key) + ":null"
		if len(object.Children) > 0 || extended[object] {
			text = "," + text
		}
		added[member{object, issue.Key}], extended[object] = true, true
		edits = append(edits, jsontree.Edit{Start: object.End - 1, End: object.End - 1, Text: text})
		m.guess(MendAbsent, "with "+m.label(&jsontree.Value{Parent: object, Key: issue.Key})+" set to null")
	}
	return edits
}
