package plan

import (
	"slices"

	"toolsift/internal/catalog"
	"toolsift/internal/plan/ledger"
	"toolsift/internal/session"
)

// toolLists says what list the upstream gets for a set of a catalog's tools,
// and whether it accepts that list.
type toolLists struct {
	catalog *catalog.Catalog
	// maxTools and maxDescription are the upstream's limits, or 0.
	maxTools, maxDescription int
	// searchEnded is set once the model may search no more.
	searchEnded bool
}

func (l *toolLists) none() toolSet { return emptySet(len(l.catalog.Tools)) }

func (l *toolLists) all() toolSet { return fullSet(len(l.catalog.Tools)) }

// searchTool returns the search tool that goes with s, or nil.
func (l *toolLists) searchTool(s toolSet) *catalog.SearchTool {
	if s.whole() || l.searchEnded {
		return nil
	}
	return l.catalog.SearchToolWithin(l.maxDescription)
}

// count returns the length of the list that sends s.
func (l *toolLists) count(s toolSet) int {
	n := s.count + l.catalog.Fixed
	if l.searchTool(s) != nil {
		n++
	}
	return n
}

func (l *toolLists) fits(s toolSet) bool { return l.maxTools == 0 || l.count(s) <= l.maxTools }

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

// trim cuts s to what the upstream accepts. It keeps the tools of wanted first, in their order.
func (l *toolLists) trim(s toolSet, wanted []int) toolSet {
	room := l.maxTools - l.count(l.none())
	var kept []int
	seen := make([]bool, s.of)
	for _, tool := range slices.Concat(wanted, s.list()) {
		if len(kept) < room && s.has(tool) && !seen[tool] {
			kept = append(kept, tool)
			seen[tool] = true
		}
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
