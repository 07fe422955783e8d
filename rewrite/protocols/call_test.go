package protocols

import (
	"testing"

	"toolsift/rewrite"
	"toolsift/rewrite/chat"
	"toolsift/rewrite/messages"
	"toolsift/rewrite/responses"
)

func TestCallsReadAlikeInRepliesAndHistories(t *testing.T) {
	for _, test := range []struct {
		protocol   rewrite.Protocol
		tool, part string
		want       rewrite.Call // zero if the part is no call
	}{
		{responses.Protocol, "shell", `{"type":"shell_call","id":"i","call_id":"c","action":{"commands":["ls"],"timeout_ms":null},"environment":{"type":"local"}}`,
			rewrite.Call{ID: "c", Name: "shell", Arguments: `{"commands":["ls"]}`, Builtin: true}},
		{responses.Protocol, "shell", `{"type":"shell_call","call_id":"c","action":{},"environment":{"type":"container_reference"}}`, rewrite.Call{}},
		{responses.Protocol, "computer", `{"type":"computer_call","call_id":"c","status":"completed","action":null,"actions":[{"type":"click","keys":null}]}`,
			rewrite.Call{ID: "c", Name: "computer", Arguments: `{"type":"computer_call","actions":[{"type":"click"}]}`, Builtin: true}},
		{responses.Protocol, "computer_use_preview", `{"type":"computer_call","call_id":"c","action":{"type":"wait"},"pending_safety_checks":[]}`,
			rewrite.Call{ID: "c", Name: "computer_use_preview", Arguments: `{"type":"computer_call","action":{"type":"wait"}}`, Builtin: true}},
		{responses.Protocol, "tool_search", `{"type":"tool_search_call","call_id":"c","execution":"client","arguments":"maps"}`,
			rewrite.Call{ID: "c", Name: "tool_search", Arguments: `{"arguments":"maps"}`, Builtin: true}},
		{responses.Protocol, "tool_search", `{"type":"tool_search_call","call_id":null,"execution":"server","arguments":{}}`, rewrite.Call{}},
		{responses.Protocol, "video_read", `{"type":"video_read_call","call_id":"c","execution":"server"}`, rewrite.Call{}},
		{responses.Protocol, "clock", `{"type":"clock_call","call_id":"c"}`, rewrite.Call{}},
		{responses.Protocol, "web_search", `{"type":"web_search_call","action":{}}`, rewrite.Call{}},
		{responses.Protocol, "x", `{"type":"teleport","call_id":"c","to":"Mars"}`, rewrite.Call{ID: "c", Name: "teleport", Arguments: `{"type":"teleport","to":"Mars"}`, Unknown: true}},
		{responses.Protocol, "x", `{"type":"postcard","text":"Hello"}`, rewrite.Call{}},
		{messages.Protocol, "x", `{"type":"robot_tool_use","id":"c","input":{}}`, rewrite.Call{ID: "c", Name: "robot_tool_use", Arguments: `{"type":"robot_tool_use","input":{}}`, Unknown: true}},
		{messages.Protocol, "x", `{"type":"server_tool_use","id":"c","input":{}}`, rewrite.Call{}},
		{chat.Protocol, "x", `{"type":"robot","id":"c","robot":{"go":1}}`, rewrite.Call{ID: "c", Name: "robot", Arguments: `{"type":"robot","robot":{"go":1}}`, Unknown: true}},
	} {
		message := `{"role":"assistant","content":[` + test.part + `],"tool_calls":[` + test.part + `]}`
		request, err := endpointOf(test.protocol).ReadRequest([]byte(`{"tools":[{"type":"`+test.tool+`"}],"input":[`+test.part+`],"messages":[`+message+`]}`), roomy, nil)
		if err != nil {
			t.Fatal(err)
		}
		body := `{"output":[` + test.part + `],"content":[` + test.part + `],"choices":[{"message":` + message + `}]}`
		round, err := request.NewReply(rewrite.ReplyOptions{HeldBytes: 1 << 20}, nil).ReadBody(body, rewrite.RoundOptions{})
		if err != nil {
			t.Fatal(err)
		}
		found := map[string][]rewrite.Call{"reply": round.Turns[0].Calls, "history": nil}
		for _, m := range request.Messages {
			found["history"] = append(found["history"], m.Calls...)
		}
		for where, calls := range found {
			got := append(calls, rewrite.Call{})[0]
			got.Wire = ""
			if got != test.want {
				t.Errorf("%s in a %s:\n got %+v\nwant %+v", test.part, where, got, test.want)
			}
		}
	}
}
