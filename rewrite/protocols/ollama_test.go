package protocols

import (
	"fmt"
	"strings"
	"testing"

	"toolsift/rewrite/framing"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/ollama"
)

func ollamaLine(members string, done bool) string {
	return fmt.Sprintf(`{"model":"m","message":{"role":"assistant",%s},"done":%t,"eval_count":1}`, members, done)
}

func init() {
	kits[ollama.Protocol] = kit{
		framing: framing.NDJSON{},
		step:    `{"role":"assistant","thinking":"Hm","tool_calls":[{"function":{"name":"a","arguments":{"k":1}}}]},{"role":"tool","content":"ok"},`,
		samples: func(n int) (body, stream string) {
			var calls []string
			lines := []string{ollamaLine(`"content":"","thinking":"Hm"`, false), ollamaLine(`"content":"Hi"`, false)}
			for i := range n {
				calls = append(calls, fmt.Sprintf(`{"id":"c%d","function":{"index":%[1]d,"name":"put","arguments":{}}}`, i))
				lines = append(lines, ollamaLine(`"content":"","tool_calls":[`+calls[i]+`]`, false))
			}
			return ollamaLine(`"content":"Hi","tool_calls":`+rawjson.Array(calls), true), dataFrames(append(lines, ollamaLine(`"content":"."`, true))...)
		},
		saying: func(pieces []string) (body, stream string) {
			var lines []string
			for i, piece := range pieces {
				lines = append(lines, ollamaLine(`"content":`+rawjson.Quote(piece), i == len(pieces)-1 && i%2 == 0))
			}
			if len(pieces)%2 == 0 {
				lines = append(lines, ollamaLine(`"content":""`, true))
			}
			return ollamaLine(`"content":`+rawjson.Quote(strings.Join(pieces, "")), true), dataFrames(lines...)
		},
	}
}

func FuzzOllamaReply(f *testing.F) { fuzzReply(f, ollama.Protocol) }
