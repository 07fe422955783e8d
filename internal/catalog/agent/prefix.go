package agent

import (
	"slices"
	"strings"

	"toolsift/internal/guard"
	"toolsift/rewrite"
)

// leastOfServer is how many tools must share a first word for it to be taken
// for a server's name, where a client joins the two like any other words.
const leastOfServer = 5

// prefix is what a tool's name says of its origin.
type prefix struct {
	isServer bool
	rest     string // the name without the server's
}

// serverPrefixes finds the tools that carry a server's name. Clients write it as
// mcp__github__star, github__star, github.star, github_star or a namespace.
// marksMCP reports the first form, beside which no other prefix is a server's.
func serverPrefixes(tools []rewrite.Tool) (prefixes []prefix, marksMCP bool) {
	sharers := map[string]int{}
	marked := 0
	for i := range tools {
		if isMarkedMCP(&tools[i]) {
			marked++
		}
		word, _ := cutFirstWord(tools[i].Name)
		sharers[word]++
	}
	// Otherwise "mcp" only happens to begin some names.
	marksMCP = marked >= leastOfServer && len(tools)-marked <= mostOwnBesideMCP

	prefixes = make([]prefix, len(tools))
	for i := range tools {
		tool := &tools[i]
		word, rest := cutFirstWord(tool.Name)
		switch end := endOfQualifier(tool.Name); {
		case marksMCP:
			prefixes[i] = prefix{isMarkedMCP(tool), tool.Name[end:]}
		case tool.Namespace != "" || end > 0:
			prefixes[i] = prefix{true, tool.Name[end:]}
		case rest != "" && sharers[word] >= leastOfServer && !isCommonWord(word):
			prefixes[i] = prefix{true, rest}
		default:
			prefixes[i] = prefix{false, tool.Name}
		}
	}
	return prefixes, marksMCP
}

// WithServer returns the position of the tool that has the given name after its
// server's. It reports false unless that tool is the only one whose name ends so.
func WithServer(tools []rewrite.Tool, name string) (position int, ok bool) {
	endsSo := func(tool rewrite.Tool) bool { return strings.HasSuffix(tool.Name, name) }
	position = slices.IndexFunc(tools, endsSo)
	if position < 0 || slices.ContainsFunc(tools[position+1:], endsSo) {
		return 0, false
	}
	prefixes, _ := serverPrefixes(tools)
	server, _ := cutFirstWord(tools[position].Name)
	return position, prefixes[position] == prefix{true, name} && !guard.Modifies(server)
}

func isMarkedMCP(tool *rewrite.Tool) bool {
	name := tool.Name
	if tool.Namespace != "" {
		name = tool.Namespace
	}
	word, rest := cutFirstWord(name)
	return rest != "" && strings.EqualFold(word, "mcp")
}

func cutFirstWord(name string) (word, rest string) {
	if at := strings.IndexAny(name, "_-.:/"); at >= 0 {
		return name[:at], name[at+1:]
	}
	return name, ""
}

// endOfQualifier returns the position after the last separator that only ever
// follows a server's name, or 0 if name has none.
func endOfQualifier(name string) int {
	if at := strings.LastIndex(name, "__"); at > 0 {
		return at + len("__")
	}
	return strings.LastIndexAny(name, ".:/") + 1
}

// verbs begin the names of tools that follow the pattern verb_noun.
var verbs = wordSet(`add analyze apply approve archive assign book browse build calculate call cancel change check clear
	close compare compute convert copy count create delete deploy describe detect disable do download enable estimate
	export extract fetch filter find generate get handle has import insert is link list load lock lookup make manage
	mark merge modify move open parse patch post predict process publish put query remove rename render request reset
	resolve restore retrieve schedule select send set share show start stop submit sync tag toggle track transfer
	unlock update upload upsert validate verify`)

// isCommonWord reports whether a word begins many names without being a server's name.
func isCommonWord(word string) bool {
	word = strings.ToLower(word)
	return verbs[word] || meanings[word] != 0
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
