package skills

import (
	"regexp"
	"slices"
	"strings"

	"toolsift/routing"
)

// markedName matches a word that looks like a tool's name: it is code, or has an underscore.
const markedName = "(?:`[^`\\s]+`|[A-Za-z][\\w.-]*_[\\w.-]*\\w)"

var (
	marked = regexp.MustCompile(markedName)
	// pointer matches a name, or several marked ones that are alternatives.
	pointer = regexp.MustCompile(markedName + `(?:\s*(?:,? or|/|或者?|、)\s*` + markedName + `)*|[A-Za-z][\w.-]*\w`)
	// quoted matches a marked name in any quotation marks, and any name in Chinese brackets.
	quoted = regexp.MustCompile("[“‘\"'\\[]\\s*`?([A-Za-z][\\w.-]*_[\\w.-]*\\w)`?\\s*[”’\"'\\]]|[「『【《]\\s*`?([A-Za-z][\\w.-]*)`?\\s*[」』】》]")
	// cue matches the words that lead up to a pointer: some at the start of a clause, and some anywhere.
	cue = regexp.MustCompile(`(?i)(?:(?:^|[,;:.(—–，；：。（]|\s-)\s*(?:instead,? )?(?:use|see|try|prefer|call|(?:使|调|改)?用|参?见)` +
		`|\b(?:please|should|then) (?:use|call)|->|=>|→|(?:请|应该?|建议|则)(?:(?:使|调|改)?用|参?见)|[改换转]用|交给)` +
		`\s*(?:the |tool |工具|技能)*[:：]?\s*$`)
	cueTail = regexp.MustCompile(`(?i)^(?: tool| skill| instead|\s*工具|\s*技能|\s*[)）])*`)
)

// maxCue is how far before a name, in bytes, its cue can start.
const maxCue = 40

// parseAvoid splits an item of "Do not use when" into situations and the tools
// that they point to: "running outdoors: use `air_quality`". isOther tells the
// names of other skills, which need less to be taken for a pointer.
func parseAvoid(item string, isOther func(name string) bool) []routing.Avoid {
	item = quoted.ReplaceAllString(item, "`$1$2`")
	var all []routing.Avoid
	for clause := range strings.FieldsFuncSeq(item, func(r rune) bool { return strings.ContainsRune(";；。", r) }) {
		rules := parseSituation(clause, isOther)
		if rules[0].When == "" || rules[0].Instead == "" {
			return parseSituation(item, isOther) // The clauses do not stand alone.
		}
		all = append(all, rules...)
	}
	return all
}

// parseSituation returns a rule for each tool that one situation points to, or one rule that points nowhere.
func parseSituation(item string, isOther func(name string) bool) []routing.Avoid {
	for _, at := range slices.Backward(pointer.FindAllStringIndex(item, -1)) {
		before, word, after := item[:at[0]], item[at[0]:at[1]], item[at[1]:]
		names := marked.FindAllString(word, -1)
		isMarked := names != nil
		if !isMarked {
			names = []string{word}
		}
		lead := cue.FindString(before[max(0, len(before)-maxCue):])
		cued, known := lead != "", isOther(plain(names[0]))
		if cued && (isMarked || known) || isMarked && known {
			if cued {
				after = after[len(cueTail.FindString(after)):]
			}
			when := strings.Join(strings.Fields(plain(strings.TrimSuffix(before, lead)+after)), " ")
			rules := make([]routing.Avoid, len(names))
			for i, name := range names {
				rules[i] = routing.Avoid{When: strings.Trim(when, " ,;:.-—–，；：。"), Instead: plain(name)}
			}
			return rules
		}
	}
	return []routing.Avoid{{When: plain(item)}}
}
