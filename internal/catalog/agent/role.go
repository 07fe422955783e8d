package agent

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/routing/terms"
)

// role is a job that a tool does in every task of an agent.
type role int

const (
	noRole role = iota
	shell
	readFile
	writeFile
	editFile
	searchFiles
	finish
	handover
	toolSearch
)

// roleOf returns the role of a tool whose name, without its server's, is
// bareName. isNamed reports whether that name alone tells the role.
func roleOf(tool *rewrite.Tool, bareName string) (r role, isNamed bool) {
	name := meaningOfName(bareName)
	sentence := firstSentence(tool.Description)
	summary := meaningOfText(sentence)
	switch {
	case searchesTools(tool, name, summary):
		return toolSearch, !name.has(unknown)
	case name.has(transferring) && (name | summary).has(agent), name.has(transferring, selfEvident):
		return handover, true
	case isNamedAsLast(tool, name), summary.has(ending) && isDescribedAsLast(sentence):
		return finish, true
	}

	if !name.has(unknown) {
		r = generalRole(name, name.has(selfEvident))
	}
	isNamed = r != noRole
	if !isNamed {
		r = generalRole(summary, false)
	}
	if r == noRole || tool.Opaque {
		return r, isNamed
	}
	all, required := parameters(tool.Schema)
	// A tool that is named as a shell may take the id of its session.
	isElsewhere := required.has(elsewhere) && !name.has(shellProgram)
	if isElsewhere || !isNamed && !all.has(subjects[r]) {
		return noRole, false
	}
	return r, isNamed
}

// subjects are what a parameter of a tool in each general role must speak of.
var subjects = map[role]meaning{
	shell:       command,
	readFile:    file,
	writeFile:   file,
	editFile:    file | editing,
	searchFiles: file | folder | pattern,
}

// generalRole returns the role that some words describe. A self-evident name
// such as "read" need not say that it works on files.
func generalRole(m meaning, isSelfEvident bool) role {
	isOnFiles := isSelfEvident || m.has(file)
	switch {
	case m.has(running, shellProgram|command), m.has(shellProgram) && isSelfEvident && !m.has(reading|writing):
		return shell
	case m.has(editing) && (isOnFiles || !m.has(unknown)):
		return editFile
	case m.has(searching) && (isOnFiles || m.has(folder)):
		return searchFiles
	case m.has(writing) && isOnFiles:
		return writeFile
	case m.has(reading) && isOnFiles:
		return readFile
	}
	return noRole
}

// searchesTools reports whether a tool finds further tools for the model. A
// name is not enough, since "tool_search" may look for hammers.
func searchesTools(tool *rewrite.Tool, name, summary meaning) bool {
	if !name.has(tools, searching|loading) {
		return summary.has(searching|loading, tools) && strings.Contains(tool.Description, "deferred")
	}
	return tool.Opaque || !name.has(unknown) && introduction(tool).has(tools, hidden|loading)
}

// isNamedAsLast reports whether a tool's name says that a call of it ends the run.
func isNamedAsLast(tool *rewrite.Tool, name meaning) bool {
	// pydantic-ai adds the name of the type where a run can end in several:
	// https://ai.pydantic.dev/output/#tool-output
	if strings.HasPrefix(tool.Name, "final_result") {
		return true
	}
	if !name.has(ending) || name.has(unknown|file|folder) {
		return false
	}
	// A tool that completes one of many tasks must be told which.
	if all, _ := parameters(tool.Schema); all.has(elsewhere) {
		return false
	}
	// A name such as "finish" could mean anything, so the description must agree.
	return name.has(result|wholeTask) || tool.Description == "" || introduction(tool).has(ending)
}

func isDescribedAsLast(sentence string) bool {
	return slices.ContainsFunc(lastWords, func(phrase string) bool { return strings.Contains(sentence, phrase) })
}

var lastWords = []string{
	"final answer", "final report", "final response",
	"task is complete", "task is done", "task is finished",
	"end the conversation", "ends the conversation", "ends this conversation",
	"end the run", "ends the run", "end your turn", "ends your turn",
}

// introduction returns what the first few sentences of a description mean.
func introduction(tool *rewrite.Tool) meaning {
	const longest = 400
	return meaningOfText(strings.ToLower(terms.Head(tool.Description, longest)))
}

// firstSentence returns, in lower case, the start of a description, where a tool says what it does.
func firstSentence(description string) string {
	const longest = 160
	sentence := strings.TrimSpace(terms.Head(description, longest))
	sentence, _, _ = strings.Cut(sentence, "\n")
	sentence, _, _ = strings.Cut(sentence, ". ")
	return strings.ToLower(sentence)
}

// parameters returns what the names of all of a schema's parameters mean, and those of the required ones.
func parameters(schema string) (all, required meaning) {
	for name := range gjson.Get(schema, "properties").ForEach {
		all |= meaningOfName(name.Str)
	}
	for _, name := range gjson.Get(schema, "required").ForEach {
		required |= meaningOfName(name.Str)
	}
	return all, required
}
