package policy

import (
	"encoding/json"
	"strings"

	"toolsift/internal/guard/schema/jsontree"
)

// Histories may hold questions in this earlier form, which has a line of JSON for each call.
const (
	bilingualID   = "This has not been run yet and needs your confirmation."
	bilingualHead = bilingualID + " 以下操作尚未执行，需要您确认。\n\n```json\n"
	bilingualFoot = "\n```\n\nReply \"yes\" to run exactly this. 回复“确认”即可执行。"
)

type bilingualLine struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Text      string          `json:"text,omitempty"` // Text holds arguments that are not plain JSON.
}

// readBilingual is Wording.Asked for the earlier form.
func readBilingual(message string) (Question, bool) {
	at := strings.LastIndex(message, bilingualHead)
	if at < 0 {
		return Question{}, false
	}
	block := message[at+len(bilingualHead):]
	q := Question{ID: bilingualID}
	var lines []string
	for line := range strings.Lines(strings.TrimSuffix(block, bilingualFoot)) {
		var read bilingualLine
		if json.Unmarshal([]byte(line), &read) != nil {
			return Question{}, false
		}
		arguments, isJSON := canonical(string(read.Arguments) + read.Text)
		written := bilingualLine{Tool: read.Tool, Text: arguments}
		if isJSON {
			written = bilingualLine{Tool: read.Tool, Arguments: json.RawMessage(arguments)}
		}
		lines = append(lines, reveal(jsontree.Encode(written)))
		q.Calls = append(q.Calls, Call{read.Tool, arguments, !isJSON})
	}
	return q, len(lines) > 0 && endsVisibly(message, bilingualHead+strings.Join(lines, "\n")+bilingualFoot)
}
