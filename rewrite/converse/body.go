package converse

import (
	"slices"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/usual"
)

// These are the paths of a whole reply's blocks and of the reason why it ended.
const (
	contentPath = "output.message.content"
	stopPath    = "stopReason"
)

func (*codec) ReadBody(body string) *rewrite.Round {
	round := usual.NewRound(body, gjson.Get(body, "usage").Raw)
	if content, stop := gjson.Get(body, contentPath), gjson.Get(body, stopPath).Str; content.IsArray() || stop != "" {
		round.Add(newTurn(content, stop))
	}
	return round
}

// earlyStops are the stop reasons with which output can end inside a block.
var earlyStops = []string{"max_tokens", "model_context_window_exceeded", "guardrail_intervened", "content_filtered"}

func newTurn(content gjson.Result, stop string) *rewrite.Turn {
	t := &rewrite.Turn{Text: readContent(rewrite.Assistant, content).Text, Cut: slices.Contains(earlyStops, stop)}
	if stop == "malformed_tool_use" {
		t.Doubt = rewrite.Unparsed
	}
	format.AddBlocks(t, content)
	return t
}

func (*codec) WriteBody(d *rewrite.Draft, turns []*rewrite.Turn) string {
	return format.WriteBody(d, turns[0], contentPath, stopPath)
}
