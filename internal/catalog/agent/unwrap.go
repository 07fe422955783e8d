package agent

import (
	"iter"
	"slices"
	"strings"

	"toolsift/rewrite"
	"toolsift/routing/terms"
)

// Unwrap yields the conversation with only the user's own words in the
// user's messages. The wrapping of the opening turn becomes a system message in
// its place, and that of later turns is left out. The work is linear in the
// length of the conversation, which is neither changed nor copied.
//
// Agents put reminders, project notes and descriptions of the environment into
// the user's messages, and some open a conversation with an invented turn.
func Unwrap(conversation []rewrite.Message) iter.Seq[rewrite.Message] {
	return func(yield func(rewrite.Message) bool) {
		var unwrapped []rewrite.Message // It holds one turn at a time.
		for messages, isOpening := conversation, true; len(messages) > 0; unwrapped = unwrapped[:0] {
			n := turnLength(messages)
			turn, rest := messages[:n], messages[n:]
			switch {
			case isOpening && isBriefing(turn, rest):
				for _, m := range turn {
					unwrapped = append(unwrapped, rewrite.Message{Role: rewrite.System, Text: m.Text})
				}
				messages = rest[1:]
			case n == 0:
				unwrapped = append(unwrapped, messages[0])
				messages = messages[1:]
				isOpening = false
			default:
				unwrapped = appendTurn(unwrapped, turn, isOpening)
				messages = rest
			}
			for _, m := range unwrapped {
				if !yield(m) {
					return
				}
			}
		}
	}
}

// turnLength counts the messages before the assistant's next one.
func turnLength(messages []rewrite.Message) int {
	for i := range messages {
		if messages[i].Role == rewrite.Assistant {
			return i
		}
	}
	return len(messages)
}

// appendTurn appends the unwrapped messages of one turn. If the turn holds
// nothing but wrapping, the model is answering that, so it stays as it is.
func appendTurn(unwrapped, turn []rewrite.Message, keepWrapping bool) []rewrite.Message {
	before := len(unwrapped)
	hasInput := false
	for _, m := range turn {
		if m.Role != rewrite.User {
			hasInput = hasInput || m.Role == rewrite.Result
			unwrapped = append(unwrapped, m)
			continue
		}
		own, wrapping := split(m)
		if len(wrapping) > 0 {
			m.Text = strings.Join(own, "\n")
			m.Breaks = nil
			if keepWrapping {
				unwrapped = append(unwrapped, rewrite.Message{Role: rewrite.System, Text: strings.Join(wrapping, "\n")})
			}
		}
		if len(wrapping) == 0 || m.Text != "" || m.Opaque {
			hasInput = true
			unwrapped = append(unwrapped, m)
		}
	}
	if !hasInput {
		return append(unwrapped[:before], turn...)
	}
	return unwrapped
}

// isBriefing reports whether a turn only gives background: it is long, the
// assistant merely acknowledges it, and the user speaks again.
func isBriefing(turn, rest []rewrite.Message) bool {
	const shortestBriefing = 200
	if len(turn) == 0 || len(rest) < 2 || rest[1].Role != rewrite.User {
		return false
	}
	last := turn[len(turn)-1]
	return last.Role == rewrite.User && len(last.Text) >= shortestBriefing && isAcknowledgement(rest[0])
}

var acknowledgements = []string{"acknowledged", "got", "noted", "ok", "okay", "thank", "thanks", "understand", "understood"}

func isAcknowledgement(m rewrite.Message) bool {
	const longestAcknowledgement = 100
	if len(m.Calls) > 0 || len(m.Text) > longestAcknowledgement || strings.Contains(m.Text, "?") {
		return false
	}
	words := terms.Words(strings.ToLower(m.Text))
	opening := words[:min(len(words), 2)]
	return slices.ContainsFunc(opening, func(word string) bool { return slices.Contains(acknowledgements, word) })
}
