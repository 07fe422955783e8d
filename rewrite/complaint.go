package rewrite

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Complaint is what an upstream's error asks to have changed in the request.
// The zero value asks for nothing that toolsift knows how to give.
type Complaint struct {
	MaxTools          int    // it takes no more tools than this
	MaxDescription    int    // it takes no more characters than this in a tool's description
	Missing           string // the request, or the model's call, needs this tool declared
	Signature         bool   // reasoning was signed over another tool set or history
	Orphan            string // this reasoning item lacks the item that followed it
	CallWithoutResult Call   // this stored call has no result
	ResultWithoutCall string // the call with this id has a result, and is not stored

	// TooLarge is set if the request is past a limit on its size. Window is then
	// the model's, and Excess how far the request is past it, in tokens, if the error says.
	TooLarge       bool
	Window, Excess int
	// Definition is set if it does not take some tool's name, schema or type.
	Definition bool
	// Rejection is set if the upstream has itself rejected the model's call. It has the reason, and the call if that is given.
	Rejection string
	// Unrelated is set if the cause lies in a file, the user's words or the key, so that other tools would not help.
	Unrelated bool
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
	// Gemini has all its functions in tools[0].function_declarations.
	oneTool   = regexp.MustCompile(`(?:tools|functions|function_declarations)[\[.]\d`)
	toolGroup = regexp.MustCompile(`tools\[\d+]\.function_declarations`)
	// Azure: https://github.com/OpenHands/OpenHands/issues/4838
	toolDescription = regexp.MustCompile(`(?:tools|functions)[\[.]\d+]?(?:\.(?:function|custom))?\.description\b`)

	// These cover OpenAI, vLLM, Anthropic, Gemini, Bedrock, llama.cpp, Ollama, LM Studio, xAI, Groq,
	// Cerebras, TGI, Together, DashScope and Zhipu.
	tooLarge = regexp.MustCompile(`(?i)context[_ ](?:length|window)[_ ]exceeded|exceed_context_size|max(?:imum)? (?:context|prompt|model) length` +
		`|(?:exceed|longer than|greater than|overflow)[^.]{0,40}(?:context|token limit|number of tokens|limit of [\d,]+ tokens)` +
		`|(?:prompt|input|request)(?: is)? too (?:long|large)|input tokens exceed|n_keep.{0,20}>= n_ctx|keep the first \d+ tokens` +
		`|reduce the length of the (?:messages|prompt)|\binputs\W tokens \+|\binputs\W must have less than|range of input length` +
		`|prompt (?:exceeds max|超长)`)
	statedWindow = regexp.MustCompile(`(?i)"n_ctx":(\d+)|n_ctx[ :(]+(\d+)|tokens > ([\d,]+) maximum|tokens allowed \(?([\d,]+)` +
		`|(?:context|prompt|model) (?:length|size|window)(?: is| of)?(?: only)? \(?(\d[\d,]*)` +
		`|tokens \+ \Wmax_new_tokens\W must be <= (\d+)|input length should be \[1, (\d+)`)
	statedPrompt = regexp.MustCompile(`(?i)"n_prompt_tokens":(\d+)|too long: ([\d,]+) tokens|token count \(([\d,]+)` +
		`|(?:resulted in|requested(?: about)?|request has|contains(?: at least)?) ([\d,]+) (?:input )?tokens`)

	// These are a file that could not be fetched or read, a content filter, and the faults of a key or a region, to which Gemini gives the status 400.
	unrelated = regexp.MustCompile(`(?i)download|invalid_image|(?:fetch|process|decod|invalid|unsupported)\w* (?:the )?(?:image|audio|pdf)` +
		`|content[_ ](?:filter|policy|management)|API key (?:not valid|expired)|location is not supported`)
	// These cover Groq, Ollama, llama.cpp, LM Studio, vLLM, Bedrock and Gemini.
	rejectedCall = regexp.MustCompile(`(?i)tool_use_failed|output_parse_failed|tool call validation|(?:parsing|to parse|to generate(?: a)?) tool call` +
		`|XML syntax error|failed to parse input at pos|output that does not match the expected|tokens remaining in message header` +
		`|invalid sequence as part of ToolUse|malformed_function_call`)
	aboutDefinition = regexp.MustCompile(`(?i)schema|grammar|generate parser|regex|contains an invalid argument|function_?declarations|function name` +
		`|(?:\.|"|function |tool )parameters?\b|"tools",|(?:tool_calls|tool_?use|input\[\d+])\S{0,30}\.name`)
	// The first two are toolsift's own edits to a definition, and the others have the schema of an answer.
	notDefinition = regexp.MustCompile(`defer_loading|cache_control|response_format|text\.format|output_config|output_format|response_schema`)
	editedPart    = regexp.MustCompile(`(?i)tool|function|defer|beta|system|role|namespace`)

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
		return Complaint{TooLarge: e.Status == http.StatusRequestEntityTooLarge}
	}
	message := e.Message[:min(len(e.Message), 4096)]
	c := Complaint{
		Missing: capture(missingTool, message),
		// https://platform.claude.com/docs/en/build-with-claude/preserved-thinking
		Signature:         strings.Contains(message, "bound to a different conversation"),
		Orphan:            capture(orphanItem, message),
		ResultWithoutCall: capture(unaskedCall, message),
		CallWithoutResult: Call{ID: capture(unansweredCall, message), FreeText: strings.Contains(message, "custom tool call")},
	}
	switch {
	case toolDescription.MatchString(message):
		c.MaxDescription, _ = readLimit(message)
	case aboutTools.MatchString(message) && !oneTool.MatchString(toolGroup.ReplaceAllString(message, "function_declarations")):
		if limit, unit := readLimit(message); !slices.Contains(otherUnits, unit) {
			c.MaxTools = limit
		}
	}
	// llama.cpp has its numbers in members beside the message.
	words := message + " " + gjson.Get(e.Raw, "{code,type,n_ctx,n_prompt_tokens}").Raw
	if c.TooLarge = e.Status == http.StatusRequestEntityTooLarge || tooLarge.MatchString(words); c.TooLarge {
		c.Window = number(capture(statedWindow, words))
		if c.Window > 0 {
			c.Excess = max(number(capture(statedPrompt, words))-c.Window, 0)
		}
	}
	c.Unrelated = !c.TooLarge && unrelated.MatchString(words)
	if !c.TooLarge && rejectedCall.MatchString(words) {
		c.Rejection = strings.TrimSpace(message + "\n" + gjson.Get(e.Raw, "failed_generation").String())
	}
	// OpenAI may give the place of the tool only in param.
	words += gjson.Get(e.Raw, "param").Str
	c.Definition = c == Complaint{MaxDescription: c.MaxDescription} &&
		(oneTool.MatchString(words) || aboutDefinition.MatchString(words)) && !notDefinition.MatchString(words)
	return c
}

// RefusesUsage reports whether e is about the request for usage that toolsift added to sent.
func (e *Error) RefusesUsage(sent Outgoing) bool {
	return sent.UsageKey != "" && strings.Contains(e.Raw, sent.UsageKey)
}

// MentionsTools reports whether e may be about a tool of its request.
func (e *Error) MentionsTools() bool {
	return e.FromUpstream() && (placeOfTool.MatchString(e.Raw) || e.Complaint().Definition)
}

// MentionsEdits reports whether e has a word for a part of a request that toolsift edits.
func (e *Error) MentionsEdits() bool { return editedPart.MatchString(e.Message) }

// otherUnits show that a limit is not on the number of tools, though its message speaks of them.
var otherUnits = []string{"tokens", "characters", "bytes", "kb", "mb", "blocks", "levels", "parameters", "optional", "strict", "deferred"}

// readLimit returns the first limit that a message states, or 0, and the word that follows it.
func readLimit(message string) (limit int, unit string) {
	groups := statedLimit.FindStringSubmatch(message)
	if groups == nil {
		return 0, ""
	}
	return number(groups[1]), strings.ToLower(groups[2])
}

// number reads digits that may have commas between them. It returns 0 for any other text.
func number(digits string) int {
	n, err := strconv.ParseInt(strings.ReplaceAll(digits, ",", ""), 10, 32)
	if err != nil {
		return 0
	}
	return int(n)
}

// capture returns the group of pattern that matched.
func capture(pattern *regexp.Regexp, text string) string {
	if groups := pattern.FindStringSubmatch(text); groups != nil {
		return cmp.Or(groups[1:]...)
	}
	return ""
}
