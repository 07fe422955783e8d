package rewrite

import (
	"toolsift/rewrite/internal/rawjson"
)

// A request can define, load and withdraw tools outside its tool list. Each
// codec knows its forms, and passes them to a ChangeFilter. Reading a request and enforcing
// policy on it walk that same code, so that neither can see a tool that the other does not.

// ChangeKind says what a request does with a tool outside its tool list.
type ChangeKind int

// The kinds of change.
const (
	Defined      ChangeKind = iota // The change carries the tool's definition.
	Loaded                         // The change makes a tool available by its name.
	Withdrawn                      // The change takes a tool away by its name.
	withdrawnAll                   // The change takes every tool away, and names none.
	Mentioned                      // The change needs the tool declared, and leaves it as it is.
)

// toolChange is one such step. A change to a whole namespace has no tool name.
type toolChange struct {
	kind ChangeKind
	tool Tool
}

// ChangeFilter passes each change in a piece of a request to keep, in order.
// Its methods return the piece without the changes that keep refuses, or
// nothing if the piece has no meaning without them.
type ChangeFilter struct {
	keep     func(toolChange) bool
	maxTools int // No list is read further than this.
}

// Definitions filters an array of tool definitions.
func (f ChangeFilter) Definitions(list string) string {
	return Permitted(list, f.maxTools, func(tool Tool) bool { return f.keep(toolChange{Defined, tool}) })
}

// Definition filters one tool definition, which may be a namespace.
func (f ChangeFilter) Definition(raw string) string {
	list := f.Definitions("[" + raw + "]")
	return list[1 : len(list)-1]
}

// Reference returns raw, which holds one change, if that change is kept.
func (f ChangeFilter) Reference(raw string, kind ChangeKind, tool Tool) string {
	if f.keep(toolChange{kind, tool}) {
		return raw
	}
	return ""
}

// WithdrawAll passes on a change that takes every tool away. No policy refuses that.
func (f ChangeFilter) WithdrawAll() { f.keep(toolChange{kind: withdrawnAll}) }

// Builtin filters a top-level member that turns on the built-in tool of that name.
func (f ChangeFilter) Builtin(body *rawjson.Object, key, name string) {
	value := body.Get(key)
	declares := value.IsObject() || rawjson.HasElements(value)
	if declares && !f.keep(toolChange{Defined, Tool{Name: name, Definition: value.Raw, Fixed: true, Opaque: true}}) {
		body.Remove(key)
	}
}
