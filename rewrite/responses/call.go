package responses

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// builtinCall describes an output item by which the model asks the application
// to run one of the provider's built-in tools.
type builtinCall struct {
	tool string // Tool.Name of its declaration
	// action is the member that says what to do. Without one, the item itself does.
	action string
	// result is the item that tells the model that the call did not run. In it,
	// $id stands for the call's id and $text for the reason.
	result string
}

// blankImage is a PNG of one pixel. A computer call takes only a screenshot as its result.
const blankImage = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="

// builtinCalls are keyed by item type. The shapes are those of
// https://github.com/openai/openai-python/blob/main/src/openai/types/responses/response_input_item_param.py.
var builtinCalls = map[string]builtinCall{
	"shell_call": {"shell", "action",
		`{"type":"shell_call_output","call_id":$id,"output":[{"stdout":"","stderr":$text,"outcome":{"type":"exit","exit_code":1}}]}`},
	// The SDKs' types name this call by id, and the API by call_id:
	// https://github.com/openai/openai-python/pull/3923.
	"local_shell_call": {"local_shell", "action",
		`{"type":"local_shell_call_output","call_id":$id,"output":$text}`},
	"apply_patch_call": {"apply_patch", "operation",
		`{"type":"apply_patch_call_output","call_id":$id,"status":"failed","output":$text}`},
	"computer_call": {"computer", "",
		`{"type":"computer_call_output","call_id":$id,"output":{"type":"computer_screenshot","image_url":"` + blankImage + `"}}`},
	"tool_search_call": {"tool_search", "arguments",
		`{"type":"tool_search_output","call_id":$id,"execution":"client","tools":[]}`},
	"mcp_approval_request": {"mcp", "",
		`{"type":"mcp_approval_response","approval_request_id":$id,"approve":false,"reason":$text}`},
	"video_read_call": {"video_read", "",
		`{"type":"video_read_call_output","call_id":$id,"execution":"client","status":"completed","output":$text}`},
	"video_metadata_call": {"video_read", "",
		`{"type":"video_metadata_call_output","call_id":$id,"execution":"client","output":$text}`},
}

// hostedCalls are the item types of calls that the upstream runs itself.
var hostedCalls = []string{
	"clock_call", "code_interpreter_call", "file_search_call", "image_generation_call", "mcp_call",
	"multi_agent_call", "program", "web_search_call",
	"x_search_call", // xAI: https://docs.x.ai/developers/tools/overview
}

// plainItems are the item types that are neither a call nor a call's output.
var plainItems = []string{
	"additional_tools", "agent_message", "compaction", "configuration_update", "current_time_reminder",
	"item_reference", "mcp_approval_response", "mcp_list_tools", "message", "reasoning", "reasoning_deadline",
}

// classifyItem says who has to act on an item of a reply or of a history.
func classifyItem(item gjson.Result) usual.PartClass {
	kind := item.Get("type").Str
	_, builtin := builtinCalls[kind]
	switch {
	case kind == "custom_tool_call" && isXSearch(item):
		return usual.HostedCall
	case kind == "function_call" || kind == "custom_tool_call":
		return usual.DeclaredCall
	case kind == "" || strings.HasSuffix(kind, "_output") || slices.Contains(plainItems, kind):
		return usual.PlainPart
	case slices.Contains(hostedCalls, kind) || builtin && runsUpstream(item):
		return usual.HostedCall
	case builtin:
		return usual.BuiltinToolCall
	case usual.LooksLikeCall(item):
		return usual.UnknownCall
	}
	return usual.UnknownPart
}

// isXSearch reports whether a custom tool's call is a search that xAI's x_search
// has run, such as x_keyword_search. Only its id tells it from the application's.
func isXSearch(item gjson.Result) bool {
	return strings.HasPrefix(item.Get("call_id").Str, "xs_call") && strings.Contains(item.Get("name").Str, "x_")
}

// runsUpstream reports whether a built-in tool that can run on either side was
// run by the upstream. A tool search does so unless it says otherwise.
func runsUpstream(item gjson.Result) bool {
	execution := item.Get("execution").Str
	if item.Get("type").Str == "tool_search_call" && execution == "" {
		return item.Get("call_id").Str == ""
	}
	return execution == "server" || item.Get("environment.type").Str == "container_reference"
}

// isCallItem reports whether an item is a call that the application may run.
func isCallItem(item gjson.Result) bool { return classifyItem(item).IsCall() }

// readCallItem reads an item of which isCallItem is true.
func readCallItem(item gjson.Result) rewrite.Call {
	kind := item.Get("type").Str
	c := rewrite.Call{ID: item.Get(callIDKey(kind)).Str, Wire: item.Raw}
	switch classifyItem(item) {
	case usual.DeclaredCall:
		c.Name, c.Namespace = item.Get("name").Str, item.Get("namespace").Str
		c.FreeText, c.CameWithNamespace = kind == "custom_tool_call", c.Namespace != ""
		c.Arguments = usual.ArgumentsOf(item.Get(argumentsKey(c)))
	case usual.BuiltinToolCall:
		c.Builtin, c.Name = true, builtinCalls[kind].tool
		c.Arguments = usual.ActionOf(item, builtinCalls[kind].action)
	default:
		c.Unknown, c.Name, c.Arguments = true, kind, usual.ActionOf(item, "")
	}
	return c
}

func callIDKey(kind string) string {
	if kind == "mcp_approval_request" {
		return "id"
	}
	return "call_id"
}

func (*codec) FixedID(c rewrite.Call, token string) string {
	if usual.MustKeepID(c) || callIDKey(gjson.Get(c.Wire, "type").Str) == "id" {
		return c.ID
	}
	return rewrite.TokenID(token)
}

// nameComputerCalls gives computer calls the name of the tool's earlier
// version, if that is the one declared. Both versions yield the same item type.
func (r *codec) nameComputerCalls(messages ...rewrite.Message) {
	const preview = "computer_use_preview"
	isPreview := func(t rewrite.Tool) bool { return t.Name == preview }
	if !slices.ContainsFunc(r.Toolset.Tools, isPreview) && !slices.ContainsFunc(r.Inline, isPreview) {
		return
	}
	for _, m := range messages {
		for i, call := range m.Calls {
			if call.Builtin && call.Name == "computer" {
				m.Calls[i].Name = preview
			}
		}
	}
}

func argumentsKey(c rewrite.Call) string {
	if c.FreeText {
		return "input"
	}
	return "arguments"
}

// writeCallItem returns c's own item, with only what differs replaced.
func writeCallItem(c rewrite.Call) string {
	if c.Unknown {
		return c.Wire
	}
	item := rawjson.SetString(c.Wire, callIDKey(gjson.Get(c.Wire, "type").Str), c.ID)
	if c.Builtin {
		return item
	}
	return rawjson.SetString(usual.WithName(item, "namespace", c), argumentsKey(c), c.Arguments)
}

// newCallItem returns an item for a call that arrived in none.
func newCallItem(c rewrite.Call) string {
	c.Wire = `{"id":"fc_` + c.ID + `","type":"function_call","status":"completed"}`
	return writeCallItem(c)
}

// resultItem returns the item that answers c. It needs only c's exported
// fields, so c may be a call that was remembered from an earlier request.
func resultItem(c rewrite.Call, result string) string {
	return strings.NewReplacer("$id", rawjson.Quote(c.ID), "$text", rawjson.Quote(result)).Replace(resultTemplate(c))
}

// takesText reports whether the item that answers c can hold text.
func takesText(c rewrite.Call) bool { return strings.Contains(resultTemplate(c), "$text") }

func resultTemplate(c rewrite.Call) string {
	kind := "function_call"
	switch {
	case c.FreeText:
		kind = "custom_tool_call"
	case c.Unknown:
		kind = c.Name
	case c.Builtin && builtinCalls[c.Name+"_call"].action != "":
		kind = c.Name + "_call"
	case c.Builtin:
		// The item itself is the action, so the arguments hold its type.
		kind = gjson.Get(c.Arguments, "type").Str
	}
	if builtin, ok := builtinCalls[kind]; ok {
		return builtin.result
	}
	return `{"type":` + rawjson.Quote(kind+"_output") + `,"call_id":$id,"output":$text}`
}
