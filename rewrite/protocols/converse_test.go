package protocols

import (
	"fmt"
	"strings"

	"toolsift/rewrite/converse"
	"toolsift/rewrite/framing"
	"toolsift/rewrite/internal/rawjson"
)

func init() {
	kits[converse.Protocol] = kit{
		framing: framing.AWS{},
		request: `{"toolConfig":{"tools":[{"toolSpec":{"name":"put"}}]},"messages":[]}`,
		step: `{"role":"assistant","content":[{"toolUse":{"toolUseId":"c","name":"a","input":{}}}]},` +
			`{"role":"user","content":[{"toolResult":{"toolUseId":"c","content":[{"text":"ok"}]}}]},`,
		samples: converseSamples,
		saying:  converseSaying,
	}
	entryForms = append(entryForms,
		`{"role":"assistant","content":[{"toolUse":{"toolUseId":"c%d","name":"a","input":{"q":"%s"}}},{"cachePoint":{}}]}`,
		`{"role":"system","content":[{"toolAddition":{"tool":{"name":"t%d"}}},{"toolResult":{"content":[{"text":"%s"}]}}]}`)
}

// converseReply returns a reply with these blocks, and a stream with the events of each.
func converseReply(stop string, blocks []string, events [][]string) (body, stream string) {
	const usage = `"usage":{"inputTokens":1,"outputTokens":1}`
	frames := []string{"event: messageStart\ndata: {}"}
	for i, block := range events {
		for _, event := range append(block, `"p":""`) {
			name := map[byte]string{'s': "Start", 'd': "Delta", 'p': "Stop"}[event[1]]
			frames = append(frames, fmt.Sprintf("event: contentBlock%s\ndata: {\"contentBlockIndex\":%d,%s}", name, i, event))
		}
	}
	frames = append(frames, "event: messageStop\ndata: {\"stopReason\":\""+stop+`"}`, "event: metadata\ndata: {"+usage+"}\n\n")
	return `{"output":{"message":{"content":` + rawjson.Array(blocks) + `}},"stopReason":"` + stop + `",` + usage + `}`, strings.Join(frames, "\n\n")
}

func converseSamples(calls int) (body, stream string) {
	blocks := []string{`{"reasoningContent":{"reasoningText":{"text":"Hm"}}}`, `{"text":"Hi"}`}
	events := [][]string{{`"delta":{"reasoningContent":{"text":"Hm"}}`}, {`"delta":{"text":"Hi"}`}}
	for i := range calls {
		blocks = append(blocks, fmt.Sprintf(`{"toolUse":{"toolUseId":"c%d","name":"put","input":{}}}`, i))
		events = append(events, []string{fmt.Sprintf(`"start":{"toolUse":{"toolUseId":"c%d","name":"put"}}`, i), `"delta":{"toolUse":{"input":"{}"}}`})
	}
	return converseReply("tool_use", blocks, events)
}

func converseSaying(pieces []string) (body, stream string) {
	var deltas []string
	for _, piece := range pieces {
		deltas = append(deltas, `"delta":{"text":`+rawjson.Quote(piece)+`}`)
	}
	return converseReply("end_turn", []string{`{"text":` + rawjson.Quote(strings.Join(pieces, "")) + `}`}, [][]string{deltas})
}
