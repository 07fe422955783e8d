package messages

import (
	"slices"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/usual"
)

func (r *codec) ReadBody(body string) *rewrite.Round {
	round := newRound(body, gjson.Get(body, "usage").Raw)
	if content := gjson.Get(body, "content"); content.IsArray() {
		round.Add(r.newTurn(content, gjson.Get(body, "stop_reason").Str))
	}
	return round
}

func newRound(body, usage string) *rewrite.Round {
	round := usual.NewRound(body, usage)
	round.Credit = gjson.Get(body, "stop_details."+creditKey).Str
	return round
}

// earlyStops are the stop reasons with which output can end inside a block. See
// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/types/beta/beta_stop_reason.py.
var earlyStops = []string{"max_tokens", "model_context_window_exceeded", "refusal", "server_timeout"}

func (r *codec) newTurn(content gjson.Result, stop string) *rewrite.Turn {
	t := &rewrite.Turn{Text: usual.ReadContent(rewrite.Assistant, content).Text, Cut: slices.Contains(earlyStops, stop)}
	// With resumption, the API leaves an incomplete block out of the content:
	// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/types/beta/message_create_params.py.
	t.CallsComplete = r.Body.Get("resumption").Get("type").Str == "enabled"
	format.AddBlocks(t, content)
	return t
}

func (*codec) WriteBody(d *rewrite.Draft, turns []*rewrite.Turn) string {
	id := gjson.Get(turns[0].Round.Body, "id").Str
	d.NoteStored(turns[0], id, id)
	return format.WriteBody(d, turns[0], "content", "stop_reason")
}
