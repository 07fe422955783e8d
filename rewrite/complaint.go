package rewrite

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Complaint is what an upstream's error asks to have changed in the request.
// The zero value asks for nothing that toolsift knows how to give.
type Complaint struct {
	MaxTools          int    // it takes no more tools than this
	MaxDescription    int    // it takes no more characters than this in a tool's description
	Missing           string // the request, or the model's call, needs this tool declared
	Usage             bool   // it does not take the request for usage
	Signature         bool   // reasoning was signed over another tool set or history
	Orphan            string // this reasoning item lacks the item that followed it
	CallWithoutResult Call   // this stored call has no result
	ResultWithoutCall string // the call with this id has a result, and is not stored
}

var (
	// Errors give the number that was sent as well as the limit, in either order,
	// so only a number that directly follows the words for a limit counts.
	// OpenAI: https://github.com/musistudio/claude-code-router/issues/686
	// xAI: https://github.com/anomalyco/opencode/issues/28911
	// Groq: https://github.com/gsd-build/gsd-2/issues/4376
	statedLimit = regexp.MustCompile(`(?i)\b(?:max(?:imum)?(?: (?:allowed|length|limit|count|number|of|items|tools|functions|is))*` +
		`|limit(?: is| of)?|at most|more than|up to)[ :=(]+(\d{1,3}(?:,\d{3})+|\d+)\b(?: (\w+))?`)
	aboutTools = regexp.MustCompile(`(?i)\b(?:tools|functions|function[_ ]declarations)\b`)
	// oneTool is a path into one tool, whose fields have limits of their own.
	oneTool = regexp.MustCompile(`(?:tools|functions)[\[.]\d`)
	// Azure: https://github.com/OpenHands/OpenHands/issues/4838
	toolDescription = regexp.MustCompile(`(?:tools|functions)[\[.]\d+]?(?:\.(?:function|custom))?\.description\b`)

	// Groq and Anthropic: https://github.com/headroomlabs-ai/headroom/pull/2500
	missingTool = regexp.MustCompile("(?i)['\"`](?:functions\\.)?([\\w.-]+)['\"`].{0,40}?" +
		`(?:not in request\.tools|not found in .{0,12}tools)`)
	// https://github.com/continuedev/continue/issues/8933
	orphanItem = regexp.MustCompile(`'([\w-]+)' of type 'reasoning' was provided without its required following item`)
	// https://community.openai.com/t/how-to-handle-hanging-connection-conditions/1361157
	// https://platform.claude.com/docs/en/agents-and-tools/tool-use/handle-tool-calls
	unansweredCall = regexp.MustCompile(`No tool output found for \w+(?: tool)? call ([\w-]+)` +
		"|without `tool_result` blocks immediately after: ([\\w-]+)")
	unaskedCall = regexp.MustCompile(`No tool call found for .{0,30}output with call_id ([\w-]+)` +
		"|unexpected `tool_use_id` found in `tool_result` blocks: ([\\w-]+)")
)

// Complaint recognises the upstream errors that another request can avoid.
func (e *Error) Complaint() Complaint {
	if !e.FromUpstream() {
		return Complaint{}
	}
	message := e.Message[:min(len(e.Message), 4096)]
	c := Complaint{
		Missing: capture(missingTool, message),
		Usage:   strings.Contains(e.upstream, "stream_options"),
		// https://platform.claude.com/docs/en/build-with-claude/preserved-thinking
		Signature:         strings.Contains(message, "bound to a different conversation"),
		Orphan:            capture(orphanItem, message),
		ResultWithoutCall: capture(unaskedCall, message),
		CallWithoutResult: Call{ID: capture(unansweredCall, message), FreeText: strings.Contains(message, "custom tool call")},
	}
	switch {
	case toolDescription.MatchString(message):
		c.MaxDescription, _ = readLimit(message)
	case aboutTools.MatchString(message) && !oneTool.MatchString(message):
		if limit, unit := readLimit(message); !slices.Contains(otherUnits, unit) {
			c.MaxTools = limit
		}
	}
	return c
}

// otherUnits show that a limit is not on the number of tools, though its message speaks of them.
var otherUnits = []string{"tokens", "characters", "bytes", "kb", "mb", "blocks", "levels", "parameters", "optional", "strict", "deferred"}

// readLimit returns the first limit that a message states, or 0, and the word that follows it.
func readLimit(message string) (limit int, unit string) {
	groups := statedLimit.FindStringSubmatch(message)
	if groups == nil {
		return 0, ""
	}
	limit, err := strconv.Atoi(strings.ReplaceAll(groups[1], ",", ""))
	if err != nil {
		return 0, ""
	}
	return limit, strings.ToLower(groups[2])
}

// capture returns the group of pattern that matched.
func capture(pattern *regexp.Regexp, text string) string {
	if groups := pattern.FindStringSubmatch(text); groups != nil {
		return cmp.Or(groups[1:]...)
	}
	return ""
}
