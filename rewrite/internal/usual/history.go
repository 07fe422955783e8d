package usual

import (
	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// Loader returns the entry of a history that loads tools, given their positions in the tool list.
type Loader func(tools []int, e rewrite.Edit) string

// entries returns the entry that loads those of the tools that e keeps, or nothing if it keeps none.
func (load Loader) entries(tools []int, e rewrite.Edit) []string {
	var kept []int
	seen := map[int]bool{}
	for _, tool := range tools {
		if e.Keeps(tool) && !seen[tool] {
			kept, seen[tool] = append(kept, tool), true
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return []string{load(kept, e)}
}

// InsertLateTools returns the entries of the client's history with e's insertions among them,
// or nil if there are none. atEnd says that the last entry is an insertion. It makes e apply
// to the longer history.
func InsertLateTools(r *rewrite.Request, entries []string, e *rewrite.Edit, load Loader) (inserted []string, atEnd bool) {
	insertions := map[int][]string{} // by the entry that they precede
	for step, tools := range e.Late.Insertions {
		if insertion := load.entries(tools, *e); insertion != nil {
			insertions[r.Steps[step].Entry] = insertion
		}
	}
	if len(insertions) == 0 || entries == nil {
		return nil, false
	}
	dropReasoning := e.DropReasoning
	inserted = make([]string, 0, len(entries)+len(insertions))
	for i, entry := range entries {
		if insertions[i] != nil && i < dropReasoning && dropReasoning <= len(entries) {
			e.DropReasoning++
		}
		inserted = append(append(inserted, insertions[i]...), entry)
	}
	last := insertions[len(entries)]
	return append(inserted, last...), last != nil
}

// HiddenEntries returns the entries that e's hidden turns add to a history. write returns
// those of one turn. load is needed only for late tools.
func HiddenEntries(turns []rewrite.HiddenTurn, e rewrite.Edit, write func(rewrite.HiddenTurn) []string, load Loader) []string {
	var entries []string
	for i, turn := range turns {
		if turn.Doubt == rewrite.OnlyThought || turn.Doubt == rewrite.Unparsed {
			entries = append(entries, `{"role":"assistant","content":`+rawjson.Quote(turn.StandInText())+`}`, UserMessage(turn.Remark))
		} else {
			entries = append(entries, write(turn)...)
		}
		if e.Late != nil {
			entries = append(entries, load.entries(e.Late.AfterHidden[i], e)...)
		}
	}
	return entries
}
