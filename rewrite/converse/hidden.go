package converse

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// historyWith returns the client's history, with the messages of hidden turns at its end.
func (r *codec) historyWith(hidden []rewrite.Answer) string {
	messages := slices.Clone(r.History)
	for _, t := range r.HiddenTurns(hidden, nil) {
		said := slices.DeleteFunc(format.Content(t.Turn), format.IsBlank)
		// Bedrock refuses an empty turn, and reasoning that nothing follows, so words stand in for those.
		if len(t.Calls) == 0 && (len(said) == 0 || strings.TrimSpace(t.Text) == "") {
			said = []string{textBlock(t.StandInText())}
		}
		var results []string
		for i, call := range t.Calls {
			results = append(results, `{"toolResult":{"toolUseId":`+rawjson.Quote(call.ID)+`,"content":[`+textBlock(t.Results[i])+`]}}`)
		}
		if t.Remark != "" {
			results = append(results, textBlock(t.Remark))
		}
		messages = appendBlocks(appendBlocks(messages, "assistant", said), "user", results)
	}
	return rawjson.Array(messages)
}

// appendBlocks keeps the roles alternating, as Bedrock demands, also after a turn that the client has begun.
func appendBlocks(messages []string, role string, blocks []string) []string {
	last := len(messages) - 1
	if last < 0 || gjson.Get(messages[last], "role").Str != role {
		return append(messages, `{"role":"`+role+`","content":`+rawjson.Array(blocks)+`}`)
	}
	messages[last] = rawjson.Set(messages[last], "content", rawjson.Extend(listOrEmpty(gjson.Get(messages[last], "content")), blocks...))
	return messages
}
