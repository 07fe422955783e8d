package skills

import (
	"regexp"
	"slices"
	"strings"

	"toolsift/routing"
)

var (
	toolName = regexp.MustCompile("`[^`\\s]+`|[A-Za-z][\\w.-]*\\w")
	// cue matches the words that lead up to a pointer, at the start of a clause.
	cue = regexp.MustCompile(`(?i)(?:(?:^|[,;:.(—–，；：。（]|\s-)\s*(?:instead,? )?(?:use|see|try|prefer|call|(?:请|应该?)?(?:使|调|改)?用|见)` +
		`|->|=>|→|请使?用|改用)\s*(?:the )?$`)
	cueTail = regexp.MustCompile(`(?i)^(?: tool| skill| instead|\s*工具|\s*技能|\s*[)）])*`)
)

// maxCue is how far before a name, in bytes, its cue can start.
const maxCue = 40

// parseAvoid splits an item of "Do not use when" into the situation and the tool
// that it points to: "running outdoors: use `air_quality`". isOther tells the
// names of other skills, which need less to be taken for a pointer.
func parseAvoid(item string, isOther func(name string) bool) routing.Avoid {
	for _, at := range slices.Backward(toolName.FindAllStringIndex(item, -1)) {
		before, word, after := item[:at[0]], item[at[0]:at[1]], item[at[1]:]
		lead := cue.FindString(before[max(0, len(before)-maxCue):])
		cued, marked, known := lead != "", strings.ContainsAny(word, "`_"), isOther(plain(word))
		if cued && (marked || known) || marked && known {
			if cued {
				after = after[len(cueTail.FindString(after)):]
			}
			when := strings.Join(strings.Fields(plain(strings.TrimSuffix(before, lead)+after)), " ")
			return routing.Avoid{When: strings.Trim(when, " ,;:.-—–，；：。"), Instead: plain(word)}
		}
	}
	return routing.Avoid{When: plain(item)}
}
