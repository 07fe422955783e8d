package jsontree

import (
	"cmp"
	"slices"
	"strings"
)

// Edit replaces the bytes from Start to End with Text.
type Edit struct {
	Start, End int32
	Text       string
}

// Apply returns text with the edits made. Of edits that overlap, only the one
// that starts first is made.
func Apply(text string, edits []Edit) string {
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Compare(a.Start, b.Start) })
	var b strings.Builder
	var done int32
	for _, e := range edits {
		if e.Start >= done {
			b.WriteString(text[done:e.Start])
			b.WriteString(e.Text)
			done = e.End
		}
	}
	b.WriteString(text[done:])
	return b.String()
}

// Replace returns the edit that puts text in the place of v.
func Replace(v *Value, text string) Edit { return Edit{Start: v.Start, End: v.End, Text: text} }

// Remove returns the edits that take members out of their objects, each with
// one comma.
func Remove(members []*Value) []Edit {
	members = slices.Clone(members)
	slices.SortFunc(members, func(a, b *Value) int { return cmp.Compare(a.Start, b.Start) })
	leading := map[*Value]int32{} // This counts how many of its first members each object loses.
	var edits []Edit
	for _, m := range slices.Compact(members) {
		siblings := m.Parent.Children
		if m.Index > leading[m.Parent] {
			edits = append(edits, Edit{Start: siblings[m.Index-1].End, End: m.End})
			continue
		}
		leading[m.Parent]++
		end := m.End
		if int(m.Index)+1 < len(siblings) {
			end = siblings[m.Index+1].KeyStart
		}
		edits = append(edits, Edit{Start: m.KeyStart, End: end})
	}
	return edits
}
