package policy

import (
	"regexp"
	"strings"

	"golang.org/x/text/width"
)

const (
	assent = `\b(?:y|yes|yep|yeah|yup|ok|okay|sure|(?:i )?confirm|confirmed|(?:i )?approve|approved|proceed|go ahead|do it|run it)\b` +
		`|是的?|对的?|對的?|好的?|可以|行|没问题|沒問題|我?(?:确认|確認|确定|確定|同意)|执行|執行|继续|繼續`
	courtesy = `\b(?:please|thanks|thank you)\b|请|請|吧|谢谢|謝謝`
	filler   = `(?:` + courtesy + `|[\s.,!"'“”「」。、])*`
)

// plainYes matches words of assent and courtesy with nothing else among them:
// no condition, no question mark, no new value.
var plainYes = regexp.MustCompile(`^` + filler + `(?:(?:` + assent + `)` + filler + `)+$`)

func isYes(answer string) bool {
	answer = strings.TrimSpace(answer)
	return len(answer) <= 100 && plainYes.MatchString(strings.ToLower(width.Fold.String(answer)))
}
