package rewrite

import (
	"regexp"
	"slices"
	"strings"

	"toolsift/rewrite/internal/rawjson"
)

// addedSlot is the slot of the first call that is added to a turn. It follows all of the model's parts.
const addedSlot = 1 << 30

// Add appends the call of a function that the model did not make in this turn. A
// streamed reply must have been started with MayContinue.
func (t *Turn) Add(c Call) {
	t.Calls = append(t.Calls, Call{
		ID: NewID(), Namespace: c.Namespace, Name: c.Name, Arguments: c.Arguments,
		FromText: true, Slot: addedSlot + len(t.Calls), Wire: "{}",
	})
}

// Added returns the calls that Add has appended.
func (t *Turn) Added() []Call {
	return slices.DeleteFunc(slices.Clone(t.Calls), func(c Call) bool { return c.Slot < addedSlot })
}

const fixedIDPrefix = "call_toolsift_"

var fixedID = regexp.MustCompile(fixedIDPrefix + `[A-Z2-7]{20}`)

// FixID gives a call an id that depends only on token, which is at least 20 characters
// of base32. An id stays if the upstream needs to find more in it than the call.
func (r *Request) FixID(c *Call, token string) { c.ID = r.Codec.FixedID(*c, token) }

// TokenID returns the fixed id of a call on a protocol whose upstream stores replies. A
// later history can be searched for such ids.
func TokenID(token string) string { return fixedIDPrefix + token[:20] }

// FixedIDsWithoutCall returns the ids from FixID that the request has a result for,
// while only the upstream has the call.
func (r *Request) FixedIDsWithoutCall() []string {
	if !r.Stored && r.Previous == "" {
		return nil
	}
	var ids []string
	for _, entry := range r.History {
		ids = append(ids, fixedID.FindAllString(entry, -1)...)
	}
	if len(ids) == 0 {
		return nil
	}
	made := r.callIDs()
	return slices.DeleteFunc(ids, func(id string) bool { return made[id] })
}

// WithUpstreamIDs returns a history in which each id that UpstreamIDs has is the upstream's again.
func (e Edit) WithUpstreamIDs(history string) string {
	if len(e.UpstreamIDs) == 0 {
		return history
	}
	return fixedID.ReplaceAllStringFunc(history, func(id string) string {
		if own, ok := e.UpstreamIDs[id]; ok {
			return strings.TrimSuffix(rawjson.Quote(own)[1:], `"`)
		}
		return id
	})
}

// fixedIDs returns the upstream's id for each of the turn's calls that has one from FixID.
func (t *Turn) fixedIDs() (ids map[string]string) {
	for _, call := range t.Calls {
		if asked, ok := findSlot(t.Asked, call.Slot); ok && asked.ID != call.ID && !call.FromText {
			if ids == nil {
				ids = map[string]string{}
			}
			ids[call.ID] = asked.ID
		}
	}
	return ids
}
