package gemini

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

func (r *codec) ReadBody(body string) *rewrite.Round {
	response := gjson.Parse(body)
	round := newRound(body, usageMetadata.of(response))
	for i, candidate := range rawjson.Elements(response.Get("candidates")) {
		round.Add(r.newTurn(i, candidate))
	}
	return round
}

func (r *codec) newTurn(index int, candidate gjson.Result) *rewrite.Turn {
	t := &rewrite.Turn{Choice: index, Parts: []string{candidate.Raw}}
	var text strings.Builder
	for slot, p := range partsOf(t) {
		if p.call.Exists() {
			call := r.asBuiltin(readCall(p))
			call.Slot = slot
			t.Calls = append(t.Calls, call)
		} else if p.says() {
			text.WriteString(p.text)
		}
		t.Reasoning.Exists, t.RanHostedTool = t.Reasoning.Exists || p.reasons(), t.RanHostedTool || p.other
	}
	finish := finishReason.of(candidate)
	t.Text, t.Cut = text.String(), !slices.Contains(wholeFinishes, finish.String()) && !r.failedToCall(finish)
	t.CallsComplete = !t.Cut
	if len(t.Calls) == 0 && r.failedToCall(finish) {
		t.Doubt, t.Rejection = rewrite.Unparsed, finishMessage.of(candidate).Str
	}
	return t
}

// wholeFinishes are the finish reasons, by name and by number, of a turn that has not stopped short.
var wholeFinishes = []string{"", "FINISH_REASON_UNSPECIFIED", "0", "STOP", "1"}

// failedToCall reports whether a finish reason says that a call could not be parsed, or was of
// a function that the upstream had not been sent. The call itself may or may not be there.
func (r *codec) failedToCall(finish gjson.Result) bool {
	switch finish.String() {
	case "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL":
		return true
	case "9":
		return r.vertex
	case "10", "12":
		return !r.vertex
	}
	return false
}

func (r *codec) WriteBody(d *rewrite.Draft, turns []*rewrite.Turn) string {
	reply := &reply{d, r}
	if len(d.Rounds) == 1 && !slices.ContainsFunc(turns, reply.rewrites) {
		return d.Rounds[0].Body
	}
	body := d.Rounds[0].Body
	if len(turns) == 1 {
		body = turns[0].Round.Body
	}
	candidates := make([]string, len(turns))
	for i, turn := range turns {
		candidates[i] = turn.Parts[0]
		if turn.Round != d.Rounds[0] || reply.rewrites(turn) {
			candidates[i] = reply.candidate(turn, nil)
		}
	}
	return reply.withUsage(rawjson.Set(body, "candidates", rawjson.Array(candidates)))
}

// rewrites reports whether the client gets another candidate for t than the upstream sent.
func (r *reply) rewrites(t *rewrite.Turn) bool {
	return t.Rewritten(writeCall) || r.overcomesFailure(t)
}

// overcomesFailure reports whether the client gets a call or a question in a turn that the
// upstream has ended as a failed call. The model may well call a tool that was not sent.
func (r *reply) overcomesFailure(t *rewrite.Turn) bool {
	return (len(t.Calls) > 0 || t.Note != "") && r.request.failedToCall(finishReason.of(gjson.Parse(t.Parts[0])))
}

// candidate returns the candidate that the client gets for t. isSent is that of writeParts, and nil unless the reply is a stream.
func (r *reply) candidate(t *rewrite.Turn, isSent func(slot int) bool) string {
	candidate := t.Parts[0]
	if !gjson.Get(candidate, "content").IsObject() {
		candidate = rawjson.Set(candidate, "content", `{"role":"model"}`)
	}
	candidate = rawjson.Set(candidate, "content.parts", rawjson.Array(r.parts(t, isSent)))
	if r.overcomesFailure(t) {
		name, _ := finishReason.in(gjson.Parse(candidate))
		candidate = rawjson.SetString(finishMessage.removeFrom(candidate), name, "STOP")
	} else if len(t.Calls) == 0 && len(t.Asked) > 0 {
		candidate = finishMessage.removeFrom(candidate) // It speaks of the calls.
	}
	return withIndex(candidate, t.Choice)
}

// withIndex returns a candidate with its index, of which 0 may go unsaid.
func withIndex(candidate string, index int) string {
	if int(gjson.Get(candidate, "index").Int()) == index {
		return candidate
	}
	return rawjson.SetInt(candidate, "index", index)
}

// parts returns at least one, since SDKs keep a content without any out of their history.
func (r *reply) parts(t *rewrite.Turn, isSent func(slot int) bool) []string {
	parts, signature := writeParts(t, isSent), signatureOf(t)
	replaced := r.ReplacedTurns(t)
	var lead []string
	if r.Source.Signed && len(replaced) > 0 {
		parts, signature = withoutReasoning(parts), ""
		if t.Reasoning.Exists {
			signature = standInSignature
		}
		for _, p := range partsOf(replaced[0]) {
			if p.thought && isSent == nil {
				lead = append(lead, p.raw)
			} else if p.call.Exists() && p.signature != "" {
				signature = p.signature
			}
		}
	}
	if earlier := rewrite.JoinSaid(slices.DeleteFunc(replaced, func(t *rewrite.Turn) bool { return t.TextLeft })); earlier != "" {
		if t.Said() != "" {
			earlier += "\n\n"
		}
		lead = append(lead, textPart(earlier))
	}
	parts = slices.Concat(lead, parts)
	if t.Note != "" {
		parts = append(parts, textPart(r.Note(t)))
	}
	if len(parts) == 0 {
		parts = []string{textPart("")}
	}
	return sign(parts, signature)
}
