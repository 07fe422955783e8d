package protocols

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/chat"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/messages"
	"toolsift/rewrite/responses"
)

func dataFrames(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

// samples returns a whole and a streamed reply that have reasoning, text and n calls.
func samples(p rewrite.Protocol, n int) (body, stream string) {
	var calls, events []string
	add := func(format string, args ...any) { events = append(events, fmt.Sprintf(format, args...)) }
	switch p {
	default:
		return kits[p].samples(n)
	case chat.Protocol:
		add(`{"id":"c","choices":[{"index":0,"delta":{"role":"assistant","content":"Hi","reasoning_details":[{"type":"reasoning.text","text":"Hm"}]}}]}`)
		for i := range n {
			calls = append(calls, fmt.Sprintf(`{"index":%d,"id":"c%[1]d","type":"function","function":{"name":"put","arguments":"{"}}`, i))
			add(`{"id":"c","choices":[{"index":0,"delta":{"tool_calls":[%s]}}]}`, calls[i])
			add(`{"id":"c","choices":[{"index":0,"delta":{"tool_calls":[{"index":%d,"function":{"arguments":"}"}}]}}]}`, i)
		}
		add(`{"id":"c","choices":[{"index":0,"delta":{},"finish_reason":"tool_calls"}],"usage":{"completion_tokens":1}}`)
		body = `{"choices":[{"index":0,"message":{"content":"Hi","tool_calls":` + rawjson.Array(calls) + `},"finish_reason":"tool_calls"}],"usage":{"total_tokens":1}}`
	case responses.Protocol:
		calls = []string{`{"id":"r","type":"reasoning"}`, `{"id":"m","type":"message","content":[{"type":"output_text","text":"Hi"}]}`}
		for i := range n {
			calls = append(calls, fmt.Sprintf(`{"id":"f%d","type":"function_call","call_id":"c%[1]d","name":"put","arguments":"{}"}`, i))
		}
		add(`{"type":"response.created","response":{"id":"a"}}`)
		for i, item := range calls {
			add(`{"type":"response.output_item.added","output_index":%d,"item":%s}`, i, item)
			add(`{"type":"response.function_call_arguments.delta","output_index":%d,"delta":"{}"}`, i)
			add(`{"type":"response.output_item.done","output_index":%d,"item":%s}`, i, item)
		}
		body = `{"id":"a","status":"completed","output":` + rawjson.Array(calls) + `,"usage":{"output_tokens":1}}`
		add(`{"type":"response.completed","response":%s}`, body)
	case messages.Protocol:
		calls = []string{`{"type":"thinking","thinking":"Hm"}`, `{"type":"text","text":"Hi"}`}
		for i := range n {
			calls = append(calls, fmt.Sprintf(`{"type":"tool_use","id":"c%d","name":"put","input":{}}`, i))
		}
		add(`{"type":"message_start","message":{"content":[],"usage":{"input_tokens":1}}}`)
		for i, block := range calls {
			add(`{"type":"content_block_start","index":%d,"content_block":%s}`, i, block)
			add(`{"type":"content_block_delta","index":%d,"delta":{"partial_json":"{}"}}`, i)
			add(`{"type":"content_block_stop","index":%d}`, i)
		}
		add(`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":1}}`)
		body = `{"content":` + rawjson.Array(calls) + `,"stop_reason":"tool_use","usage":{"output_tokens":1}}`
	}
	return body, dataFrames(events...)
}

// exchange is a Reply, and all that its client gets.
type exchange struct {
	*rewrite.Reply
	request  *rewrite.Request
	streamed bool
	client   strings.Builder
}

func newExchange(t testing.TB, p rewrite.Protocol, streamed bool) *exchange {
	request, err := endpointOf(p).ReadRequest([]byte(cmp.Or(kits[p].request, `{"tools":[{"name":"put"}],"messages":[],"input":"x"}`)), roomy, nil)
	if err != nil {
		t.Fatal(err)
	}
	x := &exchange{request: request, streamed: streamed}
	x.Reply = request.NewReply(rewrite.ReplyOptions{HeldBytes: 16 << 20, EventBytes: 16 << 20}, &x.client)
	return x
}

func (x *exchange) read(reply string, source rewrite.RoundOptions) (*rewrite.Round, error) {
	if x.streamed {
		return x.ReadStream(strings.NewReader(reply), source)
	}
	return x.ReadBody(reply, source)
}

func (x *exchange) deliver(turns []*rewrite.Turn) string {
	if !x.streamed {
		return x.Body(turns)
	}
	last := x.Finish(turns)
	return x.client.String() + last
}

func signatures(turns []*rewrite.Turn) (calls []string) {
	for _, turn := range turns {
		for _, c := range turn.Calls {
			calls = append(calls, fmt.Sprintf("%q", strings.ToValidUTF8(c.Namespace+"."+c.Name+" "+strings.ReplaceAll(c.Arguments, "\n", ""), "\ufffd")))
		}
	}
	return calls
}

// checkReply reads a reply, maybe again as a hidden round, and edits it as the
// bits of choices say. Whatever the upstream sent, the hidden request must be
// JSON, and the client must get just the calls that were left in the turns.
func checkReply(t *testing.T, p rewrite.Protocol, reply string, streamed bool, choices uint8) {
	const hidden, signed, mend, drop = 1, 2, 4, 8
	x, source := newExchange(t, p, streamed), rewrite.RoundOptions{Signed: choices&signed != 0, Edited: []string{"tools"}}
	round, err := x.read(reply, source)
	if err != nil || len(round.Turns) == 0 {
		return
	}
	turns := slices.Clone(round.Turns)
	if first := turns[0]; choices&hidden != 0 && len(first.Calls) > 0 {
		if out := x.request.Write(rewrite.Edit{Hidden: []rewrite.Answer{{Turn: first, Results: make([]string, len(first.Calls))}}}); !json.Valid([]byte(out.Body.String())) {
			t.Fatalf("the hidden request is %s", out.Body.String())
		}
		source.Choice = first.Choice
		if round, err = x.read(reply, source); err != nil {
			return
		}
		turns[0] = round.Turns[0]
	}
	for _, turn := range turns {
		if choices&drop != 0 && len(turn.Calls) > 0 {
			turn.Calls, turn.Note = turn.Calls[1:], "Sure?"
		}
		for i := range turn.Calls {
			// Only a call that passes the guard is ever left as it is.
			c := &turn.Calls[i]
			if c.Builtin || c.Unknown {
				continue
			}
			if choices&mend != 0 || !rawjson.IsObject(c.Arguments) || c.Name != "put" || c.Namespace != "" {
				c.Namespace, c.Name, c.Arguments = "", "mended", "{\n}"
			}
		}
	}
	delivered := x.deliver(turns)
	again, err := newExchange(t, p, streamed).read(delivered, rewrite.RoundOptions{})
	if err != nil || !slices.Equal(signatures(again.Turns), signatures(turns)) {
		t.Errorf("want %s (choices %04b) from\n%s\nbut the client got (%v):\n%s", signatures(turns), choices, reply, err, delivered)
	}
}

// garble drops, repeats or moves a line, or changes the type of a JSON value.
func garble(random *rand.Rand, reply string) string {
	lines := strings.SplitAfter(reply, "\n\n")
	i, j := random.IntN(len(lines)), random.IntN(len(lines))
	switch colon := random.IntN(len(lines[i]) + 1); random.IntN(8) {
	case 0:
		lines = slices.Delete(lines, i, i+1)
	case 1:
		lines = slices.Insert(lines, j, lines[i])
	case 2:
		lines[i], lines[j] = lines[j], lines[i]
	default:
		before, after, _ := strings.Cut(lines[i][colon:], `":`)
		if end := len(gjson.Get("["+after, "0").Raw); end > 0 {
			values := []string{`null`, `1`, `-1`, `""`, `"x"`, `[]`, `[7]`, `[{}]`, `{}`, `"function_call"`, `"tool_use"`, `"shell_call"`, `"odd_call"`}
			lines[i] = lines[i][:colon] + before + `":` + values[random.IntN(len(values))] + after[end:]
		}
	}
	return strings.Join(lines, "")
}

// A fuzzer's mutations seldom leave JSON well-formed. These always do.
func TestGarbledReplies(t *testing.T) {
	for _, p := range All {
		body, stream := samples(p, 2)
		for seed := range uint64(2000) {
			random := rand.New(rand.NewPCG(seed, 0))
			reply, streamed := stream, seed%4 != 0
			if !streamed {
				reply = body
			}
			for range 1 + random.IntN(3) {
				reply = garble(random, reply)
			}
			checkReply(t, p, framed(p, reply, streamed), streamed, uint8(random.IntN(16)))
		}
	}
}

func fuzzReply(f *testing.F, p rewrite.Protocol) {
	body, stream := samples(p, 2)
	for choices := range uint8(16) {
		f.Add(body, false, choices)
		f.Add(framed(p, stream, true), true, choices)
	}
	f.Fuzz(func(t *testing.T, reply string, streamed bool, choices uint8) {
		checkReply(t, p, reply, streamed, choices)
	})
}

func FuzzChatReply(f *testing.F) { fuzzReply(f, chat.Protocol) }

func FuzzResponsesReply(f *testing.F) { fuzzReply(f, responses.Protocol) }

func FuzzMessagesReply(f *testing.F) { fuzzReply(f, messages.Protocol) }

// The time for one call should not depend on how many there are.
func BenchmarkSplice(b *testing.B) {
	for _, p := range All {
		for _, calls := range []int{400, 4000} {
			_, stream := samples(p, calls)
			stream = framed(p, stream, true)
			b.Run(fmt.Sprint(p, "/", calls), func(b *testing.B) {
				for b.Loop() {
					x := newExchange(b, p, true)
					round, err := x.read(stream, rewrite.RoundOptions{})
					if err != nil {
						b.Fatal(err)
					}
					round.Turns[0].Calls[0].Name = "mended"
					x.deliver(round.Turns)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*calls), "ns/call")
			})
		}
	}
}
