package rewrite

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// However valid arguments are cut, they join to themselves. However they are
// restated, they join to the last statement.
func TestStreamedArguments(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		depth := random.IntN(6)
		want := strings.Repeat(`{"a":`, depth) + "{}" + strings.Repeat("}", depth)
		var cut, restated streamedArguments
		for start := 0; start < len(want); {
			end := min(start+1+random.IntN(10), len(want))
			cut.add(want[start:end], false)
			restated.add(want[:end], false)
			start = end
		}
		if cut.value() != want || !cut.joinTo(want) || restated.value() != want {
			t.Fatalf("seed %d: got %s and %s, want %s", seed, cut.value(), restated.value(), want)
		}
	}
}

func TestBusyUpstreamsGetTheirStatus(t *testing.T) {
	for _, test := range []struct {
		protocol Protocol
		event    string
		want     int
	}{
		{Messages, `{"type":"error","error":{"type":"overloaded_error"}}`, 529},
		{Messages, `{"type":"error","error":{"type":"rate_limit_error"}}`, 429},
		{Messages, `{"type":"error","error":{"type":"api_error"}}`, 502},
		{Chat, `{"error":{"code":429,"message":"Slow down."}}`, 429},
		{Chat, `{"error":{"code":"insufficient_quota"}}`, 502},
		{Responses, `{"type":"error","code":"rate_limit_exceeded"}`, 429},
		{Responses, `{"type":"response.failed","response":{"error":{"code":"server_is_overloaded"}}}`, 529},
	} {
		_, err := newExchange(t, test.protocol, true).read(dataFrames(test.event), RoundOptions{})
		if e, ok := errors.AsType[*Error](err); !ok || e.Status != test.want {
			t.Errorf("%s: got %#v, want status %d", test.event, err, test.want)
		}
	}
}

// Each block is under the limit, and all together are far past it.
func TestKeptTextIsBoundedForTheWholeReply(t *testing.T) {
	const limit, parts = 10_000, 50
	text := strings.Repeat("x", limit/2)
	events := map[Protocol][]string{Messages: {`{"type":"message_start","message":{}}`}}
	for i := range parts {
		events[Chat] = append(events[Chat], fmt.Sprintf(`{"choices":[{"index":%d,"delta":{"content":%q,"reasoning":%[2]q},"finish_reason":"stop"}]}`, i, text))
		events[Messages] = append(events[Messages],
			fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":{"type":"text","text":%q}}`, i, text),
			fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":{"text":%q}}`, i, text))
		events[Responses] = append(events[Responses],
			fmt.Sprintf(`{"type":"response.output_item.done","output_index":%d,"item":{"type":"message","content":%q}}`, i, text))
	}
	events[Messages] = append(events[Messages],
		`{"type":"content_block_start","index":50,"content_block":{"type":"tool_use","id":"c","name":"put","input":{}}}`,
		`{"type":"content_block_delta","index":50,"delta":{"partial_json":"{\"k\":1}"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`)

	for p, stream := range events {
		x := newExchange(t, p, true)
		x.Reply = x.request.NewReply(ReplyOptions{HeldBytes: limit, EventBytes: 4 * limit}, &x.client)
		round, err := x.read(dataFrames(stream...), RoundOptions{})
		if p == Responses {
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
			kept += len(turn.Text) + len(strings.Join(turn.parts, ""))
		}
		if kept > 3*limit || strings.Count(x.client.String(), text) != 2*parts {
			t.Errorf("%s: kept %d bytes, and the client got %d", p, kept, x.client.Len())
		}
		if calls := round.Turns[0].Calls; p == Messages && calls[0].Arguments != `{"k":1}` {
			t.Errorf("the call after the text is %+v", calls)
		}
	}
}

func TestFragmentsOfAnUnknownCallAreJoined(t *testing.T) {
	chunk := func(fragment string) string { return `{"choices":[{"delta":{"tool_calls":[` + fragment + `]}}]}` }
	round, err := newExchange(t, Chat, true).read(dataFrames(
		chunk(`{"index":0,"id":"c","type":"robot","robot":{"go":"le"}}`), chunk(`{"index":0,"robot":{"go":"ft","speed":2}}`), "[DONE]"), RoundOptions{})
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"type":"robot","robot":{"go":"left","speed":2}}`
	if calls := round.Turns[0].Calls; len(calls) != 1 || !calls[0].Unknown || calls[0].Arguments != want {
		t.Errorf("got %+v, want %s", calls, want)
	}
}
