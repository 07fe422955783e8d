package rewrite

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// addedSlot is the slot of the first call that is added to a turn. It follows all of the model's parts.
const addedSlot = 1 << 30

// Add appends the call of a function that the model did not make in this turn. A
// streamed reply must have been started with MayContinue.
func (t *Turn) Add(c Call) {
	t.Calls = append(t.Calls, Call{
		ID: newID(), Namespace: c.Namespace, Name: c.Name, Arguments: c.Arguments,
		FromText: true, slot: addedSlot + len(t.Calls), wire: "{}",
	})
}

// added returns the calls that Add has appended.
func (t *Turn) added() []Call {
	return slices.DeleteFunc(slices.Clone(t.Calls), func(c Call) bool { return c.slot < addedSlot })
}

const fixedIDPrefix = "call_toolsift_"

var fixedID = regexp.MustCompile(fixedIDPrefix + `[A-Z2-7]{20}`)

// FixID gives a call an id that depends only on token, which is at least 20 characters
// of base32. An id stays if the upstream needs to find more in it than the call.
func (r *Request) FixID(c *Call, token string) {
	caller := gjson.Get(c.wire, "caller.type").Str
	switch {
	case strings.Contains(c.ID, ":"): // Kimi's id is the tool's name and the call's number.
	case strings.Contains(c.ID, "__thought__"): // LiteLLM keeps Gemini's signature there.
	case caller != "" && caller != "direct": // Code that runs upstream waits for this id.
	case callIDKey(gjson.Get(c.wire, "type").Str) == "id":
	case r.Protocol == Chat:
		c.ID = token[:len(newID())]
	default:
		c.ID = fixedIDPrefix + token[:20]
	}
}

// FixedIDsWithoutCall returns the ids from FixID that the request has a result for,
// while only the upstream has the call.
func (r *Request) FixedIDsWithoutCall() []string {
	if !r.stored() && r.Previous == "" {
		return nil
	}
	ids := fixedID.FindAllString(r.body.get(r.historyKey()).Raw, -1)
	if len(ids) == 0 {
		return nil
	}
	made := idSet{}
	for _, m := range r.Messages {
		for _, call := range m.Calls {
			made[call.ID] = true
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return made[id] })
}

// withUpstreamIDs returns a history in which each id from FixID that ids has is the upstream's again.
func withUpstreamIDs(history string, ids map[string]string) string {
	return fixedID.ReplaceAllStringFunc(history, func(id string) string {
		if own, ok := ids[id]; ok {
			return strings.TrimSuffix(quote(own)[1:], `"`)
		}
		return id
	})
}

// fixedIDs returns the upstream's id for each of the turn's calls that has one from FixID.
func (t *Turn) fixedIDs() (ids map[string]string) {
	for _, call := range t.Calls {
		if asked, ok := findSlot(t.asked, call.slot); ok && asked.ID != call.ID && !call.FromText {
			if ids == nil {
				ids = map[string]string{}
			}
			ids[call.ID] = asked.ID
		}
	}
	return ids
}
