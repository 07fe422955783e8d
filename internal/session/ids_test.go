package session

import (
	"testing"

	"toolsift/internal/state"
	"toolsift/rewrite"
	"toolsift/rewrite/chat"
)

// All the conversations open with the same words, and are under way at once.
func TestConversationsWithoutCallIDsStayApart(t *testing.T) {
	store := NewStore(state.Memory())
	resume := func(system string, calls ...rewrite.Call) *Session {
		r, err := rewrite.Endpoint{Protocol: chat.Protocol}.ReadRequest([]byte(`{}`), rewrite.Limits{Depth: 16, Tools: 16}, nil)
		if err != nil {
			t.Fatal(err)
		}
		r.OptionalIDs, r.Messages = true, []rewrite.Message{{Role: rewrite.System, Text: system}, {Role: rewrite.User, Text: "Go."}}
		if calls != nil {
			r.Messages = append(r.Messages, rewrite.Message{Role: rewrite.Assistant, Calls: calls, Mark: rewrite.MarkCalls(calls)}, rewrite.Message{Role: rewrite.Result})
		}
		s := store.Open(alice, r)
		s.Resume(noon, func(Conversation) bool { return true })
		return s
	}
	conversations := []struct{ system, id, sent, returned string }{
		{"Be brief.", "", `{"a":"é","b":[1,2]}`, `{"b": [1.0, 2], "c": null, "a": "\u00e9"}`},
		{"Be brief.", "", `{"a":"é","b":[2,1]}`, `{"a":"é","b":[2,1]}`},
		{"Be brief.", "", `{"a":{"b":true}}`, `{"a":{"b":true}}`},
		{"Be brief.", "", `{"a":{"b":false}}`, `{"a":{"b":false}}`},
		{"Be brief.", "an id that the client drops", `{}`, `{}`},
		{"Be kind.", "", `{}`, ``},
		{"Be brief.", "", `{"a":0}`, `{"a":0}`},
	}
	var ids []uint64
	for _, c := range conversations {
		s := resume(c.system)
		s.Save(Reply{Message: rewrite.Message{Role: rewrite.Assistant, Calls: []rewrite.Call{{ID: c.id, Name: "put", Arguments: c.sent}}}})
		ids = append(ids, s.Conversation.ID)
	}
	for i, c := range conversations {
		if s := resume(c.system, rewrite.Call{Name: "put", Arguments: c.returned}); s.Conversation.ID != ids[i] {
			t.Errorf("%+v goes on as another conversation", c)
		}
	}
}
