package protocols

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"toolsift/rewrite"
	"toolsift/rewrite/chat"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/messages"
	"toolsift/rewrite/responses"
	"toolsift/rewrite/textcall"
)

var anyTools = &textcall.Tools{Declares: func(name string) bool { return name == "put" }, Types: func(_, _ string) []string { return nil }}

// saying returns a whole and a streamed reply that have only text.
func saying(p rewrite.Protocol, pieces ...string) (body, stream string) {
	text := rawjson.Quote(strings.Join(pieces, ""))
	var before, after []string
	var delta string
	switch p {
	default:
		return kits[p].saying(pieces)
	case chat.Protocol:
		body = `{"choices":[{"index":0,"message":{"role":"assistant","content":` + text + `},"finish_reason":"stop"}]}`
		before = []string{`{"id":"c","choices":[{"index":0,"delta":{"role":"assistant"}}]}`}
		delta = `{"id":"c","object":"chat.completion.chunk","model":"m","choices":[{"index":0,"delta":{"content":%s},"logprobs":null,"finish_reason":null}]}`
		after = []string{`{"id":"c","choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}`, "[DONE]"}
	case responses.Protocol:
		item := `{"id":"m","type":"message","content":[{"type":"output_text","text":` + text + `}]}`
		body = `{"id":"r","status":"completed","output":[` + item + `]}`
		before = []string{
			`{"type":"response.created","response":{"id":"r"}}`,
			`{"type":"response.output_item.added","output_index":0,"item":{"id":"m","type":"message","content":[]}}`,
		}
		delta = `{"type":"response.output_text.delta","item_id":"m","output_index":0,"content_index":0,"delta":%s,"logprobs":[]}`
		after = []string{
			`{"type":"response.output_text.done","output_index":0,"text":` + text + `}`,
			`{"type":"response.output_item.done","output_index":0,"item":` + item + `}`,
			`{"type":"response.completed","response":` + body + `}`,
		}
	case messages.Protocol:
		body = `{"content":[{"type":"text","text":` + text + `}],"stop_reason":"end_turn"}`
		before = []string{`{"type":"message_start","message":{}}`, `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`}
		delta = `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%s}}`
		after = []string{`{"type":"content_block_stop","index":0}`, `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`}
	}
	for _, piece := range pieces {
		before = append(before, fmt.Sprintf(delta, rawjson.Quote(piece)))
	}
	return body, dataFrames(append(before, after...)...)
}

func newRecoveringExchange(t testing.TB, p rewrite.Protocol, streamed bool) *exchange {
	x := newExchange(t, p, streamed)
	x.Reply = x.request.NewReply(rewrite.ReplyOptions{HeldBytes: 16 << 20, EventBytes: 16 << 20, TextCalls: anyTools}, &x.client)
	return x
}

// recovered returns the text and the calls that the client gets of a reply.
func recovered(t *testing.T, p rewrite.Protocol, reply string, streamed bool) []string {
	x := newRecoveringExchange(t, p, streamed)
	round, err := x.read(reply, rewrite.RoundOptions{})
	if err != nil {
		t.Fatal(err, reply)
	}
	delivered := x.deliver(round.Turns)
	again, err := newExchange(t, p, streamed).read(delivered, rewrite.RoundOptions{})
	if err != nil || again.Turns[0].Text != round.Turns[0].Text {
		t.Fatalf("the turn has the text %q, and the client got (%v) %s", round.Turns[0].Text, err, delivered)
	}
	return append(signatures(again.Turns), again.Turns[0].Text)
}

// randomPieces returns a text of prose and markup, cut at random.
func randomPieces(random *rand.Rand) (pieces []string) {
	const call = `<tool_call>{"name":"put","arguments":{"k":"é"}}</tool_call>`
	parts := []string{call, call, call, call[:20], "[TOOL_CALLS]put{}", "[put(k=1)]", "Some words.", " <", "a[0]", "\n", "\n```\n"}
	var text []rune
	for range 1 + random.IntN(4) {
		text = append(text, []rune(parts[random.IntN(len(parts))])...)
	}
	for longest := 1 + random.IntN(40); len(text) > 0; {
		length := min(random.IntN(longest+1), len(text))
		pieces, text = append(pieces, string(text[:length])), text[length:]
	}
	return pieces
}

func TestTextCallsDoNotDependOnCutsOrProtocol(t *testing.T) {
	withCalls := 0
	for seed := range uint64(400) {
		pieces := randomPieces(rand.New(rand.NewPCG(seed, 0)))
		body, _ := saying(chat.Protocol, pieces...)
		want := recovered(t, chat.Protocol, body, false)
		if len(want) > 1 {
			withCalls++
		} else if want[0] != strings.Join(pieces, "") {
			t.Fatalf("%q became %q", pieces, want)
		}
		for _, p := range All {
			body, stream := saying(p, pieces...)
			if whole, streamed := recovered(t, p, body, false), recovered(t, p, framed(p, stream, true), true); !slices.Equal(whole, want) || !slices.Equal(streamed, want) {
				t.Fatalf("%s, %q: got %q whole and %q streamed, want %q", p, pieces, whole, streamed, want)
			}
		}
	}
	if withCalls < 100 {
		t.Errorf("only %d texts had calls", withCalls)
	}
}

// Whatever the upstream sends, the client gets just the calls that the guard has seen.
func TestGarbledTextCalls(t *testing.T) {
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 1))
		p, streamed := All[random.IntN(len(All))], seed%4 != 0
		reply, stream := saying(p, randomPieces(random)...)
		if streamed {
			reply = stream
		}
		for range 1 + random.IntN(3) {
			reply = garble(random, reply)
		}
		x := newRecoveringExchange(t, p, streamed)
		round, err := x.read(framed(p, reply, streamed), rewrite.RoundOptions{})
		if err != nil || len(round.Turns) == 0 {
			continue
		}
		for _, turn := range round.Turns {
			turn.Calls = slices.DeleteFunc(turn.Calls, func(c rewrite.Call) bool { return !json.Valid([]byte(c.Arguments)) || random.IntN(4) == 0 })
		}
		delivered := x.deliver(round.Turns)
		again, err := newExchange(t, p, streamed).read(delivered, rewrite.RoundOptions{})
		if err != nil || !slices.Equal(signatures(again.Turns), signatures(round.Turns)) {
			t.Fatalf("seed %d: want %s from\n%s\nbut the client got (%v):\n%s", seed, signatures(round.Turns), reply, err, delivered)
		}
	}
}

// BenchmarkPlainText shows what the search for calls adds to an event that has none.
func BenchmarkPlainText(b *testing.B) {
	pieces := slices.Repeat(strings.SplitAfter("The list a[0] is short, and so is this line of text.\n", " "), 100)
	for _, p := range All {
		_, stream := saying(p, pieces...)
		stream = framed(p, stream, true)
		request := newExchange(b, p, true).request
		for _, tools := range []*textcall.Tools{nil, anyTools} {
			b.Run(fmt.Sprint(p, "/text_calls=", tools != nil), func(b *testing.B) {
				for b.Loop() {
					reply := request.NewReply(rewrite.ReplyOptions{HeldBytes: 16 << 20, EventBytes: 16 << 20, TextCalls: tools}, io.Discard)
					if _, err := reply.ReadStream(strings.NewReader(stream), rewrite.RoundOptions{}); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(pieces)), "ns/event")
			})
		}
	}
}
