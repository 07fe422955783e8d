package protocols

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"toolsift/rewrite"
	"toolsift/rewrite/chat"
	"toolsift/rewrite/messages"
	"toolsift/rewrite/responses"
)

func TestBusyUpstreamsGetTheirStatus(t *testing.T) {
	for _, test := range []struct {
		protocol rewrite.Protocol
		event    string
		want     int
	}{
		{messages.Protocol, `{"type":"error","error":{"type":"overloaded_error"}}`, 529},
		{messages.Protocol, `{"type":"error","error":{"type":"rate_limit_error"}}`, 429},
		{messages.Protocol, `{"type":"error","error":{"type":"api_error"}}`, 502},
		{chat.Protocol, `{"error":{"code":429,"message":"Slow down."}}`, 429},
		{chat.Protocol, `{"error":{"code":"insufficient_quota"}}`, 502},
		{responses.Protocol, `{"type":"error","code":"rate_limit_exceeded"}`, 429},
		{responses.Protocol, `{"type":"response.failed","response":{"error":{"code":"server_is_overloaded"}}}`, 529},
	} {
		_, err := newExchange(t, test.protocol, true).read(dataFrames(test.event), rewrite.RoundOptions{})
		if e, ok := errors.AsType[*rewrite.Error](err); !ok || e.Status != test.want {
			t.Errorf("%s: got %#v, want status %d", test.event, err, test.want)
		}
	}
}

// Each block is under the limit, and all together are far past it.
func TestKeptTextIsBoundedForTheWholeReply(t *testing.T) {
	const limit, parts = 10_000, 50
	text := strings.Repeat("x", limit/2)
	events := map[rewrite.Protocol][]string{messages.Protocol: {`{"type":"message_start","message":{}}`}}
	for i := range parts {
		events[chat.Protocol] = append(events[chat.Protocol], fmt.Sprintf(`{"choices":[{"index":%d,"delta":{"content":%q,"reasoning":%[2]q},"finish_reason":"stop"}]}`, i, text))
		events[messages.Protocol] = append(events[messages.Protocol],
			fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":{"type":"text","text":%q}}`, i, text),
			fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":{"text":%q}}`, i, text))
		events[responses.Protocol] = append(events[responses.Protocol],
			fmt.Sprintf(`{"type":"response.output_item.done","output_index":%d,"item":{"type":"message","content":%q}}`, i, text))
	}
	events[messages.Protocol] = append(events[messages.Protocol],
		`{"type":"content_block_start","index":50,"content_block":{"type":"tool_use","id":"c","name":"put","input":{}}}`,
		`{"type":"content_block_delta","index":50,"delta":{"partial_json":"{\"k\":1}"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`)

	for p, stream := range events {
		x := newExchange(t, p, true)
		x.Reply = x.request.NewReply(rewrite.ReplyOptions{HeldBytes: limit, EventBytes: 4 * limit}, &x.client)
		round, err := x.read(dataFrames(stream...), rewrite.RoundOptions{})
		if p == responses.Protocol {
			if err == nil || !strings.Contains(err.Error(), "limits.body_bytes") {
				t.Errorf("%s: got %v, though no last event could repeat these items", p, err)
			}
			continue
		}
		if err != nil {
			t.Fatal(p, err)
		}
		kept := 0
		for _, turn := range round.Turns {
			kept += len(turn.Text) + len(strings.Join(turn.Parts, ""))
		}
		if kept > 3*limit || strings.Count(x.client.String(), text) != 2*parts {
			t.Errorf("%s: kept %d bytes, and the client got %d", p, kept, x.client.Len())
		}
		if calls := round.Turns[0].Calls; p == messages.Protocol && calls[0].Arguments != `{"k":1}` {
			t.Errorf("the call after the text is %+v", calls)
		}
	}
}

func TestFragmentsOfAnUnknownCallAreJoined(t *testing.T) {
	chunk := func(fragment string) string { return `{"choices":[{"delta":{"tool_calls":[` + fragment + `]}}]}` }
	round, err := newExchange(t, chat.Protocol, true).read(dataFrames(
		chunk(`{"index":0,"id":"c","type":"robot","robot":{"go":"le"}}`), chunk(`{"index":0,"robot":{"go":"ft","speed":2}}`), "[DONE]"), rewrite.RoundOptions{})
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"type":"robot","robot":{"go":"left","speed":2}}`
	if calls := round.Turns[0].Calls; len(calls) != 1 || !calls[0].Unknown || calls[0].Arguments != want {
		t.Errorf("got %+v, want %s", calls, want)
	}
}
