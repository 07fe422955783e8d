package adapt

import (
	"cmp"
	"maps"
	"strings"

	"github.com/zeebo/xxh3"

	"toolsift/rewrite"
)

// Tool is what a definition says.
type Tool = rewrite.Declaration

// keyOf identifies a tool in every process, until the client changes it.
func keyOf(t Tool) uint64 { return xxh3.HashStringSeed(t.Schema, xxh3.HashString(t.Name)) }

// Dialect is how one model on one upstream takes tools. Its zero value takes them as they are.
type Dialect struct {
	// Changes are for all tools, and Tools has further ones by a hash of a tool's name and schema. The map is never modified.
	Changes Changes
	Tools   map[uint64]Changes
	// MaxDescription bounds the characters of a description, unless it is 0.
	MaxDescription int
	// Barred changes are never made.
	Barred Changes
}

// IsZero reports whether d changes no tool.
func (d Dialect) IsZero() bool { return d.Changes == 0 && len(d.Tools) == 0 && d.MaxDescription == 0 }

// Equal reports whether two dialects ask for the same.
func (d Dialect) Equal(other Dialect) bool {
	return d.Changes == other.Changes && d.MaxDescription == other.MaxDescription && d.Barred == other.Barred && maps.Equal(d.Tools, other.Tools)
}

// Form is a tool as a backend gets it, but for its name, which Names gives.
type Form struct {
	Tool
	// Made has the changes that the tool needed. If there are none, Tool is the client's own.
	Made Changes
	// Keys has the aliases of its parameters.
	Keys *Table
}

// Adapt returns the form of a tool.
func (d Dialect) Adapt(tool Tool) Form {
	changes := d.Changes
	if len(d.Tools) > 0 {
		changes |= d.Tools[keyOf(tool)]
	}
	changes &^= d.Barred | Flat
	if changes.Has(LeaveOut) {
		return Form{Tool: tool, Made: LeaveOut}
	}
	if tool.Builtin {
		return Form{Tool: tool}
	}
	f := Form{Tool: tool, Made: changes & nameFaults(tool.Name)}
	if !tool.FreeText {
		f.loosen(changes)
	}
	// Strict mode refuses the open objects and untyped values that loosening leaves.
	if tool.Strict && (changes.Has(Strict) || f.Made.Has(^(Aliases | ExoticPatterns | GrammarPatterns | LargeBounds))) {
		f.Strict, f.Made = false, f.Made|Strict
	}
	if tool.Extras && changes.Has(ExtraFields) {
		f.Extras, f.Made = false, f.Made|ExtraFields
	}
	if changes.Has(EmptyDescription) && strings.TrimSpace(f.Description) == "" {
		f.Description, f.Made = tool.Name, f.Made|EmptyDescription
	}
	f.shorten(d.MaxDescription)
	return f
}

// loosen changes the schema, and adds to the description what that has removed.
func (f *Form) loosen(changes Changes) {
	if !changes.Has(^(names | Strict | EmptyDescription | ExtraFields)) {
		return
	}
	source := cmp.Or(f.Schema, "{}")
	w := newWalk(source, changes)
	schema := w.root()
	if w.made == 0 {
		return
	}
	made := w.made
	// One change can break another part of the schema, which a second walk mends.
	if w.fragile || made.Has(^(RootObject | ArrayItems)) {
		if w.fragile {
			changes |= References
		}
		w = newWalk(source, changes)
		w.monotone = true
		schema = w.root()
	}
	f.Schema, f.Keys, f.Made = schema, w.keys, f.Made|made
	if len(w.notes) > 0 {
		notes := "The arguments must also keep to this:\n" + strings.Join(w.notes, "\n")
		f.Description = strings.TrimLeft(f.Description+"\n\n"+f.Keys.ToAliases(notes), "\n")
	}
}

// shorten moves the end of a description that is too long into the schema, where no limit is known.
func (f *Form) shorten(limit int) {
	head, rest := Shorten(f.Description, limit)
	if rest == "" {
		return
	}
	f.Description, f.Made = head, f.Made|LongDescription
	if root, ok := parse(cmp.Or(f.Schema, emptyObject)); ok && !f.FreeText {
		root.set("description", quote(strings.TrimSpace(ellipsis+rest+"\n\n"+root.text("description"))))
		f.Schema = root.String()
	}
}

const ellipsis = "..."

// Shorten cuts a text to at most limit characters, unless that is 0, and returns what it cut off too.
func Shorten(text string, limit int) (head, rest string) {
	if limit == 0 || len(text) <= limit {
		return text, ""
	}
	characters := []rune(text)
	if len(characters) <= limit {
		return text, ""
	}
	head = string(characters[:max(limit-len(ellipsis), 0)])
	if space := strings.LastIndexAny(head, " \n"); space > len(head)/2 {
		head = head[:space]
	}
	return head + ellipsis[:min(len(ellipsis), limit)], text[len(head):]
}
