package plan

import (
	"math/bits"
	"slices"

	"toolsift/internal/catalog"
	"toolsift/internal/plan/ledger"
	"toolsift/internal/session"
)

// leastDescription is the shortest description of the search tool that still says what it does.
const leastDescription = 256

// toolLists says what list the upstream gets for a set of a catalog's tools,
// and whether that list keeps to the budget.
type toolLists struct {
	catalog *catalog.Catalog
	budget  budget
	// required tools are sent even if the list then seems too large.
	required []int
	// late is the layout of a prompt that has opened with late tools. What it has
	// loaded counts as required, since to take that back would rewrite the prompt.
	late *Layout
	// searchEnded is set once the model may search no more.
	searchEnded bool

	// The rest follows from the above, by update.
	kept   toolSet             // kept holds the required tools and the late ones.
	room   int                 // room is the size of the largest list.
	search *catalog.SearchTool // search is nil if searching is off, or there is no room for it.
}

// update must follow each change to the budget or to the required tools.
func (l *toolLists) update() {
	l.kept = l.none().with(l.required)
	if l.late != nil {
		l.kept, l.search = l.kept.with(l.late.visible().list()), l.late.Preamble.SearchTool
	}
	required := l.requiredBytes()
	l.room = l.budget.listBytes(required)
	if l.late != nil {
		return
	}

	// The index takes at most half of the room that is left. It has few possible
	// sizes, since each change of it forfeits the provider's cache.
	spare := (l.room - required) / 2
	l.search = l.catalog.SearchToolWithin(l.budget.searchDescription())
	switch {
	case l.search == nil:
	case spare < leastDescription || l.budget.maxTools() < l.catalog.Fixed+2:
		l.search = nil
	case len(l.search.Description) > spare:
		l.search = l.catalog.SearchToolWithin(1 << (bits.Len(uint(spare)) - 1))
	}
}

// requiredBytes returns the size of the smallest list that the round can have.
func (l *toolLists) requiredBytes() int {
	if l.late != nil {
		return l.bytes(l.kept)
	}
	return l.catalog.FixedBytes + l.definitionBytes(l.kept)
}

func (l *toolLists) none() toolSet { return emptySet(len(l.catalog.Tools)) }

func (l *toolLists) all() toolSet { return fullSet(len(l.catalog.Tools)) }

// searchTool returns the search tool that goes with s, or nil.
func (l *toolLists) searchTool(s toolSet) *catalog.SearchTool {
	if s.whole() || l.searchEnded && l.late == nil {
		return nil
	}
	return l.search
}

// count returns the length of the list that sends s.
func (l *toolLists) count(s toolSet) int {
	n := s.count + l.catalog.Fixed
	if l.searchTool(s) != nil {
		n++
	}
	return n
}

// accepts reports whether s keeps to the upstream's limits.
func (l *toolLists) accepts(s toolSet) bool {
	return l.count(s) <= l.budget.maxTools() && l.bytes(s) <= l.room
}

// allows reports whether s keeps to the operator's ceilings too.
func (l *toolLists) allows(s toolSet) bool {
	picks := s.without(l.kept)
	// The few tools that are no picks are quicker to sum than a whole catalog.
	return l.accepts(s) && picks.count <= l.budget.maxPicks && l.definitionBytes(s)-l.definitionBytes(s.without(picks)) <= l.budget.maxPickBytes
}

// fits reports whether toolsift may choose s.
func (l *toolLists) fits(s toolSet) bool {
	return l.allows(s) && (!s.whole() || l.budget.allowsSurplus(l.bytes(s)))
}

// bytes returns the size of the list that sends s.
func (l *toolLists) bytes(s toolSet) int {
	size := l.catalog.FixedBytes + l.definitionBytes(s)
	if searchTool := l.searchTool(s); searchTool != nil {
		size += searchTool.Bytes
	}
	return size
}

// definitionBytes returns the size of the tools in s alone.
func (l *toolLists) definitionBytes(s toolSet) int {
	if s.whole() {
		return l.catalog.Bytes
	}
	size := 0
	for tool := range s.all() {
		size += l.catalog.Tools[tool].Size
	}
	return size
}

// prefixID identifies the list that sends s, in any process.
func (l *toolLists) prefixID(s toolSet) uint64 {
	id := l.catalog.ID
	if s.whole() {
		return ^id
	}
	for tool := range s.all() {
		id += l.catalog.Key(tool)
	}
	return id
}

func (l *toolLists) prefix(s toolSet) ledger.Prefix {
	return ledger.Prefix{ID: l.prefixID(s), Bytes: l.bytes(s)}
}

// trim cuts s to the budget. It keeps the tools of wanted first, in their order.
// Only the limit on the number of tools removes one that is required.
func (l *toolLists) trim(s toolSet, wanted []int) toolSet {
	places := l.budget.maxTools() - l.count(l.none())
	room := l.room - l.bytes(l.none()) - l.definitionBytes(l.kept)
	var kept []int
	picks, pickBytes := 0, 0
	seen := make([]bool, s.of)
	for _, tool := range slices.Concat(wanted, s.list()) {
		if len(kept) >= places || !s.has(tool) || seen[tool] {
			continue
		}
		seen[tool] = true
		if !l.kept.has(tool) {
			size := pickBytes + l.catalog.Tools[tool].Size
			// One tool is sent even if it alone is past the operator's ceiling, or it could never be called.
			if size > room || picks == l.budget.maxPicks || picks > 0 && size > l.budget.maxPickBytes {
				continue
			}
			picks, pickBytes = picks+1, size
		}
		kept = append(kept, tool)
	}
	return l.none().with(kept)
}

// stored returns s in the form that outlives the catalog.
func (l *toolLists) stored(s toolSet) session.ToolSet {
	if s.whole() {
		return session.ToolSet{All: true}
	}
	return session.ToolSet{Keys: l.catalog.Keys(s.list())}
}

// loaded returns the tools of a stored set that the catalog still has.
func (l *toolLists) loaded(s session.ToolSet) toolSet {
	if s.All {
		return l.all()
	}
	return l.none().with(l.catalog.WithKeys(s.Keys))
}
