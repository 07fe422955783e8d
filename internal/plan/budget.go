package plan

import (
	"cmp"
	"math"

	"toolsift/internal/catalog"
	"toolsift/internal/model"
	"toolsift/routing"
)

const (
	// windowShare is the part of a window that an estimate may fill.
	windowShare = 0.9
	// answerTokens are kept free for a request that does not limit its output.
	answerTokens = 512
	// opaqueTokens stand for a message's image, audio or file, whose encoded size
	// says nothing of its tokens.
	opaqueTokens = 1000
	// maxRefusalMargin bounds how many bytes a prompt stays below one that was refused.
	maxRefusalMargin = 4096
	// leastRoom is how many bytes of tools, beside the required ones, no estimate
	// of a window takes away. Only a refusal does, because the estimate may be
	// wrong, and some servers drop old messages to make room.
	leastRoom = 2000
	// refusedListShare is the part of a refused list's size up to which tools are
	// still sent that the request does not need.
	refusedListShare = 0.75
	// smallModelPicks is how many tools a small model gets beside the required ones.
	smallModelPicks = 8
)

// budget is the most that a round may hold. While a request lasts it only shrinks.
type budget struct {
	model.Limits
	// maxPicks and maxPickBytes are ceilings on the tools that are
	// sent beside the required ones. They bind only lists that toolsift chooses.
	maxPicks, maxPickBytes int
	// forSmallModel is set if maxPicks is not the operator's, so that a user's correction may raise it.
	forSmallModel bool
	// noIndex is set for a small model, which seldom searches, so that an index would only lengthen its prompt.
	noIndex bool
	// maxListBytes is what the refusals of this request have left for the tool list.
	maxListBytes int

	// historyBytes and hiddenBytes are the text of the client's messages and of the hidden turns.
	historyBytes, hiddenBytes int
	opaqueMessages            int
	// maxOutput is the client's limit on output tokens, or 0.
	maxOutput int
	// tokensPerByte is called only if the window is known.
	tokensPerByte func() float64
}

func newBudget(r Request, options Options) budget {
	b := budget{
		Limits:       r.Spec.Limits,
		maxPicks:     cmp.Or(options.MaxPicks, math.MaxInt),
		maxPickBytes: cmp.Or(routing.BytesPerToken*options.MaxPickTokens, math.MaxInt),
		noIndex:      r.Spec.Size == model.Small,
		maxListBytes: math.MaxInt,
		historyBytes: r.Session.Outline.Bytes,
		maxOutput:    r.MaxOutput,
	}
	if options.MaxPicks == 0 && r.Spec.Size == model.Small && r.Catalog.Ranker != nil {
		b.maxPicks, b.forSmallModel = smallModelPicks, true
	}
	if r.Session.Outline.Opaque {
		for _, m := range r.Session.History.Messages {
			if m.Opaque {
				b.opaqueMessages++
			}
		}
	}
	return b
}

func (b *budget) maxTools() int { return cmp.Or(b.MaxTools, math.MaxInt) }

// searchDescription returns the most characters that the search tool's description may have, or 0 for any number.
func (b *budget) searchDescription() int {
	if b.noIndex {
		return b.Tightened(model.Limits{MaxDescription: catalog.WithoutIndex}).MaxDescription
	}
	return b.MaxDescription
}

// textBytes is the size of the prompt without its tools.
func (b *budget) textBytes() int { return b.historyBytes + b.hiddenBytes }

// listBytes returns the size of the largest tool list that the round has room
// for, given the size of the tools that it must have.
func (b *budget) listBytes(required int) int {
	room := b.maxListBytes
	if b.RefusedPrompt > 0 {
		room = min(room, b.RefusedPrompt-min(b.RefusedPrompt/8, maxRefusalMargin)-b.textBytes())
	}
	if b.ContextWindow > 0 {
		// Agents ask for more output than a small window holds, and servers that
		// accept that do not count it.
		output := min(cmp.Or(b.maxOutput, answerTokens), b.ContextWindow/2)
		tokens := windowShare*float64(b.ContextWindow) - float64(output+opaqueTokens*b.opaqueMessages)
		room = min(room, max(int(tokens/b.tokensPerByte())-b.textBytes(), required+leastRoom))
	}
	return room
}

// allowsSurplus reports whether a list of this size may hold tools that the request does not need.
func (b *budget) allowsSurplus(listBytes int) bool {
	return b.RefusedList == 0 || float64(listBytes) <= refusedListShare*float64(b.RefusedList)
}
