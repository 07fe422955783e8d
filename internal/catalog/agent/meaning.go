package agent

import (
	"cmp"
	"strings"

	"toolsift/routing/terms"
)

// meaning is a set of concepts that some words express.
type meaning uint32

const (
	running meaning = 1 << iota
	reading
	writing
	editing
	searching
	loading
	transferring
	ending
	shellProgram
	command
	file
	folder
	pattern
	tools
	hidden
	result
	wholeTask
	agent
	// selfEvident words name a role by themselves, as "grep" does.
	selfEvident
	// filler words add nothing to a name, as in "read_text_file".
	filler
	// elsewhere words, in a required parameter, address some other system than the agent's own machine.
	elsewhere
	// unknown stands for every word that is not listed.
	unknown
)

var meanings = indexWords(map[meaning]string{
	running:      "exec execute executes invoke invokes launch launches run runs",
	reading:      "cat content contents display displays open opens read reader reads return returns show shows view viewer views",
	writing:      "create creates overwrite overwrites save saves store stores write writer writes",
	editing:      "change changes edit editor edits modifications modifies modify patch replace replacement replacements replaces",
	searching:    "find finder finds glob grep list lists look lookup ls matching ripgrep search searches",
	loading:      "activate activates discover discovers fetch fetches load loads",
	transferring: "delegate delegates escalate escalates hand handoff handover hands transfer transfers",
	ending:       "complete completed completion done end ends final finish finished finishes structured submit submits terminate terminates",
	shellProgram: "bash powershell pty sh shell terminal zsh",
	command:      "argv cmd command commandline commands program",
	file:         "file filename filepath files filesystem fs path paths",
	folder:       "codebase dir directories directory folder folders project workspace",
	pattern:      "glob pattern patterns query regex",
	tools:        "tool tools toolset toolsets",
	hidden:       "additional available callable deferred definitions more other schemas",
	result:       "answer output response result",
	wholeTask:    "conversation interaction run turn",
	agent:        "agent agents assistant human representative specialist",
	selfEvident:  "bash cat done edit finish glob grep handoff ls patch powershell read sh shell submit terminal terminate write zsh",
	filler:       "a apply attempt based by for in local multi multiple new str string task text the to",
	elsewhere: `account bucket channel cluster container database device host id instance namespace owner pod repo
		repository selector server sheet uri url`,
})

func indexWords(lists map[meaning]string) map[string]meaning {
	index := map[string]meaning{}
	for concept, words := range lists {
		for word := range strings.FieldsSeq(words) {
			index[word] |= concept
		}
	}
	return index
}

// meaningOfName returns the concepts of all words of an identifier.
func meaningOfName(name string) meaning {
	var m meaning
	for _, word := range terms.Words(name) {
		m |= cmp.Or(meanings[strings.ToLower(word)], unknown)
	}
	return m
}

// meaningOfText returns the concepts of all words of a text in lower case.
func meaningOfText(text string) meaning {
	var m meaning
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < 'a' || r > 'z' }) {
		m |= cmp.Or(meanings[word], unknown)
	}
	return m
}

// has reports whether m holds at least one concept of each set.
func (m meaning) has(sets ...meaning) bool {
	for _, set := range sets {
		if m&set == 0 {
			return false
		}
	}
	return true
}
