package usual

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// NewRound starts a round from its reply object and its usage object, which may be empty.
func NewRound(body, usage string) *rewrite.Round {
	round := &rewrite.Round{Body: body, LostReasoning: ReportsLostReasoning(gjson.Parse(body))}
	if gjson.Parse(usage).IsObject() {
		round.RawUsage, round.Usage = usage, readUsage(usage)
	}
	return round
}

// ReportsLostReasoning reports whether a response, a message or a message_delta
// says that reasoning was withheld from the model because what preceded it had changed.
// https://developers.openai.com/api/docs/guides/keep-prefix-unchanged
func ReportsLostReasoning(reply gjson.Result) bool {
	return slices.ContainsFunc(rawjson.Elements(reply.Get("input_transformations")), func(change gjson.Result) bool {
		return strings.HasPrefix(change.Get("reason").Str, "prefix_") && change.Get("type").Str != "thinking_mismatch_allowed"
	})
}

// ReadReasoning reads a reasoning block or item. Its signature and its id are both
// proofs, since some clients give back only one of the two.
func ReadReasoning(part gjson.Result) rewrite.Reasoning {
	signature, id := rawjson.FirstOf(part, "signature", "data", "encrypted_content"), part.Get("id").Str
	reasoning := rewrite.Reasoning{Exists: true, Mark: signature.Str, Proofs: [2]string{signature.Str, id}}
	if !signature.Exists() {
		reasoning.Mark = id
	}
	return reasoning
}

// ParseEvent returns an event's type and data, or the error that it reports.
func ParseEvent(e rewrite.Event) (kind string, data gjson.Result, err error) {
	if !rawjson.IsObject(e.Data) {
		return "", data, rewrite.BrokenReply("the upstream sent an event that is not a JSON object")
	}
	kind, data = EventKind(e), gjson.Parse(e.Data)
	if kind == "error" || data.Get("error").Type != gjson.Null {
		failure := rewrite.ReplyError(e.Data)
		failure.Event = e
		return "", data, failure
	}
	return kind, data, nil
}

// EventKind returns an event's type, without validating its data.
func EventKind(e rewrite.Event) string { return cmp.Or(gjson.Get(e.Data, "type").Str, e.Name) }
