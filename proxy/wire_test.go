package proxy_test

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// saying returns a reply of the scene's protocol that holds exactly these
// output items, content blocks or tool calls. A stream sends each in one piece.
func (s *scene) saying(id string, parts ...string) turn {
	switch {
	case s.is("responses"):
		return s.responding(id, parts)
	case s.is("messages"):
		return s.messaging(id, `"stop_reason":"tool_use"`, `{"input_tokens":5,"output_tokens":5}`, parts...)
	case !s.stream:
		return turn{wire: `{"id":"` + id + `","choices":[{"index":0,"message":{"role":"assistant","tool_calls":` + jsonList(parts...) + `},"finish_reason":"tool_calls"}]}`}
	}
	var deltas []string
	for i, part := range parts {
		deltas = append(deltas, `{"tool_calls":[`+withField(part, "index", fmt.Sprint(i))+`]}`)
	}
	return chatDeltas(id, deltas...)
}

// chatDeltas returns a Chat stream that has these deltas between its role and its finish.
func chatDeltas(id string, deltas ...string) turn {
	var wire strings.Builder
	for _, delta := range append([]string{`{"role":"assistant"}`}, deltas...) {
		fmt.Fprintf(&wire, `data: {"id":%q,"choices":[{"index":0,"delta":%s}]}`+"\n\n", id, delta)
	}
	fmt.Fprintf(&wire, `data: {"id":%q,"choices":[{"index":0,"delta":{},"finish_reason":"tool_calls"}]}`+"\n\ndata: [DONE]\n\n", id)
	return turn{wire: wire.String()}
}

func (s *scene) responding(id string, items []string) turn {
	response := `{"id":"` + id + `","status":"completed","output":` + jsonList(items...) + `}`
	if !s.stream {
		return turn{wire: response}
	}
	var frames []string
	add := func(kind, fields string) {
		frames = append(frames, typedFrame("response."+kind, fmt.Sprintf(`,"sequence_number":%d%s`, len(frames), fields)))
	}
	add("created", `,"response":{"id":"`+id+`","output":[]}`)
	for i, item := range items {
		at := fmt.Sprintf(`,"output_index":%d`, i)
		add("output_item.added", at+`,"item":`+item)
		if gjson.Get(item, "type").Str == "function_call" {
			add("function_call_arguments.delta", at+`,"item_id":`+gjson.Get(item, "id").Raw+`,"delta":`+gjson.Get(item, "arguments").Raw)
		}
		add("output_item.done", at+`,"item":`+item)
	}
	add("completed", `,"response":`+response)
	return turn{wire: strings.Join(frames, "")}
}

// messaging returns a Messages reply. stop holds the members that say why it ended.
func (s *scene) messaging(id, stop, usage string, blocks ...string) turn {
	opening := `{"id":"` + id + `","type":"message","role":"assistant","usage":` + usage
	if !s.stream {
		return turn{wire: opening + `,"content":` + jsonList(blocks...) + `,` + stop + `}`}
	}
	frames := []string{typedFrame("message_start", `,"message":`+opening+`,"content":[]}`)}
	for i, block := range blocks {
		at := fmt.Sprintf(`,"index":%d`, i)
		if gjson.Get(block, "type").Str == "compaction" {
			frames = append(frames, typedFrame("content_block_start", at+`,"content_block":{"type":"compaction","content":null,"encrypted_content":null}`))
			frames = append(frames, typedFrame("content_block_delta", at+`,"delta":`+withField(block, "type", `"compaction_delta"`)))
		} else {
			frames = append(frames, typedFrame("content_block_start", at+`,"content_block":`+block))
		}
		frames = append(frames, typedFrame("content_block_stop", at))
	}
	return turn{wire: strings.Join(frames, "") + typedFrame("message_delta", `,"delta":{`+stop+`},"usage":`+usage) + typedFrame("message_stop", "")}
}

// callPart returns a call as a part for saying.
func (s *scene) callPart(id, name, args string) string {
	c := call{id: id, name: name, args: args}
	switch {
	case s.is("chat"):
		return chatCallJSON(c)
	case s.is("messages"):
		return toolUse(c, args)
	}
	return withField(outputItems(turn{calls: []call{c}})[0], "id", quoted("fc_"+id))
}

// exchange sends the user's next message, and returns the reply without the
// checks of an SDK.
func (s *scene) exchange(text string) string {
	s.Helper()
	s.add("user", text)
	s.last = seen{result: s.proxy().post(s.path(), s.request(), s.headers...)}
	return s.last.body
}
