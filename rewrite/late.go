package rewrite

// LateTools has a LateLoader load tools inside the conversation, so that the tool
// list stays as the conversation opened with it.
type LateTools struct {
	// Opening says which of Toolset.Tools the model sees from the start. The
	// other kept tools are declared as deferred, or left out.
	Opening []bool
	// Insertions holds the positions of the tools that are loaded ahead of a step,
	// by its place in Request.Steps.
	Insertions map[int][]int
	// AfterHidden holds those that are loaded after a turn, by its place in Edit.Hidden.
	AfterHidden map[int][]int
	// NamespaceFlips says in which steps the model called late tools without a
	// namespace: from the first of these steps up to the second, and so on.
	NamespaceFlips []int
}

// IsLate reports whether a tool of the list is not in the model's view at the start.
func (e Edit) IsLate(tool int) bool { return e.Late != nil && !e.Late.Opening[tool] }

// WithholdsReasoning reports whether t, the turn that the client gets, loses its
// reasoning because that is bound to hidden turns.
func (r *Reply) WithholdsReasoning(t *Turn) bool {
	return r.draft.Source.Signed && t.Round != r.draft.Rounds[0] && t.Reasoning.Exists
}
