package catalog

import (
	"strings"
	"unsafe"

	"toolsift/internal/catalog/agent"
)

// Roster names the tools of a catalog, and says what holds for each in every request. It
// shares no memory with the catalog, so it is cheap to keep after that has gone. It is immutable.
type Roster struct {
	// Routed has an entry for each of Catalog.Tools, and Unrouted one for each other declared tool.
	Routed, Unrouted []Listed
	// Bytes is about the memory that the roster takes.
	Bytes int
}

// Listed is a tool in a Roster.
type Listed struct {
	Name                       string
	Own                        agent.Reason // It is empty unless the tool is the application's own.
	Pinned, Forbidden, Confirm bool
}

// Roster returns the same value for every call.
func (c *Catalog) Roster() *Roster { return c.roster() }

func (c *Catalog) newRoster() *Roster {
	r := &Roster{Routed: make([]Listed, len(c.Tools))}
	for _, tool := range c.declared {
		name := QualifiedName(tool.Namespace, tool.Name)
		listed := Listed{Name: KeptName(name), Own: c.Own[name], Forbidden: tool.Forbidden, Confirm: tool.Confirm}
		if tool.Position >= 0 {
			r.Routed[tool.Position] = listed
		} else {
			r.Unrouted = append(r.Unrouted, listed)
		}
		r.Bytes += int(unsafe.Sizeof(listed)) + len(listed.Name) + 8 // An allocation is rounded up.
	}
	for _, position := range c.pinned {
		r.Routed[position].Pinned = true
	}
	return r
}

// MaxKeptName is the most bytes of a name that KeptName keeps.
const MaxKeptName = 128

// KeptName returns a copy of a client's name for something, cut to a length that is safe to keep.
func KeptName(name string) string {
	if len(name) > MaxKeptName {
		return strings.ToValidUTF8(name[:MaxKeptName], "") + "…"
	}
	return strings.Clone(name)
}
