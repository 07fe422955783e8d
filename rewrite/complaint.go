package rewrite

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// Complaint is what an upstream's error asks to have changed in the request.
// The zero value asks for nothing that toolsift knows how to give.
type Complaint struct {
	MaxTools   int    // it takes no more tools than this
	Missing    string // the request, or the model's call, needs this tool declared
	Usage      bool   // it does not take the request for usage
	Signature  bool   // reasoning was signed over another tool set or history
	Orphan     string // this reasoning item lacks the item that followed it
	Unanswered Call   // this stored call has no result
	Unasked    string // the call with this id has a result, and is not stored
}

var (
	tooManyTools = regexp.MustCompile(`(?i)\b(?:tools|functions)\b\W.{0,60}?(?:maximum (?:length|number of items is|of)|at most|more than) (\d+)` +
		`|(?:maximum (?:of )?|at most |more than |up to )(\d+) (?:tools|function)` +
		`|maximum (?:number of )?tools\D{0,40}(\d+)`)
	oneTool     = regexp.MustCompile(`(?:tools|functions)[\[.]\d`)
	missingTool = regexp.MustCompile("(?i)['\"`](?:functions\\.)?([\\w.-]+)['\"`].{0,40}?" +
		`(?:not in request\.tools|not found in .{0,12}tools)`)
	orphanItem     = regexp.MustCompile(`'([\w-]+)' of type 'reasoning' was provided without its required following item`)
	unansweredCall = regexp.MustCompile(`No tool output found for \w+(?: tool)? call ([\w-]+)`)
	unaskedCall    = regexp.MustCompile(`No tool call found for .{0,30}output with call_id ([\w-]+)`)
)

// Complaint recognises the upstream errors that another request can cure.
func (e *Error) Complaint() Complaint {
	if !e.FromUpstream() {
		return Complaint{}
	}
	message := e.Message[:min(len(e.Message), 4096)]
	limit, _ := strconv.Atoi(capture(tooManyTools, message))
	if oneTool.MatchString(message) {
		limit = 0 // a bound on a field of one tool
	}
	return Complaint{
		MaxTools:   limit,
		Missing:    capture(missingTool, message),
		Usage:      strings.Contains(e.upstream, "stream_options"),
		Signature:  strings.Contains(message, "bound to a different conversation"),
		Orphan:     capture(orphanItem, message),
		Unasked:    capture(unaskedCall, message),
		Unanswered: Call{ID: capture(unansweredCall, message), FreeText: strings.Contains(message, "custom tool call")},
	}
}

// capture returns the group of pattern that matched.
func capture(pattern *regexp.Regexp, text string) string {
	if groups := pattern.FindStringSubmatch(text); groups != nil {
		return cmp.Or(groups[1:]...)
	}
	return ""
}
